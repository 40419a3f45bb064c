"""QAPLIB (Burkard, Karisch and Rendl): n and perhaps the optimum, then the n × n matrices A and B."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mfsim.formats.labels import Labels
from mfsim.formats.table import untitled
from mfsim.formats.text import SAMPLE, Text, narrowed

MAX_ITEMS = 5000


@dataclass(frozen=True, eq=False)
class Assignment:
    """The cost of a permutation p is the sum over all i and j of a[i, j] b[p[i], p[j]]."""

    a: np.ndarray
    b: np.ndarray
    names: Labels | None = None  # of the items

    @classmethod
    def of(cls, a: np.ndarray, b: np.ndarray, names: Labels | None = None) -> Self:
        """Keep the matrices as integers, if both are whole and no cost can overflow."""
        both = np.array([a, b], float)
        may_overflow = float(np.abs(both[0]).sum()) * float(np.abs(both[1]).max(initial=0)) >= 2**62
        a, b = both if may_overflow else narrowed(both)
        return cls(a, b, names)


def recognise(text: Text) -> bool:
    text = untitled(text)
    rows = [text.cells(line) for _, line in text.head(2)]
    return len(rows) == 2 and len(rows[0]) == 1 and rows[0][0].isdigit() and len(rows[1]) > 1


def recognise_with_optimum(text: Text) -> bool:
    """`n optimum` looks like the header of a graph, so the rest must be just two matrices, and no list of edges."""
    text = untitled(text)
    header, *rows = [text.cells(line) for _, line in text.head(SAMPLE)] or [[]]
    if not (len(header) == 2 and all(map(str.isdecimal, header)) and rows):
        return False
    size, widest = int(header[0]), max(map(len, rows))
    are_edges = widest < 3 or (widest == 3 and (size != 3 or int(header[1]) == len(rows)))
    return not are_edges and sum(len(text.cells(line)) for _, line in text.lines()) == 2 + 2 * size * size


def read(text: Text) -> Assignment:
    text = untitled(text)
    line, header = text.header("size [optimum]", 1, 2)
    size = text.count(line, header[0], "items", MAX_ITEMS)
    values = text.after(line).ragged()[0]
    text.expect(2 * size * size, len(values), f"values for two matrices of {size} × {size}")
    return Assignment.of(*values.reshape(2, size, size))
