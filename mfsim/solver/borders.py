"""The descent of a partition: vertices on the borders cross them, at first even where that costs a little.

Borders on a mesh straighten only by long series of moves that change nothing. Just the vertices on them are visited.
"""

from typing import NamedTuple

import numpy as np

from mfsim.lanes import Table, kernel, record
from mfsim.problems.split import Split
from mfsim.solver.multilevel import arrays_of

# Fitted on generated meshes, geometric graphs and graphs with hubs. Both are in units of the mean edge weight.
_TOLERANCE = 0.21, 0.05  # the typical loss that is borne, at the first sweep and the last, over the root of the degree
_PRICE = 0.3, 1.5  # of a part that is one vertex too large


@record
class Border(NamedTuple):
    starts: Table
    neighbours: Table
    weights: Table
    sizes: Table
    labels: Table
    excess: Table  # of each part over its capacity
    vertices: Table  # all that are on a border, and some that have just left it
    listed: Table

    def offer(self, vertex: int, luck: int) -> tuple[int, float]:
        """A part that the vertex touches, or its own if there is none; and what the cut would gain."""
        first, end, home = self.starts[vertex], self.starts[vertex + 1], self.labels[vertex]
        part, gain, middle = home, 0.0, first + (luck * (end - first) >> 16)
        for turn in range(middle, middle + end - first):
            k = turn if turn < end else turn - end + first
            label = self.labels[self.neighbours[k]]
            part = label if part == home else part
            gain += self.weights[k] * (-1.0 if label == home else 1.0 if label == part else 0.0)
        return part, gain

    def crowding(self, vertex: int, part: int) -> float:
        """The amount by which the move raises the sum of the squared excesses."""
        size, here, there = self.sizes[vertex], self.excess[self.labels[vertex]], self.excess[part]
        return max(there + size, 0) ** 2 - max(there, 0) ** 2 + max(here - size, 0) ** 2 - max(here, 0) ** 2

    def move(self, vertex: int, part: int, count: int) -> int:
        """Returns how many vertices are then listed."""
        self.excess[self.labels[vertex]] -= self.sizes[vertex]
        self.excess[part] += self.sizes[vertex]
        self.labels[vertex] = part
        for k in range(self.starts[vertex], self.starts[vertex + 1]):
            other = self.neighbours[k]
            if not self.listed[other]:
                self.listed[other], self.vertices[count], count = True, other, count + 1
        return count


def straightened(split: Split, labels: np.ndarray, sweeps: int, rng: np.random.Generator) -> np.ndarray:
    """Each row of labels after its descent, the best first. Parts may end a vertex or so too large."""
    arrays, size, labels = arrays_of(split), len(split.sizes), labels.astype(np.int64, order="C")
    edge = np.abs(arrays[2]).sum() / max(1, len(arrays[2])) or 1.0
    tolerances = edge * np.sqrt(len(arrays[2]) / size) * np.linspace(*_TOLERANCE, sweeps)
    prices, luck = edge / split.sizes.mean() ** 2 * np.geomspace(*_PRICE, sweeps), rng.standard_exponential(1024)
    edges, costs = split.edges, []
    for row in labels:
        excess = np.bincount(row, split.sizes, split.parts) - split.capacity
        border = Border(*arrays, row, excess, np.arange(size), np.ones(size, bool))
        _sweep(border, tolerances, prices, luck, int(rng.integers(2**62)))
        costs.append(
            edges.weights[row[edges.heads] != row[edges.tails]].sum() + prices[-1] * (excess.clip(0) ** 2).sum()
        )
    return labels[np.argsort(costs, kind="stable")]


@kernel
def _sweep(border: Border, tolerances: Table, prices: Table, luck: Table, random: int) -> None:
    count = len(border.vertices)
    for sweep in range(len(prices)):
        place = 0
        while place < count:
            random = random * 6364136223846793005 + 1442695040888963407  # Knuth's generator
            vertex = border.vertices[place]
            part, gain = border.offer(vertex, random >> 48 & 0xFFFF)
            if part == border.labels[vertex]:
                count -= 1
                border.listed[vertex], border.vertices[place] = False, border.vertices[count]
                continue
            if gain + tolerances[sweep] * luck[random >> 38 & 1023] >= prices[sweep] * border.crowding(vertex, part):
                count = border.move(vertex, part, count)
            place += 1
