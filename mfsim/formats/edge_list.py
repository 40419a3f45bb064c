"""Plain and CSV tables of a graph: `u v [weight]` on each line, with numbers or names; or a square matrix."""

import re
from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from itertools import count

import numpy as np

from mfsim.errors import InputError
from mfsim.formats import table as tables
from mfsim.formats.graph import Graph
from mfsim.formats.table import SAMPLE, Table, delimited
from mfsim.formats.text import Text, is_number, narrowed, suffix_of

SUFFIXES = (".edges", ".edgelist", ".el")
NOTES = ("id", "key", "label", "time", "timestamp", "year")  # titles of numbers that are no weights
END_TITLES = re.compile(
    r"(source|src|from|head|start|origin|u|i),(target|dst|dest|destination|to|tail|end|v|j)|(\D{3,}?)[1a],\3[2b]"
)


def plain(text: Text) -> Text:
    """The text with the dicts that NetworkX writes after each edge reduced to their weights."""
    if "{" not in text.content:
        return text
    content = re.sub(r"(?m)\{(?:'weight': ([^,}]+))?\}$", lambda match: match[1] or "1", text.content)
    return replace(text, content=content)


def read(text: Text) -> Graph:
    table = Table.of(text := plain(text))
    if _is_matrix(table):
        return replace(Graph.from_matrix(tables.read(text), str(text.path)), format="table")
    ends, weight = _columns(table)
    names, codes, weights = _numbered(table, ends, weight) or _named(text, table, ends, weight)
    heads, tails = codes.reshape(-1, 2).T.copy()
    if table.width == 2 and not table.header and suffix_of(text.path) not in (*SUFFIXES, ".csv", ".tsv"):
        _refuse_counts(table.body, names, heads, tails)
    weights = np.ones_like(heads) if weight is None else narrowed(weights)
    return Graph(len(names), heads, tails, weights, names=names, format="edge_list")


def _is_matrix(table: Table) -> bool:
    """Whether the table is a square matrix. A small one that could be either thing is refused."""
    body = table.body
    if suffix_of(body.path) in SUFFIXES or table.column("source", "from") is not None or not table.is_square:
        return False
    if table.width - table.is_indexed > 3:
        return True
    rows = [cells for _, cells in body.records(table.width)]
    if table.header:
        return table.header[1:] == tuple(row[0].lower() for row in rows)  # rows and columns labelled alike
    if not all(is_number(cell) for row in rows for cell in row):
        return False
    square = body.rows(table.width)
    ends = square[:, :2]
    if (ends < 0).any() or (ends % 1).any():
        return True
    if (square == square.T).all() or not np.tril(square, -1).any() or (ends[:, 0] == ends[:, -1]).any():
        message = "this can be a matrix or an edge list. Save a matrix as .npy or .mtx; name a list .edges."
        raise body.error(body.first_line, message)
    return False


def _refuse_counts(body: Text, names: tuple[Hashable, ...], heads: np.ndarray, tails: np.ndarray) -> None:
    """Refuse a first line that would be right as the numbers of vertices and edges."""
    if len(heads) and names[tails[0]] == len(heads) - 1:
        last = max(heads.max(), tails[1:].max(initial=0))
        if heads[0] == last:
            message = "this can be an edge or the header 'vertices edges'. Remove it, or name the file .edges."
            raise body.error(body.first_line, message)


def _columns(table: Table) -> tuple[list[int], int | None]:
    """The columns of the two ends, and that of the weight."""
    source, target = table.column("source", "from", "u", "i"), table.column("target", "to", "v", "j")
    rest = list(range(table.is_indexed, table.width))
    ends = rest[:2] if source is None or target is None else [source, target]
    rest = [column for column in rest if column not in ends]
    weight = table.column("weight", "w")
    if table.header:
        rest = [column for column in rest if table.has_numbers(column) and table.header[column] not in NOTES]
    if weight is None and len(rest) == 1:
        weight = rest[0]
    if len(ends) < 2 or (rest and weight is None):
        message = "expected a square matrix, or edges in the columns source, target and optionally weight."
        raise table.body.error(table.body.first_line, message)
    return ends, weight


Edges = tuple[tuple[Hashable, ...], np.ndarray, np.ndarray]  # names, the codes of both ends in turn, weights


def _numbered(table: Table, ends: list[int], weight: int | None) -> Edges | None:
    """The edges if all vertices are whole numbers, which then are the names, in rising order."""
    with suppress(InputError):
        values = table.numbers(ends if weight is None else [*ends, weight])
        labels = values[:, :2].ravel()
        if (labels == np.rint(labels)).all() and np.abs(labels).max() < 2**53:
            names, codes = _ranked(labels.astype(np.int64))
            return tuple(names.tolist()), codes, values[:, -1]
    return None


def _ranked(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels and the rank of each label, without a sort where they are dense."""
    if labels.min() < 0 or labels.max() > 4 * len(labels):
        return np.unique(labels, return_inverse=True)
    present = np.bincount(labels) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[labels]


def _named(text: Text, table: Table, ends: list[int], weight: int | None) -> Edges:
    """The edges between names, which are numbered as they first appear."""
    body = table.body
    is_bare = table.width == 2 and table.column("source", "from") is None
    if is_bare:  # among names, a header looks like any edge: it is judged below
        text = delimited(text)
        body = text.after(next(n for n, line in text.head(SAMPLE) if len(text.cells(line)) == 2) - 1)
    index: defaultdict[str, int] = defaultdict(count().__next__)
    codes: list[int] = []
    weights = []
    for line, cells in body.records(table.width):
        head, tail = cells[ends[0]], cells[ends[1]]
        if not (head and tail):
            raise body.error(line, "an end of this edge is empty.")
        codes += index[head], index[tail]
        if weight is not None:
            weights.append(body.number(line, cells[weight]))
    names, array = tuple(index), np.array(codes, np.int64)
    if is_bare and END_TITLES.fullmatch(",".join(names[:2]).lower()) and array[2:].min(initial=2) > 1:
        names, array = names[2:], array[2:] - 2
    return names, array, np.array(weights)
