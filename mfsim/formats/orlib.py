"""OR-Library's `bqp` files (Beasley): the number of problems, and then each in Biq Mac's layout for a QUBO.

The library defines these problems as maximisations.
"""

from itertools import pairwise

from mfsim.formats import gset
from mfsim.formats.graph import QuadraticModel
from mfsim.formats.table import untitled
from mfsim.formats.text import Text


def recognise(text: Text) -> bool:
    text = untitled(text)
    rows = [text.cells(line) for _, line in text.head(3)]
    return list(map(len, rows)) == [1, 2, 3] and all(cell.isdigit() for row in rows for cell in row[:2])


def read(text: Text, number: int | None = None) -> QuadraticModel:
    """The problem with this number, counted from 1. It is needed only if there are several."""
    text = untitled(text)
    line, header = text.header("problems", 1)
    count, body = text.count(line, header[0], "problems"), text.after(line)
    starts = [start for start, row in body.lines() if len(body.cells(row)) == 2]
    text.expect(count, len(starts), "problems")
    if not (1 <= number <= count if number else count == 1):
        raise text.error(line, f"the file holds {count} problems. Say which, with --number or problem.number.")
    start, end = list(pairwise([*starts, body.last_line + 1]))[(number or 1) - 1]
    graph = gset.read(body.after(start - 1).before(end))
    return QuadraticModel.of(graph, format="sparse", problems=("qubo",), maximize=True)
