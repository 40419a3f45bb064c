"""One observation of a batch: measure, score, combine over the team, apply the stop rule, and sample."""

import math
from typing import NamedTuple

from mfsim.engine.job.clock import Clock
from mfsim.engine.observing.measurements import DISTANCE, ENERGY, MODULAR_ENERGY, OVERDUE, STALENESS, Measurements
from mfsim.engine.observing.samples import SampleBuffer
from mfsim.engine.observing.trials import READINGS, Trials
from mfsim.engine.signatures import CompareAnswers, KeepAnswers, Measure, ReadOutputs
from mfsim.exchange.connection import Link
from mfsim.exchange.schedule import NEVER
from mfsim.exchange.transfer import Transfer
from mfsim.lanes import Table, flush_denormals, inline, nanoseconds, restore_denormals
from mfsim.problems.scoring import Score
from mfsim.results.run import UNFINISHED

_ENERGIES, _ERRORS, _NEURONS = READINGS.index("energy"), READINGS.index("staleness"), len(READINGS)


class Observer(NamedTuple):
    """The procedures that an observation calls, in their order, and the tables that it reads."""

    read_outputs: ReadOutputs
    compare_answers: CompareAnswers
    answers: Transfer  # brings the other ranks' answers that this rank's scorer reads
    tally: Score
    counts: Transfer  # adds up the scorer's counts over the team
    exact: Link  # as the modules' own, but never rounded or late
    measure: Measure
    judge: Score
    keep_answers: KeepAnswers
    size: int  # of the network
    measurements: Measurements
    verdicts: Table
    neurons: Table
    samples: SampleBuffer
    eager: bool  # whether Python must see each trial's state as it ends
    spent: Table  # of one entry: nanoseconds so far


@inline
def observe(observer: Observer, clock: Clock, trials: Trials, tiles: int, step: int, overdue: bool) -> bool:
    """Returns whether Python has work to do: a tile to free, samples to take away, or a rank that is `overdue`."""
    began, measurements, status = nanoseconds(), observer.measurements, trials.records.status
    width, checking, sampling = len(measurements.sums[0][0]), clock.is_check(step), clock.is_sample(step)
    observer.read_outputs(tiles, step, checking)
    if clock.is_probe(step):
        observer.compare_answers(tiles, step == clock.first_probe)
    if checking or sampling:
        observer.answers.start(0, tiles, overlapping=False, tick=0)
        observer.answers.finish(0, tiles, overlapping=False, tick=0)
        observer.tally(0, tiles)
        observer.counts.start(0, tiles, overlapping=False, tick=0)

    # Energies cost a few steps, so they are measured only in tiles with a trial that is traced or ends.
    measured = tiles if step == clock.end else 0
    for lane in range(tiles * width if sampling else 0):
        if status[lane] == UNFINISHED and trials.records.trial[lane] < trials.traced:
            measured = max(measured, lane // width + 1)
    _measure(observer, clock, 0, measured, step)
    measurements.parts[0][OVERDUE][0][0] = overdue
    measurements.combine(0, tiles if clock.is_probe(step) else measured, tiles)
    if checking or sampling:
        observer.counts.finish(0, tiles, overlapping=False, tick=0)
        observer.judge(0, tiles)

    running, ending, first, end = 0, 0, tiles, 0
    for tile in range(tiles):
        going_on, ended = _note(observer, clock, trials, tile, step, checking or sampling)
        running, ending = running + going_on, ending + ended
        if ended and tile >= measured:
            first, end = min(first, tile), tile + 1
    if first < end:
        _measure(observer, clock, first, end, step)
        measurements.combine(first, end, end)
    for lane in range(max(measured, end) * width):
        if status[lane] == UNFINISHED or trials.records.steps[lane] == step:
            _read_details(observer, trials.readings[lane], lane // width, lane % width)

    full = sampling and observer.samples.sample(trials, tiles * width, step // clock.sample)
    observer.spent[0] += nanoseconds() - began
    return running <= (tiles - 1) * width or (ending > 0 and observer.eager) or full or measurements.overdue()


@inline
def _measure(observer: Observer, clock: Clock, first: int, end: int, step: int) -> None:
    if first < end:
        if clock.exchange.period != NEVER:
            mode = flush_denormals()
            observer.exact.exchange(first, end, step * clock.ticks_per_step, clock.slots())
            restore_denormals(mode)
        observer.measure(first, end, step, clock.slot_in_force(max(step * clock.ticks_per_step - 1, 0)))


@inline
def _note(observer: Observer, clock: Clock, trials: Trials, tile: int, step: int, scored: bool) -> tuple[int, int]:
    """Returns how many of the tile's trials go on, and how many end now."""
    sums, peaks, status = observer.measurements.sums[tile], observer.measurements.peaks[tile], trials.records.status
    running, ended, better, width = 0, 0, 0, len(sums[0])
    for at in range(width):
        lane = tile * width + at
        trials.better[lane] = 0
        if status[lane] == UNFINISHED:
            trials.note(lane, clock, step, sums, peaks, observer.verdicts[tile], at, scored)
            running, ended = running + (status[lane] == UNFINISHED), ended + (status[lane] != UNFINISHED)
            better += trials.better[lane]
    if better:
        observer.keep_answers(tile)
    return running, ended


@inline
def _read_details(observer: Observer, reading: Table, tile: int, at: int) -> None:
    for place, measurement in enumerate((ENERGY, MODULAR_ENERGY), _ENERGIES):
        reading[place] = observer.measurements.sums[tile][measurement][at]
    for place, measurement in enumerate((STALENESS, DISTANCE), _ERRORS):
        reading[place] = math.sqrt(observer.measurements.sums[tile][measurement][at] / observer.size)
    for k in range(len(reading) - _NEURONS):
        reading[_NEURONS + k] = observer.neurons[tile][k][at]
