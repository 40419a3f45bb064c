"""What a kernel takes, and how: as 64-bit words, which Python writes once and compiled code reads at each call.

The first word is the address of the machine code, and the second takes its result.
"""

import ctypes
import math
import struct
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

Lanes: TypeAlias = Any
Table: TypeAlias = Any
Index: TypeAlias = Any

CODE, RESULT, ARGUMENTS = range(3)
INTEGERS = 6  # that a call can add to the arguments in the words
CACHE_LINE = 64


class Rows(np.ndarray):
    """An array whose last axis is the lanes: compiled code indexes it to get whole vectors."""


@dataclass(frozen=True)
class Span:
    """Marks a traversal that takes `width` consecutive neurons at a time."""

    width: int


class Code:
    """What compiled code can call. It receives the address of the words that say how."""

    address = 0  # where there is nothing to call
    parameters: tuple[str, ...] = ()  # the names of the integers that each call gives

    def __bool__(self) -> bool:
        return self.address != 0


def aligned_rows(shape: tuple[int, ...], dtype: DTypeLike) -> Rows:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + CACHE_LINE, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(buffer))  # type: ignore[arg-type,unused-ignore]
    return Rows(shape, dtype, buffer, -address % CACHE_LINE)


def in_lanes(columns: np.ndarray, width: int = 16) -> Rows:
    """An array with a column for each trial as (rows, tiles, lanes), padded with zeros."""
    rows, trials = columns.shape
    width = 1 if trials == 1 else width
    if trials % width:
        columns = np.hstack([columns, np.zeros((rows, -trials % width), columns.dtype)])
    return np.ascontiguousarray(columns).reshape(rows, columns.shape[1] // width, width).view(Rows)


def form_of(value: Any) -> Any:
    """A key that tells apart whatever `type_of` does, and is twenty times cheaper to make."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, type(value) is Rows and value.shape[-1], value.flags.c_contiguous
    if isinstance(value, tuple):
        return type(value), *map(form_of, value)
    if isinstance(value, Code):
        return Code, value.parameters
    return value if type(value) is Span else type(value)


def as_words(values: tuple[Any, ...], words: list[int]) -> list[int]:
    """`words`, with those of these values added."""
    for value in values:
        if isinstance(value, np.ndarray):
            words += value.ctypes.data, *(value.shape[:-1] if isinstance(value, Rows) else value.shape)
        elif isinstance(value, tuple):
            as_words(value, words)
        elif isinstance(value, float | np.floating):
            words += struct.unpack("q", struct.pack("d", value))
        elif value is not None and not isinstance(value, Span):
            words.append(value.address if isinstance(value, Code) else int(value))
    return words
