"""What the tests of launchers, Slurm and faults share."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

import mfsim
from benchmarks.checkpoints import wait_until
from mfsim.config import parse_assignments

ROOT = Path(__file__).parents[2]
OPEN_MPI_5 = Path(os.environ.get("MFSIM_OPEN_MPI_5") or Path(sys.prefix, "openmpi5"))  # where .ci/run puts it

# Few exchanges, and enough checks that it lasts a minute while the file `slow` exists.
BOARD = {
    "plugins": Path(__file__).with_name("rigged.py"),
    "problem.kind": "rigged",
    "problem.n": 7,
    "modules.count": 2,
    "exchange.t_com": 0.3,
    "run.trials": 70,
    "run.t_max": 15,
    "run.check_every": 0.1,
    "run.stop": "never",
    "output.final_state": "true",
}


def assignments(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


def run_here(**options):
    return mfsim.run(None, parse_assignments(f"{key}={value}" for key, value in BOARD.items()), **options)


@cache
def undisturbed():
    """It also fills the kernel cache."""
    return run_here()


def need(*programs, root=False):
    """Skip the test without these, unless MFSIM_REQUIRE_CLUSTER forbids it."""
    missing = [name for name in programs if not shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")]
    if missing := missing + ["root, with the right to mount"] * (root and not _has_roots_powers()):
        give_up = pytest.fail if os.environ.get("MFSIM_REQUIRE_CLUSTER") else pytest.skip
        give_up(f"this cluster test needs {', '.join(missing)}")


def _has_roots_powers():
    """Root in a container often lacks them."""
    return (
        shutil.which("unshare") and os.geteuid() == 0 and subprocess.call(["unshare", "--mount", "--net", "true"]) == 0
    )


def output_of(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=100, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def finished(line):
    return subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=100, check=False)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def fill(disk, spare=0):
    free = os.statvfs(disk)
    (disk / "filler").write_bytes(bytes(free.f_bavail * free.f_frsize - spare))


def queue(fields="%i", *options):
    return output_of("squeue", "--noheader", "--array", f"--format={fields}", *options).splitlines()


def drained():
    wait_until(lambda: not queue(), pause=0.2)


@contextmanager
def slow_run(line):
    """The process, once its run is under way."""
    undisturbed()
    Path("slow").touch()
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(line, text=True, **pipes) as process:
        try:
            wait_until(lambda: process.poll() is not None or any(Path().glob("running-*")))
            assert process.poll() is None, process.communicate()
            yield process
        finally:
            Path("slow").unlink(missing_ok=True)
            process.kill()


def environment():
    """This Python's `mfsim` comes first, and Open MPI runs as any user on loopback."""
    return {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_oob_tcp_if_include": "lo",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_osc": "^ucx",
        "OMPI_MCA_btl": "self,vader",
    }
