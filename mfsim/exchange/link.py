"""Moving one mailbox's contents between the ranks of a team."""

from typing import TYPE_CHECKING

import numpy as np

from mfsim.exchange.parcel import Parcel
from mfsim.exchange.post import Levels, Mailbox
from mfsim.exchange.route import Route

if TYPE_CHECKING:
    from mfsim.transport.mpi import Messages, MpiGroup


class Channel:
    """Persistent messages in one direction, and the parcels that they carry."""

    def __init__(self, team: "MpiGroup", parcels: dict[int, Parcel], tag: int, *, sending: bool) -> None:
        self.parcels, self._sending = list(parcels.values()), sending
        self.messages = team.messages([(rank, p.buffer) for rank, p in parcels.items()], tag, sending=sending)

    def start(self) -> None:
        if self._sending:
            self.messages.wait()  # the buffers may still be in use from the last time
            for parcel in self.parcels:
                parcel.pack()
        self.messages.start()

    def finish(self) -> None:
        self.messages.wait()
        if not self._sending:
            for parcel in self.parcels:
                parcel.unpack()


class Link:
    """`start` and `finish` make a concurrent exchange. `take_turn` and `pass_turn` surround a sequential turn."""

    def __init__(self, team: "MpiGroup", route: Route, box: Mailbox, levels: Levels, bits: int | None, tag: int):
        def channel(peers: dict[int, np.ndarray], later: bool, sending: bool) -> Channel:
            chosen = {rank: rows for rank, rows in peers.items() if (rank > team.rank) == later}
            parcels = {rank: Parcel(box.mail, rows, levels, bits) for rank, rows in chosen.items()}
            return Channel(team, parcels, 2 * tag + 1, sending=sending)

        self._team, self._pools = team, route.totals > 0
        self._parts, self._totals = np.asarray(box.rank_parts), np.asarray(box.totals)
        self._from_earlier, self._from_later = (channel(route.incoming, later, False) for later in (False, True))
        self._to_earlier, self._to_later = (channel(route.outgoing, later, True) for later in (False, True))
        self._all = self._from_earlier, self._from_later, self._to_earlier, self._to_later
        self._used = [channel for channel in self._all if channel.parcels]
        self._reduction: Messages | None = None
        # In sequential order the totals go round the ranks, each putting in its new part.
        self._token_in, self._token_out = (
            team.messages([((team.rank + step) % team.size, self._totals)] * self._pools, 2 * tag + 2, sending=step > 0)
            for step in (-1, 1)
        )
        self.under_way = False  # whether something may be in transit

    def start(self, background: bool = True) -> None:
        for channel in self._used:
            channel.start()
        if self._pools and background:
            self._reduction = self._team.start_adding_up(self._parts, self._totals)
        elif self._pools:
            self._team.add_up(self._parts, self._totals)
        self.under_way = True

    def nudge(self) -> bool:
        """Let the transfer progress. Returns whether it needs no more of that."""
        pending = (
            [channel.messages for channel in self._used]
            + [self._token_out]
            + ([self._reduction] if self._reduction else [])
        )
        return all([messages.nudge() for messages in pending])  # noqa: C419 (each must be nudged)

    def finish(self) -> None:
        """Complete the exchange, starting it first if need be."""
        if not self.under_way:
            self.start(background=False)
        for channel in self._used:
            channel.finish()
        if self._reduction:
            self._reduction.wait()
        self._reduction, self.under_way = None, False

    def take_turn(self, first: bool) -> None:
        """Wait for this round's news from earlier ranks and, unless all is fresh, the last round's from later ones."""
        for channel in (self._from_earlier,) if first else (self._from_earlier, self._from_later):
            channel.start()
            channel.finish()
        self._token_out.wait()
        self.under_way = False
        if self._team.rank > 0 or not first:
            self._token_in.start()
            self._token_in.wait()

    def pass_turn(self, last: bool) -> None:
        for channel in (self._to_later,) if last else (self._to_later, self._to_earlier):
            channel.start()
        if self._team.rank < self._team.size - 1 or not last:
            self._token_out.start()
        self.under_way = True

    def drain(self) -> None:
        """Wait until everything sent has left."""
        for messages in self._to_earlier.messages, self._to_later.messages, self._token_out:
            messages.wait()
        self.under_way = False

    def close(self) -> None:
        for messages in *(channel.messages for channel in self._all), self._token_in, self._token_out:
            messages.free()
