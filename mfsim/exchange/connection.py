"""The link between modules, as the loop sees it."""

from collections.abc import Sequence
from typing import NamedTuple

from mfsim.exchange.schedule import ExchangeSchedule
from mfsim.exchange.signatures import Publish, Refresh, TransferHalf
from mfsim.exchange.transfer import Transfer
from mfsim.lanes import in_order, kernel, record


@record
class Link(NamedTuple):
    """An exchange has three parts: modules publish, a transfer carries that between ranks, and modules refresh θ^ex."""

    modules: int  # on this rank
    publish: Publish
    refresh: Refresh
    whole: Transfer  # carries everything at once
    # In sequential order a rank waits only for the turns before its own. These transfers are empty in any other.
    before_first_turn: Transfer = Transfer()
    between_turns: Transfer = Transfer()
    after_last_turn: Transfer = Transfer()

    def exchange(self, first_tile: int, end_tile: int, tick: int, slot: int) -> None:
        """A whole exchange for a range of tiles, with no computation in between."""
        self.transfer_all(first_tile, end_tile, tick)
        for tile in range(first_tile, end_tile):
            self.refresh(tile, 0, self.modules, tick, slot)

    def transfer_all(self, first_tile: int, end_tile: int, tick: int) -> None:
        """Publish for all modules, and wait until every rank has what it needs."""
        self.publish_all(first_tile, end_tile, tick)
        self.whole.start(first_tile, end_tile, overlapping=False, tick=tick)
        self.whole.finish(first_tile, end_tile, overlapping=False, tick=tick)

    def publish_all(self, first_tile: int, end_tile: int, tick: int) -> None:
        for tile in range(first_tile, end_tile):
            self.publish(tile, 0, self.modules, tick)


def joined(links: Sequence[Link], schedules: Sequence[ExchangeSchedule]) -> Link:
    """One link that serves each of these at the ticks of its own schedule."""
    if len(links) == 1:
        return links[0]

    def halves(parts: Sequence[TransferHalf]) -> TransferHalf:
        pairs = zip(schedules, parts, strict=True)
        timed = [_transfer_when_due.bind_as(TransferHalf, schedule, part) for schedule, part in pairs if part]
        return in_order(TransferHalf, timed)

    def transfer(parts: Sequence[Transfer]) -> Transfer:
        return Transfer(start=halves([part.start for part in parts]), finish=halves([part.finish for part in parts]))

    pairs = list(zip(schedules, links, strict=True))
    publishing = [_publish_when_due.bind_as(Publish, schedule, link.publish) for schedule, link in pairs]
    refreshing = [_refresh_when_due.bind_as(Refresh, schedule, link.refresh) for schedule, link in pairs]
    return Link(
        modules=links[0].modules,
        publish=in_order(Publish, publishing),
        refresh=in_order(Refresh, refreshing),
        whole=transfer([link.whole for link in links]),
        before_first_turn=transfer([link.before_first_turn for link in links]),
        between_turns=transfer([link.between_turns for link in links]),
        after_last_turn=transfer([link.after_last_turn for link in links]),
    )


@kernel
def _publish_when_due(
    schedule: ExchangeSchedule, publish: Publish, tile: int, first_module: int, end_module: int, tick: int
) -> None:
    if schedule.is_due(tick):
        publish(tile, first_module, end_module, tick)


@kernel
def _transfer_when_due(
    schedule: ExchangeSchedule, half: TransferHalf, first_tile: int, end_tile: int, overlapping: int, tick: int
) -> None:
    if schedule.is_due(tick):
        half(first_tile, end_tile, overlapping, tick)


@kernel
def _refresh_when_due(
    schedule: ExchangeSchedule, refresh: Refresh, tile: int, first_module: int, end_module: int, tick: int, slot: int
) -> None:
    """Each link has a ring of its own, so its schedule says which slot to fill."""
    if schedule.is_due(tick):
        refresh(tile, first_module, end_module, tick, schedule.newest_slot(tick))
