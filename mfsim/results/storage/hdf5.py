"""Runs in HDF5 files, all of whose numbers are under checksums that HDF5 itself verifies as it reads them."""

import io
import json
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from traceback import walk_tb
from typing import Any

import h5py
import numpy as np

from mfsim.errors import InputError
from mfsim.migrations import converted_run
from mfsim.network.computed import Computed, slabs
from mfsim.results.files.outputs import Reservation, atomically
from mfsim.results.files.scratch import ScratchTable
from mfsim.results.files.stored_arrays import StoredArray
from mfsim.results.run import GROUPS, Arrays, Run

FORMAT_VERSION = 3

_DOCUMENTS = "summary", "config", "provenance"  # JSON in datasets, since attributes stop at 64 kB
_SLAB = 2**17  # values copied at a time
_LOADED_UP_TO = 2**25  # bytes of an array, past which it is read only when it is used
_REGULAR = ("module",)  # arrays that are worth compressing
_LAYOUT = "v110", "v110"  # the oldest in which all headers and indices have checksums
_COMPACT = 60_000  # bytes of data that fit in a dataset's header
_CHUNK = 2**19  # bytes


def _storage(layout: int) -> h5py.h5p.PropDCID:
    storage = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    storage.set_obj_track_times(False)
    storage.set_layout(layout)
    return storage


# Made once, since a sweep stores thirty small arrays for each point.
_COMPACT_STORAGE = _storage(h5py.h5d.COMPACT)
_LINKING = h5py.h5p.create(h5py.h5p.LINK_CREATE)
_LINKING.set_create_intermediate_group(True)
_LINKING.set_char_encoding(h5py.h5t.CSET_UTF8)
_BARE_COPY = h5py.h5p.create(h5py.h5p.OBJECT_COPY)
_BARE_COPY.set_copy_object(h5py.h5o.COPY_WITHOUT_ATTR_FLAG)  # attributes refer to the dimensions of their own file


class Damaged(InputError):
    """A file does not hold what was written to it."""

    path: Path


