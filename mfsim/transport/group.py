"""A set of ranks. This base class is the set of one, which needs no MPI."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from mfsim.errors import InputError

T = TypeVar("T")
Operation: TypeAlias = Literal["sum", "max"]


class Message(NamedTuple):
    buffer: np.ndarray
    peer: int
    tag: int  # 0 or more, and the same at both ends
    sending: bool


class Requests:
    """Transfers that start and finish together. In this base class there are none."""

    def start(self) -> None:
        pass

    def progress(self) -> bool:
        """Let MPI move data, which it does only inside its calls. Returns whether all are done."""
        return True

    def wait(self, yielding: bool = True) -> None:
        """MPI's own wait is a little quicker than one that yields, but holds on to the core."""

    def free(self) -> None:
        pass


class Group:
    """Every method is collective, but for `messages` and `to_root`. Rank 0 is the root."""

    rank = 0
    size = 1
    library = "none (one process)"
    reachable = True  # whether the other ranks exist, as they do not where one rank is profiled

    def barrier(self) -> None:
        """Wait for all ranks.

        Like every method that takes Python objects, it leaves the core free if the wait is long.
        """

    def broadcast(self, value: Any) -> Any:
        return value

    def gather(self, value: T) -> list[T]:
        """Every rank's value at the root, and an empty list elsewhere."""
        return [value]

    def allgather(self, value: T) -> list[T]:
        return [value]

    def deliver(self, lists: Mapping[int, np.ndarray]) -> dict[int, np.ndarray]:
        """Send lists of integers to some other ranks. Returns those that were sent here, by their sender."""
        return {}

    def total(self, numbers: list[float]) -> list[float]:
        """Each number summed over the ranks, in an order that is not fixed."""
        return numbers

    def reduce(self, parts: np.ndarray, totals: np.ndarray, operation: Operation = "sum") -> None:
        """Combine all ranks' `parts` into `totals` on every rank. The two may be one array."""
        totals[:] = parts

    def start_reducing(self, parts: np.ndarray, totals: np.ndarray, operation: Operation = "sum") -> Requests:
        self.reduce(parts, totals, operation)
        return Requests()

    def messages(self, messages: Sequence[Message]) -> Requests:
        """Plan transfers that can be started again and again."""
        return Requests()

    def to_root(self, value: T, sender: int) -> T:
        """Send a value to the root.

        Only the root and the sender call this, and both get the sender's value. It may have any size.
        """
        return value

    def stream(self, value: T) -> Iterator[T]:
        """Gather values of any size, so that the root holds only one at a time."""
        self.barrier()
        for sender in range(self.size) if self.rank == 0 else [self.rank]:
            arrived = self.to_root(value, sender)
            if self.rank == 0:
                yield arrived

    @contextmanager
    def split(self, color: int) -> Iterator["Group"]:
        """The ranks that give the same color, in order."""
        yield self

    @contextmanager
    def on_this_host(self) -> Iterator["Group"]:
        """The ranks that can share memory with this one, in order."""
        yield Group()

    @contextmanager
    def shared_memory(self, size: int) -> Iterator[list[np.ndarray] | None]:
        """Give the zeroed bytes that each rank of one host has asked for, or None if they cannot be had."""
        yield None

    @contextmanager
    def together(self) -> Iterator[None]:
        """End the whole job if this rank fails alone, since the others would wait for it for ever."""
        yield

    @contextmanager
    def agreed(self) -> Iterator[None]:
        """Raise on every rank the InputError that any rank meets in the block, which must hold no collective."""
        error = None
        try:
            yield
        except InputError as caught:
            error = caught
        if self.total([error is not None])[0]:
            first = next(met for met in self.allgather(error) if met is not None)
            raise error or first

    def from_root(self, compute: Callable[[], T]) -> T:
        """What `compute` returns on the root."""
        value = None
        with self.agreed():
            if self.rank == 0:
                value = compute()
        return self.broadcast(value)

    def root_first(self, prepare: Callable[[], T]) -> T:
        """Call `prepare` on the root and then on the rest, which find the cache that it filled."""
        with self.agreed():
            results = [prepare()] if self.rank == 0 else []
        return results[0] if results else prepare()
