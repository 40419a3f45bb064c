"""Arrays and matrices that a setting names by file or, from Python, holds itself."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mfsim.errors import InputError
from mfsim.formats import check_finite
from mfsim.formats.arrays import read_labelled_array, read_labelled_matrix
from mfsim.formats.checks import is_sparse, refuse_masked
from mfsim.formats.frames import as_pandas, labelled_frame
from mfsim.formats.labels import Labelled, Labels, NamedMatrix, values_by_name
from mfsim.formats.storage import canonical
from mfsim.network.computed import ByNeuron, Computed
from mfsim.network.term import Matrix
from mfsim.settings import locate


class NamedVariables(ABC):
    """An instance whose variables may have names, to which the labels of other inputs are matched."""

    @abstractmethod
    def variable_names(self) -> Labels | None:
        """The name of each variable, in the instance's order, or None if they are only numbered."""


@dataclass(frozen=True, eq=False)
class Numbers:
    """An array that is read as its setting is parsed. A result records the `source`."""

    source: Any
    array: np.ndarray = field(repr=False)
    labelled: Labelled | None = field(default=None, repr=False)  # as given, until its labels have been matched
    was_reordered: bool = False  # whether matching them has moved any value

    @classmethod
    def of(cls, given: Any) -> "Numbers":
        if isinstance(given, Numbers):
            return given
        source = locate(given)
        labelled = labelled_from(source, "it")
        if not labelled.values.size:
            raise InputError("it holds no numbers")
        array = labelled.squeezed().values if isinstance(source, Path) else labelled.values
        return cls(source, array, labelled if labelled.rows or labelled.columns else None)

    def matched(self, array: np.ndarray) -> "Numbers":
        """A copy with the values that matching its labels gave."""
        return replace(self, array=array, labelled=None, was_reordered=not np.array_equal(array, self.array))

    @cached_property
    def extremes(self) -> tuple[float, float]:
        return float(self.array.min()), float(self.array.max())


def labelled_from(data: Any, setting: str) -> Labelled:
    """The array in a file or a Python object, with whatever labels it has."""
    if isinstance(data, Path):
        return read_labelled_array(data)
    if (frame := as_pandas(data)) is not None:
        labelled = labelled_frame(frame, setting)
        check_finite(labelled.values, setting)
        return labelled
    if isinstance(data, list | tuple) and data and as_pandas(data[0]) is not None:
        raise InputError(f"{setting} is a list of labelled rows. Give it as one table: pandas.DataFrame(rows).")
    refuse_masked(data, setting)
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(f"{setting} has rows of different lengths") from None
    if array.dtype.kind not in "biufc":
        raise InputError(f"{setting} should be a file or an array of numbers, not {data!r:.60}")
    check_finite(array, setting)
    return Labelled(array)


def array_from(data: Any, setting: str) -> np.ndarray:
    """The numbers alone, for an input whose labels have been matched or can mean nothing."""
    if isinstance(data, Numbers):
        return data.array
    labelled = labelled_from(data, setting)
    return labelled.squeezed().values if isinstance(data, Path) else labelled.values


def by_variable(data: Any, names: Labels | None, size: int, setting: str, default: float | None = None) -> np.ndarray:
    """A vector in the order of the variables, whose shape is yet to be checked.

    A dictionary may leave out the variables that have the `default`.
    """
    if isinstance(data, Mapping):
        return array_from(values_by_name(data, names or range(size), setting, default), setting)
    labelled = labelled_from(data, setting)
    return labelled.as_vector(names, size, setting) if labelled.values.ndim else labelled.values


def vector_from(data: Any, size: int, setting: str, names: Labels | None = None) -> np.ndarray:
    """`size` numbers in float64. A single number stands for all, and what a dictionary leaves out is 0."""
    return np.array(vector_on_demand(data, size, setting, names))


def vector_on_demand(data: Any, size: int, setting: str, names: Labels | None = None) -> ByNeuron:
    """The same, but one number takes no memory, and a mapped file is read only where it is asked for."""
    vector = by_variable(data, names, size, setting, default=0.0)
    if vector.ndim == 0:
        return Computed.full(size, float(vector))
    if vector.size != size or vector.squeeze().ndim > 1:
        raise InputError(f"{setting} should hold {size} numbers, one for each neuron, but has shape {vector.shape}")
    return Computed(size, vector.reshape(-1).take) if isinstance(vector, np.memmap) else vector.astype(float).ravel()


def square_matrix_from(data: Any, setting: str, same_labels: bool = True) -> NamedMatrix:
    """A canonical matrix that is still mapped from its file where the format allows, and the names of its rows.

    Without `same_labels`, the columns may have names of their own.
    """
    if isinstance(data, Path):
        labelled = read_labelled_matrix(data)
    elif is_sparse(data):
        check_finite(data, setting)
        labelled = Labelled(data)
    else:
        labelled = labelled_from(data, setting)
    square = labelled.as_square(setting, same_labels)
    return square._replace(matrix=canonical(square.matrix))


def square_array_from(data: Any, setting: str) -> NamedMatrix:
    """The same as an array, however it is stored."""
    square = square_matrix_from(data, setting)
    return square._replace(matrix=square.matrix.toarray() if is_sparse(square.matrix) else np.asarray(square.matrix))


def as_floats(matrix: Matrix) -> Matrix:
    return matrix if matrix.dtype in (np.float32, np.float64) else matrix.astype(float)
