"""How procedures are entered, and how they call each other and Python."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mfsim.lanes.arguments import ARGUMENTS, INTEGERS, RESULT
from mfsim.lanes.compiler.system import c_function
from mfsim.lanes.compiler.types import SpanType, TableType

ENTRY = ir.FunctionType(cgutils.bool_t, [cgutils.intp_t.as_pointer(), *[cgutils.intp_t] * INTEGERS])  # true on errors


def _from_words(context: Any, builder: Any, words: Any, kinds: Sequence[Any]) -> list[Any]:
    """The reverse of `as_words`, in LLVM's language."""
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


def entry_points(compiled: Any, bound: int, name: str) -> ir.Module:
    """One for compiled callers, and one for Python that lets go of the GIL meanwhile."""
    context, signature = compiled.target_context, compiled.signature
    module = compiled.library.create_ir_module(name)
    procedure = ir.Function(module, ENTRY, name)
    procedure.attributes.add("noinline")
    builder, (words, *integers) = ir.IRBuilder(procedure.append_basic_block()), procedure.args
    arguments = [*_from_words(context, builder, words, signature.args[:bound]), *integers][: len(signature.args)]
    status, result = context.call_internal_no_propagate(builder, compiled.fndesc, signature, arguments)
    if signature.return_type is not types.none:
        result = context.cast(builder, result, signature.return_type, types.intp)
        builder.store(result, cgutils.gep(builder, words, RESULT))
    builder.ret(status.is_error)

    for_python = ir.Function(module, ir.FunctionType(cgutils.int32_t, ENTRY.args), f"{name}_for_python")
    builder = ir.IRBuilder(for_python.append_basic_block())
    python = context.get_python_api(builder)
    thread, failed = python.save_thread(), builder.call(procedure, for_python.args)
    python.restore_thread(thread)
    builder.ret(builder.zext(failed, cgutils.int32_t))
    return module


@intrinsic
def call(_: Any, procedure: Any, *integers: Any) -> Any:
    """How compiled code calls a procedure."""
    given = types.StarArgTuple.from_types([types.intp] * len(integers))

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.if_then(cgutils.is_not_null(builder, args[0])):
            words = builder.inttoptr(args[0], ENTRY.args[0])
            code = builder.inttoptr(builder.load(words), ENTRY.as_pointer())
            unused = [cgutils.intp_t(0)] * (INTEGERS - len(integers))
            failed = builder.call(code, [words, *cgutils.unpack_tuple(builder, args[1], len(integers)), *unused])
            with builder.if_then(failed, likely=False):
                context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(procedure, given), lower


@intrinsic
def call_object(_: Any, *integers: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python, (function, *values) = context.get_python_api(builder), cgutils.unpack_tuple(builder, args[0])
        kind = ir.FunctionType(python.pyobj, [python.pyobj, python.cstring], var_arg=True)
        forms = context.insert_const_string(builder.module, "L" * len(values))
        lock = c_function(builder, "PyGILState_Ensure")
        result = builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "PyObject_CallFunction"),
            [builder.inttoptr(function, python.pyobj), forms, *values],
        )
        python.decref(result)
        c_function(builder, "PyGILState_Release", lock)
        with builder.if_then(cgutils.is_null(builder, result), likely=False):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(types.StarArgTuple.from_types([types.intp] * len(integers))), lower