@contextmanager
def creating(path: Path | Reservation, kind: str) -> Iterator[h5py.File]:
    """A new file of this kind, such as "run" or "sweep", which appears at `path` only once it is whole."""
    with atomically(path) as temporary, _Sink(temporary, "w+") as sink:
        try:
            # A newer superblock would lock out all readers while a user has the file open, and after their crash.
            h5py.File(sink, "w", libver=("v108", "v108")).close()
            with h5py.File(sink, "r+", libver=_LAYOUT) as file:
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
    """Raises `Damaged` if HDF5 finds fault with anything that the block reads."""
    try:
        path.open("rb").close()
    except FileNotFoundError:
        raise InputError(f"{path} does not exist") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {os.strerror(error.errno or 0)}") from None
    # With the default driver, HDF5 refuses a file that this process already has open with other locking.
    with _blaming(path), h5py.File(path, "r", driver="stdio", locking=False) as file:
        # Before any text attribute, whose heap has no checksum and can hang HDF5: these headers lie right behind it.
        for name in file:
            file.get(name, getclass=True)
        if not {"format_version", "kind"} <= file.attrs.keys():
            raise InputError(f"{path} is not a result of mfsim")
        if (version := file.attrs["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{path} has format version {version}, which needs a newer mfsim")
        if file.attrs["kind"] == "run":
            file.visit(lambda _: None)  # h5py's `get` and `items` would take a damaged member for a missing one
        yield file


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """h5py and json report damage with errors of many classes, so these are told by where they arose."""
    try:
        yield
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        packages = {frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in walk_tb(error.__traceback__)}
        if isinstance(error, InputError) or not packages & {"h5py", "json"}:
            raise
        cause = "is damaged" if h5py.is_hdf5(path) else "is not an HDF5 file, or is damaged"
        damage = Damaged(f"{path} {cause}")
        damage.path = path
        raise damage from error


def write_run(group: h5py.Group, run: Run) -> None:
    write_documents(group, {name: getattr(run, name) for name in _DOCUMENTS})
    group.attrs.update({key: run.provenance[key] for key in ("mfsim_version", "mpi_version")})
    write_arrays(group, {"hosts": run.provenance["hosts"]})
    for name in GROUPS:
        write_arrays(group.create_group(name), getattr(run, name).as_they_are())
    if ranks := run.provenance.get("ranks"):
        write_arrays(group.create_group("ranks"), ranks)


def read_run(group: h5py.Group, *, lazily: bool = False) -> Run:
    """Read the run in a group. With `lazily`, the arrays are datasets that last only while the file is open."""
    documents = {name: json.loads(_read(text).item()) for name, text in _datasets(group, _DOCUMENTS).items()}
    config, provenance = converted_run(documents["config"], documents["provenance"])
    groups = {name: _datasets(group[name]) if lazily else _on_demand(group[name]) for name in GROUPS}
    return Run(documents["summary"], config, provenance, **groups, path=Path(group.file.filename))


def _datasets(group: h5py.Group, names: Iterable[str] | None = None) -> Arrays:
    """Open the named datasets, or all of them.

    It takes half the time of `group[name]`, which tells in a sweep of small points.
    """
    return Arrays(
        {name: h5py.Dataset(h5py.h5d.open(group.id, name.encode()), readonly=True) for name in names or group}
    )


def _on_demand(group: h5py.Group) -> Arrays:
    arrays = Arrays()
    for name, dataset in group.items():
        large = dataset.nbytes > _LOADED_UP_TO and dataset.dtype.kind != "S"
        stored = StoredArray.of(dataset) if large else None
        arrays[name] = stored or read_array(dataset)
    return arrays


def write_documents(group: h5py.Group, documents: dict[str, Any]) -> None:
    """Write documents as JSON, with dataclasses as objects."""
    write_arrays(group, {name: np.bytes_(json.dumps(value, default=vars)) for name, value in documents.items()})


def write_arrays(group: h5py.Group, arrays: dict[str, Any]) -> None:
    for name, array in arrays.items():
        if isinstance(array, h5py.Dataset) and array.id.get_create_plist().get_layout() == h5py.h5d.COMPACT:
            h5py.h5o.copy(array.id, b".", group.id, name.encode(), _BARE_COPY)  # opening it has verified it
        elif isinstance(array, h5py.Dataset | ScratchTable | Computed) and math.prod(array.shape) > _SLAB:
            copy_rows(array, new_dataset(group, name, array.shape, array.dtype))
        else:
            array = np.asarray(array[:, :] if isinstance(array, ScratchTable) else array)
            array = np.char.encode(array, "utf-8") if array.dtype.kind == "U" else array
            _create(group, name, array.shape, array.dtype).write(
                h5py.h5s.ALL, h5py.h5s.ALL, np.ascontiguousarray(array)
            )


def new_dataset(group: h5py.Group, name: str, shape: tuple[int, ...], dtype: Any) -> h5py.Dataset:
    """Create a dataset under a checksum: its header's if it is small, and else zlib's for each chunk.

    HDF5's own Fletcher-32 would pass a chunk of which every byte has become zero. A long JSON text can have neither,
    but does not parse once a part of it is lost.
    """
    return h5py.Dataset(_create(group, name, shape, np.dtype(dtype)))


def _create(group: h5py.Group, name: str, shape: tuple[int, ...], dtype: np.dtype) -> h5py.h5d.DatasetID:
    storage = _COMPACT_STORAGE
    if math.prod(shape) * dtype.itemsize > _COMPACT:
        storage = _storage(h5py.h5d.CONTIGUOUS)
        if shape:
            storage.set_chunk(_chunk_shape(shape, dtype.itemsize))
            storage.set_deflate(int(name in _REGULAR))  # others would take ten times as long to compress as to write
    return h5py.h5d.create(
        group.id, name.encode(), _stored_type(dtype), h5py.h5s.create_simple(shape), storage, _LINKING
    )


@cache
def _stored_type(dtype: np.dtype) -> h5py.h5t.TypeID:
    return h5py.h5t.py_create(dtype, logical=True)


def _chunk_shape(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    """Whole rows where they fit. An axis is cut evenly, since a last chunk takes the room of a full one."""
    room, sides = max(1, _CHUNK // itemsize), []
    for length in reversed(shape):
        sides.append(math.ceil(length / math.ceil(length / room)))
        room //= sides[-1]
    return tuple(reversed(sides))


def read_arrays(group: h5py.Group) -> Arrays:
    return Arrays({name: read_array(group[name]) for name in group})


def read_array(dataset: h5py.Dataset) -> np.ndarray:
    array = _read(dataset)
    return np.char.decode(array, "utf-8") if array.dtype.kind == "S" else array


def _read(dataset: h5py.Dataset) -> np.ndarray:
    array = np.empty(dataset.shape, dataset.dtype)
    dataset.id.read(h5py.h5s.ALL, h5py.h5s.ALL, array)
    return array


def copy_rows(source: h5py.Dataset | ScratchTable | Computed, target: Any) -> None:
    """All of `source` to the start of `target`, holding little of it at a time."""
    width = math.prod(source.shape[1:])
    for rows in slabs(len(source), max(1, _SLAB // max(1, width))):
        if len(source.shape) == 2:
            for columns in slabs(width, _SLAB):
                target[rows, columns] = source[rows, columns]
        else:
            target[rows] = source[rows]
