"""A set of ranks. This base class is the set of one, which needs no MPI."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from mfsim.errors import InputError

T = TypeVar("T")


class Group:
    """Every method is collective. Rank 0 is the root."""

    rank = 0
    size = 1
    library = "none (one process)"

    def broadcast(self, value: Any) -> Any:
        return value

    def gather(self, value: T) -> list[T]:
        """Every rank's value at the root, and an empty list elsewhere."""
        return [value]

    def allgather(self, value: T) -> list[T]:
        return [value]

    def alltoall(self, values: list[T]) -> list[T]:
        return values

    def total(self, numbers: list[float]) -> list[float]:
        """Each number summed over the ranks, in an order that is not fixed."""
        return numbers

    def stream(self, value: T) -> Iterator[T]:
        """As `gather`, for values of any size, but the root holds one at a time."""
        yield value

    @contextmanager
    def split(self, color: int) -> Iterator["Group"]:
        """The ranks that give the same color, in order."""
        yield self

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
        for message in self.allgather(error and str(error)):
            if message is not None:
                raise error or InputError(message)

    def from_root(self, compute: Callable[[], T]) -> T:
        """What `compute` returns on the root."""
        value = None
        with self.agreed():
            if self.rank == 0:
                value = compute()
        return self.broadcast(value)

    def root_first(self, prepare: Callable[[], object]) -> None:
        """Call `prepare` on the root and then on the rest, which find the cache that it filled."""
        for turn in self.rank == 0, self.rank > 0:
            if turn:
                prepare()
            self.allgather(None)
