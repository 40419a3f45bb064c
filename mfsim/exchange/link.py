"""The link between modules, as the loop sees it."""

from typing import NamedTuple

from mfsim.exchange.transfer import Transfer
from mfsim.lanes import Procedure, call, record


@record
class Link(NamedTuple):
    """A stretch of periods has one transfer before its first, one between any two, and one after its last."""

    modules: int  # on this rank
    crosses_ranks: bool
    publish: Procedure  # takes a tile, a range of modules, and the step
    refresh: Procedure  # takes a tile, a range of modules, and the slot of θ^ex
    whole: Transfer  # of everything at once
    opening: Transfer
    transfer: Transfer
    closing: Transfer
    in_turn: bool  # whether turns follow a whole transfer; otherwise every transfer is whole, and none closes

    def open(self, first: int, end: int, step: int, overlapping: bool) -> None:
        self.publish_all(first, end, step)
        if self.in_turn:
            call(self.whole.start, first, end, False)
            call(self.whole.finish, first, end, False)
        call(self.opening.start, first, end, overlapping)

    def exchange(self, first: int, end: int, step: int, slot: int) -> None:
        """A whole exchange for a range of tiles, with nothing in between."""
        self.publish_all(first, end, step)
        call(self.whole.start, first, end, False)
        call(self.whole.finish, first, end, False)
        for tile in range(first, end):
            call(self.refresh, tile, 0, self.modules, slot)

    def publish_all(self, first: int, end: int, step: int) -> None:
        for tile in range(first, end):
            call(self.publish, tile, 0, self.modules, step)
