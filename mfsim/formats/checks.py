"""Checks on arrays of numbers, from files or from Python."""

import mmap
from collections.abc import Iterator
from typing import Any

import numpy as np

from mfsim.errors import InputError

SLAB = 2**20  # values checked at a time


def is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocoo")


def slabs(array: np.ndarray) -> Iterator[np.ndarray]:
    """An array's values in memory order. A mapped file is read beside its map, which stays untouched.

    A view of such a map gives its pages back after each slab, so that a rank never holds all of them.
    """
    flat, pages = array.ravel("A"), _read_only_map(array)
    for start in range(0, flat.size, SLAB):
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap) and array.mode == "r":
            offset = array.offset + start * array.itemsize
            yield np.fromfile(str(array.filename), array.dtype, min(SLAB, flat.size - start), offset=offset)
        else:
            yield flat[start : start + SLAB]
            if pages is not None:
                pages.madvise(mmap.MADV_DONTNEED)


def _read_only_map(array: Any) -> mmap.mmap | None:
    """The map that an array is a view of, if it is one that can hold no changes."""
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            return array.base if array.mode == "r" else None
        array = array.base
    return None


def first_not_finite(values: np.ndarray, name: str) -> int | None:
    """The position in memory order of the first NaN or infinity. Values that are not real are refused."""
    if values.dtype.kind not in "biuf":
        found = "complex numbers" if values.dtype.kind == "c" else f"values of type {values.dtype}"
        raise InputError(f"{name}: holds {found}; real numbers are needed.")
    for index, slab in enumerate(slabs(values) if values.dtype.kind == "f" else ()):
        if not (finite := np.isfinite(slab)).all():
            return index * SLAB + int(finite.argmin())
    return None


def refuse_masked(values: Any, name: str) -> None:
    """A masked entry may mean zero or unknown, and NumPy would drop the mask in silence."""
    if any(map(np.ma.is_masked, values if isinstance(values, list | tuple) else [values])):
        raise InputError(f"{name}: has masked entries. Say what they stand for, as with array.filled(0).")


def check_finite(values: Any, name: str) -> None:
    """Refuse an array or SciPy matrix unless it holds only real, finite numbers."""
    if is_sparse(values):
        values = values if values.format in ("csr", "csc", "coo") else values.tocoo()
        if (index := first_not_finite(values.data, name)) is None:
            return
        entries = values.tocoo()
        value, position = entries.data[index], [axis[index] for axis in entries.coords]
    else:
        refuse_masked(values, name)
        try:
            array = values if isinstance(values, np.memmap) else np.asarray(values)
        except ValueError:
            raise InputError(f"{name}: its rows differ in length.") from None
        if (index := first_not_finite(array, name)) is None:
            return
        position = list(np.unravel_index(index, array.shape, order="F" if np.isfortran(array) else "C"))
        value = array[tuple(position)]
    raise InputError(f"{name}: entry {[int(i) for i in position]} is {value}; every value must be finite.")
