"""Moving one mailbox's contents between the ranks of a team."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mfsim.exchange.parcel import Copy, Parcel, Sum
from mfsim.exchange.post import Levels, Mailbox
from mfsim.exchange.route import Route

if TYPE_CHECKING:
    from mfsim.transport.mpi import Messages, MpiGroup

SWAPPED_SUMS = 2**14  # bytes up to which two ranks just swap their parts, which is quicker than an Allreduce

Calls = list[Callable[[], object]]


class Channel:
    """Persistent messages in one direction, and the calls that start and finish them, which are planned once."""

    def __init__(
        self, team: "MpiGroup", parcels: Mapping[int, Parcel | Copy | Sum], tag: int, *, sending: bool
    ) -> None:
        self.messages = team.messages([(rank, p.buffer) for rank, p in parcels.items()], tag, sending=sending)
        packing = [parcel.pack for parcel in parcels.values() if sending and parcel.pack]
        unpacking = [parcel.unpack for parcel in parcels.values() if not sending]
        self.starting: Calls = [*packing, self.messages.start] if parcels else []
        self.finishing: Calls = [self.messages.wait, *unpacking] if parcels else []


def _do(calls: Calls) -> None:
    for call in calls:
        call()


class Link:
    """`start` and `finish` make a concurrent exchange. The other methods make a rank's turns in sequential order."""

    def __init__(self, team: "MpiGroup", route: Route, box: Mailbox, levels: Levels, bits: int | None, tag: int):
        def channel(peers: dict[int, np.ndarray], later: bool, sending: bool) -> Channel:
            chosen = {rank: rows for rank, rows in peers.items() if (rank > team.rank) == later}
            parcels = {rank: Parcel(box.mail, rows, levels, bits) for rank, rows in chosen.items()}
            return Channel(team, parcels, 2 * tag + 2, sending=sending)

        def token(step: int) -> Channel:
            """In sequential order the totals go round the ranks, each putting in its new part."""
            parcels = {(team.rank + step) % team.size: Copy(totals)} if route.totals else {}
            return Channel(team, parcels, 2 * tag + 3, sending=step > 0)

        parts, totals = np.asarray(box.rank_parts), np.asarray(box.totals)
        from_earlier, from_later = (channel(route.incoming, later, False) for later in (False, True))
        to_earlier, to_later = (channel(route.outgoing, later, True) for later in (False, True))
        token_in, token_out = token(-1), token(1)
        paired = team.size == 2 and 0 < parts.nbytes <= SWAPPED_SUMS
        sums_in, sums_out = (
            Channel(team, {1 - team.rank: Sum(parts, totals, sending=out)} if paired else {}, 2 * tag + 3, sending=out)
            for out in (False, True)
        )
        outputs = from_earlier, from_later, sums_in, to_earlier, to_later, sums_out
        self._all = *outputs, token_in, token_out
        self._moving = [channel.messages for channel in outputs if channel.starting]
        self._starting: Calls = [call for channel in outputs for call in channel.starting]
        self._finishing = [call for channel in outputs for call in channel.finishing]
        self._adding: Calls = [partial(team.add_up, parts, totals)] if route.totals and not paired else []
        self._swapping = self._starting + self._adding + self._finishing
        self._start_adding = partial(team.start_adding_up, parts, totals)
        self._reductions: list[Messages] = []
        # A rank's first turn needs news only from earlier ranks, and its last is news only to later ones.
        self._first_in = [from_earlier] + [token_in] * (team.rank > 0)
        self._last_out = [to_later] + [token_out] * (team.rank < team.size - 1)
        self._round = [to_later, to_earlier, token_out, from_earlier, from_later, token_in]
        self._awaited: list[Channel] = []
        self.in_transit: list[Messages] = []

    def start(self) -> None:
        _do(self._starting)
        self._reductions = [self._start_adding() for _ in self._adding]
        self.in_transit = self._reductions + self._moving

    def finish(self) -> None:
        for reduction in self._reductions:
            reduction.wait()
        _do(self._finishing)
        self.in_transit = []

    def swap(self) -> None:
        """Both at once, which MPI does faster."""
        _do(self._swapping)

    def nudge(self) -> bool:
        """Let the transfer progress. Returns whether it needs no more of that."""
        while self.in_transit and self.in_transit[-1].nudge():
            self.in_transit.pop()
        return not self.in_transit

    def begin_turns(self) -> None:
        self._expect(self._first_in)

    def take_turn(self) -> None:
        """Wait for this round's news from earlier ranks and the last round's from later ones, and for ours to leave."""
        for channel in self._awaited:
            _do(channel.finishing)
        self.in_transit = []

    def pass_turn(self, last: bool) -> None:
        """And listen for the next turn's news at once, since a large message does not leave before that."""
        self._expect(self._last_out if last else self._round)

    def _expect(self, channels: list[Channel]) -> None:
        self._awaited = [channel for channel in channels if channel.starting]
        for channel in self._awaited:
            _do(channel.starting)
        self.in_transit = [channel.messages for channel in self._awaited]

    def close(self) -> None:
        for channel in self._all:
            channel.messages.free()
