"""What one period does under each order of exchange.

A *period* here is the time from one exchange to the next, whichever modules and links take part in them.
"""

from typing import NamedTuple, Protocol

from mfsim.engine.job.clock import Clock
from mfsim.engine.signatures import Integrate
from mfsim.exchange.connection import Link
from mfsim.lanes import record


class Period(NamedTuple):
    """The ticks from one exchange to the next, cut short where an observation falls between them."""

    begin: int
    end: int
    exchanges: bool  # false where it goes on from an observation in the middle of a period
    is_first: bool  # since the last observation
    is_last: bool  # before the next one
    newest_slot: int  # of the ring of θ^ex, which this period's exchange fills
    slot_in_force: int  # which the modules integrate with


class Chunk(NamedTuple):
    """Consecutive tiles, whose outputs travel together."""

    first: int
    end: int
    overlapping: bool  # whether other chunks compute while this one's outputs travel


class ExchangeOrder(Protocol):
    """The periods between two observations, for one chunk. A transfer that one call starts, the next one finishes."""

    def open(self, chunk: Chunk, period: Period) -> None:
        """Send what the first period needs."""

    def run(self, chunk: Chunk, period: Period) -> None:
        """Take in the exchange, integrate, and send what the next period needs."""

    def close(self, chunk: Chunk, tick: int) -> None:
        """Take in whatever is still on its way after the last period."""


def order_of(clock: Clock, link: Link, integrate: Integrate, *, crosses_ranks: bool) -> ExchangeOrder:
    """The order that the clock asks for. On a single rank a delay has no transfer to hide."""
    if clock.exchange.sequential_modules:
        return Sequential(link, integrate)
    if crosses_ranks and clock.is_delayed():
        return ConcurrentWithDelay(link, integrate)
    return Concurrent(link, integrate)


@record
class Concurrent(NamedTuple):
    """All modules exchange, and then all integrate."""

    link: Link
    integrate: Integrate

    def open(self, chunk: Chunk, period: Period) -> None:
        if period.exchanges:
            self.link.publish_all(chunk.first, chunk.end, period.begin)
            self.link.whole.start(chunk.first, chunk.end, chunk.overlapping, period.begin)

    def run(self, chunk: Chunk, period: Period) -> None:
        link = self.link
        if period.exchanges:
            link.whole.finish(chunk.first, chunk.end, chunk.overlapping, period.begin)
        for tile in range(chunk.first, chunk.end):
            if period.exchanges:
                link.refresh(tile, 0, link.modules, period.begin, period.newest_slot)
            self.integrate(tile, 0, link.modules, period.begin, period.end, period.slot_in_force)
            if not period.is_last:
                link.publish(tile, 0, link.modules, period.end)
        if not period.is_last:
            link.whole.start(chunk.first, chunk.end, chunk.overlapping, period.end)

    def close(self, chunk: Chunk, tick: int) -> None:
        pass


@record
class ConcurrentWithDelay(NamedTuple):
    """The θ^ex in force is from an earlier exchange, so this one travels while the modules integrate."""

    link: Link
    integrate: Integrate

    def open(self, chunk: Chunk, period: Period) -> None:
        if period.exchanges:
            self.link.publish_all(chunk.first, chunk.end, period.begin)
            self.link.whole.start(chunk.first, chunk.end, overlapping=True, tick=period.begin)

    def run(self, chunk: Chunk, period: Period) -> None:
        link = self.link
        for tile in range(chunk.first, chunk.end):
            self.integrate(tile, 0, link.modules, period.begin, period.end, period.slot_in_force)
        if period.exchanges:
            link.whole.finish(chunk.first, chunk.end, overlapping=True, tick=period.begin)
        for tile in range(chunk.first, chunk.end):
            if period.exchanges:
                link.refresh(tile, 0, link.modules, period.begin, period.newest_slot)
            if not period.is_last:
                link.publish(tile, 0, link.modules, period.end)
        if not period.is_last:
            link.whole.start(chunk.first, chunk.end, overlapping=True, tick=period.end)

    def close(self, chunk: Chunk, tick: int) -> None:
        pass


@record
class Sequential(NamedTuple):
    """Each module in turn hears the newest outputs, integrates and publishes."""

    link: Link
    integrate: Integrate

    def open(self, chunk: Chunk, period: Period) -> None:
        if period.exchanges:
            self.link.transfer_all(chunk.first, chunk.end, period.begin)
            self.link.before_first_turn.start(chunk.first, chunk.end, overlapping=True, tick=period.begin)

    def run(self, chunk: Chunk, period: Period) -> None:
        link = self.link
        arriving = link.before_first_turn if period.is_first else link.between_turns
        leaving = link.after_last_turn if period.is_last else link.between_turns
        if period.exchanges:
            arriving.finish(chunk.first, chunk.end, overlapping=True, tick=period.begin)
        for tile in range(chunk.first, chunk.end):
            for module in range(link.modules):
                if period.exchanges:
                    link.refresh(tile, module, module + 1, period.begin, period.newest_slot)
                self.integrate(tile, module, module + 1, period.begin, period.end, period.slot_in_force)
                link.publish(tile, module, module + 1, period.end)
        leaving.start(chunk.first, chunk.end, overlapping=True, tick=period.end)

    def close(self, chunk: Chunk, tick: int) -> None:
        self.link.after_last_turn.finish(chunk.first, chunk.end, overlapping=True, tick=tick)
