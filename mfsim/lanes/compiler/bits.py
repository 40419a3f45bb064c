"""Arithmetic on packed bits."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from mfsim.lanes.compiler.arithmetic import call_llvm
from mfsim.lanes.compiler.types import LanesType
from mfsim.lanes.processor import processor_model


@intrinsic
def ones_by_byte(_: Any, x: Any) -> Any:
    """Each byte replaced by the number of its ones. Up to 31 such counts can be added before a byte overflows."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        octets = builder.bitcast(args[0], ir.VectorType(cgutils.int8_t, x.width * x.dtype.bitwidth // 8))
        return builder.bitcast(call_llvm(builder, "ctpop", octets), args[0].type)

    return x(x), lower


@intrinsic
def one_of_eight(_: Any, choices: Any, bits: Any) -> Any:
    """Pick in each lane the choice that its lowest three bits name. Both have 32 bits a lane."""
    result = LanesType(choices.dtype, bits.width)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = ir.Constant(context.get_value_type(result), ir.Undefined)
        for first in range(0, bits.width, 8):
            places = ir.Constant(ir.VectorType(cgutils.int32_t, 8), list(range(first, first + 8)))
            for lane, value in enumerate(_permuted(builder, args[0], builder.shuffle_vector(args[1], args[1], places))):
                chosen = builder.insert_element(chosen, value, cgutils.int32_t(first + lane))
        return chosen

    return result(choices, bits), lower


def _permuted(builder: Any, choices: Any, bits: Any) -> list[Any]:
    lanes = list(map(cgutils.int32_t, range(8)))
    if "+avx2" not in processor_model()[1].split(","):
        return [
            builder.extract_element(choices, builder.and_(builder.extract_element(bits, k), lanes[7])) for k in lanes
        ]
    signature = ir.FunctionType(choices.type, [choices.type, bits.type])
    chosen = builder.call(
        cgutils.get_or_insert_function(builder.module, signature, "llvm.x86.avx2.permps"), [choices, bits]
    )
    return [builder.extract_element(chosen, k) for k in lanes]
