"""Records: named tuples whose methods compiled code can call."""

import inspect
from functools import cache
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_builtin

from mfsim.lanes.compiler.arithmetic import coerce
from mfsim.lanes.compiler.memory import get_item, item_type
from mfsim.lanes.compiler.types import LanesType
from mfsim.lanes.marks import methods


@infer_getattr
class _Methods(AttributeTemplate):
    key = types.BaseNamedTuple

    def generic_resolve(self, kind: Any, name: str) -> Any:
        method = vars(kind.instance_class).get(name)
        return (
            types.BoundFunction(_MethodCall.of(method), kind)
            if inspect.isfunction(method) and method in methods
            else None
        )


class _MethodCall(AbstractTemplate):
    """Types a record's method as a call of the plain function, with the record for its first argument."""

    @classmethod
    @cache
    def of(cls, method: Any) -> type:
        @lower_builtin(method, types.VarArg(types.Any))
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return context.get_function(context.typing_context.resolve_value_type(method), signature)(builder, args)

        return type(method.__qualname__, (cls,), {"key": staticmethod(method)})

    def generic(self, args: Any, keywords: Any) -> Any:
        function = self.context.resolve_value_type(self.key)
        return function.get_call_type(self.context, (self.this, *args), keywords).as_method()


@intrinsic
def refill(_: Any, model: Any, values: Any) -> Any:
    """A record of the same class as `model`, with its numbers read from a table."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = builder.extract_value(args[1], 0)
        fields = [builder.load(builder.gep(data, [context.get_constant(types.intp, k)])) for k in range(len(model))]
        return context.make_tuple(builder, model, fields)

    return model(model, values), lower


@intrinsic
def rescale(_: Any, numbers: Any, factors: Any, index: Any) -> Any:
    """A record of numbers, each times the entry of its own table of factors, if it has one. A span gives vectors."""
    entries = [None if table is types.none else item_type(table, index) for table in factors]
    scaled = types.BaseTuple.from_types([entry or types.float64 for entry in entries], numbers.instance_class)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        fields = cgutils.unpack_tuple(builder, args[0], len(numbers))
        for k, entry in enumerate(entries):
            if entry is not None:
                factor = get_item(
                    context, builder, entry(factors[k], index), (builder.extract_value(args[1], k), args[2])
                )
                is_vector = isinstance(entry, LanesType)
                number = coerce(context, builder, fields[k], types.float64, entry) if is_vector else fields[k]
                fields[k] = builder.fmul(number, factor)
        return context.make_tuple(builder, scaled, fields)

    return scaled(numbers, factors, index), lower
