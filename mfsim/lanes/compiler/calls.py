"""How procedures are entered, and how they call each other and Python."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin

from mfsim.lanes.arguments import ARGUMENTS, INTEGERS, RESULT
from mfsim.lanes.compiler.system import c_function
from mfsim.lanes.compiler.types import ProcedureType, SpanType, TableType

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


def _call(context: Any, builder: Any, address: Any, integers: Sequence[Any]) -> Any:
    """Call the procedure whose words lie at this address, unless that is 0, and pass on any error."""
    with builder.if_then(cgutils.is_not_null(builder, address)):
        words = builder.inttoptr(address, ENTRY.args[0])
        code = builder.inttoptr(builder.load(words), ENTRY.as_pointer())
        unused = [cgutils.intp_t(0)] * (INTEGERS - len(integers))
        failed = builder.call(code, [words, *integers, *unused])
        with builder.if_then(failed, likely=False):
            context.call_conv.return_exc(builder)
    return context.get_dummy_value()


@lower_builtin(ProcedureType, ProcedureType, types.VarArg(types.intp))
def _call_procedure(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    procedure, *integers = args
    return _call(context, builder, procedure, integers)


@intrinsic
def call_address(_: Any, address: Any, integers: Any) -> Any:
    """Call a procedure of any signature by its address, with a tuple of integers."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(context, builder, args[0], cgutils.unpack_tuple(builder, args[1]))

    return types.none(address, integers), lower


@intrinsic
def call_object(_: Any, function: Any, count: Any, integers: Any) -> Any:
    """Call the Python object at the address `function` with the first `count` of a tuple of integers."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python = context.get_python_api(builder)
        kind = ir.FunctionType(python.pyobj, [python.pyobj, python.cstring], var_arg=True)
        call_function = cgutils.get_or_insert_function(builder.module, kind, "PyObject_CallFunction")
        # The format has an L for each integer that is passed, so it is the tail of one for them all.
        longest_format = context.insert_const_string(builder.module, "L" * len(integers))
        tail = builder.gep(longest_format, [builder.sub(cgutils.intp_t(len(integers)), args[1])])
        lock = c_function(builder, "PyGILState_Ensure")
        values = cgutils.unpack_tuple(builder, args[2])
        result = builder.call(call_function, [builder.inttoptr(args[0], python.pyobj), tail, *values])
        python.decref(result)
        c_function(builder, "PyGILState_Release", lock)
        with builder.if_then(cgutils.is_null(builder, result), likely=False):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(function, count, integers), lower
