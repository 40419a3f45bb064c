"""A kernel's answer never depends on the state of the cache."""

import os
import resource
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest

from mfsim.lanes import cache, compiling_seconds, inline, kernel, record
from mfsim.lanes.dependencies import users_code_digest
from mfsim.studies.diagnosis import examine_machine
from tests.support import mfsim_cli


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    cache.cache_folder.cache_clear()
    yield tmp_path / "kernels" / f"mfsim-kernels-{os.geteuid()}"
    cache.cache_folder.cache_clear()


def python(script, **environment):
    done = subprocess.run(
        [sys.executable, "-B", "-c", script], env=os.environ | environment, capture_output=True, text=True, timeout=100
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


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
        environment = os.environ | chosen | {"NUMBA_CPU_FEATURES": ""}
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
    monkeypatch.setattr("mfsim.lanes.loading._compile_times", compilations)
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


def test_a_process_whose_source_is_edited_before_it_compiles_leaves_no_stale_code():
    Path("mine.py").write_text("def scale(x):\n    return 2 * x\n")
    run = "from mfsim.lanes import kernel; print(kernel(mine.scale)(7))"
    edit = "import pathlib; file = pathlib.Path('mine.py'); file.write_text(file.read_text().replace('2', '3'))"
    assert python(f"import mine; {edit}; {run}") == ["14"]
    assert python(f"import mine; {run}") == ["21"]


def test_constants_and_helpers_that_are_imported_count_in_every_form():
    Path("mine.py").write_text(
        "import other\nfrom other import PAIR, TABLE, helper\n"
        "def total(k):\n    return other.NUMBER + PAIR[1] + TABLE[k] + helper(k)\n"
    )
    template = (
        "import numpy as np\nfrom mfsim.lanes import inline\nNUMBER = {}\nPAIR = 0, {}\nTABLE = np.array([0, {}])\n"
        "INNER = {}\n@inline\ndef helper(k, default={}):\n    return INNER * k + default\n"
    )
    script = f"""
import importlib, pathlib, sys
from mfsim.lanes import compiling_seconds, kernel
for changed in [None, 0, 1, 2, 3, 4, None]:
    pathlib.Path("other.py").write_text({template!r}.format(*(10**k * (1 + (k == changed)) for k in range(5))))
    sys.modules.pop("other", None), sys.modules.pop("mine", None), importlib.invalidate_caches()
    before = compiling_seconds()
    print(kernel(importlib.import_module("mine").total)(1), compiling_seconds() > before)
"""
    printed = python(script)
    assert printed[::2] == ["11111", "11112", "11121", "11211", "12111", "21111", "11111"]
    assert printed[1::2] == ["True"] * 6 + ["False"]


def test_a_constant_of_mfsims_own_counts():
    script = (
        "from mfsim.lanes import kernel, random; import numpy as np; {}"
        "print(kernel(lambda keys: random.step_bits((keys[0], keys[1]), 1, keys[0]))(np.ones(2, np.uint32)))"
    )
    assert python(script.format("")) != python(script.format("random._GOLDEN = 12345; "))


GAIN = 2


@inline
def amplified(x):
    return GAIN * x


def amplify(x):
    return amplified(x)


def test_a_constant_that_is_changed_in_a_running_process_takes_effect(monkeypatch):
    shared = kernel(amplify)
    assert shared(7) == 14
    monkeypatch.setitem(globals(), "GAIN", 3)
    assert (shared(7), kernel(amplify)(7)) == (21, 21)


def test_a_scripts_variable_with_the_name_of_a_field_does_not_count():
    script = """
from typing import NamedTuple
from mfsim.lanes import compiling_seconds, kernel, record
@record
class Rule(NamedTuple):
    gain: int
    def twice(self):
        return 2 * self.gain
apply = kernel(lambda rule: rule.twice())
for gain in 1, 2:
    before = compiling_seconds()
    print(apply(Rule(gain)), compiling_seconds() > before)
"""
    assert python(script) == ["2", "True", "4", "False"]


def test_code_that_calls_a_function_of_numbas_is_not_kept(folder):
    script = (
        "import numba; from mfsim.lanes import kernel\n"
        "scale = numba.njit(lambda x: {} * x); print(kernel(lambda x: scale(x))(7))"
    )
    assert [python(script.format(factor)) for factor in (2, 3)] == [["14"], ["21"]]


def test_an_edit_to_a_function_of_numbas_changes_the_digest_that_a_resume_compares():
    def digest(helper):
        compiled = numba.njit(helper)

        @record
        class Rule(NamedTuple):
            gain: float

            def apply(self, x):
                return compiled(x)

        return users_code_digest([Rule])

    assert digest(lambda x: 2 * x) == digest(lambda x: 2 * x) != digest(lambda x: 3 * x)


def test_a_kernel_that_others_can_write_to_is_not_run(folder):
    assert compiles()
    (file,) = folder.iterdir()
    file.chmod(0o666)
    assert compiles()
    assert not compiles()


def test_a_kernel_under_anothers_name_is_not_run(folder):
    assert compiles()
    (file,) = folder.iterdir()
    assert kernel(amplify)(7) == 14
    (other,) = set(folder.iterdir()) - {file}
    other.replace(file)
    assert compiles()


@pytest.mark.parametrize("fault", ["open to all", "another's"])
def test_a_folder_that_is_not_private_is_passed_over(folder, fault):
    folder.mkdir(parents=True)
    if fault == "open to all":
        folder.chmod(0o777)
    elif os.geteuid() == 0:
        os.chown(folder, 12345, -1)
    else:
        pytest.skip("only root can give a folder away")
    assert compiles()
    assert not compiles()
    assert not list(folder.iterdir())
    assert f"no private folder in {folder.parent}" in diagnosis().fix


def test_a_child_that_is_forked_while_another_thread_compiles_can_compile():
    script = """
import os, signal, sys, threading
from mfsim.lanes import kernel
threading.Thread(target=kernel(lambda x: 2 * x), args=[1]).start()
while "numba" not in sys.modules:
    pass
if not os.fork():
    signal.alarm(60)
    os._exit(kernel(lambda x: 3 * x)(7))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert python(script) == ["21"]


def test_a_disabled_compiler_is_named():
    done = mfsim_cli("run", settings={"problem.kind": "queens"}, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert done.returncode == 2
    assert "NUMBA_DISABLE_JIT" in done.stderr and "Traceback" not in done.stderr
