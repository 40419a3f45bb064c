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
from mfsim.results.schema import UNFINISHED

# Places in a trial's reading.
_ENERGY_AT = READINGS.index("energy")
_MODULAR_ENERGY_AT = READINGS.index("modular_energy")
_STALENESS_AT = READINGS.index("staleness")
_DISTANCE_AT = READINGS.index("distance")
_NEURONS_AT = len(READINGS)


class Observer(NamedTuple):
    """The procedures that an observation calls, in their order, and the tables that it reads."""

    read_outputs: ReadOutputs
    compare_answers: CompareAnswers
    answers: Transfer  # brings the other ranks' answers that this rank's scorer reads
    tally: Score
    counts: Transfer  # adds up the scorer's counts over the team
    exact: Link  # like the modules' own link, but never rounded or late
    measure: Measure
    judge: Score
    keep_answers: KeepAnswers
    size: int  # the neurons of the whole network
    measurements: Measurements
    verdicts: Table  # each trial's objective, and whether its answer is valid
    neurons: Table  # the readings of the traced neurons
    samples: SampleBuffer
    eager: bool  # whether Python must see each trial's state as it ends
    spent: Table  # of one entry: nanoseconds so far


class Outcome(NamedTuple):
    """What the stop rule has made of the running trials."""

    running: int
    ended: int
    first_unmeasured: int  # the range of tiles in which a trial has ended whose energy is yet to be measured
    end_unmeasured: int


@inline
def observe(observer: Observer, clock: Clock, trials: Trials, tiles: int, step: int, overdue: bool) -> bool:
    """Returns whether Python has work to do: a tile to free, samples to take away, or a rank that is `overdue`."""
    began = nanoseconds()
    measurements = observer.measurements
    width = len(measurements.sums[0][0])
    checking = clock.is_check(step)
    sampling = clock.is_sample(step)
    scoring = checking or sampling

    # Each module measures its own part. The scorer's counts travel while the energies are worked out.
    observer.read_outputs(tiles, step, checking)
    if clock.is_probe(step):
        observer.compare_answers(tiles, step == clock.first_probe)
    if scoring:
        observer.answers.start(0, tiles, overlapping=False, tick=0)
        observer.answers.finish(0, tiles, overlapping=False, tick=0)
        observer.tally(0, tiles)
        observer.counts.start(0, tiles, overlapping=False, tick=0)
    # Energies cost a few steps, so they are measured only in tiles with a trial that is traced or ends.
    measured = 0
    if step == clock.end:
        measured = tiles
    elif sampling:
        measured = _tiles_up_to_last_traced(trials, tiles, width)
    _measure(observer, clock, 0, measured, step)

    # The team adds up the parts, so that every rank comes to the same verdicts.
    measurements.parts[0][OVERDUE][0][0] = overdue
    measurements.combine(0, tiles if clock.is_probe(step) else measured, tiles)
    if scoring:
        observer.counts.finish(0, tiles, overlapping=False, tick=0)
        observer.judge(0, tiles)

    outcome = _apply_stop_rule(observer, clock, trials, tiles, measured, step, scoring)
    if outcome.first_unmeasured < outcome.end_unmeasured:
        _measure(observer, clock, outcome.first_unmeasured, outcome.end_unmeasured, step)
        measurements.combine(outcome.first_unmeasured, outcome.end_unmeasured, outcome.end_unmeasured)
    for lane in range(max(measured, outcome.end_unmeasured) * width):
        if trials.records.status[lane] == UNFINISHED or trials.records.steps[lane] == step:
            _read_details(observer, trials.readings[lane], lane // width, lane % width)

    buffer_is_full = sampling and observer.samples.sample(trials, tiles * width, step // clock.sample)
    tile_can_be_freed = outcome.running <= (tiles - 1) * width
    state_is_wanted = outcome.ended > 0 and observer.eager
    observer.spent[0] += nanoseconds() - began
    return tile_can_be_freed or state_is_wanted or buffer_is_full or measurements.overdue()


@inline
def _tiles_up_to_last_traced(trials: Trials, tiles: int, width: int) -> int:
    count = 0
    for lane in range(tiles * width):
        if trials.records.status[lane] == UNFINISHED and trials.records.trial[lane] < trials.traced:
            count = lane // width + 1
    return count


@inline
def _measure(observer: Observer, clock: Clock, first_tile: int, end_tile: int, step: int) -> None:
    """Energies need the other modules' true outputs, so an exact exchange fills the spare slot of θ^ex first."""
    if first_tile < end_tile:
        tick = step * clock.ticks_per_step
        if clock.exchange.period != NEVER:
            mode = flush_denormals()
            observer.exact.exchange(first_tile, end_tile, tick, clock.slots())
            restore_denormals(mode)
        observer.measure(first_tile, end_tile, step, clock.slot_in_force(max(tick - 1, 0)))


@inline
def _apply_stop_rule(
    observer: Observer, clock: Clock, trials: Trials, tiles: int, measured: int, step: int, scored: bool
) -> Outcome:
    """Let each running trial take in what was observed, and keep the answers of those that are at their best."""
    status = trials.records.status
    running = 0
    ended = 0
    first_unmeasured = tiles
    end_unmeasured = 0
    for tile in range(tiles):
        sums = observer.measurements.sums[tile]
        peaks = observer.measurements.peaks[tile]
        width = len(sums[0])
        better = 0
        for at in range(width):
            lane = tile * width + at
            trials.better[lane] = 0
            if status[lane] != UNFINISHED:
                continue
            trials.note(lane, clock, step, sums, peaks, observer.verdicts[tile], at, scored)
            better += trials.better[lane]
            if status[lane] == UNFINISHED:
                running += 1
                continue
            ended += 1
            if tile >= measured:
                first_unmeasured = min(first_unmeasured, tile)
                end_unmeasured = tile + 1
        if better:
            observer.keep_answers(tile)
    return Outcome(running, ended, first_unmeasured, end_unmeasured)


@inline
def _read_details(observer: Observer, reading: Table, tile: int, at: int) -> None:
    """Copy the energies, errors and traced neurons of the trial in lane `at` of a tile into its reading."""
    sums = observer.measurements.sums[tile]
    reading[_ENERGY_AT] = sums[ENERGY][at]
    reading[_MODULAR_ENERGY_AT] = sums[MODULAR_ENERGY][at]
    reading[_STALENESS_AT] = math.sqrt(sums[STALENESS][at] / observer.size)
    reading[_DISTANCE_AT] = math.sqrt(sums[DISTANCE][at] / observer.size)
    for k in range(len(reading) - _NEURONS_AT):
        reading[_NEURONS_AT + k] = observer.neurons[tile][k][at]
