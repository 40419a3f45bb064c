"""The vector type and its arithmetic: all that is specific to a processor.

A `Lanes` value is one number for each of several trials or, in a run of one trial, for each of
several neurons. Compiled code treats it as a number: operators work lane by lane, and mix with
plain numbers.
"""

from mfsim.lanes.arithmetic import Lanes, as_float, maximum, minimum, reinterpret, rint, sqrt, where, widen
from mfsim.lanes.bits import one_of_eight, ones_by_byte
from mfsim.lanes.cache import cache_folder
from mfsim.lanes.compiler import compiling_seconds, inline, is_record, record, refill, rescale
from mfsim.lanes.functions import arccos, clip, cos, entropy, exp, log, logit, sigmoid, sign, sin, tanh
from mfsim.lanes.memory import (
    Index,
    Table,
    accumulate,
    assign,
    count,
    each,
    fetch,
    first,
    foreseen,
    like,
    repeated,
    times,
    total_of,
)
from mfsim.lanes.mistakes import mistake, returned_by
from mfsim.lanes.panel import multiply_panel, panel_height
from mfsim.lanes.procedures import NOTHING, Procedure, call, in_order, in_python, kernel
from mfsim.lanes.processor import (
    flush_denormals,
    fuses_multiply_add,
    instruction_set,
    register_bytes,
    register_width,
    restore_denormals,
)
from mfsim.lanes.random import fixed_normal, fraction, neuron_keys, normal, split_mix, step_bits, trial_keys, uniform
from mfsim.lanes.system import load_acquire, nanoseconds, store_release, yield_core
from mfsim.lanes.types import Rows, Span, aligned_rows, form_of, in_lanes

__all__ = [
    "NOTHING",
    "Index",
    "Lanes",
    "Procedure",
    "Rows",
    "Span",
    "Table",
    "accumulate",
    "aligned_rows",
    "arccos",
    "as_float",
    "assign",
    "cache_folder",
    "call",
    "clip",
    "compiling_seconds",
    "cos",
    "count",
    "each",
    "entropy",
    "exp",
    "fetch",
    "first",
    "fixed_normal",
    "flush_denormals",
    "foreseen",
    "form_of",
    "fraction",
    "fuses_multiply_add",
    "in_lanes",
    "in_order",
    "in_python",
    "inline",
    "instruction_set",
    "is_record",
    "kernel",
    "like",
    "load_acquire",
    "log",
    "logit",
    "maximum",
    "minimum",
    "mistake",
    "multiply_panel",
    "nanoseconds",
    "neuron_keys",
    "normal",
    "one_of_eight",
    "ones_by_byte",
    "panel_height",
    "record",
    "refill",
    "register_bytes",
    "register_width",
    "reinterpret",
    "repeated",
    "rescale",
    "restore_denormals",
    "returned_by",
    "rint",
    "sigmoid",
    "sign",
    "sin",
    "split_mix",
    "sqrt",
    "step_bits",
    "store_release",
    "tanh",
    "times",
    "total_of",
    "trial_keys",
    "uniform",
    "where",
    "widen",
    "yield_core",
]
