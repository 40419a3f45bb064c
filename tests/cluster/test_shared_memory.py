"""Ranks in a /dev/shm of their own, as small as a container's. However they end, they leave nothing."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

import mfsim
from benchmarks.checkpoints import wait_until
from mfsim.transport import libraries
from tests.cluster.support import BOARD, finished, names, need, slow_run
from tests.support import command

pytestmark = pytest.mark.alone

SCRIPT = f"""
import mfsim, signal
from mfsim.config import parse_assignments
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs inherit it ignored
mfsim.run(None, parse_assignments({[f"{key}={value}" for key, value in BOARD.items()]}), ranks=2)
"""


@pytest.fixture(autouse=True)
def _own_temporary_folder(tmp_path, monkeypatch):
    need("mount", "nsenter", root=True)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))


@contextmanager
def container(size="64m"):
    """The start of a command that runs in a new mount namespace, and the path of that namespace's /dev/shm."""
    script = f"mount -t tmpfs -o size={size} tmpfs /dev/shm && echo && exec cat"
    with subprocess.Popen(
        ["unshare", "--mount", "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        assert holder.stdout.readline()
        enter = ["nsenter", f"--target={holder.pid}", "--mount", f"--wd={Path.cwd()}"]
        yield enter, Path(f"/proc/{holder.pid}/root/dev/shm")


def leftovers(shm):
    return names(shm) + names(Path("tmp")) + [path.name for path in Path().glob(".*")]


def use_open_mpi(monkeypatch):
    need("mpiexec.openmpi")
    site = [mpi for mpi in libraries.of_the_site() if mpi.is_open_mpi and mpi.library]
    monkeypatch.setenv("MPI4PY_LIBMPI", str(site[0].library))


@pytest.mark.parametrize("open_mpi", [False, True], ids=["the wheel", "Open MPI"])
def test_ctrl_c_in_a_script_leaves_nothing(open_mpi, monkeypatch):
    if open_mpi:
        use_open_mpi(monkeypatch)
    with container() as (enter, shm), slow_run([*enter, sys.executable, "-c", SCRIPT]) as script:
        started = psutil.Process(script.pid).children(recursive=True)
        script.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in script.communicate(timeout=60)[1]
        assert leftovers(shm) == []
        wait_until(lambda: not any(map(is_running, started)))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_killed_rank_leaves_nothing():
    with container() as (enter, shm), slow_run([*enter, *command("run", "-n", 2, settings=BOARD)]) as process:
        os.kill(int(Path("pid-1").read_text()), signal.SIGKILL)
        assert process.wait(60)
        assert leftovers(shm) + names(Path("results")) == []


def test_ctrl_c_while_mpi_starts_leaves_nothing(monkeypatch):
    Path("sitecustomize.py").write_text('import os, time\nif os.environ.get("PMI_RANK") == "1": time.sleep(1000)')
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    with container() as (enter, shm), subprocess.Popen([*enter, *command("run", "-n", 2, settings=BOARD)]) as process:
        try:
            wait_until(lambda: any(shm.glob("mpich_shm_*")))
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 75
        finally:
            process.kill()
        assert leftovers(shm) == []


def test_teams_share_a_small_dev_shm_between_mpi_and_their_windows():
    """The window of one team would fit, but not those of all three. Nor would the queues that MPI usually takes."""
    settings = {"problem.kind": "maxcut", "problem.n": 2500, "problem.degree": 6, "modules.count": 2}
    settings |= {"run.trials": 96, "run.t_max": 0.02}
    with container("4m") as (enter, shm):
        done = finished([*enter, *command("run", "-n", 6, "-o", "run.h5", settings=settings)])
        assert (done.returncode, leftovers(shm)) == (0, []), done.stdout + done.stderr
    assert mfsim.load("run.h5").ranks == 6


@pytest.mark.parametrize("launcher", ["-n", "mpiexec"])
def test_a_dev_shm_that_is_too_small_is_named(launcher):
    line = command("run", settings=BOARD)
    line = [*line, "-n", "2"] if launcher == "-n" else [str(libraries.bundled()[0].launcher), "-n", "2", *line]
    with container("256k") as (enter, _):
        done = finished([*enter, *line])
    assert (done.returncode, done.stderr.count("--shm-size")) == (2, 1), done.stderr
