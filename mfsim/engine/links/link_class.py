"""One level of link on one rank: its copies, its buffers and its routes, and the procedures that serve them."""

from collections.abc import Callable

import numpy as np

from mfsim.config.sections import Exchange
from mfsim.engine.job.clock import Clock
from mfsim.engine.links import copies, publication
from mfsim.engine.links.copies import Copies, Stage
from mfsim.engine.signatures import Integrate
from mfsim.engine.tables.local_network import LocalNetwork
from mfsim.engine.tables.state import SavedTable, State
from mfsim.exchange.connection import Link
from mfsim.exchange.halo import HaloBuffers, plan_boundary
from mfsim.exchange.links import Damping, Loss, Quantizer
from mfsim.exchange.racks import Racks
from mfsim.exchange.routes import Halo, Reduction, Route, Router
from mfsim.exchange.signatures import Publish, Refresh
from mfsim.exchange.transfer import Transfer
from mfsim.lanes import Procedure, absent, in_order
from mfsim.network.term import Nothing

_TURNS = "first turn", "turn", "last turn"


def stages_of(settings: Exchange, levels: Quantizer) -> list[Stage]:
    """A publication's rules, in order."""
    own = settings.rule
    stages = (
        settings.damping and Stage("damping", Damping._make([settings.damping]), catches_up=True),
        own and Stage("rule", own.filled(), own.catches_up),
        levels.bits and Stage("bits", levels, catches_up=False),
        settings.loss and Stage("loss", Loss(settings.loss), catches_up=True),
    )
    return [stage for stage in stages if isinstance(stage, Stage)]


class LinkClass:
    """Making it compiles nothing. With `racks` it is the near level or the `far` one, and has a ring of its own."""

    def __init__(
        self,
        settings: Exchange,
        clock: Clock,
        local: LocalNetwork,
        state: State,
        reach: float,
        racks: Racks | None = None,
        *,
        far: bool = False,
    ) -> None:
        share, tiles = local.share, len(state.frames)
        self._clock, self._local, self._state, self._racks, self._far = clock, local, state, racks, far
        self.schedule, self.levels = clock.far if far else clock.exchange, Quantizer.of(local.outputs, settings.bits)
        self.plan = racks.plan(local.halo, far=far) if racks else local.halo
        self.ring = local.table(tiles, self.schedule.slots(), len(share.theta_ex)) if racks else state.theta_ex

        self._boundary = plan_boundary(share, self.levels, reach)
        self._halo = HaloBuffers.of(share, self.levels, tiles, racks.totals if racks and not far else share.totals)
        self._sums = [(self._halo, racks.pool if racks and not far else None)]  # with the ranks that add them up
        if racks and far:
            self._sums.append((HaloBuffers.of(share, self.levels, tiles, racks.totals), racks.pool))

        self._stages = stages_of(settings, self.levels)
        self._lags = any(stage.name != "bits" for stage in self._stages)
        self.remembers = self._lags or (settings.phases != "common" and bool(self.schedule.phases.any()))
        self.plain = not (self._stages or self.remembers)
        self._frames = state.frames if self.plain else local.table(tiles, 1, len(share.frame))
        names = (name for stage in self._stages for name in stage.variables)
        self._variables = {name: local.table(tiles, len(share.neurons)) for name in names}

    def tables(self) -> dict[str, SavedTable]:
        """The tables of this link that follow a trial.

        Copies that only the present outputs decide need not be saved.
        """
        share, rows = self._local.share, range(len(self._local.share.neurons))
        tables = {name: SavedTable(table[:, None], rows) for name, table in self._variables.items()}
        if not self.plain:
            tables["copies"] = SavedTable(self._frames, share.frame.by_module() if self.remembers else None)
        if self._racks:
            tables["theta_ex"] = SavedTable(self.ring, share.theta_ex.by_module())
        return tables

    def routes(self, router: Router) -> dict[str, Route]:
        halo = Halo(self._halo.ghosts, self.plan, self.levels)
        sums = (router.reduction(Reduction(some.rank_parts, some.totals), among) for some, among in self._sums)
        routes = {"whole": sum(sums, router.halo(halo))}
        if self.schedule.sequential_modules:
            routes |= zip(_TURNS, router.turns(halo, [some.totals for some, _ in self._sums]), strict=True)
        return routes

    def link(self, transfer: Callable[[str], Transfer]) -> Link:
        """`transfer` gives the transfer of each of the `routes` by its name."""
        turns = [transfer(name) for name in _TURNS] if self.schedule.sequential_modules else []
        return Link(len(self._local.share.modules), self._publish(), self._refresh(), transfer("whole"), *turns)

    def _publish(self) -> Publish:
        racks, source = self._racks, (self._frames, self._state.motion, self._clock.ticks_per_step)
        boundaries = [racks.within(self._boundary) if racks and not self._far else self._boundary]
        if racks and self._far and racks.totals:
            boundaries.append(racks.within(self._boundary)._replace(copy_bounds=0 * self._boundary.copy_bounds))
        pairs = zip(boundaries, self._sums, strict=False) if len(self._local.share.ghosts) else ()
        return in_order(
            Publish, [publication.publish.bind_as(Publish, boundary, halo, *source) for boundary, (halo, _) in pairs]
        )

    def _refresh(self) -> Refresh:
        local, racks, boundary, halo = self._local, self._racks, self._boundary, self._halo
        if not racks:
            return publication.refresh.bind_as(Refresh, local.rows, local.outer, local.bias, boundary, halo, self.ring)
        aside = local.table(*halo.ghosts.shape[:2])
        if self._far:
            seen = np.zeros_like(local.bias), *racks.beyond(boundary, halo, self._sums[1][0])
        else:
            seen = local.bias, racks.within(boundary), halo._replace(ghosts=aside)
        return racks.one_by_one(
            publication.refresh.bind_as(Refresh, local.rows, local.outer, *seen, self.ring), halo.ghosts, aside
        )

    def start(self) -> Procedure | None:
        """What sets the copies of some tiles to their outputs at a step, unless the link is plain and has none."""
        return None if self.plain else copies.start.bind(self._copies(), self._state)

    def renew(self) -> Integrate:
        if self.plain:
            return absent(Integrate)
        modules = self._local.share.modules
        schedule = self.schedule._replace(phases=self.schedule.phases[modules.start : modules.stop])
        return copies.renew.bind_as(Integrate, self._copies(), self._state, schedule, self._clock.ticks_per_step)

    def _copies(self) -> Copies:
        local, share = self._local, self._local.share
        return Copies(
            self._frames,
            self.levels,
            copies.chained(self._stages, self._variables, 2 * self._far),
            local.rows,
            local.inner if share.pooled else Nothing(),
            local.table(len(share.theta_ex)),
            (share.owners + share.modules.start).astype(np.uint32),
            self._clock.rest * self._clock.ticks_per_step * self._lags,
            self._clock.origin * self._clock.ticks_per_step,
        )
