"""The procedures that make up an exchange. Modules are counted from the first of this rank."""

from mfsim.lanes import Signature


class Publish(Signature):
    def __call__(self, tile: int, first_module: int, end_module: int, tick: int) -> None:
        """Write what other modules need of these into the buffers that a transfer carries."""


class TransferHalf(Signature):
    def __call__(self, first_tile: int, end_tile: int, overlapping: int, tick: int) -> None:
        """Start or finish a transfer. It is `overlapping` if the rank computes between the two."""


class Move(Signature):
    def __call__(self, first_tile: int, end_tile: int, slot: int) -> None:
        """Pack a table into one slot of a buffer, or unpack it from there."""


class Refresh(Signature):
    def __call__(self, tile: int, first_module: int, end_module: int, tick: int, slot: int) -> None:
        """Work out these modules' θ^ex from what they have heard, and put it in this slot of the ring."""


class Poll(Signature):
    def __call__(self) -> None:
        """Let Python attend to something in the middle of compiled work."""
