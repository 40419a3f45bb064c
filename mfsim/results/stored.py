"""A large array that stays in its result file until it is used."""

import os
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mfsim.errors import InputError


class StoredArray:
    """It keeps the file open, so that it can still be read if the file is replaced or deleted."""

    def __init__(self, path: Path, name: str, shape: tuple[int, ...]) -> None:
        self._path, self._name, self.shape, self._descriptor = path.absolute(), name, shape, -1
        with suppress(OSError):  # on a host that cannot see the file, only reading fails
            self._descriptor = os.open(path, os.O_RDONLY)
            weakref.finalize(self, os.close, self._descriptor)

    def __getitem__(self, key: Any) -> np.ndarray:
        try:
            with os.fdopen(self._descriptor, "rb", closefd=False) as stream, h5py.File(stream, "r") as file:
                return file[self._name][key]
        except (OSError, KeyError, ValueError) as error:
            raise InputError(f"{self._path} is damaged, or cannot be read from here") from error

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[()], dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._path, self._name, self.shape)
