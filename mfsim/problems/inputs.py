"""Arrays and matrices that a setting names by file or, from Python, holds itself."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from mfsim.errors import InputError
from mfsim.formats import check_finite, read_array, read_matrix
from mfsim.formats.checks import refuse_masked
from mfsim.formats.labels import Labels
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

    @classmethod
    def of(cls, given: Any) -> "Numbers":
        if isinstance(given, Numbers):
            return given
        if not (array := array_from(source := locate(given), "it")).size:
            raise InputError("it holds no numbers")
        return cls(source, array)

    @cached_property
    def extremes(self) -> tuple[float, float]:
        return float(self.array.min()), float(self.array.max())


def array_from(data: Any, setting: str) -> np.ndarray:
    if isinstance(data, Path):
        return read_array(data)
    refuse_masked(data, setting)
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(f"{setting} has rows of different lengths") from None
    if array.dtype.kind not in "biufc":
        raise InputError(f"{setting} should be a file or an array of numbers, not {data!r:.60}")
    check_finite(array, setting)
    return array


def vector_from(data: Any, size: int, setting: str) -> np.ndarray:
    """`size` numbers in float64; a single number stands for all."""
    return np.array(vector_on_demand(data, size, setting))


def vector_on_demand(data: Any, size: int, setting: str) -> ByNeuron:
    """The same, but one number takes no memory, and a mapped file is read only where it is asked for."""
    vector = array_from(data, setting)
    if vector.ndim == 0:
        return Computed.full(size, float(vector))
    if vector.size != size or vector.squeeze().ndim > 1:
        raise InputError(f"{setting} should hold {size} numbers, one for each neuron, but has shape {vector.shape}")
    return Computed(size, vector.reshape(-1).take) if isinstance(vector, np.memmap) else vector.astype(float).ravel()


def square_matrix_from(data: Any, setting: str) -> Matrix:
    """Of float32 or float64, and still mapped from its file where the format allows."""
    if isinstance(data, Path):
        matrix = read_matrix(data)
    elif scipy.sparse.issparse(data):
        matrix = scipy.sparse.csr_array(data)
        check_finite(matrix, setting)
    else:
        matrix = array_from(data, setting)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
        raise InputError(f"{setting} should be a square matrix with at least one row, but has shape {matrix.shape}")
    return as_floats(matrix)


def as_floats(matrix: Matrix) -> Matrix:
    return matrix if matrix.dtype in (np.float32, np.float64) else matrix.astype(float)
