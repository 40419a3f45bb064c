"""The debug mode's check on each index into a table."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from mfsim.lanes.compiler.system import c_function

_MESSAGE = "%s: index %lld is outside a table of %lld rows"


def check_bounds(context: Any, builder: Any, position: Any, rows: int, length: Any) -> None:
    """End the kernel with an IndexError unless so many rows from `position` on lie within `length`."""
    last = builder.add(position, position.type(rows - 1))
    below = builder.icmp_signed("<", position, position.type(0))
    with builder.if_then(builder.or_(below, builder.icmp_signed(">=", last, length)), likely=False):
        function_name = context.insert_const_string(builder.module, context.active_code_library.name)
        builder.call(_raiser(context, builder.module), [function_name, builder.select(below, position, last), length])
        context.call_conv.return_exc(builder)


def _raiser(context: Any, module: ir.Module) -> ir.Function:
    """The function that sets Python's error. It is made once, so that each check adds little code."""
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, cgutils.intp_t, cgutils.intp_t])
    function = cgutils.get_or_insert_function(module, kind, "mfsim_index_error")
    if function.is_declaration:
        function.linkage = "linkonce_odr"
        function.attributes.add("noinline")
        builder = ir.IRBuilder(function.append_basic_block())
        lock = c_function(builder, "PyGILState_Ensure")
        context.get_python_api(builder).err_format("PyExc_IndexError", _MESSAGE, *function.args)
        c_function(builder, "PyGILState_Release", lock)
        builder.ret_void()
    return function
