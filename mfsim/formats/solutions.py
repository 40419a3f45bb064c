"""Solutions as text, each in the form that its problem's community uses."""

import csv
from collections.abc import Callable, Hashable, Iterable, Sequence
from io import StringIO
from numbers import Real
from typing import Any

import numpy as np

from mfsim.formats.cities import Cities
from mfsim.formats.graph import Graph
from mfsim.formats.qaplib import Assignment

FORMULA_STARTS = ("=", "+", "-", "@")


def _dimacs(colors: list[int], _: float) -> list[Any]:
    used, ranks = np.unique(colors, return_inverse=True)
    return [f"s col {len(used)}", *(f"l {vertex} {rank + 1}" for vertex, rank in enumerate(ranks, 1))]


def _bit_string(bits: list[int], _: float) -> list[Any]:
    return ["".join(map(str, bits))]


def _tsplib(tour: list[int], length: float) -> list[Any]:
    header = ["NAME : tour", f"COMMENT : Length = {length}", "TYPE : TOUR", f"DIMENSION : {len(tour)}"]
    return [*header, "TOUR_SECTION", *(city + 1 for city in tour), -1, "EOF"]


def _qaplib(permutation: list[int], cost: float) -> list[Any]:
    return [f"{len(permutation)} {cost}", " ".join(str(place + 1) for place in permutation)]


def _matrix_market(values: list[float], _: float) -> list[Any]:
    return ["%%MatrixMarket matrix array real general", f"{len(values)} 1", *values]


# The lines for each kind of problem. Any other gets one value a line, which is METIS's .part.
WRITERS: dict[str, Callable[[list[Any], float], list[Any]]] = {
    "coloring": _dimacs,
    "qubo": _bit_string,
    "tsp": _tsplib,
    "qap": _qaplib,
    "linear": _matrix_market,
}


def solution_text(
    source: Graph | Cities | Assignment | None,
    kind: str,
    solution: Sequence[float] | np.ndarray,
    objective: float,
) -> str:
    """The text of a solution that is 0-based and in the instance's order. Names make it a CSV table."""
    values = np.asarray(solution, np.float64 if kind in ("linear", "network") else np.int64).tolist()
    if isinstance(source, Cities) and source.names:
        return _csv("position", ((source.names[city], stop) for stop, city in enumerate(values, 1)))
    if isinstance(source, Graph) and source.names:
        return _csv("value", zip(source.names, values, strict=True))
    write = WRITERS.get(kind, lambda values, _: values)
    lines = write(values, int(objective) if float(objective).is_integer() else objective)
    return "".join(f"{line}\n" for line in lines)


def _csv(title: str, rows: Iterable[tuple[Hashable, float]]) -> str:
    text = StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["name", title])
    writer.writerows((inert(name), value) for name, value in rows)
    return text.getvalue()


def inert(name: Hashable) -> str:
    """A name as a cell that no spreadsheet runs as a formula."""
    cell = str(name).replace("\r", " ")
    return f"'{cell}" if not isinstance(name, Real) and cell.lstrip().startswith(FORMULA_STARTS) else cell
