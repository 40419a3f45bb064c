"""Binding the kernels to one rank's tables and connections, which gives the loop all that it calls."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from mfsim.engine import loop
from mfsim.engine.job.job import Job
from mfsim.engine.links.in_transit import with_progress
from mfsim.engine.links.link_classes import LinkClasses
from mfsim.engine.observing import measuring
from mfsim.engine.observing.answers import Answers
from mfsim.engine.observing.measurements import Measurements
from mfsim.engine.observing.observation import Observer
from mfsim.engine.observing.samples import SampleBuffer
from mfsim.engine.observing.trials import READINGS, Trials
from mfsim.engine.orders import order_of
from mfsim.engine.signatures import Advance, CompareAnswers, Integrate, KeepAnswers, Measure, ReadOutputs
from mfsim.engine.stepping import integration, wavefront
from mfsim.engine.stepping.draws import draws
from mfsim.engine.stepping.long_periods import LongPeriods
from mfsim.engine.stepping.motion import Unwatched, Watched, WatchedForFlips
from mfsim.engine.stepping.parameters import ParameterTable
from mfsim.engine.stepping.prefetch import NoPrefetch, Prefetch
from mfsim.engine.stepping.runs import RunsOfSites, WholeSweeps
from mfsim.engine.stepping.sites import STRETCH
from mfsim.engine.stepping.traversal import ORDERS, Traversal
from mfsim.engine.tables.local_network import LocalNetwork
from mfsim.engine.tables.state import SavedTable
from mfsim.exchange.decomposition import Decomposition
from mfsim.exchange.messages import PROGRESS_EVERY
from mfsim.exchange.routes import Route, Router
from mfsim.exchange.transfer import Connections
from mfsim.lanes import Procedure, Rows, absent, in_order
from mfsim.network import Outputs
from mfsim.transport import Group

_MARGIN = 1e-6  # how far inside its range a starting output is kept
_PIECE_SECONDS = 0.02  # of a long period, between two looks for signals
_DIVERGED = {4: 1e30, 8: 1e150}  # by the size of a float


class Binding:
    """Making it is collective, and compiles nothing. Its methods compile, and are not collective."""

    def __init__(
        self,
        job: Job,
        local: LocalNetwork,
        ranks: Decomposition,
        team: Group,
        tiles: int,
        cleanup: ExitStack,
        crowded: bool,
    ) -> None:
        config, share = job.config, local.share
        self._local, self._team, self._tiles = local, team, tiles
        self._variables = [f"state_{name}" for name in config.dynamics.rule(local.outputs).variables]
        self.state = local.new_state(tiles, len(self._variables), job.clock.slots())
        self.answers = Answers(job.instance, local, ranks, team, tiles)
        self.figures = Measurements.of(
            tiles, local.figure_rows, share.width, ranks.modules * share.span, team.size == 1
        )
        self.links = LinkClasses(job, local, self.state, ranks, team)
        window = config.exchange.transport == "shared"
        self.connections = Connections(self._routes, team, tiles, cleanup, window=window, oversubscribed=crowded)
        self.observing = np.zeros(1, np.int64)  # nanoseconds
        self._wavefront, self._unsplit = wavefront.Wavefront.of(local), None
        if config.output.distance:
            self._unsplit = Binding(_unsplit(job), local, ranks, team, tiles, cleanup, crowded)

    def connect(self) -> None:
        self.links.connect(self.connections)
        if self._unsplit:
            self._unsplit.connect()

    def begin(self, tiles: int) -> None:
        """Once the neurons of these tiles have been started."""
        self.links.begin(tiles)
        if self._unsplit:
            copy, state = self._unsplit.state, self.state
            for name in "frames", "motion", "keys":
                getattr(copy, name)[:tiles] = getattr(state, name)[:tiles]
            for theirs, mine in zip(copy.variables, state.variables, strict=True):
                theirs[:tiles] = mine[:tiles]
            self._unsplit.begin(tiles)

    def _routes(self, router: Router) -> dict[str, Route]:
        routes = {"answers": router.halo(self.answers.halo), "counts": router.reduction(self.answers.counts)}
        routes |= {name: router.reduction(reduction) for name, reduction in self.figures.reductions.items()}
        return routes | self.links.routes(router)

    def tables(self) -> dict[str, SavedTable]:
        """All that follows a trial from lane to lane, by its name in a checkpoint."""
        share, state, answers = self._local.share, self.state, self.answers
        flat = dict(zip(self._variables, state.variables, strict=True)) | {
            "best": answers.best,
            "earlier": answers.earlier,
        }
        return {
            **{name: SavedTable(table[:, None], range(table.shape[1])) for name, table in flat.items()},
            "frames": SavedTable(state.frames, share.frame.by_module()),
            "theta_ex": SavedTable(state.theta_ex[:, :-1], share.theta_ex.by_module()),
            "motion": SavedTable(state.motion, np.arange(self._local.figure_rows)),
            "keys": SavedTable(state.keys, None),
            **self.links.tables(),
            **{f"unsplit_{name}": table for name, table in (self._unsplit.tables() if self._unsplit else {}).items()},
        }

    def start(self, job: Job, rules: ParameterTable) -> Procedure:
        local, outputs = self._local, self._local.outputs
        drawn = job.initial if isinstance(job.initial, tuple) else ()
        inside = outputs.low + _MARGIN, outputs.high - _MARGIN
        beginning = integration.Beginning(local.numbers, local.output_rows, local.live, outputs.middle, inside, *drawn)
        return integration.start.bind(local.rows, local.inner, rules, beginning, self.state)

    def advance(self, job: Job, rules: ParameterTable, halting: bool, long_periods: LongPeriods | None) -> Advance:
        """What takes tiles from one observation to the next. With `halting`, changes of an answer are watched for."""
        integrate = self._integrate(job, rules, halting)
        if not self.connections.on_one_host:
            steps = max(1, int(PROGRESS_EVERY * 1e-9 / self.tile_seconds))
            integrate = with_progress(integrate, self.connections.in_transit, steps * job.clock.ticks_per_step)
        if long_periods:
            steps = max(1, int(_PIECE_SECONDS / self.tile_seconds))
            integrate = long_periods.in_pieces(integrate, steps * job.clock.ticks_per_step)
        order = order_of(job.clock, self.links.link, self.links.around(integrate), crosses_ranks=self._team.size > 1)
        return loop.advance.bind_as(Advance, order, job.clock)

    def advance_unsplit(
        self, job: Job, rules: ParameterTable, halting: bool, long_periods: LongPeriods | None
    ) -> Advance:
        """The same for the unsplit trials, if the run is compared with those."""
        if not self._unsplit:
            return absent(Advance)
        return self._unsplit.advance(_unsplit(job), rules, halting, long_periods)

    def _integrate(self, job: Job, rules: ParameterTable, halting: bool) -> Integrate:
        local, dynamics = self._local, job.config.dynamics
        random = draws(dynamics, local, job.clock.origin)
        watching = (
            WatchedForFlips(local.outputs.middle, job.clock.rest * job.clock.ticks_per_step) if halting else Watched()
        )
        watch = watching if job.config.run.stop == "settled" else Unwatched()
        stays_near = self._wavefront and local.tiling.span > 1  # as a lone trial's wave does
        prefetch = Prefetch(STRETCH) if local.outgrows_cache and not stays_near else NoPrefetch()
        order = ORDERS[dynamics.traversal()]
        traversal = Traversal(local.rows, local.inner, order, local.sites, random, watch, prefetch)
        if self._wavefront:
            return wavefront.integrate.bind_as(Integrate, traversal, self._wavefront, rules, self.state)
        runs = RunsOfSites(job.clock.ticks_per_step, local.site) if job.clock.ticks_per_step > 1 else WholeSweeps()
        return integration.integrate.bind_as(Integrate, traversal, runs, rules, self.state)

    @property
    def tile_seconds(self) -> float:
        """For one step on one rank, roughly."""
        return self._local.tiling.step_seconds * self._local.tiling.width / self._team.size

    def observer(
        self, job: Job, rules: ParameterTable | None, trials: Trials, traces: SampleBuffer, chosen: np.ndarray
    ) -> Observer:
        """Without `rules`, no energy is measured. `chosen` are the rows whose neurons are traced."""
        local, state, answers, transfer = self._local, self.state, self.answers, self.connections.transfer
        figures = self.figures.connected(transfer)
        parts, u, config = figures.parts.view(Rows), state.variables[0], job.config
        limit = -1.0 if config.dynamics.instability(config.run.dt) else _DIVERGED[local.tiling.dtype.itemsize]
        scales = measuring.OutputRange(
            local.leading, *((0.5, 2.0) if local.outputs is Outputs.UNIT else (0.0, 1.0)), limit
        )
        neurons = local.table(self._tiles, trials.readings.shape[1] - len(READINGS), dtype=float)
        details = []
        if rules is not None:
            terms = local.rows, local.conservative, local.bias, local.output_rows, local.leading, local.live
            details.append(measuring.measure_energies.bind_as(Measure, *terms, rules, state, parts))
        if rules is not None and job.modules > 1:
            details.append(measuring.measure_staleness.bind_as(Measure, local.rows, local.live, state.theta_ex, parts))
        if self._unsplit:
            frames = state.frames, self._unsplit.state.frames
            details.append(measuring.measure_distance.bind_as(Measure, local.rows, local.live, *frames, parts))
        if rules is not None and len(chosen):
            details.append(measuring.read_neurons.bind_as(Measure, chosen, rules.input, state, neurons))
        compare = absent(CompareAnswers)
        if job.modules > 1:
            compare = measuring.compare_answers.bind_as(
                CompareAnswers, answers.sites.live, answers.table, answers.earlier, parts
            )
        tally, judge = answers.procedures(figures)
        better = trials.better.reshape(self._tiles, -1).view(Rows)
        return Observer(
            read_outputs=measuring.read_outputs.bind_as(
                ReadOutputs, local.rows, local.sites, scales, state.frames, u, state.motion, answers.table, parts
            ),
            compare_answers=compare,
            answers=transfer("answers"),
            tally=tally,
            counts=transfer("counts"),
            exact=self.links.exact,
            measure=in_order(Measure, details),
            judge=judge,
            keep_answers=measuring.keep_answers.bind_as(KeepAnswers, answers.best, answers.table, better),
            size=local.size,
            figures=figures,
            verdicts=np.asarray(answers.verdicts),
            neurons=np.asarray(neurons),
            traces=traces,
            eager=config.output.final_state,
            spent=self.observing,
        )


def _unsplit(job: Job) -> Job:
    """The same modules on the same ranks, with a plain link and T_com = 0."""
    config = job.config.changed("modules", per_rack=None).changed("output", distance=False)
    return replace(job, config=replace(config, exchange=config.exchange.plain()))
