"""Numbers with labels on their rows or columns, and how those labels are matched to an instance's variables."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, NamedTuple, Self, TypeAlias
from unicodedata import normalize

import numpy as np

from mfsim.errors import InputError
from mfsim.formats.text import remark

Labels: TypeAlias = tuple[Hashable, ...]

_FLOATS = (float, np.floating)
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9]\d{0,17})(\.0+)?")


def are_whole_numbers(labels: Iterable[Hashable]) -> bool:
    """Whether they all are, be they held as integers or as floats."""
    return all(type(label) is int or _is_whole_number(label) for label in labels)


def _is_whole_number(label: Hashable) -> bool:
    return isinstance(label, Integral) or (isinstance(label, _FLOATS) and float(label).is_integer())


def in_standard_order(labels: Iterable[Any]) -> Labels:
    """The distinct labels: whole numbers in rising order, and any others in order of appearance."""
    distinct = tuple(dict.fromkeys(labels))
    if not are_whole_numbers(distinct):
        return distinct
    return tuple(int(label) if isinstance(label, _FLOATS) else label for label in sorted(distinct))


def parsed_labels(cells: Sequence[str]) -> Labels:
    """The labels that these cells of a text file hold, which are whole numbers if they all can be."""
    if all(map(_WHOLE_NUMBER.fullmatch, cells)):
        return tuple(int(cell.partition(".")[0]) for cell in cells)
    return tuple(normalize("NFC", cell) for cell in cells)


def only_count(labels: Labels | None) -> bool:
    """Whether there are no labels, or just the 0, 1, 2, … or 1, 2, 3, … that pandas and R put in their place."""
    if not labels:
        return True
    return labels[0] in (0, 1) and any(labels == tuple(range(first, first + len(labels))) for first in (0, 1))


def yields_to_names(index: Labels, columns: Labels) -> bool:
    """Whether a table's index only numbers its rows, sorted or filtered as they may be, so that text labels them."""
    are_numbers = all(isinstance(label, Real) for label in index)
    return only_count(index) or (are_numbers and set(index) != set(columns))


def _as_text(label: Hashable) -> str:
    """The spelling in which a label from a file meets the same label from Python."""
    return normalize("NFC", str(label))


def _in_any_case(label: Hashable) -> str:
    return _as_text(label).casefold()


def positions_of(
    names: Sequence[Hashable], labels: Sequence[Hashable], spelling: Callable[[Hashable], str] = _as_text
) -> list[int] | None:
    """The position of each name among the labels, or None unless the labels are just these names, each of them once."""
    if len(names) != len(labels):
        return None
    if set(names) != set(labels):
        names, labels = list(map(spelling, names)), list(map(spelling, labels))
    position = {label: index for index, label in enumerate(labels)}
    if len(position) < len(labels) or position.keys() != set(names):
        return None
    return [position[name] for name in names]


def _mismatch(names: Sequence[Hashable], labels: Sequence[Hashable], setting: str) -> InputError:
    """The error that names one reason why these labels are not these names."""
    known, counts = set(map(_as_text, names)), Counter(map(_as_text, labels))
    for label in labels:
        if _as_text(label) not in known:
            return InputError(f"{setting} has a value for {label!r}, which is not a variable of the instance")
        if counts[_as_text(label)] > 1:
            return InputError(f"{setting} has several values for {label!r}")
    for name in names:
        if _as_text(name) not in counts:
            return InputError(f"{setting} has no value for {name!r}")
    return InputError(f"{setting} cannot be matched by its labels, since the instance has a name twice")


def values_by_name(
    values: Mapping[Hashable, Any], names: Sequence[Hashable], setting: str, default: float | None = None
) -> list[Any]:
    """A dictionary's value for each name. It may leave names out only if there is a `default`."""
    labels, listed = list(values), list(values.values())
    if default is not None:
        given = set(labels) if values.keys() <= set(names) else {*labels, *map(_as_text, labels)}
        left_out = [name for name in names if name not in given and _as_text(name) not in given]
        labels += left_out
        listed += [default] * len(left_out)
    if (positions := positions_of(names, labels)) is None:
        raise _mismatch(names, labels, setting)
    return [listed[position] for position in positions]


class NamedMatrix(NamedTuple):
    """A square matrix, and the names of its rows and columns where they have any."""

    matrix: Any
    rows: Labels | None = None
    columns: Labels | None = None


