"""A kernel's answer never depends on the state of the cache."""

import os
import resource
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pytest

from mfsim.lanes import cache, compiling_seconds, kernel, record
from mfsim.studies.diagnosis import examine_machine


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    cache.cache_folder.cache_clear()
    yield tmp_path / "kernels"
    cache.cache_folder.cache_clear()


def triple(x):
    return 3 * x


def compiles():
    before = compiling_seconds()
    assert kernel(triple)(14) == 42
    return compiling_seconds() > before


def diagnosis():
    return next(finding for finding in examine_machine() if finding.topic == "cache")


@pytest.mark.parametrize(
    "damage",
    [lambda old: b"", lambda old: old[: len(old) // 2], lambda old: old[:500] + bytes(200) + old[700:]],
    ids=["empty", "truncated", "garbled"],
)
def test_a_damaged_kernel_is_seen_and_compiled_again(folder, damage):
    assert compiles()
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert "0 kernels, and 1 damaged" in diagnosis().text
    assert compiles()
    assert not compiles()
    assert diagnosis().text.endswith("1 kernels")


@contextmanager
def no_room():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_without_room_kernels_go_uncached(folder):
    with no_room():
        compiled, fix = [compiles(), compiles()], diagnosis().fix
    assert compiled == [True, True] and not list(folder.iterdir())
    assert "cannot be kept" in fix


def test_processor_models_with_the_same_vectors_are_kept_apart(folder, tmp_path):
    script = tmp_path / "script.py"
    script.write_text("from mfsim.lanes import kernel\nassert kernel(lambda x: 3 * x)(14) == 42\n")
    for model in "generic", "":
        chosen = {"NUMBA_CPU_NAME": model} if model else {}
        environment = os.environ | chosen | {"NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(folder)}
        subprocess.run([sys.executable, script], env=environment, check=True)
    assert len(list(folder.iterdir())) == 2


def apply(rule):
    return rule.scaled_by_factor()


def test_classes_made_at_run_time_do_not_share_machine_code():
    def rule(factor):
        @record
        class Rule(NamedTuple):
            x: float

            def scaled_by_factor(self):
                return factor * self.x

        return Rule(1.0)

    assert [kernel(apply)(rule(factor)) for factor in (2, 3)] == [2, 3]


def test_threads_that_call_at_once_get_one_compilation(monkeypatch):
    compilations = []
    monkeypatch.setattr("mfsim.lanes.procedures._compile_times", compilations)
    shared, together = kernel(triple), threading.Barrier(4)

    def entry(_):
        together.wait()
        return shared(14)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(entry, range(4))) == [42] * 4
    assert len(compilations) == 1


def fill_slowly(cells):
    x = 1.0
    for k in range(len(cells)):
        for _ in range(10**5):
            x = np.sqrt(x + 1)
        cells[k] = x


def test_other_threads_run_while_a_kernel_does():
    cells, seen = np.zeros(300), set()
    thread = threading.Thread(target=kernel(fill_slowly).bind(cells))
    thread.start()
    while thread.is_alive():
        seen.add(np.count_nonzero(cells))
    assert len(seen) > 3


def test_a_run_with_a_warm_cache_imports_no_compiler(monkeypatch):
    monkeypatch.undo()
    script = (
        "import sys, mfsim; mfsim.run(problem={'kind': 'queens'}); print({'numba', 'scipy.sparse'} & {*sys.modules})"
    )
    printed = [subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout for _ in range(2)]
    assert printed[1] == b"set()\n"


def test_cached_code_finds_the_functions_of_numbas_own_that_it_calls(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import math\nfrom mfsim.lanes import compiling_seconds, kernel\n"
        "print(kernel(lambda x: int(math.gamma(x) + 0.5))(5.0), compiling_seconds() > 0)\n"
    )
    printed = [subprocess.run([sys.executable, script], capture_output=True, check=True).stdout for _ in range(2)]
    assert printed == [b"24 True\n", b"24 False\n"]
