"""How a kernel gets its arguments: as 64-bit words, which Python writes once and compiled code reads at each call.

The first word is the address of the machine code, and the second takes its result.
"""

import struct
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from mfsim.lanes.types import Code, Rows, Span, SpanType, TableType

CODE, RESULT, ARGUMENTS = range(3)
INTEGERS = 6  # that a call can add to the arguments in the words
ENTRY = ir.FunctionType(cgutils.bool_t, [cgutils.intp_t.as_pointer(), *[cgutils.intp_t] * INTEGERS])  # true on errors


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


def from_words(context: Any, builder: Any, words: Any, kinds: Sequence[Any]) -> list[Any]:
    """The reverse, in LLVM's language."""
    loaded: Iterator[Any] = (builder.load(cgutils.gep(builder, words, k)) for k in count(ARGUMENTS))

    def read(kind: Any) -> Any:
        target = context.get_value_type(kind)
        if isinstance(kind, TableType):
            data = builder.inttoptr(next(loaded), target.elements[0])
            shape = cgutils.pack_array(builder, [next(loaded) for _ in range(kind.ndim)])
            return cgutils.make_anonymous_struct(builder, [data, shape])
        if isinstance(kind, types.BaseTuple):
            return context.make_tuple(builder, kind, [read(item) for item in kind])
        if isinstance(kind, types.NoneType | SpanType):
            return target(None)
        return (builder.trunc if kind is types.boolean else builder.bitcast)(next(loaded), target)

    return [read(kind) for kind in kinds]
