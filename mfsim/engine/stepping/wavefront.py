"""Several steps over each block of a large mesh, while that block is in the cache.

A block can take its next step as soon as its neighbours have caught up with it. So the steps follow each other across
the module, a few blocks apart. This changes no bit.
"""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import scipy

from mfsim.engine.stepping.parameters import ParameterTable
from mfsim.engine.stepping.traversal import Motion, Traversal, context_at
from mfsim.engine.tables.local_network import LocalNetwork
from mfsim.engine.tables.module_rows import RowRange
from mfsim.engine.tables.state import State
from mfsim.lanes import Table, kernel
from mfsim.network.operators.weight_lists import reads

_BLOCK_BYTES = 2**15  # of outputs, each of which comes with about three other numbers
_CACHE_BYTES = 2**21  # likewise, for all the steps that are under way
_FROM_BYTES = 2**19  # likewise, in each module
_DEEPEST = 32


class Wavefront(NamedTuple):
    bounds: Table  # each module's turns
    turns: Table  # the step, counted from the wave's first, and the block's first row and its end
    depth: int
    motions: Table  # of each step

    @classmethod
    def of(cls, local: LocalNetwork) -> Self | None:
        """None where it would not pay, or where a neuron reads more than a list of others."""
        tiling, bounds = local.tiling, local.rows.bounds
        row_bytes = tiling.width * tiling.dtype.itemsize
        if local.share.sequential_neurons or not local.only_lists or np.diff(bounds).min() * row_bytes < _FROM_BYTES:
            return None
        firsts = [np.arange(*rows, _BLOCK_BYTES // row_bytes) for rows in pairwise(bounds)]
        edges, counts = np.concatenate([*firsts, bounds[-1:]]), np.cumsum([0, *map(len, firsts)])
        graph = _neighbours(local, edges)
        fronts = [_front(graph[first:end, first:end]) for first, end in pairwise(counts)]
        lag = max(np.mean(awaited - np.arange(len(awaited))) for _, awaited in fronts) + 1
        if (depth := min(_DEEPEST, int(_CACHE_BYTES / _BLOCK_BYTES / lag))) < 2:
            return None
        turns = []
        for first, (order, awaited) in zip(counts, fronts, strict=False):
            times = [np.arange(len(order))]  # at which each step reaches each place
            while len(times) < depth:
                times.append(awaited[times[-1]])
            steps, places = np.divmod(np.argsort(times, axis=None, kind="stable"), len(order))
            turns.append(np.column_stack([steps, edges[first + order[places]], edges[first + order[places] + 1]]))
        return cls(counts * depth, np.concatenate(turns), depth, local.table(2, depth * tiling.span))


def _neighbours(local: LocalNetwork, edges: np.ndarray) -> "scipy.sparse.csr_array":
    """Which blocks read each other, either way."""
    graph = scipy.sparse.eye_array(len(edges) - 1, dtype=bool, format="csr")
    block_of = np.repeat(np.arange(len(edges) - 1, dtype=np.int32), np.diff(edges) // local.tiling.span)
    for rows in reads(local.inner, local.tiling.span):
        pairs = tuple(block_of[some // local.tiling.span] for some in rows)
        graph += scipy.sparse.csr_array((np.ones(len(rows[0]), bool), pairs), graph.shape)
    return graph + graph.T


def _front(graph: "scipy.sparse.csr_array") -> tuple[np.ndarray, np.ndarray]:
    """An order of the blocks that keeps neighbours close, as across a torus, and the place that each must wait for."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    order = reverse_cuthill_mckee(graph, symmetric_mode=True)
    ordered = graph[order][:, order]
    return order, np.maximum.accumulate(np.maximum.reduceat(ordered.indices, ordered.indptr[:-1]))


@kernel
def integrate_in_waves(
    traversal: Traversal,
    wavefront: Wavefront,
    parameters: ParameterTable,
    state: State,
    tile: int,
    first_module: int,
    end_module: int,
    begin: int,
    end: int,
    slot: int,
) -> None:
    """Integrate from tick `begin` to `end`, taking several steps over each block while it is in the cache."""
    tables = state.tile(tile)
    furthest = wavefront.motions[0]
    crossing = wavefront.motions[1]
    for module in range(first_module, end_module):
        for first_step in range(begin, end, wavefront.depth):
            steps = min(wavefront.depth, end - first_step)
            for k in range(wavefront.bounds[module], wavefront.bounds[module + 1]):
                step = wavefront.turns[k][0]
                if step < steps:
                    block = RowRange(wavefront.turns[k][1], wavefront.turns[k][2])
                    context = context_at(tables, parameters, module, first_step + step, slot)
                    place = traversal.rows.own(step)
                    so_far = Motion(furthest[place], crossing[place])
                    furthest[place], crossing[place] = traversal.sites.update(traversal, context, block, so_far)
            for step in range(steps):
                place = traversal.rows.own(step)
                motion = Motion(furthest[place], crossing[place])
                traversal.watch.note_step(motion, tables.motion, traversal.rows.own(module))
                furthest[place] = crossing[place] = 0
