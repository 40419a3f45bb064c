"""Who sends what to whom, in which order. This is the plan alone: transfer.py carries it out."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mfsim.exchange.halo import HaloPlan
from mfsim.exchange.links import Quantizer
from mfsim.exchange.packing import Payload, combined, some_rows, whole
from mfsim.lanes import Rows
from mfsim.transport.group import Operation

SWAPPED_SUMS = 2**14  # bytes up to which two hosts just swap their parts, which is quicker than an Allreduce
READ_BY_ALL = 2**17  # bytes up to which each rank of a host reads all the others' parts
BRANCHES = 4  # of the tree in which a host adds up larger ones

_NO_ROWS = np.zeros(0, np.uint32)


class Halo(NamedTuple):
    table: Rows
    plan: HaloPlan
    levels: Quantizer = Quantizer()


class Reduction(NamedTuple):
    """The reduction of a table over all ranks. The operation must give the same bits in any order."""

    parts: np.ndarray
    totals: np.ndarray
    operation: Operation = "sum"


@dataclass(frozen=True, eq=False)
class Channel:
    """One end of a one-way connection. Only on one host can a sender have several peers."""

    tag: int
    peers: tuple[int, ...]
    sending: bool
    payload: Payload


@dataclass
class Route:
    """One rank's part in a transfer, whose two halves may have computation between them."""

    starting: list[Channel] = field(default_factory=list)
    between_hosts: list[Reduction] = field(default_factory=list)  # begun after `starting`, done before `finishing`
    finishing: list[Channel] = field(default_factory=list)

    def __add__(self, other: "Route") -> "Route":
        return Route(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))


class Router:
    """Every rank of a team must ask for the same routes in the same order, which gives both ends the same tags."""

    def __init__(self, rank: int, size: int, host: list[int]) -> None:
        """`host` lists the ranks that share memory with this one."""
        self.rank, self.size, self.host, self._tags = rank, size, host, iter(range(2**15))

    def halo(self, halo: Halo) -> Route:
        tag, plan = next(self._tags), halo.plan
        # In shared memory an empty reply tells a sender that its slot is free again.
        peers = sorted(plan.incoming.keys() | plan.outgoing.keys())

        def channels(lists: dict[int, np.ndarray], sending: bool) -> list[Channel]:
            rows = {peer: lists.get(peer, _NO_ROWS) for peer in peers if peer in lists or peer in self.host}
            payloads = {peer: some_rows(halo.table, rows[peer], halo.levels, sending=sending) for peer in rows}
            return [Channel(tag, (peer,), sending, payload) for peer, payload in payloads.items()]

        return Route(channels(plan.outgoing, sending=True), [], channels(plan.incoming, sending=False))

    def reduction(self, reduction: Reduction, among: list[int] | None = None) -> Route:
        """Plan a reduction over the whole team, or `among` some of its ranks while the others have their own."""
        up, down, size, ranks = next(self._tags), next(self._tags), reduction.parts.nbytes, among or range(self.size)
        if not size or len(ranks) == 1:
            return Route()
        host = [rank for rank in self.host if rank in ranks]
        one_host = len(host) == len(ranks)
        swapping = len(ranks) < self.size or (self.size == 2 and size <= SWAPPED_SUMS)  # MPI reduces over all hosts
        if (len(ranks) - 2) * size <= READ_BY_ALL if one_host else swapping:
            others = [rank for rank in ranks if rank != self.rank]
            readers = [tuple(others)] if one_host else [(rank,) for rank in others]
            sending = [Channel(up, peers, True, whole(reduction.parts, sending=True)) for peers in readers]
            return Route(sending, [], self._combining(up, others, reduction))
        place = host.index(self.rank)
        children = host[BRANCHES * place + 1 : BRANCHES * (place + 1) + 1]
        route = Route(self._combining(up, children, reduction))
        so_far = reduction.totals if children else reduction.parts
        if place:
            route.starting.append(Channel(up, (host[(place - 1) // BRANCHES],), True, whole(so_far, sending=True)))
            route.finishing.append(Channel(down, (host[0],), False, whole(reduction.totals, sending=False)))
        elif children:
            route.finishing.append(Channel(down, tuple(host[1:]), True, whole(reduction.totals, sending=True)))
        if not place and not one_host:
            route.between_hosts.append(reduction._replace(parts=so_far))
        return route

    def turns(self, halo: Halo, all_totals: list[np.ndarray]) -> tuple[Route, Route, Route]:
        """Sequential order: what a rank waits for before its first turn, between two turns, and after its last.

        It waits only for ranks that it is coupled to. Totals go round all ranks, each putting in its new part.
        """
        route = self.halo(halo)
        for totals, tag in [(totals, next(self._tags)) for totals in all_totals if totals.size]:
            route.starting.append(Channel(tag, ((self.rank + 1) % self.size,), True, whole(totals, sending=True)))
            route.finishing.append(Channel(tag, ((self.rank - 1) % self.size,), False, whole(totals, sending=False)))
        from_earlier = [channel for channel in route.finishing if channel.peers[0] < self.rank]
        to_later = [channel for channel in route.starting if channel.peers[0] > self.rank]
        return Route(finishing=from_earlier), route, Route(starting=to_later)

    @staticmethod
    def _combining(tag: int, peers: list[int], reduction: Reduction) -> list[Channel]:
        parts, totals, operation = reduction
        payloads = (combined(totals, totals if k else parts, operation) for k in range(len(peers)))
        return [Channel(tag, (peer,), False, payload) for peer, payload in zip(peers, payloads, strict=True)]
