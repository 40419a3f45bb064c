"""Routes as procedures for the loop: through the window within a host, and by MPI between hosts."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import NamedTuple

import numpy as np

from mfsim.exchange.messages import InTransit, MessageSet
from mfsim.exchange.routes import Channel, Route, Router
from mfsim.exchange.signatures import Move, Poll, TransferHalf
from mfsim.exchange.window import Waiting, offsets, through_window
from mfsim.lanes import Rows, absent, aligned_rows, in_order, in_python, kernel
from mfsim.transport import Group

# Nanoseconds for which a rank spins before it yields. On a core of its own, yielding would only invite other programs.
_SPIN, _SPIN_WHEN_OVERSUBSCRIBED = 200_000, 0


class Transfer(NamedTuple):
    """What carries some tables between ranks. By default there is nothing to carry."""

    start: TransferHalf = absent(TransferHalf)
    finish: TransferHalf = absent(TransferHalf)


class Connections:
    """One rank's connections to the rest of its team, for up to `tiles` tiles. Making them is collective."""

    def __init__(
        self,
        plan: Callable[[Router], dict[str, Route]],
        team: Group,
        tiles: int,
        cleanup: ExitStack,
        *,
        window: bool,
        oversubscribed: bool,
    ) -> None:
        self._team, self._tiles, self._oversubscribed = team, tiles, oversubscribed
        self.waited = np.zeros(1, np.int64)  # nanoseconds, in the window and in MPI
        self.in_transit, self._sets = InTransit(self.waited), list[MessageSet]()
        host = cleanup.enter_context(team.on_this_host()) if window else Group()
        if not self._open_window(plan, host, cleanup):
            self._open_window(plan, Group(), cleanup)
        self.on_one_host = len(self._host) == team.size or not team.reachable
        whole_team = self.on_one_host or not team.total([len(self._host) > 1])[0]
        self._hosts = team if whole_team else cleanup.enter_context(team.split(int(team.rank != self._host[0])))
        self._buffer, self._mover = cache(self._new_buffer), cache(self._new_mover)
        cleanup.callback(self.free_requests)

    def transfer(self, name: str) -> Transfer:
        """The transfer along the route that the plan gave this name. This is not collective."""
        if (route := self._routes.get(name)) is None:
            return Transfer()
        starting = [self._mover(channel) for channel in route.starting]
        finishing = [self._mover(channel) for channel in route.finishing]
        remote = [channel for channel in route.starting + route.finishing if channel.peers[0] not in self._host]
        if remote or route.between_hosts:
            buffers = [(channel, self._buffer(channel)) for channel in remote]
            messages = MessageSet(
                buffers, self._team, route.between_hosts, self._hosts, self.in_transit, self._oversubscribed
            )
            self._sets.append(messages)
            starting.append(in_python(TransferHalf, messages.start))
            finishing.insert(0, in_python(TransferHalf, messages.finish))
        return Transfer(in_order(TransferHalf, starting), in_order(TransferHalf, finishing))

    def free_requests(self) -> None:
        for messages in self._sets:
            messages.free()

    def _open_window(self, plan: Callable[[Router], dict[str, Route]], host: Group, cleanup: ExitStack) -> bool:
        """Plan for the ranks of `host` to share memory. Returns whether they can."""
        self._host = host.allgather(self._team.rank)
        alone = self._team.size == 1 or not self._team.reachable
        self._routes = {} if alone else plan(Router(self._team.rank, self._team.size, self._host))
        if host.size == 1:
            return True
        channels = dict.fromkeys(
            channel for route in self._routes.values() for channel in route.starting + route.finishing
        )
        places, size = offsets((channel for channel in channels if channel.peers[0] in self._host), self._tiles)
        self._places, self._segments = host.allgather(places), cleanup.enter_context(host.shared_memory(size))
        return self._segments is not None

    def _new_buffer(self, channel: Channel) -> Rows:
        return aligned_rows((self._tiles, 1, channel.payload.rows, channel.payload.width), channel.payload.dtype)

    def _new_mover(self, channel: Channel) -> TransferHalf:
        rank, peer = self._team.rank, channel.peers[0]
        if peer not in self._host or self._segments is None:
            return _in_only_slot.bind_as(TransferHalf, channel.payload.mover(self._buffer(channel)))
        sender, reader = (rank, peer) if channel.sending else (peer, rank)
        place = self._host.index(sender)
        spin = _SPIN_WHEN_OVERSUBSCRIBED if self._oversubscribed else _SPIN
        meanwhile = absent(Poll) if self.on_one_host else in_python(Poll, self.in_transit.progress)
        waiting = Waiting(self.waited, spin, meanwhile)
        memory = self._segments[place][self._places[place][channel.tag, reader] :]
        return through_window(channel, memory, self._tiles, waiting)


@kernel
def _in_only_slot(move: Move, first_tile: int, end_tile: int, overlapping: int, tick: int) -> None:
    move(first_tile, end_tile, slot=0)
