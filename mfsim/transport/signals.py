"""Requests to stop, noted when they arrive and acted on when all ranks next meet."""

import multiprocessing
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from time import monotonic

from mfsim.transport.launcher import launcher

_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGUSR1
_ECHO = 2.0  # seconds in which a second Ctrl-C may be a launcher's copy of the first

listening_marks: list[Path] = []  # files to create once this process listens, and so may have work to save


@dataclass
class StopRequest:
    since: float | None = None
    on_request: Callable[[], object] | None = None
    number: int | None = None  # of the first signal

    def __bool__(self) -> bool:
        return self.since is not None

    def note(self, number: int, _: object) -> None:
        if self.since is None:
            self.since, self.number = monotonic(), number
            if self.on_request:
                self.on_request()
        elif number == signal.SIGINT and monotonic() > self.since + _ECHO:
            raise KeyboardInterrupt


@contextmanager
def stop_requests(listen: bool = True, on_request: Callable[[], object] | None = None) -> Iterator[StopRequest]:
    """Within the block, SIGINT, SIGTERM, SIGUSR1 and SIGHUP only make the request true."""
    request = StopRequest(on_request=on_request)
    listen = listen and threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, request.note) for number in _signals() if listen}
    for mark in listening_marks if listen else ():
        mark.touch()
    try:
        yield request
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)
        if request.number == signal.SIGTERM and multiprocessing.current_process().daemon:
            signal.raise_signal(signal.SIGTERM)  # a Pool that has told its worker to end waits until it has
        if request and launcher():
            signal.signal(signal.SIGUSR1, signal.SIG_IGN)  # a reminder must not cut off the way out
            if os.environ.get("PMI_RANK", os.environ.get("PMI_ID")) == "0":
                _outlast_this_process()


def _signals() -> list[int]:
    """A terminal that closes asks to stop too, unless `nohup` or the program has given SIGHUP another meaning."""
    hangs_up = signal.getsignal(signal.SIGHUP) == signal.SIG_DFL
    return [*_SIGNALS, signal.SIGHUP] if hangs_up else list(_SIGNALS)


@cache
def _outlast_this_process() -> object:
    """Close its stdout, and then its stderr, a moment after it has ended.

    Once MPICH 4.0's mpiexec has passed a signal on, it reports status 0 for any rank that it has not reaped by the
    time that the last pipe closes, and it reaps only when a pipe stirs.
    """
    reading, _ = os.pipe()  # the other end closes when this process does
    return subprocess.Popen(["/bin/sh", "-c", "read -r _; sleep 0.1; exec >&-; sleep 0.1"], stdin=reading)
