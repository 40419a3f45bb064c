"""The vector type and its arithmetic: all that is specific to a processor.

A `Lanes` value is one number for each of several trials or, in a run of one trial, for each of
several neurons. Compiled code treats it as a number: operators work lane by lane, and mix with
plain numbers.
"""

from mfsim.lanes.arithmetic import Lanes, as_float, maximum, minimum, rint, sqrt, where, widen
from mfsim.lanes.cache import cache_folder
from mfsim.lanes.compiler import compiling_seconds, inline, kernel, record, refill, start_compiler
from mfsim.lanes.functions import clip, entropy, exp, log, logit, sigmoid, sign, tanh
from mfsim.lanes.memory import Index, Table, accumulate, assign, count, each, fetch, first, like, times
from mfsim.lanes.panel import multiply_panel, panel_height
from mfsim.lanes.processor import flush_denormals, instruction_set, register_width, restore_denormals
from mfsim.lanes.random import normal, trial_keys, uniform
from mfsim.lanes.types import Rows, Span, aligned_rows, form_of, in_lanes

__all__ = [
    "Index",
    "Lanes",
    "Rows",
    "Span",
    "Table",
    "accumulate",
    "aligned_rows",
    "as_float",
    "assign",
    "cache_folder",
    "clip",
    "compiling_seconds",
    "count",
    "each",
    "entropy",
    "exp",
    "fetch",
    "first",
    "flush_denormals",
    "form_of",
    "in_lanes",
    "inline",
    "instruction_set",
    "kernel",
    "like",
    "log",
    "logit",
    "maximum",
    "minimum",
    "multiply_panel",
    "normal",
    "panel_height",
    "record",
    "refill",
    "register_width",
    "restore_denormals",
    "rint",
    "sigmoid",
    "sign",
    "sqrt",
    "start_compiler",
    "tanh",
    "times",
    "trial_keys",
    "uniform",
    "where",
    "widen",
]
