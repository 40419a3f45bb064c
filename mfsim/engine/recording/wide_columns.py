"""The columns of a result that are as wide as the network: solutions and final outputs.

They stay with the ranks that hold them, and reach the root a slab at a time.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mfsim.network.computed import slabs
from mfsim.problems import Instance
from mfsim.transport import Group

_SLAB = 2**20  # sites or neurons


class Held(NamedTuple):
    """One rank's rows of some trials that have ended."""

    trials: np.ndarray
    diverged: np.ndarray
    answers: np.ndarray  # the best of each trial
    outputs: np.ndarray  # the last, if they are kept


class Block(NamedTuple):
    column: str
    trials: np.ndarray
    first: int  # entry
    values: np.ndarray


class WideColumns(NamedTuple):
    neurons: np.ndarray  # in each of this rank's rows, or PADDING
    sites: np.ndarray  # and of its answers
    size: int
    site: int  # neurons that give one answer
    entry: int  # answers that give one entry of a solution, or all of them
    final_state: bool
    output_count: int = 1  # of each neuron, whose first is kept. `neurons` and `size` count them all

    def stream(self, held: Sequence[Held], instance: Instance | None, group: Group) -> Iterator[Block]:
        """Collective, and so is draining it. Blocks come on the root, which has the instance."""
        for slab in slabs(self.size // self.site, max(1, _SLAB // self.entry) * self.entry):
            for some, answers in _joined(held, [some.answers for some in held], self.sites, slab, group):
                assert instance is not None
                yield _block("solution", some, slab.start // self.entry, instance.solutions(answers.T))
        for slab in slabs(self.size * self.final_state, _SLAB * self.output_count):
            for some, outputs in _joined(held, [some.outputs for some in held], self.neurons, slab, group):
                yield _block("x", some, slab.start // self.output_count, outputs[:, :: self.output_count])

    def form(self, instance: Instance, answer_type: np.dtype) -> tuple[int, np.dtype]:
        """The length and the type of a solution."""
        (example,) = instance.solutions(np.zeros((self.entry, 1), answer_type))
        return len(example) * (self.size // self.site // self.entry), example.dtype


def _joined(
    held: Sequence[Held], tables: list[np.ndarray], numbers: np.ndarray, slab: slice, group: Group
) -> Iterator[tuple[Held, np.ndarray]]:
    """Yield each set of trials with this slab of its columns, joined from all ranks in the problem's order."""
    found = [
        part.start + np.flatnonzero((numbers[part] >= slab.start) & (numbers[part] < slab.stop))
        for part in slabs(len(numbers), _SLAB)
    ]
    rows, nothing = np.concatenate(found), np.zeros(0)
    pieces = [
        (some._replace(answers=nothing, outputs=nothing), table[:, rows])
        for some, table in zip(held, tables, strict=True)
    ]
    blocks, missing = {}, {}
    for places, arriving in group.stream((numbers[rows] - slab.start, pieces if len(rows) else [])):
        for some, values in arriving:
            if (key := some.trials[0]) not in blocks:
                missing[key] = slab.stop - slab.start
                blocks[key] = np.empty((len(some.trials), missing[key]), values.dtype)
            blocks[key][:, places] = values
            missing[key] -= len(places)
            if not missing[key]:
                yield some, blocks.pop(key)


def _block(column: str, some: Held, first: int, values: np.ndarray) -> Block:
    if some.diverged.any():
        values[some.diverged] = np.nan if values.dtype.kind == "f" else -1
    return Block(column, some.trials, first, values)
