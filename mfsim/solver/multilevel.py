"""The steps around the engine in a multilevel partition: coarsening before it, repair and descent after it."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from mfsim.lanes import Table, kernel
from mfsim.problems.split import Split

MOST_VALUES = 2**24  # neurons × trials in one run
_MOST_PASSES = 20


def trials_for(neurons: int) -> int:
    """A tile's worth, or one where that would take too much memory."""
    return 16 if 16 * neurons <= MOST_VALUES else 1


def coarsened(split: Split, labels: np.ndarray, largest: float, rng: np.random.Generator) -> tuple[Split, np.ndarray]:
    """Merge pairs along heavy edges, within a label and up to a size. Returns what each vertex has become too."""
    size = len(split.sizes)
    mates = np.full(size, -1)
    _match(*arrays_of(split), labels.astype(np.int64), float(largest), rng.permutation(size), mates)
    merged = np.unique(np.minimum(mates, np.arange(size)), return_inverse=True)[1]
    sizes, entries = np.bincount(merged, split.sizes).astype(int), split.adjacency.tocoo()
    rows, columns = merged[entries.row], merged[entries.col]
    between = rows != columns
    adjacency = sparse.csr_array((entries.data[between], (rows[between], columns[between])), (len(sizes),) * 2)
    return replace(split, adjacency=adjacency, sizes=sizes), merged


def refined(split: Split, labels: np.ndarray) -> np.ndarray:
    """Empty overfull parts at the least cost, and then move single vertices while that lowers the cut."""
    labels, arrays = labels.astype(np.int64), arrays_of(split)
    room = split.capacity - np.bincount(labels, split.sizes, split.parts)
    weights, pull = np.abs(arrays[2]), np.zeros(split.parts)
    price, dearest = weights[weights > 0].min(initial=np.inf) / 2, weights.sum()
    _move(*arrays, labels, room, pull, 0.0)
    while room.min() < 0 and (_move(*arrays, labels, room, pull, price) or price < dearest):
        price = min(dearest, 1.5 * price)
    for _ in range(_MOST_PASSES):
        if not _move(*arrays, labels, room, pull, 0.0):
            break
    return labels


def arrays_of(split: Split) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Always of the same types, so that each kernel is compiled once."""
    graph = split.adjacency
    starts, neighbours, sizes = (np.asarray(array, np.int64) for array in (graph.indptr, graph.indices, split.sizes))
    return starts, neighbours, np.asarray(graph.data, float), sizes


@kernel
def _match(
    starts: Table,
    neighbours: Table,
    weights: Table,
    sizes: Table,
    labels: Table,
    largest: float,
    order: Table,
    mates: Table,
) -> None:
    for position in range(len(order)):
        vertex = order[position]
        if mates[vertex] < 0:
            mate, best = vertex, 0.0
            for k in range(starts[vertex], starts[vertex + 1]):
                other = neighbours[k]
                rating = weights[k] * abs(weights[k]) / max(1, sizes[other])
                free = mates[other] < 0 and labels[other] == labels[vertex] and sizes[other] + sizes[vertex] <= largest
                if free and rating > best:
                    mate, best = other, rating
            mates[vertex], mates[mate] = mate, vertex


@kernel
def _move(
    starts: Table,
    neighbours: Table,
    weights: Table,
    sizes: Table,
    labels: Table,
    room: Table,
    pull: Table,
    price: float,
) -> int:
    """One pass. Leaving an overfull part may cost up to `price`. Returns how many vertices moved."""
    moves = 0
    for vertex in range(len(sizes)):
        home = choice = labels[vertex]
        for k in range(starts[vertex], starts[vertex + 1]):
            pull[labels[neighbours[k]]] += weights[k]
        best = pull[home] - (price if room[home] < 0 and sizes[vertex] else 0.0)
        for part in range(len(room)):
            if part != home and room[part] >= sizes[vertex] and pull[part] > best:
                choice, best = part, pull[part]
            pull[part] = 0
        if choice != home:
            labels[vertex], moves = choice, moves + 1
            room[home] += sizes[vertex]
            room[choice] -= sizes[vertex]
    return moves
