"""Matrices and vectors, from whichever format a file is in."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mfsim.errors import InputError
from mfsim.formats import matrix_market, numpy_files, table
from mfsim.formats.checks import is_sparse
from mfsim.formats.parsed import parsed_once
from mfsim.formats.text import MAX_SIZE, Text, suffix_of
from mfsim.streams import input_path


def read_matrix(path: str | PathLike[str]) -> Any:
    """A real, finite matrix: a NumPy array or a SciPy csr_array, mapped read-only where the file allows."""
    matrix = _read(input_path(path))
    if matrix.ndim != 2:
        raise InputError(f"{path}: expected a matrix, found an array of shape {matrix.shape}.")
    return matrix


def read_array(path: str | PathLike[str]) -> np.ndarray:
    """Real, finite numbers in one or two dimensions. A single row or column comes back as a vector."""
    array = _read(input_path(path))
    if array.ndim > 2:
        raise InputError(f"{path}: expected a vector or a table, found an array of shape {array.shape}.")
    if is_sparse(array):
        if array.shape[0] * array.shape[1] > MAX_SIZE:
            raise InputError(f"{path}: a sparse matrix of shape {array.shape} is too large to fill in.")
        array = array.toarray()
    return np.asarray(array.reshape(-1) if array.ndim == 0 or 1 in array.shape else array)


@parsed_once
def _read(path: Path) -> Any:
    if numpy_files.recognise(path):
        return numpy_files.read(path)
    text = Text.read(path)
    is_market = suffix_of(path) == ".mtx" or matrix_market.recognise(text)
    return matrix_market.read(text) if is_market else table.read(text)
