"""Runs in HDF5 files."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mfsim.errors import InputError
from mfsim.results.files import Reservation, atomically
from mfsim.results.run import Arrays, Run
from mfsim.results.scratch import ScratchTable

FORMAT_VERSION = 1

_DOCUMENTS = "summary", "config", "provenance"  # JSON in datasets, since attributes stop at 64 kB
_GROUPS = "trials", "trace", "network"
_SLAB = 2**24  # bytes copied at a time


@contextmanager
def creating(path: Path | Reservation, kind: str) -> Iterator[h5py.File]:
    """A new file of this kind, "run" or "sweep", which appears at `path` only once it is whole."""
    with atomically(path) as temporary, _Sink(temporary, "x+") as sink:
        try:
            with h5py.File(sink, "w") as file:
                file.attrs.update(format_version=FORMAT_VERSION, kind=kind)
                yield file
        finally:
            if sink.error:
                raise sink.error


class _Sink(io.FileIO):
    """Keeps a full disk from HDF5, which cannot close a file once a write has failed, and then crashes at exit."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        try:
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(whole)

    def truncate(self, size: Any = None) -> int:
        return size if self.error else super().truncate(size)


@contextmanager
def opening(path: Path) -> Iterator[h5py.File]:
    try:
        file = h5py.File(path, "r", locking=False)
    except OSError:
        cause = "is not an HDF5 file, or is damaged" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}") from None
    with file:
        if not {"format_version", "kind"} <= file.attrs.keys():
            raise InputError(f"{path} is not a result of mfsim")
        if (version := file.attrs["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{path} has format version {version}, which needs a newer mfsim")
        yield file


def write_run(group: h5py.Group, run: Run) -> None:
    for name in _DOCUMENTS:
        group[name] = json.dumps(getattr(run, name))
    group.attrs.update({key: run.provenance[key] for key in ("mfsim_version", "mpi_version")})
    group["hosts"] = run.provenance["hosts"]
    for name in _GROUPS:
        write_arrays(group.create_group(name), getattr(run, name))


def read_run(group: h5py.Group, *, lazily: bool = False) -> Run:
    """With `lazily`, the arrays are datasets that last only while the file is open."""
    documents = {name: json.loads(group[name][()]) for name in _DOCUMENTS}
    groups = {name: Arrays(group[name]) if lazily else read_arrays(group[name]) for name in _GROUPS}
    return Run(**documents, **groups, path=Path(group.file.filename))


def write_arrays(group: h5py.Group, arrays: dict[str, Any]) -> None:
    for name, array in arrays.items():
        if isinstance(array, h5py.Dataset | ScratchTable):
            copy_rows(array, group.create_dataset(name, array.shape, array.dtype))
        else:
            group[name] = np.char.encode(array, "utf-8") if np.asarray(array).dtype.kind == "U" else array


def read_arrays(group: h5py.Group) -> Arrays:
    arrays = ((name, np.asarray(dataset[()])) for name, dataset in group.items())
    return Arrays({name: np.char.decode(a, "utf-8") if a.dtype.kind == "S" else a for name, a in arrays})


def copy_rows(source: h5py.Dataset | ScratchTable, target: Any) -> None:
    """All of `source` to the start of `target`, holding little of it at a time."""
    rows = max(1, _SLAB * len(source) // max(1, source.nbytes))
    for start in range(0, len(source), rows):
        end = min(start + rows, len(source))
        target[start:end] = source[start:end]
