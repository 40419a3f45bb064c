"""One rank's tables and connections, and the procedures that the loop calls on them."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from mfsim.engine import loop
from mfsim.engine.job.job import Job
from mfsim.engine.links.in_transit import with_progress
from mfsim.engine.links.link_classes import LinkClasses
from mfsim.engine.observing.answers import Answers
from mfsim.engine.observing.measurements import Measurements
from mfsim.engine.observing.observers import Observed
from mfsim.engine.orders import order_of
from mfsim.engine.signatures import Advance
from mfsim.engine.stepping.integration import integration
from mfsim.engine.stepping.long_periods import LongPeriods
from mfsim.engine.stepping.parameters import ParameterTable
from mfsim.engine.stepping.wavefront import Wavefront
from mfsim.engine.tables.local_network import LocalNetwork
from mfsim.engine.tables.state import SavedTable
from mfsim.exchange.decomposition import Decomposition
from mfsim.exchange.messages import PROGRESS_EVERY
from mfsim.exchange.routes import Route, Router
from mfsim.exchange.transfer import Connections
from mfsim.lanes import absent
from mfsim.transport import Group

_PIECE_SECONDS = 0.02  # of a long period, between two looks for signals


class Binding:
    """Making it is collective, and compiles nothing. `connect` and `advance` compile, and are not collective.

    A run that traces its distance from the unsplit network has a second binding within, for the unsplit trials.
    """

    def __init__(
        self, job: Job, local: LocalNetwork, team: Group, cleanup: ExitStack, *, tiles: int, oversubscribed: bool
    ) -> None:
        config = job.config
        ranks = Decomposition(job.modules, team.size)
        self._local = local
        self._team = team
        self._variables = config.dynamics.rule(local.outputs).variables
        self._wavefront = Wavefront.of(local)
        self.state = local.new_state(tiles, len(self._variables), job.clock.slots())
        self.answers = Answers(job.instance, local, ranks, team, tiles)
        self.measurements = Measurements.of(
            tiles,
            rows=local.module_places,
            width=local.tiling.width,
            all_rows=job.modules * local.tiling.span,
            alone=team.size == 1,
        )
        self.links = LinkClasses(job, local, self.state, ranks, team)
        window = config.exchange.transport == "shared"
        self.connections = Connections(self._routes, team, tiles, cleanup, window=window, oversubscribed=oversubscribed)
        self._unsplit = None
        if config.output.distance:
            self._unsplit = Binding(_unsplit(job), local, team, cleanup, tiles=tiles, oversubscribed=oversubscribed)
        self.observed = Observed(
            local=local,
            state=self.state,
            unsplit_state=self._unsplit.state if self._unsplit else None,
            answers=self.answers,
            measurements=self.measurements,
            spent=np.zeros(1, np.int64),
        )

    def _routes(self, router: Router) -> dict[str, Route]:
        routes = {"answers": router.halo(self.answers.halo), "counts": router.reduction(self.answers.counts)}
        routes |= {name: router.reduction(reduction) for name, reduction in self.measurements.reductions.items()}
        return routes | self.links.routes(router)

    def connect(self) -> None:
        """Compile the exchanges. This comes before `advance` and `begin`."""
        self.links.connect(self.connections)
        if self._unsplit:
            self._unsplit.connect()

    def advance(self, job: Job, parameters: ParameterTable, long_periods: LongPeriods | None) -> Advance:
        """What takes tiles from one observation to the next."""
        integrate = integration(job, self._local, self.state, parameters, self._wavefront)
        if not self.connections.on_one_host:
            ticks = self._ticks_in(PROGRESS_EVERY * 1e-9, job)
            integrate = with_progress(integrate, self.connections.in_transit, ticks)
        if long_periods:
            integrate = long_periods.in_pieces(integrate, self._ticks_in(_PIECE_SECONDS, job))
        order = order_of(job.clock, self.links.link, self.links.around(integrate), crosses_ranks=self._team.size > 1)
        return loop.advance.bind_as(Advance, order, job.clock)

    def advance_unsplit(self, job: Job, parameters: ParameterTable, long_periods: LongPeriods | None) -> Advance:
        """The same for the unsplit trials, if the run is compared with those."""
        if not self._unsplit:
            return absent(Advance)
        return self._unsplit.advance(_unsplit(job), parameters, long_periods)

    @property
    def tile_seconds(self) -> float:
        """Roughly how long one step of one tile takes on this rank."""
        return self._local.tiling.step_seconds * self._local.tiling.width / self._team.size

    def _ticks_in(self, seconds: float, job: Job) -> int:
        """The ticks of as many whole steps as take about so long, or of one."""
        return max(1, int(seconds / self.tile_seconds)) * job.clock.ticks_per_step

    def begin(self, tiles: int) -> None:
        """Collective. Make the first exchange, once the neurons of the first so many tiles have been started."""
        self.links.begin(tiles)
        if self._unsplit:
            self._unsplit.state.copy_neurons_from(self.state, tiles)
            self._unsplit.begin(tiles)

    def tables(self) -> dict[str, SavedTable]:
        """All that follows a trial from lane to lane, by its name in a checkpoint."""
        share = self._local.share
        state = self.state
        without_ring = {f"state_{name}": table for name, table in zip(self._variables, state.variables, strict=True)}
        without_ring |= {"best": self.answers.best, "earlier": self.answers.earlier}
        tables = {name: SavedTable(table[:, None], range(table.shape[1])) for name, table in without_ring.items()}
        tables["frames"] = SavedTable(state.frames, share.frame.by_module())
        tables["theta_ex"] = SavedTable(state.theta_ex[:, :-1], share.theta_ex.by_module())
        tables["motion"] = SavedTable(state.motion, np.arange(self._local.module_places))
        tables["keys"] = SavedTable(state.keys, rows=None)
        tables |= self.links.tables()
        if self._unsplit:
            tables |= {f"unsplit_{name}": table for name, table in self._unsplit.tables().items()}
        return tables


def _unsplit(job: Job) -> Job:
    """The same modules on the same ranks, with a plain link and T_com = 0."""
    config = job.config.changed("modules", per_rack=None).changed("output", distance=False)
    return replace(job, config=replace(config, exchange=config.exchange.plain()))
