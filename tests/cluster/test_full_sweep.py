"""A sweep whose disk fills stops at the first point that it cannot save, and keeps those before it."""

from pathlib import Path

import pytest

import mfsim
from mfsim.transport import launch_command
from tests.cluster.support import drained, finished, names
from tests.support import command

pytestmark = pytest.mark.alone

# The third point to start fills the disk. Each is slow enough to be saved before the next.
PLUGIN = """
import os, time, mfsim
from pathlib import Path
from mfsim.problems.queens import Queens

@mfsim.register
class Filling(Queens):
    kind: str = "filling"

    def build(self, use):
        instance = super().build(use)
        picture = instance.picture
        def start():
            if Path("fill").exists():
                with open("{log}", "ab") as log:
                    log.write(b".")
                    log.flush()
                    count = log.tell()
                if count == {filling}:
                    time.sleep(0.3)
                    free = os.statvfs(".")
                    Path("filler").write_bytes(bytes(free.f_bavail * free.f_frsize - 8192))
                time.sleep(1.05 if count < {filling} else 1.4)
            return picture()
        instance.picture = start
        return instance
"""
CONFIG = """
plugins = ["filling.py"]
problem = { kind = "filling", n = 6 }
run = { trials = 40, t_max = 12 }
sweep = { "run.seed" = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] }
"""
SWEEP = "sweep", "c.toml", "-o", "s.h5"


@pytest.fixture
def started(small_disk, tmp_path, monkeypatch):
    """A file with a byte for each point that has started. The working folder is on the small disk."""
    monkeypatch.chdir(small_disk)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    Path("filling.py").write_text(PLUGIN.format(log=tmp_path / "started", filling=3))
    Path("c.toml").write_text(CONFIG)
    Path("fill").touch()
    mfsim.run(problem={"kind": "queens", "n": 6}, run={"trials": 40, "t_max": 12})  # It fills the kernel cache.
    return tmp_path / "started"


def assert_it_stopped_and_resumes(started, workers):
    assert len(started.read_bytes()) <= 2 + workers
    kept = mfsim.load("s.h5")
    assert sorted(kept.table["status"]) == ["done"] * 2 + ["missing"] * 8
    Path("filler").unlink()
    Path("fill").unlink()
    assert finished(command(*SWEEP, "--resume")).returncode == 0
    resumed = mfsim.load("s.h5")
    assert resumed.complete
    assert all(resumed[k].seconds == run.seconds for k, run in enumerate(kept) if run)
    assert not [name for name in names(Path()) if name.startswith(".") or name.endswith(".points")]


@pytest.mark.parametrize("way", ["forked workers", "a launcher", "ranks that it launches"])
def test_it_stops_with_the_cause(way, started, monkeypatch):
    line = launch_command(2, "-m", "mfsim", *SWEEP) if way == "a launcher" else command(*SWEEP, "-n", 2)
    with monkeypatch.context() as patch:
        if way == "ranks that it launches":
            patch.setenv("SLURM_NTASKS", "2")  # as in the shell of salloc
        done = finished(line)
    assert (done.returncode, done.stderr.count("No space left on device")) == (2, 1), done.stderr
    assert_it_stopped_and_resumes(started, workers=2)


@pytest.mark.usefixtures("slurm")
def test_a_slurm_task_stops(started):
    assert finished(command(*SWEEP, "--slurm", settings={"slurm.max_jobs": 2})).returncode == 0
    drained()
    assert_it_stopped_and_resumes(started, workers=1)
