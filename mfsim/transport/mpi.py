"""Ranks that talk through MPI. Importing this starts MPI."""

import math
import os
import pickle
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from time import monotonic, sleep
from typing import Any, TypeVar

import numpy as np
from mpi4py import MPI
from mpi4py.util import pkl5

from mfsim.errors import InputError, Interrupted
from mfsim.transport.group import Group, Message, Operation, Requests
from mfsim.transport.shared_memory import has_room

T = TypeVar("T")

_OWN_TAG = 0
_OPERATIONS = {"sum": MPI.SUM, "max": MPI.MAX}
_LONGEST_MESSAGE = 2**30  # bytes, since MPI 3 counts them in 32 bits
_AWAKE, _LONGEST_NAP = 0.002, 0.002  # seconds
_PATIENCE = 10.0  # seconds for the other ranks to meet the same bad input
_HEAD_START = 1.0  # seconds
_DELIVERY = 0.2  # seconds for a launcher to pass on a last message, which an abort would cut off


class MpiGroup(Group):
    def __init__(self, comm: Any = MPI.COMM_WORLD, ranks_on_host: int | None = None) -> None:
        """`ranks_on_host` counts those of the group that this one was split from, if there is one."""
        self.comm, self.rank, self.size = comm, comm.rank, comm.size
        self._ranks_on_host = ranks_on_host
        name, version = MPI.get_vendor()
        self.library = f"{name} {'.'.join(map(str, version))}"

    def barrier(self) -> None:
        _wait_asleep(self.comm.Ibarrier().Test)

    def broadcast(self, value: Any) -> Any:
        data = np.frombuffer(pickle.dumps(value) if self.rank == 0 else b"", np.uint8)
        size = np.array([len(data)])
        _wait_asleep(self.comm.Ibcast(size).Test)
        data = data if self.rank == 0 else np.empty(size, np.uint8)
        for start in range(0, len(data), _LONGEST_MESSAGE):
            MpiRequests([self.comm.Ibcast(data[start : start + _LONGEST_MESSAGE])]).wait()
        return value if self.rank == 0 else pickle.loads(data.data)

    def gather(self, value: T) -> list[T]:
        return list(self.stream(value))

    def allgather(self, value: T) -> list[T]:
        data, sizes = pickle.dumps(value), np.zeros(self.size, int)
        size = np.array([len(data)])
        _wait_asleep(self.comm.Iallgather(size, sizes).Test)
        joined = np.empty(sizes.sum(), np.uint8)
        MpiRequests([self.comm.Iallgatherv(data, [joined, sizes])]).wait()
        return [pickle.loads(part.data) for part in np.split(joined, sizes.cumsum()[:-1])]

    def deliver(self, lists: Mapping[int, np.ndarray]) -> dict[int, np.ndarray]:
        lengths, coming = np.zeros((2, self.size), int)
        lengths[list(lists)] = [len(numbers) for numbers in lists.values()]
        _wait_asleep(self.comm.Ialltoall(lengths, coming).Test)
        sent = {rank: np.ascontiguousarray(numbers, int) for rank, numbers in lists.items() if len(numbers)}
        received = {int(rank): np.empty(coming[rank], int) for rank in np.flatnonzero(coming)}
        sends = [self.comm.Isend(numbers, rank, _OWN_TAG) for rank, numbers in sent.items()]
        MpiRequests(sends + [self.comm.Irecv(numbers, rank, _OWN_TAG) for rank, numbers in received.items()]).wait()
        return received

    def total(self, numbers: list[float]) -> list[float]:
        totals = np.array(numbers, float)
        _wait_asleep(self.comm.Iallreduce(MPI.IN_PLACE, totals).Test)
        return totals.tolist()

    def reduce(self, parts: np.ndarray, totals: np.ndarray, operation: Operation = "sum") -> None:
        self.comm.Allreduce(MPI.IN_PLACE if parts is totals else parts, totals, _OPERATIONS[operation])

    def start_reducing(self, parts: np.ndarray, totals: np.ndarray, operation: Operation = "sum") -> Requests:
        source = MPI.IN_PLACE if parts is totals else parts
        return MpiRequests([self.comm.Iallreduce(source, totals, _OPERATIONS[operation])])

    def messages(self, messages: Sequence[Message]) -> Requests:
        requests = []
        for buffer, peer, tag, sending in messages:
            plan, data = self.comm.Send_init if sending else self.comm.Recv_init, buffer.reshape(-1).view(np.uint8)
            pieces = (data[start : start + _LONGEST_MESSAGE] for start in range(0, len(data), _LONGEST_MESSAGE))
            requests += [plan(piece, peer, _OWN_TAG + 1 + tag) for piece in pieces]
        return MpiRequests(requests)

    def to_root(self, value: T, sender: int) -> T:
        large = pkl5.Intracomm(self.comm)  # plain pickles stop at 2 GB
        if self.rank > 0:
            request = large.issend(value, 0, _OWN_TAG)
            _wait_asleep(lambda: request.test()[0])
        elif sender > 0:
            _wait_asleep(lambda: self.comm.Iprobe(sender, _OWN_TAG))
            return large.recv(None, sender, _OWN_TAG)
        return value

    def split(self, color: int) -> AbstractContextManager[Group]:  # type: ignore[override]
        host = MPI.Get_processor_name()
        ranks_on_host = self.allgather(host).count(host)  # The ranks wait here asleep, and not in MPI's busy Split.
        return _freed_after(self.comm.Split(color, self.rank), self._ranks_on_host or ranks_on_host)

    def on_this_host(self) -> AbstractContextManager[Group]:  # type: ignore[override]
        return _freed_after(self.comm.Split_type(MPI.COMM_TYPE_SHARED, self.rank), self._ranks_on_host)

    @contextmanager
    def shared_memory(self, size: int) -> Iterator[list[np.ndarray] | None]:
        # The other teams of this host ask at the same moment, so each may take only its share. Half stays for MPI.
        share = self.size / (self._ranks_on_host or self.size)
        lacks_room = not has_room(2 * self.total([size])[0] / share)
        window = None
        if not self.total([lacks_room])[0]:
            with suppress(MPI.Exception):
                window = MPI.Win.Allocate_shared(size, 1, comm=self.comm)
        if self.total([window is None])[0] or window is None:
            yield None
            return
        segments = [np.asarray(window.Shared_query(rank)[0]) for rank in range(self.size)]
        segments[self.rank][:] = 0
        self.barrier()
        yield segments
        window.Free()  # not after an error, which the other ranks may know nothing of

    @contextmanager
    def together(self) -> Iterator[None]:
        roll_call = self.comm.Dup()
        try:
            yield
        except (InputError, Interrupted) as error:
            if not _wait_asleep(roll_call.Ibarrier().Test, _PATIENCE):  # as when one host lacks a file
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


@contextmanager
def _freed_after(comm: Any, ranks_on_host: int | None) -> Iterator[Group]:
    try:
        yield MpiGroup(comm, ranks_on_host) if comm.size > 1 else Group()
    finally:
        comm.Free()


def _wait_asleep(is_done: Callable[[], object], patience: float = math.inf) -> bool:
    """Returns whether it was done in time. Naps grow with the wait, so that they add little to it."""
    began = monotonic()
    while not is_done():
        if (waited := monotonic() - began) > patience:
            return False
        sleep(min(waited / 50, _LONGEST_NAP)) if waited > _AWAKE else os.sched_yield()
    return True


class MpiRequests(Requests):
    def __init__(self, requests: list[Any]) -> None:
        self._requests = requests

    def start(self) -> None:
        MPI.Prequest.Startall(self._requests)

    def progress(self) -> bool:
        return MPI.Request.Testall(self._requests)

    def wait(self, yielding: bool = True) -> None:
        if not yielding:
            MPI.Request.Waitall(self._requests)
            return
        while not MPI.Request.Testall(self._requests):
            os.sched_yield()

    def free(self) -> None:
        for request in self._requests:
            request.Free()
