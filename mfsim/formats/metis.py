"""METIS and Chaco graphs: `n m [fmt [ncon]]`, then a line of neighbours for each vertex, counted from 1.

The three digits of fmt say whether a line starts with a vertex size, whether a vertex weight follows,
and whether each neighbour is followed by an edge weight (Karypis, "METIS manual", section 4.1.1).
"""

import re

import numpy as np

from mfsim.errors import InputError
from mfsim.formats.graph import Graph
from mfsim.formats.table import untitled
from mfsim.formats.text import Text, narrowed
from mfsim.streams import MAX_BYTES

_MOST_WEIGHTS = 1000  # of one vertex


def recognise(text: Text) -> bool:
    """The format has no mark of its own, but hardly anything else is consistent as a METIS graph."""
    try:
        body = untitled(text)
        line, header = body.header("vertices edges", 2, 4)
        size = body.count(line, header[0], "vertices")
        if not size or body.last_line - line > size + body.content.count("%"):
            return False
        _read(text)
    except InputError:
        return False
    if {len(body.cells(row)) for _, row in body.lines()} == {len(header)} and body.last_line > line:
        raise text.error(line, "this can be a METIS graph or an edge list. Name the file .graph or .edges.")
    return True


def read(text: Text) -> Graph:
    graph, weights_a_vertex = _read(text)
    if weights_a_vertex > 1:
        raise text.error(
            untitled(text).head(1)[0][0],
            f"this METIS graph has {weights_a_vertex} weights for each vertex, but mfsim can balance only one. "
            "Keep one weight at the start of each line, and remove the header's fourth number.",
        )
    return graph


def _read(text: Text) -> tuple[Graph, int]:
    """The graph, and how many weights each of its vertices has."""
    text = untitled(text)
    line, header = text.header("vertices edges [format [constraints]]", 2, 4)
    size, count = text.count(line, header[0], "vertices"), text.count(line, header[1], "edges", MAX_BYTES)
    has_size, has_weight, has_edge_weights = _flags(text, line, header[2:])
    constraints = text.count(line, header[3], "weights for each vertex", _MOST_WEIGHTS) if header[3:] else 1
    if constraints > 1 and not has_weight:
        raise text.error(line, f"the header asks for {constraints} weights for each vertex, but its format has none.")
    weights_a_vertex = max(constraints, 1) if has_weight else 0
    values, lines, counts = text.after(line).ragged()
    if len(lines) < size or counts[size:].any():
        text.expect(size, len(np.trim_zeros(counts, "b")), "lines of neighbours (a blank line counts)")

    lead, stride = has_size + weights_a_vertex, 1 + has_edge_weights
    counts = counts[:size]
    degrees, odd = np.divmod(counts - lead, stride)
    if (bad := (degrees < 0) | (odd > 0)).any():
        raise text.error(lines[bad.argmax()], f"format {header[2]} asks for a weight that is missing here.")
    leading = (np.cumsum(counts) - counts)[:, None] + np.arange(lead)
    entries = np.delete(values, leading.ravel()).reshape(-1, stride)
    heads, tails = np.repeat(np.arange(size), degrees), entries[:, 0] - 1
    if (bad := (tails < 0) | (tails >= size) | (tails != np.rint(tails))).any():
        at = bad.argmax()
        raise text.error(lines[heads[at]], f"neighbour {entries[at, 0]:.15g} is not one of 1 to {size}.")
    tails = tails.astype(np.int64)
    weights = narrowed(entries[:, 1]) if has_edge_weights else np.ones_like(tails)

    if lone := _one_sided(size, heads, tails, weights):
        message = f"vertices {lone[0] + 1} and {lone[1] + 1} must list each other, with the same weight."
        raise text.error(lines[lone[0]], message)
    once = heads <= tails
    if count not in (once.sum(), len(heads) // 2, (heads < tails).sum()):  # loops are counted in any way
        raise text.error(line, f"the header says {count:,} edges, but the file lists {once.sum():,}.")
    vertex_weights = narrowed(values[leading[:, -1]]) if has_weight else None
    if vertex_weights is not None and (bad := vertex_weights < 0).any():
        raise text.error(lines[bad.argmax()], "a vertex weight cannot be negative.")
    edges = heads[once], tails[once], weights[once]
    return Graph(size, *edges, vertex_weights, format="metis", problems=("partition",)), weights_a_vertex


def _flags(text: Text, line: int, words: list[str]) -> list[int]:
    if words and not re.fullmatch("[01]{1,3}", words[0]):
        raise text.error(line, f"the format must be up to three digits 0 or 1, not {words[0][:40]!r}.")
    return [int(digit) for digit in "".join(words[:1]).zfill(3)]


def _one_sided(size: int, heads: np.ndarray, tails: np.ndarray, weights: np.ndarray) -> tuple[int, ...]:
    """The ends of an edge that is not the same from both sides, if there is one."""
    from scipy import sparse

    matrix = sparse.csr_array((weights, (heads, tails)), shape=(size, size))
    return tuple(int(axis[0]) for axis in (matrix != matrix.T).nonzero() if len(axis))
