"""Gset and Biq Mac: `n m`, then `i j w` for each entry, counted from 1.

Biq Mac's QUBO files have the same layout, and hold one triangle of a symmetric Q.
"""

from mfsim.formats.graph import Graph
from mfsim.formats.table import untitled
from mfsim.formats.text import SAMPLE, Text, is_number, narrowed, suffix_of
from mfsim.streams import MAX_BYTES


def recognise(text: Text) -> bool:
    body = untitled(text)
    header, *rows = [body.cells(line) for _, line in body.head(SAMPLE)] or [[]]
    has_triples = 2 * sum(len(cells) == 3 for cells in rows) >= len(rows) if rows else len(text.head(2)) == 1
    return len(header) == 2 and all(map(is_number, header)) and has_triples


def read(text: Text) -> Graph:
    text = untitled(text)
    line, header = text.header("vertices entries", 2)
    size, count = text.count(line, header[0], "vertices"), text.count(line, header[1], "entries", MAX_BYTES)
    body = text.after(line)
    body.refuse_thousands_points()
    table = body.rows(3)
    text.expect(count, len(table), "entries")
    heads, tails = body.indices(table[:, :2], size, base=1).T.copy()
    is_qubo = suffix_of(text.path) == ".sparse" or (heads == tails).any()
    name, problem = ("sparse", "qubo") if is_qubo else ("gset", "maxcut")
    return Graph(size, heads, tails, narrowed(table[:, 2]), format=name, problems=(problem,), mirrored=True)
