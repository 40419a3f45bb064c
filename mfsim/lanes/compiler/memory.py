"""Indexing tables, in a way that lets one loop run across trials or across neurons.

| table holds        | `table[integer]` | `table[span]`          | `table[vector]`     |
|--------------------|------------------|------------------------|---------------------|
| several trials     | that row's lanes |                        |                     |
| numbers, one trial | that entry       | consecutive entries    | gathered entries    |
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, overload, type_callable

from mfsim.lanes.arguments import CACHE_LINE, Index, Table
from mfsim.lanes.compiler.arithmetic import coerce, splat
from mfsim.lanes.compiler.bounds import check_bounds
from mfsim.lanes.compiler.types import LanesType, PrefetchedType, SpanType, TableType
from mfsim.lanes.processor import checks_bounds

_INDICES = types.Integer, SpanType, LanesType


def item_type(table: Any, index: Any) -> Any:
    if not isinstance(table, TableType) or not isinstance(index, _INDICES):
        return None
    if table.ndim > 1:
        return TableType(table.dtype, table.width, table.ndim - 1)
    width = getattr(index, "width", table.width)
    return LanesType(table.dtype, width) if width else table.dtype


def address(context: Any, builder: Any, table: TableType, value: Any, position: Any, rows: int = 1) -> Any:
    """A pointer to the first number of `table[position]`, from where so many `rows` are to be used."""
    if checks_bounds() and not isinstance(table, PrefetchedType):  # a prefetch may lie beyond the table
        check_bounds(context, builder, position, rows, length=builder.extract_value(value, [1, 0]))
    offset = builder.mul(position, position.type(table.width or 1))
    for extent in cgutils.unpack_tuple(builder, builder.extract_value(value, 1))[1:]:
        offset = builder.mul(offset, extent)
    return builder.gep(builder.extract_value(value, 0), [offset], inbounds=True)


def load(context: Any, builder: Any, pointer: Any, item: Any) -> Any:
    kind = context.get_value_type(item)
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), typ=kind, align=1)


def store(builder: Any, pointer: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=1)


def prefetch(builder: Any, pointer: Any, size: int, ahead: int = 0) -> None:
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    for offset in range(ahead, ahead + size, CACHE_LINE):
        line = builder.gep(builder.bitcast(pointer, cgutils.voidptr_t), [cgutils.intp_t(offset)])
        builder.call(function, [line, *map(cgutils.int32_t, (0, 3, 1))])  # for reading, into every cache, as data


def _position(context: Any, builder: Any, value: Any, index: Any) -> Any:
    return value if isinstance(index, SpanType) else context.cast(builder, value, index, types.intp)


def _address_of_index(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The address for an operation whose first arguments are a table, and an integer or a span."""
    table, index = signature.args[:2]
    rows = index.width if isinstance(index, SpanType) and table.ndim == 1 else 1
    return address(context, builder, table, args[0], _position(context, builder, args[1], index), rows)


def _lane_addresses(context: Any, builder: Any, table: TableType, value: Any, indices: Any) -> list[Any]:
    lanes = (builder.extract_element(indices, cgutils.int32_t(lane)) for lane in range(indices.type.count))
    return [address(context, builder, table, value, builder.zext(lane, cgutils.intp_t)) for lane in lanes]


