"""One output has one writer, even where `flock` does not reach from one node to another."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import mfsim
from mfsim.results.files import locks
from mfsim.results.files.outputs import atomically, reserved
from tests.support import assert_identical

BOARD = {"problem": {"kind": "queens"}, "run": {"t_max": 2}}
LOCK = Path(".out.h5.lock")
WORK = {"run": mfsim.run, "sweep": lambda config, **options: mfsim.sweep(config, sweep={"run.seed": [0]}, **options)[0]}


@pytest.fixture(autouse=True)
def _without_flock(monkeypatch):
    monkeypatch.setattr(locks.fcntl, "flock", lambda *_: None)
    monkeypatch.setattr(locks, "_RENEW_EVERY", 0.01)


def leave_lock(host, pid=1):
    LOCK.write_text(json.dumps({"owner": [host, pid, "token"], "renewals": 7}))


def names():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("kind", WORK)
@pytest.mark.parametrize("elsewhere", [True, False], ids=["another host", "this host"])
def test_a_second_writer_is_refused_while_the_first_lives(kind, elsewhere, monkeypatch):
    with reserved(Path("out.h5"), replace=False) as first, atomically(first) as unfinished:
        unfinished.write_text("first")
        if elsewhere:
            monkeypatch.setattr("socket.gethostname", lambda: "another")
        with pytest.raises(mfsim.InputError, match="another run is writing"):
            WORK[kind](BOARD, out="out.h5", force=True)
    assert (names(), Path("out.h5").read_text()) == (["out.h5"], "first")


@pytest.mark.parametrize("kind", WORK)
def test_work_resumes_after_its_owner_has_crashed_on_another_host(kind, monkeypatch):
    monkeypatch.setattr(locks, "_PATIENCE", 0.2)
    expected = WORK[kind](BOARD, out="out.h5")
    leave_lock("another")
    Path(".out.h5.0123abcd.partial").touch()
    assert_identical(WORK[kind](BOARD, out="out.h5", resume=True), expected)
    assert names() == ["out.h5"]


def test_the_lock_of_a_dead_process_of_this_host_is_taken_without_waiting(caplog):
    with subprocess.Popen([sys.executable, "-c", ""]) as process:
        process.wait()
    leave_lock(locks._this_host(), process.pid)
    mfsim.run(BOARD, out="out.h5")
    assert (names(), caplog.text) == (["out.h5"], "")


def take_over(_):
    """As another host does, once this process has stood still for too long."""
    LOCK.unlink()
    leave_lock("another")


def test_a_run_that_has_lost_its_lock_goes_to_a_new_name():
    run = mfsim.run(BOARD, out="out.h5", progress=take_over)
    assert run.path.name != "out.h5"
    assert names() == [LOCK.name, run.path.name]


def test_a_sweep_that_has_lost_its_lock_keeps_its_points_out_of_the_file():
    with pytest.raises(mfsim.InputError, match="taken over"):
        mfsim.sweep(BOARD, sweep={"run.seed": [0]}, out="out.h5", progress=take_over)
    assert names() == [LOCK.name, "out.h5", "out.h5.points"]
    assert mfsim.load("out.h5").complete
