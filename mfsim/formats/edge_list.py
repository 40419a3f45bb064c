"""Plain and CSV tables of a graph: `u v [weight]` on each line, with numbers or names; or a square matrix."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from unicodedata import normalize

import numpy as np

from mfsim.errors import InputError
from mfsim.formats import table as tables
from mfsim.formats.graph import Graph
from mfsim.formats.table import InputTable
from mfsim.formats.text import SAMPLE, Text, is_number, narrowed, remark, suffix_of

SUFFIXES = (".edges", ".edgelist", ".el")
NOTES = ("id", "key", "label", "time", "timestamp", "year")  # titles of numbers that are no weights
END_TITLES = re.compile(
    r"(source|src|from|head|start|origin|u|i),(target|dst|dest|destination|to|tail|end|v|j)|(\D{3,}?)[1a],\3[2b]"
)
_ATTRIBUTES = re.compile(r"\{(?:'.*)?\}(?=[ \t]*$)", re.MULTILINE)
_WEIGHT = re.compile(r"[{ ]'weight': (?:np\.\w+\()?([^,})]+)")
_NUMERIC = re.compile(r"('\w+'): (?:np\.\w+\()?-?\d")
_TUPLE = re.compile(r"(?<![^\s,;])\((?:[^()\n]|\((?:[^()\n]|\([^()\n]*\))*\))*\)(?![^\s,;])")


def plain(text: Text) -> Text:
    """The text with what NetworkX writes made into cells: tuples are quoted, and dicts reduced to their weights."""
    content = text.content
    unweighted: set[str] = set()  # the names of numbers on edges that have no weight

    def weight(attributes: re.Match[str]) -> str:
        if found := _WEIGHT.search(attributes[0]):
            return found[1]
        unweighted.update(_NUMERIC.findall(attributes[0]))
        return "1"

    if "{" in content:
        content = _ATTRIBUTES.sub(weight, content)
    if unweighted:
        remark(f"{text.path}: edges with no 'weight' weigh 1; their {', '.join(sorted(unweighted))} is not used.")
    if "(" in content and '"' not in content and any(_TUPLE.match(line) for _, line in text.head(SAMPLE)):
        content = _TUPLE.sub(r'"\g<0>"', content)
    return replace(text, content=content)


def read(text: Text) -> Graph:
    table = InputTable.of(text := plain(text))
    if _is_matrix(table):
        return Graph.from_matrix(tables.read(text), str(text.path), "table")
    ends, weight = _columns(table)
    if not (edges := _numbered(table, ends, weight)):
        is_bare = table.width == 2 and table.column("source", "from") is None
        table = _two_columns_of_names(replace(text, delimiter=table.body.delimiter)) if is_bare else table
        edges = _named(table, ends, weight)
    table.check()
    names, codes, weights = edges
    heads, tails = codes.reshape(-1, 2).T.copy()
    if table.width == 2 and not table.header and suffix_of(text.path) not in (*SUFFIXES, ".csv", ".tsv"):
        _refuse_counts(table.body, names, heads, tails)
    weights = np.ones_like(heads) if weight is None else narrowed(weights)
    return Graph(len(names), heads, tails, weights, names=names, format="edge_list")


def _is_matrix(table: InputTable) -> bool:
    """Whether the table is a square matrix. A small one that could be either thing is refused."""
    body = table.body
    if suffix_of(body.path) in SUFFIXES:
        return False
    if table.titles_of_rows():
        return True
    has_short_titles = None not in (table.column("u", "i"), table.column("v", "j"), table.column("weight", "w"))
    if has_short_titles or table.column("source", "from") is not None:
        return False
    if not table.is_square:
        refuse_broken_matrix(table)
        return False
    if table.width - table.is_indexed > 3:
        return True
    if table.is_indexed or table.column("weight") is not None:
        return False
    if not all(is_number(cell) for _, cells in body.records(table.width) for cell in cells):
        return False
    square = body.rows(table.width)
    if not _may_be_ends(square[:, :2]):
        return True
    if not table.header and _resembles_a_matrix(square):
        message = "this can be a matrix or an edge list. Save a matrix as .npy or .mtx; name a list .edges."
        raise body.error(body.first_line, message)
    return False


def _may_be_ends(columns: np.ndarray) -> bool:
    return not ((columns < 0).any() or (columns % 1).any())


def _resembles_a_matrix(square: np.ndarray) -> bool:
    """Whether it is symmetric or triangular, or would have a loop as a list of edges."""
    has_loop = (square[:, 0] == square[:, :2][:, -1]).any()
    return bool((square == square.T).all() or not np.tril(square, -1).any() or has_loop)


def refuse_broken_matrix(table: InputTable) -> None:
    """Name the cell that keeps a table of numbers from being a square matrix, unless it is a likely edge list."""
    body, width = table.body, table.width
    rows = body.head(width + 2)
    if table.header or suffix_of(body.path) in SUFFIXES or not width <= len(rows) <= width + 1:
        return
    cells = [cell for _, row in rows for cell in body.cells(row)]
    if 4 * sum(map(is_number, cells)) < 3 * len(cells) or (width <= 3 and not all(map(is_number, cells))):
        return
    values = body.rows(width)
    if width > 3 or not _may_be_ends(values[:, :2]) or _resembles_a_matrix(values[:width]):
        table.refuse_empty_last_column()


def _refuse_counts(body: Text, names: tuple[Hashable, ...], heads: np.ndarray, tails: np.ndarray) -> None:
    """Refuse a first line that would be right as the numbers of vertices and edges."""
    if len(heads) and names[tails[0]] == len(heads) - 1:
        last = max(heads.max(), tails[1:].max(initial=0))
        if heads[0] == last:
            message = "this can be an edge or the header 'vertices edges'. Remove it, or name the file .edges."
            raise body.error(body.first_line, message)


def _columns(table: InputTable) -> tuple[list[int], int | None]:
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


def _numbered(table: InputTable, ends: list[int], weight: int | None) -> Edges | None:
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


def _two_columns_of_names(text: Text) -> InputTable:
    """Here a header looks like any edge. It must be a usual one, whose words name no vertex."""
    line, first = next((n, cells) for n, row in text.head(SAMPLE) if len(cells := text.cells(row)) == 2)
    body, titles = text.after(line), tuple(cell.lower() for cell in first)
    later = (cell for _, row in body.lines() for cell in body.cells(row))
    if END_TITLES.fullmatch(",".join(titles)) and set(first).isdisjoint(later):
        return InputTable.below(titles, body)
    return InputTable(text.after(line - 1), 2)


def _named(table: InputTable, ends: list[int], weight: int | None) -> Edges:
    """The edges between names, which are numbered as they first appear."""
    body = table.body
    index: defaultdict[str, int] = defaultdict(count().__next__)
    codes: list[int] = []
    weights = []
    for line, cells in body.records(table.width):
        head, tail = cells[ends[0]], cells[ends[1]]
        if not (head and tail):
            raise body.error(line, "an end of this edge is empty.", ends[bool(head)])
        codes += index[normalize("NFC", head)], index[normalize("NFC", tail)]
        if weight is not None:
            weights.append(body.number(line, cells[weight], weight))
    _remark_on_spellings(body, index)
    return tuple(index), np.array(codes, np.int64), np.array(weights)


def _remark_on_spellings(body: Text, names: Iterable[str]) -> None:
    """Ada and ADA may be one vertex mistyped, or two identifiers."""
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)) != name:
            remark(f"{body.path}: {other!r} and {name!r} are taken as two vertices, since names must match exactly.")
            return
