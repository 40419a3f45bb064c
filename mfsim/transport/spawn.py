"""Calling a function on newly launched ranks, from a process that is not one of them."""

import ctypes
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Thread
from time import sleep
from typing import Any, TypeVar

from mfsim.errors import InputError, Interrupted
from mfsim.transport.launcher import begin_as_rank, launch_command, launched_ranks
from mfsim.transport.signals import listening_marks, stop_requests

T = TypeVar("T")

_PR_SET_PDEATHSIG = 1
_REMINDER = 2.0  # seconds


def needs_launch(ranks: int | None, comm: Any = None) -> bool:
    """Whether `ranks` asks for processes that are not running yet."""
    running = launched_ranks()[1] if comm is None else comm.size
    if ranks is not None and ranks < 1:
        raise InputError(f"the number of ranks should be 1 or more, not {ranks}")
    if ranks not in (None, running) and (running > 1 or comm is not None):
        raise InputError(f"{ranks} ranks were asked for, but {running} are already running. Leave the number out.")
    return ranks not in (None, running)


def run_ranks(ranks: int, *arguments: str, listening: Callable[[], bool] = lambda: True) -> int:
    """Run Python with these arguments on `ranks` ranks, and return the launcher's status.

    Every request to stop goes on as SIGUSR1, the one signal that all launchers hand to their ranks and survive.
    Ranks that are not `listening` have nothing to save, and are ended.
    """
    command, started = launch_command(ranks, *arguments), Future[subprocess.Popen[bytes]]()
    asker = Thread(target=lambda: _ask_to_stop(started.result(), listening()), daemon=True)
    with (
        stop_requests(on_request=asker.start) as stop,  # first, so that none is missed while the launcher starts
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if sys.__stdout__ and not sys.__stdout__.isatty() else None,
            start_new_session=True,  # out of reach of the terminal's Ctrl-C
            preexec_fn=_ending_with_parent(),
        ) as process,
    ):
        started.set_result(process)
        try:
            if process.stdout:
                _relay(process.stdout)
            status = process.wait()
        finally:
            process.kill()
    if stop and status not in (0, 1, 2, os.EX_TEMPFAIL):
        if stop.number == signal.SIGINT and not listening():
            signal.raise_signal(signal.SIGINT)  # to have the effect that it has without ranks
        raise Interrupted("stopped on request, with nothing new to save")
    return status if status >= 0 else 128 - status


def _relay(pipe: Any) -> None:
    """To stdout. If that fails, the ranks still finish and save, whereas a launcher would end them."""
    stdout: Any = sys.__stdout__
    try:
        while text := pipe.read1():
            stdout.buffer.write(text)
            stdout.flush()
    except OSError:
        pipe.read()
        raise


def _ask_to_stop(launcher: subprocess.Popen[bytes], listening: bool) -> None:
    """Again and again, since a launcher drops the signals that come before it has started its ranks."""
    while launcher.returncode is None:
        launcher.send_signal(signal.SIGUSR1 if listening else signal.SIGKILL)
        sleep(_REMINDER)


def _ending_with_parent() -> Callable[[], object] | None:
    """A function for a child to call, so that `kill -9` of this process leaves no ranks behind."""
    if sys.platform != "linux":
        return None
    return partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, signal.SIGKILL)


@contextmanager
def shared_folder() -> Iterator[Path]:
    """A temporary one; in the working folder if possible, since other hosts are likelier to share that than /tmp."""
    parent = Path.cwd() if os.access(Path.cwd(), os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix=".mfsim-", dir=parent, ignore_cleanup_errors=True) as name:
        yield Path(name)


def on_ranks(ranks: Any, function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """What `function` returns on rank 0. It must be importable, and find its ranks through `world()`."""
    with shared_folder() as folder:
        (folder / "call").write_bytes(pickle.dumps((function, args, kwargs)))
        status = run_ranks(ranks, "-m", __spec__.name, str(folder), listening=(folder / "listening").exists)
        if not (folder / "answer").exists():
            raise RuntimeError(f"the ranks ended with status {status}; their messages are above")
        answer = pickle.loads((folder / "answer").read_bytes())
    if isinstance(answer, InputError | Interrupted):
        raise answer
    return answer


def _serve(folder: Path) -> None:
    function, args, kwargs = pickle.loads((folder / "call").read_bytes())
    listening_marks.append(folder / "listening")
    try:
        answer = function(*args, **kwargs)
    except (InputError, Interrupted) as error:
        answer = error
    if launched_ranks()[0] == 0:
        (folder / "answer").write_bytes(pickle.dumps(answer))


if __name__ == "__main__":
    begin_as_rank()
    _serve(Path(sys.argv[1]))