def get_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    (table, index), item = signature.args, signature.return_type
    if isinstance(index, LanesType):
        result = ir.Constant(context.get_value_type(item), ir.Undefined)
        for lane, pointer in enumerate(_lane_addresses(context, builder, table, *args)):
            result = builder.insert_element(result, builder.load(pointer), cgutils.int32_t(lane))
        return result
    pointer = _address_of_index(context, builder, signature, args)
    if isinstance(table, PrefetchedType):
        prefetch(builder, pointer, table.width * table.dtype.bitwidth // 8)
        return context.get_constant_null(item)
    if not isinstance(item, TableType):
        return load(context, builder, pointer, item)
    shape = cgutils.unpack_tuple(builder, builder.extract_value(args[0], 1))[1:]
    return cgutils.make_anonymous_struct(builder, [pointer, cgutils.pack_array(builder, shape)])


def _set(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    table, index, source = signature.args
    item = item_type(table, index)
    if isinstance(item, LanesType):
        value = coerce(context, builder, args[2], source, item)
    else:
        value = context.cast(builder, args[2], source, item)
    store(builder, _address_of_index(context, builder, signature, args), value)
    return context.get_dummy_value()


type_callable(operator.getitem)(lambda context: item_type)
type_callable(operator.setitem)(lambda context: lambda table, index, value: item_type(table, index) and types.none)
type_callable(len)(lambda context: lambda table: types.intp if isinstance(table, TableType) else None)
type_callable(operator.add)(lambda context: lambda span, rows: span if isinstance(span, SpanType) else None)
for _index in _INDICES:
    lower_builtin(operator.getitem, TableType, _index)(get_item)
for _index in types.Integer, SpanType:
    lower_builtin(operator.setitem, TableType, _index, types.Any)(_set)
lower_builtin(len, TableType)(lambda _, builder, __, args: builder.extract_value(args[0], [1, 0]))
lower_builtin(operator.add, SpanType, types.intp)(lambda _, builder, __, args: builder.add(*args))


@intrinsic
def prefetched(_: Any, table: Any) -> Any:
    """Whatever reads this instead of the table fetches the same rows into the cache, and waits for none."""
    return PrefetchedType(table)(table), lambda _, __, ___, args: args[0]


@intrinsic
def first(_: Any, index: Any) -> Any:
    """The first row that an index covers."""
    return types.intp(index), lambda context, builder, _, args: _position(context, builder, args[0], index)


@intrinsic
def count(_: Any, index: Any) -> Any:
    """How many rows an index covers."""
    return types.intp(index), lambda *_: cgutils.intp_t(getattr(index, "width", 1))


@intrinsic
def like(_: Any, index: Any, row: Any) -> Any:
    """An index of the same kind as `index` that starts at `row`."""
    kind = index if isinstance(index, SpanType) else types.intp
    return kind(index, types.intp), lambda _, __, ___, args: args[1]


@intrinsic
def each(_: Any, tables: Any, index: Any) -> Any:
    """`tuple(table[index] for table in tables)`."""
    items = types.Tuple([item_type(table, index) for table in tables])

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = zip(items, tables, cgutils.unpack_tuple(builder, args[0], len(tables)), strict=True)
        values = [get_item(context, builder, item(table, index), (value, args[1])) for item, table, value in parts]
        return context.make_tuple(builder, items, values)

    return items(tables, index), lower


@intrinsic
def assign(_: Any, tables: Any, index: Any, values: Any) -> Any:
    """`table[index] = value` for each table and its value."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        for k, (table, source) in enumerate(zip(tables, values, strict=True)):
            operands = builder.extract_value(args[0], k), args[1], builder.extract_value(args[2], k)
            _set(context, builder, types.none(table, index, source), operands)
        return context.get_dummy_value()

    return types.none(tables, index, values), lower


def times(factors: Table | None, index: Index, x: Any) -> Any:
    """`x * factors[index]`, where no table means factors of one."""


@overload(times, inline="always")
def _times(factors, index, x):  # type: ignore[no-untyped-def]
    if factors is types.none:
        return lambda factors, index, x: x
    return lambda factors, index, x: x * factors[index]


def _by_pattern(builder: Any, indices: Any, on_run: Any, on_repeat: Any, otherwise: Any) -> None:
    """Branch on whether a vector of indices counts upwards, repeats one value, or does neither."""
    width = indices.type.count
    base = splat(builder, builder.extract_element(indices, cgutils.int32_t(0)), width)

    def equals(expected: Any) -> Any:
        differing = builder.bitcast(builder.icmp_unsigned("!=", indices, expected), ir.IntType(width))
        return builder.icmp_unsigned("==", differing, differing.type(0))

    ramp = builder.add(base, ir.Constant(indices.type, list(range(width))))
    with builder.if_else(equals(ramp)) as (run, other):
        with run:
            on_run()
        with other, builder.if_else(equals(base)) as (repeat, scattered):
            with repeat:
                on_repeat()
            with scattered:
                otherwise()


@intrinsic
def fetch(_: Any, table: Any, index: Any) -> Any:
    """`table[index]`, faster where a vector of indices tends to count upwards or to repeat."""
    item = item_type(table, index)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = cgutils.alloca_once(builder, context.get_value_type(item))
        start = _lane_addresses(context, builder, table, *args)[0]
        _by_pattern(
            builder,
            args[1],
            lambda: builder.store(load(context, builder, start, item), result),
            lambda: builder.store(splat(builder, builder.load(start), item.width), result),
            lambda: builder.store(get_item(context, builder, signature, args), result),
        )
        return builder.load(result)

    return item(table, index), lower if isinstance(index, LanesType) else get_item


def _total(builder: Any, vector: Any) -> Any:
    """The sum of a vector's lanes, by halves."""
    while (half := vector.type.count // 2) > 0:
        masks = (ir.Constant(ir.VectorType(cgutils.int32_t, half), list(range(k, k + half))) for k in (0, half))
        vector = builder.fadd(*(builder.shuffle_vector(vector, vector, mask) for mask in masks))
    return builder.extract_element(vector, cgutils.int32_t(0))


@intrinsic
def total_of(_: Any, x: Any, index: Any) -> Any:
    """Each trial's total over the rows that the index covers."""
    if not isinstance(index, SpanType):
        return x(x, index), lambda _, __, ___, args: args[0]
    return x.dtype(x, index), lambda _, builder, __, args: _total(builder, args[0])


@intrinsic
def repeated(_: Any, x: Any, index: Any) -> Any:
    """One trial's number, for each row that the index covers."""
    lanes = LanesType(x.dtype, index.width)
    return lanes(x, index), lambda context, builder, _, args: coerce(context, builder, args[0], x, lanes)


@intrinsic
def accumulate(_: Any, table: Any, index: Any, x: Any) -> Any:
    """`table[index] += x`, where lanes that share an index all count."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def add(pointer: Any, value: Any, item: Any = table.dtype) -> None:
            store(builder, pointer, builder.fadd(load(context, builder, pointer, item), value))

        def scatter() -> None:
            for lane, pointer in enumerate(_lane_addresses(context, builder, table, *args[:2])):
                add(pointer, builder.extract_element(args[2], cgutils.int32_t(lane)))

        if isinstance(index, LanesType):
            start = _lane_addresses(context, builder, table, *args[:2])[0]
            run, repeat = lambda: add(start, args[2], x), lambda: add(start, _total(builder, args[2]))
            _by_pattern(builder, args[1], run, repeat, scatter)
        else:
            add(_address_of_index(context, builder, signature, args), args[2], x)
        return context.get_dummy_value()

    return types.none(table, index, x), lower
