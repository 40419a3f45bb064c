"""Ranks that talk through MPI. Importing this starts MPI."""

import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from mpi4py import MPI
from mpi4py.util import pkl5

from mfsim.errors import InputError, Interrupted
from mfsim.transport.group import Group

T = TypeVar("T")

_STREAM_TAG = 0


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
        try:
            yield
        except (InputError, Interrupted):  # raised on every rank alike
            raise
        except BaseException:
            if self.size == 1:
                raise
            print(f"mfsim: rank {self.rank} failed:\n{traceback.format_exc()}", file=sys.stderr, flush=True)
            self.comm.Abort(1)

    def messages(self, buffers: Sequence[tuple[int, np.ndarray]], tag: int, *, sending: bool) -> "Messages":
        """Plan a transfer of each buffer to or from its rank. Tags count from 1."""
        plan = self.comm.Send_init if sending else self.comm.Recv_init
        return Messages([plan([buffer, MPI.BYTE], rank, tag) for rank, buffer in buffers])

    def add_up(self, parts: np.ndarray, totals: np.ndarray) -> None:
        self.comm.Allreduce(parts, totals)

    def start_adding_up(self, parts: np.ndarray, totals: np.ndarray) -> "Messages":
        return Messages([self.comm.Iallreduce(parts, totals)])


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
