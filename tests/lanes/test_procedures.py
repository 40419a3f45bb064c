import os
import subprocess
import sys

import numpy as np
import pytest

import mfsim
from mfsim.lanes import Signature, absent, flush_denormals, in_order, in_python, kernel, restore_denormals


class Repeat(Signature):
    def __call__(self, times, unused):
        pass


@kernel
def append(log, digit, times, unused):
    for _ in range(times):
        log[0] = 10 * log[0] + digit


@kernel
def twice(repeat):
    mode = flush_denormals()
    repeat(1, 7)
    repeat(unused=8, times=2)
    restore_denormals(mode)


def test_compiled_code_calls_kernels_and_python_alike():
    log, seen = np.zeros(1, int), []
    python = in_python(Repeat, lambda *given: seen.append(given))
    twice(in_order(Repeat, [append.bind_as(Repeat, log, 1), absent(Repeat), python, append.bind_as(Repeat, log, 2)]))
    assert (log[0], seen) == (121122, [(1, 7), (2, 8)])


def test_an_exception_in_python_ends_the_caller_and_leaves_denormals_alone():
    def fail(*_):
        raise KeyboardInterrupt

    log, tiny = np.zeros(1, int), np.array([1e-310])
    with pytest.raises(KeyboardInterrupt):
        twice(in_order(Repeat, [append.bind_as(Repeat, log, 1), in_python(Repeat, fail)]))
    assert log[0] == 1
    assert (2 * tiny).view(int)[0] == 2 * tiny.view(int)[0]


def test_a_procedure_that_does_not_have_its_signature_is_refused_when_it_is_bound():
    log = np.zeros(1, int)
    with pytest.raises(TypeError, match=r"append takes \('digit', 'times', 'unused'\), but Repeat declares"):
        append.bind_as(Repeat, log)
    with pytest.raises(TypeError, match="Repeat declares"):
        in_order(Repeat, [append.bind(log, 1, 1)])
    with pytest.raises(TypeError, match="too many"):
        in_python(Repeat, lambda times: None)


def test_a_call_with_too_few_integers_is_refused():
    with pytest.raises(TypeError, match="given 1 integers"):
        append.bind_as(Repeat, np.zeros(1, int), 1)(2)
    with pytest.raises(mfsim.InputError, match="unused"):
        kernel(lambda repeat: repeat(2))(absent(Repeat))


def test_the_debug_mode_names_an_index_outside_its_table():
    script = """
import numpy as np
from mfsim.lanes import Span, kernel, like
@kernel
def copy(table, index, row):
    table[like(index, 0)] = table[like(index, row)]
for index, row in (0, 5), (0, 6), (0, -1), (Span(4), 2), (Span(4), 3):
    try:
        print(copy(np.zeros(6), index, row))
    except IndexError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | {"MFSIM_DEBUG": "1"}, capture_output=True)
    outside = "copy: index {} is outside a table of 6 rows".format
    assert done.stdout.decode().splitlines() == ["0", outside(6), outside(-1), "0", outside(6)]
