"""The instance formats, and how a file is matched to one."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike

from mfsim.errors import InputError
from mfsim.formats import (
    cities,
    coo,
    dimacs,
    edge_list,
    gset,
    matrix_market,
    metis,
    numpy_files,
    orlib,
    qaplib,
    qbsolv,
    qoblib,
    tsplib,
)
from mfsim.formats.arrays import read_array
from mfsim.formats.cities import Cities
from mfsim.formats.foreign import read_text
from mfsim.formats.graph import GRAPH_PROBLEMS, MATRIX_PROBLEMS, Graph
from mfsim.formats.parsed import parsed_once
from mfsim.formats.qaplib import Assignment
from mfsim.formats.table import InputTable
from mfsim.formats.text import Text, is_number, suffix_of
from mfsim.streams import input_path


@dataclass(frozen=True)
class Format:
    title: str
    suffixes: tuple[str, ...]
    recognise: Callable[[Text], bool]
    read: Callable[[Text], Graph | Cities | Assignment]
    problems: tuple[str, ...] = ()  # empty: the graph that is read tells


# A comment announces these, which counts for more than any suffix.
ANNOUNCED_FORMATS = (
    Format("dimod COO", (), coo.recognise, coo.read),
    Format("QOBLIB", (".qs",), qoblib.recognise, qoblib.read, ("qubo",)),
)

# The first that fits is taken, so formats that name themselves come first.
FORMATS = (
    Format("Matrix Market", (".mtx",), matrix_market.recognise, matrix_market.read_graph, MATRIX_PROBLEMS),
    Format("qbsolv", (".qubo",), qbsolv.recognise, qbsolv.read, ("qubo",)),
    Format("DIMACS", (".col",), dimacs.recognise, dimacs.read, ("coloring",)),
    Format("TSPLIB", (".tsp", ".atsp"), tsplib.recognise, tsplib.read, ("tsp",)),
    Format("METIS", (".graph", ".metis", ".chaco"), metis.recognise, metis.read, ("partition",)),
    Format("QAPLIB", (), qaplib.recognise_with_optimum, qaplib.read, ("qap",)),
    Format("OR-Library", (), orlib.recognise, orlib.read, ("qubo",)),
    Format("Gset or Biq Mac", (".sparse",), gset.recognise, gset.read),
    Format("QAPLIB", (".qap",), qaplib.recognise, qaplib.read, ("qap",)),
)


def _format_of(text: Text) -> Format | None:
    """The text's format, or None for a plain table."""
    suffix = suffix_of(text.path)
    candidates = ANNOUNCED_FORMATS if suffix in edge_list.SUFFIXES else ANNOUNCED_FORMATS + FORMATS
    return next((each for each in candidates if suffix in each.suffixes or each.recognise(text)), None)


def _mismatch(text: Text, found: Format, wanted: str) -> InputError:
    return InputError(f"{text.path}: is a {found.title} file, which does not hold {wanted}.")


@parsed_once
def read_graph(path: str | PathLike[str], number: int | None = None) -> Graph:
    """A graph or QUBO in any of the formats. `number` picks one of the problems in a file of OR-Library's."""
    if number is not None:
        if not orlib.recognise(text := read_text(input_path(path))):
            raise InputError(f"{path}: is not a file of OR-Library's, so it has no problems to pick by number.")
        return orlib.read(text, number)
    if numpy_files.recognise(path := input_path(path)):
        return Graph.from_matrix(numpy_files.read(path), str(path), "numpy")
    text = read_text(path)
    if not (found := _format_of(text)):
        return edge_list.read(text)
    if not isinstance(graph := found.read(text), Graph):
        raise _mismatch(text, found, "a graph")
    return graph


@parsed_once
def read_tsp(path: str | PathLike[str]) -> Cities:
    """A TSPLIB file, or a table of coordinates."""
    if numpy_files.recognise(path := input_path(path)):
        return Cities.from_coordinates(read_array(path), str(path))
    text = read_text(path)
    if not (found := _format_of(text)):
        return cities.read(text)
    if not isinstance(instance := found.read(text), Cities):
        raise _mismatch(text, found, "cities")
    return instance


@parsed_once
def read_qap(path: str | PathLike[str]) -> Assignment:
    """A QAPLIB file."""
    return qaplib.read(read_text(input_path(path)))


def problems_of(path: str | PathLike[str]) -> tuple[str, ...]:
    """The kinds of problem that a file can mean. Where there are several, only the user can choose."""
    if numpy_files.recognise(path := input_path(path)):
        shape = numpy_files.read(path).shape
        return ("tsp",) if shape[1:] in ((2,), (3,)) and shape[0] > shape[1] else MATRIX_PROBLEMS
    text = read_text(path)
    if found := _format_of(text):
        return found.problems or read_graph(path).problems
    table = InputTable.of(edge_list.plain(text))
    if cities.has_axis_titles(table):
        return ("tsp",)
    if not table.is_square:
        edge_list.refuse_broken_matrix(table)
    kinds = MATRIX_PROBLEMS if table.is_square else GRAPH_PROBLEMS
    numbers = sum(map(is_number, table.first_row))
    may_be_cities = numbers in (2, 3) and table.column("source", "from") is None
    return (*kinds, "tsp") if may_be_cities else kinds
