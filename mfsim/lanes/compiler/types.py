"""How vectors, tables of vectors, runs of neurons and procedures look to Numba and to LLVM."""

from inspect import Parameter, Signature
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import models, register_model

from mfsim.lanes.arguments import Code, Rows, Span


class LanesType(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


class MaskType(LanesType):
    """The outcome of comparing two vectors."""

    def __init__(self, compared: Any, width: int) -> None:
        self.dtype, self.compared, self.width = types.boolean, compared, width
        types.Type.__init__(self, f"Mask({compared}, {width})")


class SpanType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Span({width})")


class TableType(types.Type):
    """A C-ordered array without reference counts or negative indices. Width 0 holds plain numbers."""

    def __init__(self, dtype: Any, width: int, ndim: int) -> None:
        self.dtype, self.width, self.ndim = dtype, width, ndim
        super().__init__(f"Table({dtype}, {width}, {ndim})")


class PrefetchedType(TableType):
    """Reading it gives zeros, and asks the processor to have that row at hand."""

    def __init__(self, table: TableType) -> None:
        super().__init__(table.dtype, table.width, table.ndim)
        self.name = f"Prefetched({table})"


class ProcedureType(types.Callable):
    """Compiled code calls it with an integer for each of its parameters, by position or by name."""

    def __init__(self, parameters: tuple[str, ...]) -> None:
        self.parameters = parameters
        super().__init__(f"Procedure({', '.join(parameters)})")

    def get_call_type(self, context: Any, args: Any, keywords: Any) -> Any:
        declared = Signature([Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in self.parameters])
        try:
            declared.bind(*args, **dict(keywords))
        except TypeError as error:
            raise TypingError(f"{self}: {error}") from None
        return types.none(*[types.intp] * len(self.parameters)).replace(recvr=self, pysig=declared)

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], False

    def get_impl_key(self, signature: Any) -> type:
        return ProcedureType


class EmptyRecordType(types.NamedTuple):
    """Numba takes a tuple type of length 0 for no type at all, and would drop a method's `self`."""

    def __bool__(self) -> bool:
        return True


register_model(EmptyRecordType)(models.TupleModel)


def type_of(value: Any) -> Any:
    """The Numba type under which a kernel receives `value`."""
    match value:
        case np.ndarray():
            if not value.flags.c_contiguous:
                raise ValueError("kernels take C-contiguous arrays")
            if isinstance(value, Rows):
                return TableType(from_dtype(value.dtype), value.shape[-1], value.ndim - 1)
            return TableType(from_dtype(value.dtype), 0, value.ndim)
        case () if hasattr(value, "_fields"):
            return EmptyRecordType((), type(value))
        case tuple():
            return types.BaseTuple.from_types([type_of(item) for item in value], type(value))
        case Span():
            return SpanType(value.width)
        case Code():
            return ProcedureType(value.parameters)
        case None:
            return types.none
        case bool() | np.bool_():
            return types.boolean
        case int() | np.integer():
            return types.intp
        case float() | np.floating():
            return types.float64
    raise TypeError(f"kernels do not take {type(value).__name__}")


@register_model(MaskType)
@register_model(LanesType)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


@register_model(SpanType)
class SpanModel(models.PrimitiveModel):
    def __init__(self, manager: Any, span: SpanType) -> None:
        super().__init__(manager, span, cgutils.intp_t)


@register_model(PrefetchedType)
@register_model(TableType)
class TableModel(models.StructModel):
    def __init__(self, manager: Any, table: TableType) -> None:
        members = [("data", types.CPointer(table.dtype)), ("shape", types.UniTuple(types.intp, table.ndim))]
        super().__init__(manager, table, members)


@register_model(ProcedureType)
class ProcedureModel(models.PrimitiveModel):
    def __init__(self, manager: Any, procedure: ProcedureType) -> None:
        super().__init__(manager, procedure, cgutils.intp_t)
