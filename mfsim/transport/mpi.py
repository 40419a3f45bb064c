"""Ranks that talk through MPI. Importing this starts MPI."""

import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import monotonic, sleep
from typing import Any, TypeVar

import numpy as np
from mpi4py import MPI
from mpi4py.util import pkl5

from mfsim.errors import InputError, Interrupted
from mfsim.transport.group import Group

T = TypeVar("T")

_STREAM_TAG = 0
_PATIENCE = 10.0  # seconds for the other ranks to meet the same bad input
_HEAD_START = 1.0  # seconds
_DELIVERY = 0.2  # seconds for a launcher to pass on a last message, which an abort would cut off


class MpiGroup(Group):
    def __init__(self, comm: Any = MPI.COMM_WORLD) -> None:
        self.comm, self.rank, self.size = comm, comm.rank, comm.size
        name, version = MPI.get_vendor()
        self.library = f"{name} {'.'.join(map(str, version))}"

    def broadcast(self, value: Any) -> Any:
        return self.comm.bcast(value)

    def gather(self, value: T) -> list[T]:
        return self.comm.gather(value) or []

    def allgather(self, value: T) -> list[T]:
        return self.comm.allgather(value)

    def alltoall(self, values: list[T]) -> list[T]:
        return self.comm.alltoall(values)

    def total(self, numbers: list[float]) -> list[float]:
        totals = np.empty(len(numbers))
        self.add_up(np.array(numbers, float), totals)
        return totals.tolist()

    def stream(self, value: T) -> Iterator[T]:
        large = pkl5.Intracomm(self.comm)  # plain pickles stop at 2 GB
        if self.rank > 0:
            large.ssend(value, 0, _STREAM_TAG)
            return
        yield value
        for rank in range(1, self.size):
            yield large.recv(None, rank, _STREAM_TAG)

    @contextmanager
    def split(self, color: int) -> Iterator[Group]:
        comm = self.comm.Split(color, self.rank)
        try:
            yield MpiGroup(comm) if comm.size > 1 else Group()
        finally:
            comm.Free()

    @contextmanager
    def together(self) -> Iterator[None]:
        roll_call = self.comm.Dup()
        try:
            yield
        except (InputError, Interrupted) as error:
            if not _all_answer(roll_call):  # as when one host lacks a file
                self._abort(f"on rank {self.rank}: {error}", 2)
            raise
        except BaseException as error:
            if self.size > 1:
                self._crash(error)
            raise
        finally:
            roll_call.Free()

    def abort_on_uncaught_errors(self) -> None:
        """Python would otherwise leave through MPI_Finalize, and wait there for ranks that are waiting for it."""
        sys.excepthook = lambda _, error, __: self._crash(error)

    def _crash(self, error: BaseException) -> None:
        sleep(_HEAD_START * (self.rank > 0))  # if all have failed alike, the root's message is enough
        self._abort(f"rank {self.rank} failed:\n{''.join(traceback.format_exception(error))}", 1)

    def _abort(self, message: str, status: int) -> None:
        print(f"mfsim: {message}", file=sys.stderr, flush=True)
        sleep(_DELIVERY)
        self.comm.Abort(status)

    def messages(self, buffers: Sequence[tuple[int, np.ndarray]], tag: int, *, sending: bool) -> "Messages":
        """Plan a transfer of each buffer to or from its rank. Tags count from 1."""
        plan = self.comm.Send_init if sending else self.comm.Recv_init
        return Messages([plan([buffer, MPI.BYTE], rank, tag) for rank, buffer in buffers])

    def add_up(self, parts: np.ndarray, totals: np.ndarray) -> None:
        self.comm.Allreduce(parts, totals)

    def start_adding_up(self, parts: np.ndarray, totals: np.ndarray) -> "Messages":
        return Messages([self.comm.Iallreduce(parts, totals)])


def _all_answer(comm: Any) -> bool:
    request, deadline = comm.Ibarrier(), monotonic() + _PATIENCE
    while not request.Test():
        if monotonic() > deadline:
            return False
        sleep(0.001)
    return True


class Messages:
    """Requests that start and finish together."""

    def __init__(self, requests: list[Any]) -> None:
        self._requests = requests

    def start(self) -> None:
        if self._requests:
            MPI.Prequest.Startall(self._requests)

    def nudge(self) -> bool:
        """Let MPI make progress, which it does only inside its calls. Returns whether all are done."""
        return MPI.Request.Testall(self._requests)

    def wait(self) -> None:
        if self._requests:
            MPI.Request.Waitall(self._requests)

    def free(self) -> None:
        for request in self._requests:
            request.Free()
