import numpy as np
import pytest

from mfsim.lanes import NOTHING, call, flush_denormals, in_order, in_python, kernel, restore_denormals


@kernel
def append(log, digit, times):
    for _ in range(times):
        log[0] = 10 * log[0] + digit


@kernel
def twice(procedure):
    mode = flush_denormals()
    call(procedure, 1, 7, 8)
    call(procedure, 2, 7, 8)
    restore_denormals(mode)


def test_compiled_code_calls_kernels_and_python_alike():
    log, seen = np.zeros(1, int), []
    twice(in_order([append.bind(log, 1), NOTHING, in_python(lambda *given: seen.append(given)), append.bind(log, 2)]))
    assert (log[0], seen) == (121122, [(1, 7, 8), (2, 7, 8)])


def test_an_exception_in_python_ends_the_caller_and_leaves_denormals_alone():
    def fail(*_):
        raise KeyboardInterrupt

    log, tiny = np.zeros(1, int), np.array([1e-310])
    with pytest.raises(KeyboardInterrupt):
        twice(in_order([append.bind(log, 1), in_python(fail)]))
    assert log[0] == 1
    assert (2 * tiny).view(int)[0] == 2 * tiny.view(int)[0]
