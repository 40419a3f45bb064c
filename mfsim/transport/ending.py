"""Ending launched ranks at once, so that they leave nothing behind."""

import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from time import monotonic, sleep

import psutil

from mfsim.transport.libraries import Installation
from mfsim.transport.shared_memory import unlink_mpi_files

_PATIENCE = 5.0  # seconds for a launcher to tidy up, and for killed ranks to go
_LOOK_EVERY = 0.01  # seconds


def are_starting(launcher: subprocess.Popen[bytes]) -> bool:
    """Whether the launcher has ranks on this host, and none of them listens for a request to stop yet."""
    ranks = _ranks_of(launcher)
    return bool(ranks) and all(map(_is_deaf, ranks))


def end_ranks(launcher: subprocess.Popen[bytes], mpi: Installation) -> None:
    """End a launcher that this process has started, and its ranks. It returns when those on this host have gone."""
    if launcher.poll() is not None:
        return
    ranks = _ranks_of(launcher)
    for rank in ranks:
        with suppress(psutil.Error):
            rank.suspend()  # A rank that is still starting must make no file after its files have been listed.
    for rank in ranks:
        unlink_mpi_files(rank.pid)
    if mpi.is_open_mpi or mpi.launcher.name == "srun":
        launcher.terminate()  # Open MPI's launcher then removes its files, and srun ends its step.
    else:
        launcher.kill()  # MPICH's has nothing to tidy up, and would only print a page about a bad termination.
    for rank in ranks:
        with suppress(psutil.Error):
            rank.kill()
    deadline = monotonic() + _PATIENCE
    while (launcher.poll() is None or any(map(_is_running, ranks))) and monotonic() < deadline:
        sleep(_LOOK_EVERY)
    launcher.kill()


def _ranks_of(launcher: subprocess.Popen[bytes]) -> list[psutil.Process]:
    """The launcher's descendants that run this Python."""
    python = Path(sys.executable).resolve()
    ranks = []
    with suppress(psutil.Error):
        for process in psutil.Process(launcher.pid).children(recursive=True):
            with suppress(psutil.Error):
                if Path(process.exe()) == python:
                    ranks.append(process)
    return ranks


def _is_deaf(rank: psutil.Process) -> bool:
    """Whether Linux shows that the rank has not begun to listen for requests to stop.

    A rank that listens catches SIGTERM, and one that is on its way out after a request ignores SIGUSR1. That it catches
    SIGUSR1 would say nothing, since MPICH does so itself.
    """
    try:
        status = Path(f"/proc/{rank.pid}/status").read_text(errors="replace")
    except OSError:
        return False

    def has(field: str, number: int) -> bool:
        mask = status.partition(f"\n{field}:")[2].split()[0]
        return bool(int(mask, 16) >> (number - 1) & 1)

    return "SigCgt" in status and not has("SigCgt", signal.SIGTERM) and not has("SigIgn", signal.SIGUSR1)


def _is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
