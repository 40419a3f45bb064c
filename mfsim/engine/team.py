"""The ranks that share one network, and take batch after batch of trials through the loop."""

from collections.abc import Callable
from contextlib import ExitStack
from time import perf_counter
from typing import Any

import numpy as np

from mfsim.engine import loop
from mfsim.engine.binding import Binding
from mfsim.engine.job.clock import Clock
from mfsim.engine.job.job import Job
from mfsim.engine.links.chunks import Chunking, ChunkTuner, chunkings
from mfsim.engine.observing.samples import SampleBuffer
from mfsim.engine.observing.trials import FRESH, IDLE, OUT_OF_RANGE, READINGS, StopRule, TrialRecords, Trials
from mfsim.engine.recording.final_state import FinalStates
from mfsim.engine.recording.saved_batch import SavedBatch
from mfsim.engine.recording.team_results import Ended, EndedTrials, Samples, TeamResults
from mfsim.engine.stepping.long_periods import LongPeriods
from mfsim.engine.stepping.parameters import Parameters
from mfsim.engine.stepping.starting import starting
from mfsim.engine.tables.local_network import LocalNetwork
from mfsim.engine.tables.state import TableView, read_lanes, write_lanes
from mfsim.engine.tables.tiling import Tiling, has_long_periods
from mfsim.errors import InputError
from mfsim.exchange.decomposition import Decomposition
from mfsim.exchange.schedule import NEVER
from mfsim.lanes import trial_keys
from mfsim.network.computed import slabs
from mfsim.results.schema import UNFINISHED
from mfsim.transport import Group
from mfsim.transport.site import Site

_ROWS_AT_ONCE = 2**18  # of a table that is restored
_LOOK_EVERY = 0.05  # seconds between chances for Python to notice a signal
# The longest time between two observations, where checks and samples are further apart.
_LONGEST_SECONDS = 0.25
_LONGEST_STEPS = 2**16
_UNCHUNKED = Chunking(passes=1, chunks=1)


