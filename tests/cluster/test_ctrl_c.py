"""Ctrl-C in a script whose ranks have no file to save to."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.alone

PLUGIN = """
import os, time, mfsim
from mfsim.problems.queens import Queens

@mfsim.register
class Endless(Queens):
    kind: str = "endless"

    def build(self, use):
        open(f"rank-{os.getpid()}", "w").close()
        time.sleep(1000)
"""
SCRIPT = """
import mfsim, signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs inherit it ignored
try:
    mfsim.run(plugins=["endless.py"], problem={"kind": "endless"}, ranks=2)
except KeyboardInterrupt:
    raise SystemExit(42)
"""


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_it_ends_the_ranks_and_raises_as_it_does_without_them():
    Path("endless.py").write_text(PLUGIN)
    with subprocess.Popen([sys.executable, "-c", SCRIPT]) as script:
        try:
            while not (marks := list(Path().glob("rank-*"))):
                assert script.poll() is None
                time.sleep(0.05)
            script.send_signal(signal.SIGINT)
            assert script.wait(60) == 42
        finally:
            script.kill()
    while any(is_running(int(mark.name.removeprefix("rank-"))) for mark in marks):
        time.sleep(0.05)
    assert not list(Path().glob(".mfsim-*"))
