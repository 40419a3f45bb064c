"""NumPy's .npy and .npz, and SciPy's sparse .npz. A large file that is not compressed is mapped, not read."""

import math
import struct
import zipfile
from io import BytesIO
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from mfsim.errors import InputError
from mfsim.formats.checks import check_finite, first_not_finite, slabs
from mfsim.formats.mapping import MAPPED_FROM, mapped_array
from mfsim.formats.text import MAX_SIZE, is_compressed, opened, suffix_of
from mfsim.streams import MAX_BYTES, Stream, pieces

ZIP_MAGIC = b"PK\x03\x04"
ZIP_HEADER = struct.Struct("<26xHH")  # a member's header ends with the lengths of its name and extra field
DAMAGE = (ValueError, TypeError, LookupError, RuntimeError, SyntaxError, TokenError, zipfile.BadZipFile)


def recognise(path: Path) -> bool:
    with opened(path) as stream:
        return stream.read(6).startswith((npy.MAGIC_PREFIX, ZIP_MAGIC)) or suffix_of(path) in (".npy", ".npz")


def read(path: Path) -> Any:
    """The file's one array, or its sparse matrix as a csr_array."""
    with opened(path) as file:
        stream = BytesIO(b"".join(pieces(file, path))) if is_compressed(path) else file
        is_archive, end = stream.read(4) == ZIP_MAGIC, stream.seek(0, 2)
        is_plain_file = stream is file and not isinstance(path, Stream)
        mappable = path if is_plain_file and end >= MAPPED_FROM else None
        stream.seek(0)
        try:
            members = _members(stream, mappable) if is_archive else {"": _array(stream, end, mappable)}
            if {"format", "shape", "data"} <= members.keys():
                return _sparse(members, str(path))
        except InputError:
            raise
        except DAMAGE as error:
            raise InputError(f"{path}: not a usable NumPy or SciPy file: {error}") from None
    if len(members) != 1:
        raise InputError(f"{path}: holds the arrays {list(members)}. Save just one, with numpy.save.")
    (array,) = members.values()
    check_finite(array, str(path))
    return array


def _array(stream: IO[bytes], end: int, mappable: Path | None) -> np.ndarray:
    """The .npy data from the stream's position up to `end`."""
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, fortran, dtype = read_header(stream)
    if dtype.hasobject:
        raise ValueError("it holds pickled objects. Save numbers with numpy.save or scipy.sparse.save_npz.")
    size = math.prod(shape) * dtype.itemsize
    if not 0 <= size <= end - stream.tell():
        raise ValueError(f"it is too short for an array of shape {shape}. Is the file cut short?")
    if mappable and size and shape:
        return mapped_array(mappable, dtype, stream.tell(), shape, "F" if fortran else "C")
    return np.frombuffer(bytearray(stream.read(size)), dtype).reshape(shape, order="F" if fortran else "C")


def _members(stream: IO[bytes], mappable: Path | None) -> dict[str, np.ndarray]:
    members = {}
    with zipfile.ZipFile(stream) as archive:
        if sum(info.file_size for info in archive.infolist() if info.compress_type) > MAX_BYTES:
            raise ValueError("it unpacks to more than 2 GiB. Save it uncompressed.")
        for info in archive.infolist():
            name = info.filename.removesuffix(".npy")
            with archive.open(info) as member:
                if mappable and info.compress_type == zipfile.ZIP_STORED:
                    stream.seek(info.header_offset)
                    start = stream.seek(sum(ZIP_HEADER.unpack(stream.read(ZIP_HEADER.size))), 1)
                    members[name] = _array(stream, start + info.file_size, mappable)
                else:
                    members[name] = _array(member, info.file_size, None)
    return members


def _sparse(members: dict[str, np.ndarray], name: str) -> Any:
    """The matrix that `scipy.sparse.save_npz` took apart. SciPy's own loader would copy and not check it."""
    from scipy import sparse

    from mfsim.formats.mapped import MappedCsr

    layout, data = members["format"].astype(str).item(), members["data"]
    shape = tuple(members["shape"].tolist())
    if len(shape) != 2 or max(shape) > MAX_SIZE:
        raise ValueError(f"a matrix has two axes of up to {MAX_SIZE:,}, not the shape {shape}.")
    is_finite = first_not_finite(data, name) is None
    if layout == "coo":
        coords = tuple(members["coords"]) if "coords" in members else (members["row"], members["col"])
        matrix = sparse.coo_array((data, coords), shape=shape)
    else:
        build = {
            "csr": MappedCsr if isinstance(data, np.memmap) else sparse.csr_array,
            "csc": sparse.csc_array,
            "bsr": sparse.bsr_array,
            "dia": sparse.dia_array,
        }
        keys = ["offsets"] if layout == "dia" else ["indices", "indptr"]
        matrix = build[layout]((data, *(members[key] for key in keys)), shape=shape)
    if layout == "csr":  # SciPy's full check would pull the whole map into memory
        outside = any(slab.min() < 0 or slab.max() >= shape[1] for slab in slabs(members["indices"]))
        if outside or not _is_rising(members["indptr"]):
            raise ValueError(f"its indices do not fit a matrix of shape {shape}.")
    elif layout in ("csc", "bsr"):
        matrix.check_format()
    if not is_finite:
        check_finite(matrix, name)
    return matrix.tocsr()


def _is_rising(starts: np.ndarray) -> bool:
    last = 0
    for slab in slabs(starts):
        if (np.diff(slab, prepend=last) < 0).any():
            return False
        last = slab[-1]
    return True
