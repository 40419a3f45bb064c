"""Channels and reductions that MPI carries. Compiled code calls these methods, and Python calls MPI."""

from collections.abc import Sequence
from time import perf_counter_ns

import numpy as np

from mfsim.exchange.routes import Channel, Reduction
from mfsim.lanes import Rows
from mfsim.transport import Group
from mfsim.transport.group import Message, Requests

PROGRESS_EVERY = 100_000  # nanoseconds of computation between calls that let MPI move data


class InTransit:
    """All that MPI is moving for one rank."""

    def __init__(self, waited: np.ndarray) -> None:
        self.waited, self._requests = waited, list[Requests]()
        self.due = np.zeros(1, np.int64)  # when MPI should next be called, or 0 if it has nothing to move

    def add(self, requests: list[Requests]) -> None:
        self._requests += requests
        self.due[0] = 1

    def remove(self, requests: list[Requests]) -> None:
        self._requests = [other for other in self._requests if other not in requests]

    def progress(self) -> bool:
        """Returns whether anything is still on its way."""
        while self._requests and self._requests[0].progress():  # a call for one message moves them all
            del self._requests[0]
        self.due[0] = bool(self._requests)
        return bool(self._requests)


class MessageSet:
    """What starts and finishes together on one route. Its requests are planned once for each range of tiles."""

    def __init__(
        self,
        buffers: Sequence[tuple[Channel, Rows]],
        team: Group,
        reductions: Sequence[Reduction],
        hosts: Group,
        in_transit: InTransit,
        yielding: bool,
    ) -> None:
        """`hosts` has one rank of each."""
        self._buffers, self._team, self._reductions, self._hosts = buffers, team, reductions, hosts
        self._in_transit, self._yielding = in_transit, yielding
        self._planned: dict[tuple[int, int], tuple[list[Requests], list[Reduction]]] = {}
        self._started: dict[int, list[Requests]] = {}  # by their first tile

    def start(self, first: int, end: int, overlapping: int, tick: int) -> None:
        """Unless computation is `overlapping`, sums are finished at once, which MPI does faster."""
        began = perf_counter_ns()
        messages, reductions = self._planned.get((first, end)) or self._plan(first, end)
        for requests in messages:
            requests.start()
        if overlapping or self._yielding:
            messages = messages + [self._hosts.start_reducing(*reduction) for reduction in reductions]
            self._in_transit.add(messages)
        else:
            for reduction in reductions:
                self._hosts.reduce(*reduction)
        self._started[first] = messages
        self._in_transit.waited[0] += perf_counter_ns() - began

    def finish(self, first: int, end: int, overlapping: int, tick: int) -> None:
        began, started = perf_counter_ns(), self._started.pop(first)
        for requests in started:
            requests.wait(self._yielding)
        if overlapping or self._yielding:
            self._in_transit.remove(started)
        self._in_transit.waited[0] += perf_counter_ns() - began

    def free(self) -> None:
        """Free the requests, at a time when no transfer is under way.

        Requests are planned again when they are needed.
        """
        for messages, _ in self._planned.values():
            for requests in messages:
                requests.free()
        self._planned.clear()

    def _plan(self, first: int, end: int) -> tuple[list[Requests], list[Reduction]]:
        def sliced(reduction: Reduction) -> Reduction:
            totals = np.asarray(reduction.totals[first:end])
            parts = totals if reduction.parts is reduction.totals else np.asarray(reduction.parts[first:end])
            return reduction._replace(parts=parts, totals=totals)

        messages = [Message(np.asarray(b[first:end]), c.peers[0], c.tag, c.sending) for c, b in self._buffers]
        messages.sort(key=lambda message: message.sending)
        planned = [self._team.messages(messages)] if messages else [], list(map(sliced, self._reductions))
        self._planned[first, end] = planned
        return planned
