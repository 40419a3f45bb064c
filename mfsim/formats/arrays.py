"""Matrices and vectors, from whichever format a file is in."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mfsim.errors import InputError
from mfsim.formats import matrix_market, numpy_files, table
from mfsim.formats.checks import is_sparse
from mfsim.formats.foreign import read_text
from mfsim.formats.labels import Labelled
from mfsim.formats.parsed import parsed_once
from mfsim.formats.text import MAX_SIZE, suffix_of
from mfsim.streams import input_path


def read_labelled_matrix(path: str | PathLike[str]) -> Labelled:
    """A real, finite matrix: a NumPy array or a SciPy csr_array, mapped read-only where the file allows."""
    matrix = _read(input_path(path), is_matrix=True)
    if matrix.values.ndim != 2:
        raise InputError(f"{path}: expected a matrix, found an array of shape {matrix.values.shape}.")
    return matrix


def read_labelled_array(path: str | PathLike[str]) -> Labelled:
    """Real, finite numbers in up to two dimensions."""
    labelled = _read(input_path(path), is_matrix=False)
    array = labelled.values
    if array.ndim > 2:
        raise InputError(f"{path}: expected a vector or a table, found an array of shape {array.shape}.")
    if is_sparse(array):
        if array.shape[0] * array.shape[1] > MAX_SIZE:
            raise InputError(f"{path}: a sparse matrix of shape {array.shape} is too large to fill in.")
        array = array.toarray()
    return replace(labelled, values=np.asarray(array if array.ndim else array.reshape(1)))


def read_matrix(path: str | PathLike[str]) -> Any:
    """The numbers of a matrix alone. Columns that are labelled like the rows are put in their order."""
    return read_labelled_matrix(path).aligned().values


def read_array(path: str | PathLike[str]) -> np.ndarray:
    """The numbers of an array alone, in the same order. A single row or column comes back as a vector."""
    return read_labelled_array(path).aligned().squeezed().values


@parsed_once
def _read(path: Path, is_matrix: bool) -> Labelled:
    if numpy_files.recognise(path):
        return Labelled(numpy_files.read(path))
    text = read_text(path)
    if suffix_of(path) == ".mtx" or matrix_market.recognise(text):
        return Labelled(matrix_market.read(text))
    if is_matrix:
        table.InputTable.of(text).refuse_empty_last_column()
    return table.read(text)
