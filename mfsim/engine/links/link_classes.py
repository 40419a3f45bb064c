"""All of one rank's links: one level or two for the modules, and an exact one for measurements."""

from functools import partial

import numpy as np

from mfsim.engine.job.job import Job
from mfsim.engine.links.link_class import LinkClass
from mfsim.engine.links.publication import add_levels
from mfsim.engine.signatures import Integrate
from mfsim.engine.tables.local_network import LocalNetwork
from mfsim.engine.tables.state import SavedTable, State
from mfsim.exchange.connection import Link, joined
from mfsim.exchange.decomposition import Decomposition
from mfsim.exchange.racks import Racks
from mfsim.exchange.routes import Route, Router
from mfsim.exchange.schedule import ExchangeSchedule
from mfsim.exchange.transfer import Connections, Transfer
from mfsim.lanes import absent, in_order, kernel
from mfsim.transport import Group

_exchange = kernel(Link.exchange)


class LinkClasses:
    """Making them is collective, and compiles nothing. `connect` compiles, and comes before the methods after it."""

    def __init__(self, job: Job, local: LocalNetwork, state: State, ranks: Decomposition, team: Group) -> None:
        config, clock, reach = job.config, job.clock, job.config.dynamics.reach
        self._local = local
        self._state = state
        per_rack = config.modules.per_rack
        near, *far = config.exchange.levels(job.modules, per_rack)
        racks = (
            Racks(per_rack, local.share, ranks, team, clock.exchange.sequential_modules) if per_rack and far else None
        )
        self.levels = [
            LinkClass(link, clock, local, state, reach, racks, far=link is not near) for link in (near, *far)
        ]
        self._named = dict(zip(("near", "far"), self.levels, strict=False))
        if far or not self.levels[0].plain:
            self._named["exact"] = LinkClass(
                near.plain(), clock._replace(exchange=ExchangeSchedule.of()), local, state, reach
            )

    def routes(self, router: Router) -> dict[str, Route]:
        return {
            f"{name} {way}": route for name, level in self._named.items() for way, route in level.routes(router).items()
        }

    def tables(self) -> dict[str, SavedTable]:
        return {f"{name}_{key}": table for name, level in self._named.items() for key, table in level.tables().items()}

    def connect(self, connections: Connections) -> None:
        def transfer(name: str, way: str) -> Transfer:
            return connections.transfer(f"{name} {way}")

        links = [level.link(partial(transfer, name)) for name, level in self._named.items()]
        own, schedules = links[: len(self.levels)], tuple(level.schedule for level in self.levels)
        self.link, self.exact = joined(own, schedules), links[-1]
        self._first = [(level.start(), _exchange.bind(link)) for level, link in zip(self.levels, own, strict=True)]
        self._renew = in_order(Integrate, [level.renew() for level in self.levels])
        self._add = absent(Integrate)
        if len(own) > 1:
            pool, rings = self._local.share.theta_ex, tuple(level.ring for level in self.levels)
            rows, bounds = np.asarray(pool.by_module()), np.cumsum([0, *pool.sizes(len(self._local.share.modules))])
            self._add = add_levels.bind_as(Integrate, rings, schedules, rows, bounds, self._state.theta_ex)

    def around(self, integrate: Integrate) -> Integrate:
        """A procedure that adds up the links' θ^ex, integrates, and then renews the copies.

        Racks need the first, and links that are not plain the last.
        """
        return in_order(Integrate, [self._add, integrate, self._renew])

    def begin(self, tiles: int) -> None:
        """Fill every ring with the θ^ex of the initial state, which holds until the first exchange arrives."""
        for level, (start, exchange) in zip(self.levels, self._first, strict=True):
            if start:
                start(tiles, 0)
            exchange(0, tiles, 0, 0)
            for ring in level.ring[:tiles]:
                ring[1:] = ring[0]
        for tile in range(tiles):
            self._add(tile, 0, self.link.modules, 0, 0, 0)

    def resume(self, tiles: int, step: int) -> None:
        """Make anew the copies that a checkpoint does not keep."""
        for level, (start, _) in zip(self.levels, self._first, strict=True):
            if start and not level.remembers:
                start(tiles, step)
