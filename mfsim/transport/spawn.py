"""Calling a function on newly launched ranks, from a process that is not one of them."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from mfsim.errors import InputError, Interrupted
from mfsim.transport.launcher import launch_command, launched_ranks

T = TypeVar("T")


def needs_launch(ranks: int | None, comm: Any = None) -> bool:
    """Whether `ranks` asks for processes that are not running yet."""
    running = launched_ranks()[1] if comm is None else comm.size
    if ranks is not None and ranks < 1:
        raise InputError(f"the number of ranks should be 1 or more, not {ranks}")
    if ranks not in (None, running) and (running > 1 or comm is not None):
        raise InputError(f"{ranks} ranks were asked for, but {running} are already running. Leave the number out.")
    return ranks not in (None, running)


def on_ranks(ranks: Any, function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """What `function` returns on rank 0. It must be importable, and find its ranks through `world()`."""
    # In the working folder if possible, since other hosts are likelier to share that than /tmp.
    shared = Path.cwd() if os.access(Path.cwd(), os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix=".mfsim-", dir=shared) as name:
        folder = Path(name)
        (folder / "call").write_bytes(pickle.dumps((function, args, kwargs)))
        command = launch_command(ranks, "-m", "mpi4py", "-m", __spec__.name, name)
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
            try:
                process.wait()
            except KeyboardInterrupt:
                process.terminate()  # which ranks take as a request to save and stop
                process.wait()
                raise
        if not (folder / "answer").exists():
            raise RuntimeError(f"the ranks ended with status {process.returncode}; their messages are above")
        answer = pickle.loads((folder / "answer").read_bytes())
    if isinstance(answer, InputError | Interrupted):
        raise answer
    return answer


def _serve(folder: Path) -> None:
    function, args, kwargs = pickle.loads((folder / "call").read_bytes())
    try:
        answer = function(*args, **kwargs)
    except (InputError, Interrupted) as error:
        answer = error
    if launched_ranks()[0] == 0:
        (folder / "answer").write_bytes(pickle.dumps(answer))


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
