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
from threading import Event, Thread
from time import sleep
from typing import Any, TypeVar

from mfsim.errors import InputError, Interrupted
from mfsim.transport.launcher import begin_as_rank, launch_command, launched_ranks
from mfsim.transport.shared_memory import check_room_for_bundled_mpi
from mfsim.transport.signals import listening_marks, stop_requests

T = TypeVar("T")

_PR_SET_PDEATHSIG = 1
_REMINDER = 2.0  # seconds
_ERROR_BYTES = 4096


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
    from mfsim.transport import ending, libraries  # Only a process that launches pays for importing these.

    mpi = libraries.to_launch_with()
    if mpi.library and libraries.is_bundled(str(mpi.library)) and "SLURM_JOB_ID" not in os.environ:
        check_room_for_bundled_mpi(ranks)
    command = launch_command(ranks, *arguments, mpi=mpi)
    started = Future[subprocess.Popen[bytes]]()
    ended_unheard = Event()  # The launcher's status then says nothing about the work.

    def ask_to_stop() -> None:
        """Ask again and again, since a launcher drops the signals that come before it has started its ranks."""
        launcher = started.result()
        while launcher.returncode is None:
            if listening() and not ending.are_starting(launcher):
                launcher.send_signal(signal.SIGUSR1)
            else:
                ended_unheard.set()
                ending.end_ranks(launcher, mpi)
                return
            sleep(_REMINDER)

    asker = Thread(target=ask_to_stop, daemon=True)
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
            ending.end_ranks(process, mpi)
    if ended_unheard.is_set():
        asker.join()
    if stop and (ended_unheard.is_set() or status not in (0, 1, 2, os.EX_TEMPFAIL)):
        if stop.number == signal.SIGINT and not listening():
            signal.raise_signal(signal.SIGINT)  # to have the effect that it has without ranks
        raise Interrupted("stopped on request, with nothing new to save")
    return status if status >= 0 else 128 - status


def _relay(pipe: Any) -> None:
    """Copy the pipe to stdout. If that fails, the ranks still finish and save, whereas a launcher would end them."""
    stdout: Any = sys.__stdout__
    try:
        while text := pipe.read1():
            stdout.buffer.write(text)
            stdout.flush()
    except OSError:
        pipe.read()
        raise


def _ending_with_parent() -> Callable[[], object] | None:
    """A function for a child to call, so that `kill -9` of this process leaves no ranks behind."""
    if sys.platform != "linux":
        return None
    return partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, signal.SIGKILL)


@contextmanager
def shared_folder() -> Iterator[Path]:
    """A temporary one; in the working folder if possible, since other hosts are likelier to share that than /tmp."""
    parent = Path.cwd() if os.access(Path.cwd(), os.W_OK) else None
    try:
        folder = tempfile.TemporaryDirectory(prefix=".mfsim-", dir=parent, ignore_cleanup_errors=True)
    except OSError as error:
        raise InputError(f"cannot write to {parent or 'a temporary folder'}: {error.strerror}") from None
    with folder as name:
        yield Path(name)


def on_ranks(ranks: Any, function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """What `function` returns on rank 0. It must be importable, and find its ranks through `world()`."""
    with shared_folder() as folder:
        try:
            (folder / "call").write_bytes(pickle.dumps((function, args, kwargs)))
            (folder / "error").write_bytes(bytes(_ERROR_BYTES))  # A disk that fills up will still have room to say so.
        except OSError as error:
            raise InputError(f"cannot write to {folder.parent}: {error.strerror}") from None
        status = run_ranks(ranks, "-m", __spec__.name, str(folder), listening=(folder / "listening").exists)
        if any(pickled_error := (folder / "error").read_bytes()):
            raise pickle.loads(pickled_error)
        if not (folder / "answer").exists():
            raise RuntimeError(f"the ranks ended with status {status}; their messages are above")
        return pickle.loads((folder / "answer").read_bytes())


def _serve(folder: Path) -> None:
    function, args, kwargs = pickle.loads((folder / "call").read_bytes())
    listening_marks.append(folder / "listening")
    try:
        answer = function(*args, **kwargs)
        if launched_ranks()[0] == 0:
            _leave_answer(folder, answer)
    except (InputError, Interrupted) as error:
        if launched_ranks()[0] == 0:
            with (folder / "error").open("r+b") as file:
                pickle.dump(error, file)


def _leave_answer(folder: Path, answer: Any) -> None:
    try:
        (folder / "unfinished answer").write_bytes(pickle.dumps(answer))
        (folder / "unfinished answer").replace(folder / "answer")
    except OSError as error:
        raise InputError(f"cannot pass the result back through {folder.parent}: {error.strerror}") from None


if __name__ == "__main__":
    begin_as_rank()
    _serve(Path(sys.argv[1]))