@dataclass(frozen=True, eq=False)
class Labelled:
    """An array or a sparse matrix. The labels of a vector are those of its `rows`."""

    values: Any
    rows: Labels | None = None
    columns: Labels | None = None

    def squeezed(self) -> Self:
        """A single number, row or column as a vector, and anything else as it is."""
        shape = self.values.shape
        if len(shape) == 1 or len(shape) > 2 or (len(shape) == 2 and 1 not in shape):
            return self
        is_row = len(shape) == 2 and shape[1] > 1
        return type(self)(self.values.reshape(-1), self.columns if is_row else self.rows)

    def aligned(self) -> Self:
        """The same table with its columns in the order of its rows, if both have the same labels."""
        if not (self.rows and self.columns) or self.rows == self.columns:
            return self
        positions = positions_of(self.rows, self.columns) or positions_of(self.rows, self.columns, _in_any_case)
        if positions is None:
            return self
        return replace(self, values=self.values.take(positions, axis=1), columns=self.rows)

    def as_vector(self, names: Labels | None, size: int, setting: str) -> np.ndarray:
        """One value for each of `size` variables, in their order. Any other shape is left for the caller to refuse."""
        vector = self._labelled_by_first_column(names, size).squeezed()
        if vector.values.ndim != 1:
            return self.values
        positions = _order(vector.rows, names, size, setting)
        return vector.values if positions is None else vector.values[positions]

    def as_rows(self, names: Labels | None, size: int, setting: str) -> np.ndarray:
        """A table with a column for each of `size` variables, in their order."""
        positions = _order(self.columns, names, size, setting)
        return self.values if positions is None else self.values.take(positions, axis=1)

    def as_square(self, setting: str, same_labels: bool = True) -> NamedMatrix:
        """A matrix whose columns are in the order of its rows.

        Without `same_labels`, rows and columns may also have no label in common, as equations and unknowns do.
        """
        aligned = self.aligned()
        values, rows, columns = aligned.values, aligned.rows, aligned.columns
        if values.ndim != 2 or values.shape[0] != values.shape[1] or values.shape[0] == 0:
            raise InputError(f"{setting} should be a square matrix with at least one row, but has shape {values.shape}")
        if rows and columns and rows != columns and not (only_count(rows) or only_count(columns)):
            if same_labels or not set(map(_as_text, rows)).isdisjoint(map(_as_text, columns)):
                raise _unlike_labels(rows, columns, setting)
            return NamedMatrix(values, rows, columns)
        names = columns if rows is None or (only_count(rows) and not only_count(columns)) else rows
        if names is None or names == tuple(range(len(names))):
            return NamedMatrix(values)
        for name, count in Counter(names).most_common(1):
            if count > 1:
                raise InputError(f"{setting} has the label {name!r} {count} times. Give each row a label of its own.")
        return NamedMatrix(values, names, names)

    def _labelled_by_first_column(self, names: Labels | None, size: int) -> Self:
        """A table such as `vertex,bias`, with numbered vertices, has its labels among its numbers."""
        if self.columns is None or self.values.shape != (size, 2) or not only_count(self.rows):
            return self
        numbers = self.values[:, 0]
        labels = tuple(map(int, numbers))
        if (numbers % 1).any() or positions_of(names or _numbers_like(labels), labels) is None:
            return self
        return replace(self, values=self.values[:, 1], rows=labels, columns=None)


def _unlike_labels(rows: Labels, columns: Labels, setting: str) -> InputError:
    spare = Counter(map(_as_text, columns)) - Counter(map(_as_text, rows))
    column = next(iter(spare), columns[0])
    return InputError(
        f"{setting}: its rows and columns should have the same labels, but the column {column!r} has no row of its "
        "own. Correct the labels, or leave them out."
    )


def _numbers_like(labels: Labels) -> range:
    """The numbers of variables without names, counted from 0 or from 1 as these labels do."""
    first = 0 if 0 in labels or "0" in labels else 1
    return range(first, first + len(labels))


def _order(labels: Labels | None, names: Labels | None, size: int, setting: str) -> list[int] | None:
    """The position of each variable among the labels, or None if the values are to be taken as they stand."""
    if labels is None or labels == names or (names is None and only_count(labels)):
        return None
    if positions := positions_of(names or _numbers_like(labels), labels):
        return positions
    if only_count(labels):
        return None
    if names is not None:
        raise _mismatch(names, labels, setting)
    if len(labels) == size:
        remark(f"{setting} is taken in the order given, since the instance has no names to match {labels[0]!r} to.")
    return None
