"""Operators and conversions on lanes, each one or two LLVM instructions."""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from mfsim.lanes.compiler.types import LanesType, MaskType

Emit: TypeAlias = Callable[..., Any]  # (builder, dtype, *vectors) -> vector


def common(*operands: Any) -> LanesType | None:
    """The type in which operands meet: that of the first vector, at the greatest width."""
    vectors = [operand for operand in operands if isinstance(operand, LanesType)]
    if not vectors or not all(isinstance(operand, LanesType | types.Number) for operand in operands):
        return None
    width = max(vector.width for vector in vectors)
    return vectors[0] if vectors[0].width == width else LanesType(vectors[0].dtype, width)


def splat(builder: Any, scalar: Any, width: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, width), ir.Undefined)
    seed = builder.insert_element(empty, scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(seed, empty, ir.Constant(ir.VectorType(cgutils.int32_t, width), None))


def coerce(context: Any, builder: Any, value: Any, source: Any, target: LanesType) -> Any:
    """`value`, a number or a vector, as a vector of the target's element type and width."""
    if isinstance(source, LanesType) and source.width < target.width:
        value, source = builder.extract_element(value, cgutils.int32_t(0)), source.dtype
    if not isinstance(source, LanesType):
        return splat(builder, context.cast(builder, value, source, target.dtype), target.width)
    if (source.dtype, source.width) == (target.dtype, target.width):
        return value
    old, new, result = source.dtype, target.dtype, context.get_value_type(target)
    if isinstance(old, types.Float):
        if isinstance(new, types.Float):
            return (builder.fpext if new.bitwidth > old.bitwidth else builder.fptrunc)(value, result)
        return (builder.fptosi if new.signed else builder.fptoui)(value, result)
    if isinstance(new, types.Float):
        return (builder.sitofp if old.signed else builder.uitofp)(value, result)
    if new.bitwidth > old.bitwidth:
        return (builder.sext if old.signed else builder.zext)(value, result)
    return builder.trunc(value, result)


def call_llvm(builder: Any, name: str, *vectors: Any) -> Any:
    """Call an LLVM intrinsic that takes and returns one vector type."""
    vector = vectors[0].type
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    signature = ir.FunctionType(vector, [vector] * len(vectors))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), vectors)


def _lowering(emit: Emit) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = common(*signature.args)
        assert lanes is not None
        vectors = [coerce(context, builder, *pair, lanes) for pair in zip(values, signature.args, strict=True)]
        return emit(builder, lanes.dtype, *vectors)

    return lower


def _define_binary(function: Any, emit: Emit, compares: bool = False) -> None:
    def result(left: Any, right: Any) -> LanesType | None:
        lanes = common(left, right)
        return MaskType(lanes.dtype, lanes.width) if lanes and compares else lanes

    type_callable(function)(lambda context: result)
    for operands in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(function, *operands)(_lowering(emit))


def _define_unary(function: Any, emit: Emit) -> None:
    type_callable(function)(lambda context: lambda x: common(x))
    lower_builtin(function, LanesType)(_lowering(emit))


