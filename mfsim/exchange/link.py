"""The link between modules, as the loop sees it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mfsim.exchange.schedule import ExchangeSchedule
from mfsim.exchange.transfer import Transfer
from mfsim.lanes import NOTHING, Procedure, call, in_order, kernel, record


@record
class Link(NamedTuple):
    """A stretch of periods has one transfer before its first, one between any two, and one after its last."""

    modules: int  # on this rank
    crosses_ranks: bool
    publish: Procedure  # takes a tile, a range of modules, and the tick
    refresh: Procedure  # takes a tile, a range of modules, the tick, and the slot of θ^ex
    whole: Transfer  # of everything at once
    opening: Transfer
    transfer: Transfer
    closing: Transfer
    in_turn: bool  # whether turns follow a whole transfer; otherwise every transfer is whole, and none closes

    def open(self, first: int, end: int, tick: int, overlapping: bool) -> None:
        self.publish_all(first, end, tick)
        if self.in_turn:
            call(self.whole.start, first, end, False, tick)
            call(self.whole.finish, first, end, False, tick)
        call(self.opening.start, first, end, overlapping, tick)

    def exchange(self, first: int, end: int, tick: int, slot: int) -> None:
        """A whole exchange for a range of tiles, with nothing in between."""
        self.publish_all(first, end, tick)
        call(self.whole.start, first, end, False, tick)
        call(self.whole.finish, first, end, False, tick)
        for tile in range(first, end):
            call(self.refresh, tile, 0, self.modules, tick, slot)

    def publish_all(self, first: int, end: int, tick: int) -> None:
        for tile in range(first, end):
            call(self.publish, tile, 0, self.modules, tick)


def joined(links: Sequence[Link], schedules: Sequence[ExchangeSchedule]) -> Link:
    """One link that serves each of these at the ticks of its own schedule."""

    def each_in_its_time(parts: Sequence[Any]) -> Any:
        if isinstance(parts[0], Link | Transfer):
            return type(parts[0])(*map(each_in_its_time, zip(*parts, strict=True)))
        if isinstance(parts[0], int):
            return parts[0]
        pairs = zip(schedules, parts, strict=True)
        return in_order([_when_due.bind(schedule, part) for schedule, part in pairs if part is not NOTHING])

    return each_in_its_time(links) if len(links) > 1 else links[0]


@kernel
def _when_due(schedule: ExchangeSchedule, procedure: Procedure, a: int, b: int, c: int, tick: int) -> None:
    if schedule.in_turn or schedule.exchanges_at(tick):
        call(procedure, a, b, c, tick, schedule.newest_slot(tick))
