"""The functions that exist only in compiled code. The compiler's files define and describe them."""

from mfsim.lanes.marks import Primitive

as_float = Primitive("arithmetic.as_float")
by_precision = Primitive("arithmetic.by_precision")
maximum = Primitive("arithmetic.maximum")
minimum = Primitive("arithmetic.minimum")
polynomial = Primitive("arithmetic.polynomial")
reinterpret = Primitive("arithmetic.reinterpret")
rint = Primitive("arithmetic.rint")
sqrt = Primitive("arithmetic.sqrt")
where = Primitive("arithmetic.where")
widen = Primitive("arithmetic.widen")

one_of_eight = Primitive("bits.one_of_eight")
ones_by_byte = Primitive("bits.ones_by_byte")

call_address = Primitive("calls.call_address")
call_object = Primitive("calls.call_object")

flush_denormals = Primitive("denormals.flush_denormals")
keep_denormals = Primitive("denormals.keep_denormals")
restore_denormals = Primitive("denormals.restore_denormals")

accumulate = Primitive("memory.accumulate")
assign = Primitive("memory.assign")
count = Primitive("memory.count")
each = Primitive("memory.each")
fetch = Primitive("memory.fetch")
first = Primitive("memory.first")
prefetched = Primitive("memory.prefetched")
like = Primitive("memory.like")
repeated = Primitive("memory.repeated")
times = Primitive("memory.times")
total_of = Primitive("memory.total_of")

multiply_panel = Primitive("panel.multiply_panel")

refill = Primitive("records.refill")
rescale = Primitive("records.rescale")

load_acquire = Primitive("system.load_acquire")
nanoseconds = Primitive("system.nanoseconds")
store_release = Primitive("system.store_release")
yield_core = Primitive("system.yield_core")