def _instruction(on_floats: str, on_integers: str) -> Emit:
    def emit(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
        if isinstance(dtype, types.Float):
            return getattr(builder, on_floats)(left, right, flags=("contract",))
        return getattr(builder, on_integers)(left, right)

    return emit


def _comparison(symbol: str) -> Emit:
    def emit(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
        on_floats = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered  # NaN differs from everything
        return (on_floats if isinstance(dtype, types.Float) else builder.icmp_signed)(symbol, left, right)

    return emit


def _shift_right(builder: Any, dtype: Any, value: Any, places: Any) -> Any:
    return (builder.ashr if dtype.signed else builder.lshr)(value, places)


for _name, _emit in {
    "add": _instruction("fadd", "add"),
    "sub": _instruction("fsub", "sub"),
    "mul": _instruction("fmul", "mul"),
    "truediv": _instruction("fdiv", "sdiv"),
    "xor": _instruction("", "xor"),
    "and": _instruction("", "and_"),
    "or": _instruction("", "or_"),
    "lshift": _instruction("", "shl"),
    "rshift": _shift_right,
}.items():
    _define_binary(getattr(operator, f"__{_name}__"), _emit)
    _define_binary(getattr(operator, f"__i{_name}__"), _emit)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_binary(getattr(operator, _name), _comparison(_symbol), compares=True)
_define_unary(operator.neg, lambda builder, _, x: builder.fneg(x))
_define_unary(abs, lambda builder, _, x: call_llvm(builder, "fabs", x))


def _extreme(symbol: str, a: Any, b: Any) -> Any:
    choose = _lowering(lambda builder, dtype, a, b: builder.select(_comparison(symbol)(builder, dtype, a, b), a, b))
    return (lanes := common(a, b)) and (lanes(a, b), choose)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The greater of two, or `b` where either is NaN."""
    return _extreme(">", a, b)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The lesser of two, or `b` where either is NaN."""
    return _extreme("<", a, b)


@intrinsic
def rint(_: Any, x: Any) -> Any:
    """The nearest whole number, ties to even."""
    return common(x) and (x(x), _lowering(lambda builder, _, value: call_llvm(builder, "rint", value)))


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    """The square root of a vector or a number."""
    if isinstance(x, types.Number):
        x = x if isinstance(x, types.Float) else types.float64
        return x(x), lambda _, builder, __, args: builder.call(
            builder.module.declare_intrinsic("llvm.sqrt", [args[0].type]), args
        )
    return x(x), _lowering(lambda builder, _, value: call_llvm(builder, "sqrt", value))


@intrinsic
def where(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes` in the lanes where the condition holds, else `no`. Between two plain numbers it has the precision
    of the comparison."""
    lanes: Any = common(yes, no) or (isinstance(condition, MaskType) and LanesType(condition.compared, condition.width))
    if not isinstance(condition, MaskType | types.Boolean):
        return None
    if not lanes:
        return types.float64(condition, types.float64, types.float64), lambda _, builder, __, args: builder.select(
            *args
        )

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        branches = coerce(context, builder, args[1], yes, lanes), coerce(context, builder, args[2], no, lanes)
        return builder.select(args[0], *branches)

    return lanes(condition, yes, no), lower


def _converted(x: Any, dtype: Any, *others: Any) -> Any:
    lanes = LanesType(dtype, x.width)
    return lanes(x, *others), lambda context, builder, _, args: coerce(context, builder, args[0], x, lanes)


@intrinsic
def widen(_: Any, x: Any) -> Any:
    """Convert to float64, for long sums."""
    return _converted(x, types.float64)


@intrinsic
def as_float(_: Any, x: Any, model: Any) -> Any:
    """Integers in the precision of `model`."""
    return _converted(x, model.dtype, model)


@intrinsic
def reinterpret(_: Any, x: Any) -> Any:
    """The bits of floats as signed integers, or the reverse."""
    bits = x.dtype.bitwidth
    lanes = LanesType(getattr(types, f"int{bits}" if isinstance(x.dtype, types.Float) else f"float{bits}"), x.width)
    return lanes(x), lambda context, builder, _, args: builder.bitcast(args[0], context.get_value_type(lanes))


@intrinsic
def by_precision(_: Any, x: Any, single: Any, double: Any) -> Any:
    """`single` if x is float32, else `double`; the two may differ in type."""
    if not isinstance(x, LanesType):
        return None
    choice = 1 if x.dtype.bitwidth == 32 else 2
    return (x, single, double)[choice](x, single, double), lambda _, __, ___, args: args[choice]


@intrinsic
def polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule over a tuple of coefficients, the constant first."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        terms = [coerce(context, builder, c, coefficients.dtype, x) for c in cgutils.unpack_tuple(builder, args[1])]
        result = terms.pop()
        while terms:
            result = call_llvm(builder, "fmuladd", result, args[0], terms.pop())
        return result

    return x(x, coefficients), lower