class Team:
    """Every method is collective, over the `world` to make a team and over the team after that."""

    def __init__(
        self,
        job: Job,
        tiling: Tiling,
        group: Group,
        world: Group,
        cleanup: ExitStack,
        patience: float = _LONGEST_SECONDS,
        *,
        traced: bool = True,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> None:
        """It can run up to `tiling.batch` trials at once, and can be paused about every `patience` seconds.

        Unless they are `traced`, trials are observed only when they are checked, and their energy is never measured.
        Once `should_stop` is true, a long period of sequential order is given up.
        """
        config = job.config
        dynamics = config.dynamics
        self.group = group
        self.tiling = tiling
        self.step = 0
        self.tiles = 0  # that hold running trials
        self._patience = patience
        self._tracing = traced
        self._crowded = world.size > 1 and Site.of(world).oversubscribed
        self.local = LocalNetwork.of(
            job.network,
            job.module_of,
            Decomposition(job.modules, group.size),
            group,
            tiling,
            sequential_neurons=dynamics.traversal() != "synchronous",
            output_count=dynamics.output_count,
            only_signs=dynamics.only_signs() and tiling.depth == 2,
        )
        tiles = tiling.tiles(tiling.batch)
        self.binding = Binding(job, self.local, group, cleanup, tiles=tiles, oversubscribed=self._crowded)
        self._final = FinalStates(self.binding, self.local, group)
        final_state_bytes = self._final.bytes_of_a_trial() if config.output.final_state else 0
        self.results = TeamResults(self.local, job, group, final_state_bytes)
        self._tuner = ChunkTuner(group)
        self._long_periods = LongPeriods(should_stop, group) if has_long_periods(job, tiling) else None

        own_readings = len(READINGS) + len(job.neuron_traces) * len(self.results.chosen_rows)
        all_readings = len(READINGS) + len(job.neuron_traces) * len(job.traced_neurons)
        traced_trials = min(tiling.batch, config.output.traced_trials)
        self._records = TrialRecords.of(tiling.batch)
        self._readings = np.zeros((tiling.batch, own_readings))
        self._samples = SampleBuffer.of(tiling.batch, traced_trials, own_readings, all_readings)
        self._traced: Any = None  # which trials of this batch are traced, once one has begun
        world.root_first(lambda: self._compile(job))

    def _compile(self, job: Job) -> None:
        self.binding.connect()
        self.configure(job)

    def configure(self, job: Job) -> None:
        """Take on the times, parameters and starts of a job with the same network, modules and exchange."""
        binding = self.binding
        self.config = job.config
        self._initial = job.initial
        self._earlier = job.earlier
        self._parameters = Parameters(job.config, self.local, job.clock)
        parameters = self._parameters.rules
        self._trials = Trials(
            rule=StopRule.of(job, self.local.size // self.local.site, self.tiling.depth - 1),
            records=self._records,
            readings=self._readings,
            better=np.zeros(self.tiling.batch, np.uint8),
            traced=job.config.output.traced_trials,
        )
        self._start = starting(job, self.local, binding.state, parameters)
        self._engine = loop.Engine(
            advance=binding.advance(job, parameters, self._long_periods),
            advance_unsplit=binding.advance_unsplit(job, parameters, self._long_periods),
            observer=binding.observed.observer(
                job,
                parameters=parameters if self._tracing else None,
                trials=self._trials,
                samples=self._samples,
                traced_rows=self.results.chosen_rows,
                exact_link=binding.links.exact,
                transfer=binding.connections.transfer,
            ),
            longest=self._steps_between_looks(job.clock),
        )
        self.set_clock(job.clock if self._tracing else job.clock._replace(sample=NEVER))

    def _steps_between_looks(self, clock: Clock) -> int:
        """About as many steps as the team's patience allows. They end where all modules have the same time."""
        batch_seconds = self.binding.tile_seconds * self.tiling.tiles(self.tiling.batch)
        ticks = int(min(_LONGEST_STEPS, self._patience / batch_seconds))
        return max(1, ticks // clock.ticks_per_step // clock.grain) * clock.grain

    def set_clock(self, clock: Clock) -> None:
        """Use other ends, checks or samples than the job's. The exchanges must stay as they are."""
        self.clock = clock
        self._loop = loop.run.bind(self._engine, clock, self._trials)

    @property
    def running(self) -> np.ndarray:
        """The lanes that hold a trial."""
        return np.flatnonzero(self._records.status == UNFINISHED)

    @property
    def waiting_seconds(self) -> float:
        """How long this rank has spent in transfers, or waiting for them. This is not collective."""
        return float(self.binding.connections.waited[0]) / 1e9

    @property
    def observing_seconds(self) -> float:
        """How long this rank has spent on checks and samples. This is not collective."""
        return float(self.binding.observed.spent[0]) / 1e9

    def start(self, trials: np.ndarray, sampled: np.ndarray | int = 0) -> None:
        """Begin a batch with the trials of these numbers, of which an earlier attempt has counted so many samples."""
        self._begin(trials)
        self._records.sampled[: len(trials)] = sampled
        if self.clock.is_sample(0):
            self._enter_loop(until=0, patience=0)

    def restore(self, saved: SavedBatch) -> None:
        """Go on with a batch whose tables have this rank's rows."""
        self._begin(saved.records.trial)
        self.step = saved.step
        for column, values in zip(self._records, saved.records, strict=True):
            column[: len(values)] = values
        for name, table in self.saved().tables.items():
            for rows in slabs(table.shape[0], _ROWS_AT_ONCE):
                table.part(rows).write(saved.tables[name].part(rows).read())
        self.binding.links.resume(self.tiles, self.step)

    def saved(self) -> SavedBatch:
        """A view of the running trials, which lasts until they go on."""
        lanes = self.running
        tables = self.binding.tables()
        views = {name: TableView(table, rows, lanes) for name, (table, rows) in tables.items() if rows is not None}
        return SavedBatch(self.step, self._records_of(lanes), views)

    def run(self, should_pause: Callable[[], bool], every: float = _LOOK_EVERY) -> None:
        """Run until every trial has ended, or any rank's `should_pause` says so. That is asked `every` few seconds."""
        due = perf_counter() + every
        while self.tiles:
            options = self._chunkings()
            if self._tuner.is_trying(options):
                self._try_chunking(options)
            else:
                self._enter_loop(self.clock.end, due - perf_counter(), self._tuner.choose(options))
            if self.tiles and self.binding.measurements.overdue():
                if self.group.total([should_pause()])[0]:
                    return
                due = perf_counter() + every

    def end_now(self) -> None:
        """Check the running trials where they are, as if this were t_max."""
        if self.tiles:
            clock = self.clock
            self.set_clock(clock._replace(end=self.step))
            self._enter_loop(until=self.step, patience=0)
            self.set_clock(clock)

    def findings(self, *, wide: bool = True) -> EndedTrials | None:
        """The trials that have ended and the samples taken since the last call, on the team's first rank.

        Without `wide`, solutions and outputs stay in `results`, from where they can be streamed.
        """
        gather = self.results.gather_whole if wide else self.results.gather
        ended = gather(self.clock.step_time)
        states = self._final.gather()
        if ended:
            ended.columns |= states
        return ended

    def _chunkings(self) -> tuple[Chunking, ...]:
        return chunkings(
            self.tiles,
            tile_seconds=self.binding.tile_seconds / self.clock.ticks_per_step,
            schedule=self.clock.exchange,
            ranks=self.group.size,
            stagger=self.config.exchange.stagger,
            cheaply=self.binding.connections.on_one_host and not self._crowded,
        )

    def _try_chunking(self, options: tuple[Chunking, ...]) -> None:
        """Time the tuner's choice up to the next observation. That counts only if an exchange fell within it."""
        first_step = self.step
        tiles = self.tiles
        began = perf_counter()
        self._enter_loop(self.clock.end, patience=0, chunking=self._tuner.choose(options))
        seconds = perf_counter() - began
        ticks = self.clock.ticks_per_step
        if self.clock.next_exchange(first_step * ticks - 1) < self.step * ticks:
            self._tuner.note(options, seconds / (self.step - first_step) / tiles)

    def _begin(self, trials: np.ndarray) -> None:
        """Put these trials in the first lanes, at step 0."""
        state = self.binding.state
        lanes = np.arange(len(trials))
        if self._traced is not None:  # fresh tables are zero already, and untouched pages cost nothing
            for table in state.frames, state.theta_ex, state.motion:
                table.fill(0)
        for column, value in zip(self._records, FRESH, strict=True):
            column.fill(value)
        self._records.trial[lanes] = trials
        self._records.status[lanes] = UNFINISHED
        self.step = 0
        self.tiles = self.tiling.tiles(len(trials))
        self._traced = np.sort(trials[trials < self._trials.traced])
        self._samples.column[:] = np.searchsorted(self._traced, self._records.trial)

        write_lanes(state.keys, lanes, trial_keys(self.config.run.seed, trials).T)
        if isinstance(self._initial, np.ndarray):
            self._write_initial_outputs(self._initial, trials)
        self._parameters.cover(0)
        self._start(self.tiles)
        if self.tiling.depth > 2:  # the delayed update reads its history from the first step on
            for frames in state.frames[: self.tiles]:
                frames[1:] = frames[0]
        if self._earlier:
            self._final.go_on(self._earlier, trials, self.tiles)
        else:
            self.binding.begin(self.tiles)

    def _write_initial_outputs(self, initial: np.ndarray, trials: np.ndarray) -> None:
        """`initial` has a row for each trial of the run, or one for all."""
        share = self.local.share
        outputs = np.zeros((len(trials), len(share.neurons)), share.dtype)
        outputs[:, share.live] = initial[np.ix_(trials % len(initial), self.local.numbers[share.live])]
        write_lanes(self.binding.state.frames[:, 0, : len(share.neurons)], np.arange(len(trials)), outputs)

    def _enter_loop(self, until: int, patience: float, chunking: Chunking = _UNCHUNKED) -> None:
        """Let the compiled loop run up to the step `until`, or for `patience` seconds, and do the work it leaves."""
        parameters_serve_until = self._parameters.cover(self.step)
        until = min(until, parameters_serve_until // self.clock.grain * self.clock.grain)
        if self._long_periods:
            self._attempt_period(self._long_periods, until, chunking)
        else:
            self.step = self._loop(self.step, until, int(patience * 1e9), self.tiles, *chunking)
        self._take_samples()
        status = self._records.status
        ended = np.flatnonzero((status != UNFINISHED) & (status != IDLE))
        if len(ended):
            self._take_out(ended)
            self._repack()

    def _attempt_period(self, periods: LongPeriods, until: int, chunking: Chunking) -> None:
        """Try to advance by one long period, which a request to stop may cut short.

        With no patience, the loop returns after one period. If that was given up, nothing has changed.
        """
        tables = [saved.table for saved in self.binding.tables().values()]
        tables += [*self._records, self._readings, self._samples.filled]
        reached = periods.attempt(lambda: self._loop(self.step, until, 0, self.tiles, *chunking), tables)
        if reached is not None:
            self.step = reached

    def _take_samples(self) -> None:
        """Empty the buffer of samples into `results`."""
        filled = int(self._samples.filled[0])
        if not filled:
            return
        samples = Samples(
            first=self.step // self.clock.sample + 1 - filled,
            traced=self._traced,
            readings=self._samples.readings[:filled, : len(self._traced)].copy(),
            successes=self._samples.successes[:filled].copy(),
        )
        self.results.samples.append(samples)
        self._samples.filled[0] = 0

    def _take_out(self, lanes: np.ndarray) -> None:
        """Hand the trials that have ended in these lanes to `results`, and free the lanes."""
        if (self._records.status[lanes] == OUT_OF_RANGE).any():
            raise InputError(
                f"the outputs of dynamics.kind = '{self.config.dynamics.kind}' went too far beyond "
                f"±{self.config.dynamics.reach:g} for their sums to travel between modules. "
                "Give its class a `reach` that bounds them, or set problem.coupling = 'dense'."
            )
        records = self._records_of(lanes)
        keeps_state = self.config.output.final_state
        if keeps_state and self._tracing:
            self._final.keep(records.trial, lanes, self.clock, self.step)
        kept_rows = len(self.local.share.neurons) if keeps_state else 0
        outputs = self.binding.state.frames[:, self.step % self.tiling.depth, :kept_rows]
        ended = Ended(
            records=records,
            readings=self._readings[lanes],
            answers=read_lanes(self.binding.answers.best, lanes),
            outputs=read_lanes(outputs, lanes),
        )
        self.results.ended.append(ended)
        self._records.status[lanes] = IDLE

    def _repack(self) -> None:
        """Move trials from the last tiles to idle lanes, if that frees a tile."""
        running = self.running
        self.tiles = self.tiling.tiles(len(running))
        sources = running[running >= self.tiles * self.tiling.width]
        if len(sources):
            targets = np.flatnonzero(self._records.status == IDLE)[: len(sources)]
            for table, _ in self.binding.tables().values():
                write_lanes(table, targets, read_lanes(table, sources))
            for column in *self._records, self._samples.column:
                column[targets] = column[sources]
            self._records.status[sources] = IDLE
        self.binding.connections.free_requests()

    def _records_of(self, lanes: np.ndarray) -> TrialRecords:
        return TrialRecords(*(column[lanes] for column in self._records))
