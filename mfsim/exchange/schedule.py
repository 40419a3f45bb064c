"""When modules exchange, and which exchange the θ^ex in force comes from."""

from typing import NamedTuple

from mfsim.lanes import record

NEVER = 2**60


@record
class ExchangeSchedule(NamedTuple):
    """θ^ex is kept in a ring, with a slot for each exchange of the delay."""

    period: int  # steps between exchanges; NEVER for a network of one module
    delay: int  # in periods
    in_turn: bool  # sequential order: each module advances a period from the newest outputs of the others

    def exchanges_at(self, step: int) -> bool:
        return step % self.period == 0 and self.period != NEVER

    def next_exchange(self, step: int) -> int:
        return (step // self.period + 1) * self.period

    def slots(self) -> int:
        return self.delay + 1

    def newest_slot(self, step: int) -> int:
        """The one that the last exchange up to this step fills."""
        return step // self.period % (self.delay + 1)

    def slot_in_force(self, step: int) -> int:
        return (step // self.period + 1) % (self.delay + 1)
