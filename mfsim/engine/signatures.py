"""The procedures that the loop calls. Those of an exchange are declared in `mfsim.exchange`."""

from mfsim.lanes import Signature


class Advance(Signature):
    def __call__(self, first_tile: int, end_tile: int, chunks: int, start: int, stop: int) -> None:
        """Take some tiles, in so many chunks, from the step `start` to the step `stop`, with all their exchanges."""


class Integrate(Signature):
    def __call__(self, tile: int, first_module: int, end_module: int, begin: int, end: int, slot: int) -> None:
        """Take some modules of one tile from the tick `begin` to `end`, with the θ^ex in `slot` held fixed."""


class ReadOutputs(Signature):
    def __call__(self, tiles: int, step: int, checking: int) -> None:
        """Round the outputs to answers, and measure their stability and how far they have moved."""


class CompareAnswers(Signature):
    def __call__(self, tiles: int, first_time: int) -> None:
        """Count the answers that differ from those of the first time."""


class KeepAnswers(Signature):
    def __call__(self, tile: int) -> None:
        """Keep the answers of those trials of a tile that are at their best so far."""


class Measure(Signature):
    def __call__(self, first_tile: int, end_tile: int, step: int, slot: int) -> None:
        """Measure energies, errors or chosen neurons at this step. `slot` has the θ^ex in force."""
