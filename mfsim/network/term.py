"""What a coupling term offers: to NumPy as a matrix, and to the kernel as an operator.

An operator is a record with some of these methods. A *frame* is a table whose first rows are
outputs, followed by rows that operators have claimed for their own sums.

- `prepare(source, target, theta_ex, module)` runs before a module steps from one frame to the next.
- `field(source, i, total)` returns `total` plus the term's input to neuron i.
- `add(frame, i, x)` is told that output i of the frame has grown by x.
- `surplus(source, i, total)` adds neuron i's share of the term's energy beyond −x · field / 2, which is none
  for a quadratic term.
- `along(source, stretch)` returns an operator that serves one stretch alone, and needs no table of indices for it.
  Once that has been told of each output, `add_total(frame, total)` gives it their sum.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar

import numpy as np

from mfsim.lanes import Index, Lanes, Table, record
from mfsim.network.computed import ByNeuron
from mfsim.network.share import Share

Operator: TypeAlias = Any
Matrix: TypeAlias = Any  # a NumPy array or a SciPy CSR array
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Influence(ABC):
    """Anything that acts on the neurons' input."""

    weight: float = field(default=1.0, kw_only=True)  # multiplies all of it
    has_energy: ClassVar[bool] = True
    is_local: ClassVar[bool] = False  # whether it is a few listed weights for each neuron

    @abstractmethod
    def footprint(self) -> int:
        """How many numbers it takes once split."""

    @abstractmethod
    def split(self, share: Share) -> tuple[Operator, Operator]:
        """The inner part, which reads a module's own outputs, and the outer part, which reads its ghost rows."""


@dataclass(frozen=True, eq=False)
class Term(Influence):
    """One summand of W, where W[i, j] is the weight from j to i."""

    @abstractmethod
    def rows(self, neurons: np.ndarray) -> Matrix:
        """The weights into these neurons, written out."""

    @abstractmethod
    def multiply(self, x: np.ndarray) -> np.ndarray:
        """W x, for a vector x."""

    @abstractmethod
    def diagonal(self) -> ByNeuron: ...

    def row_sums(self, size: int) -> ByNeuron:
        return self.multiply(np.ones(size))

    def adjacency(self) -> Matrix | None:
        """A sparse matrix of the couplings that a layout can keep inside modules, if there are any."""
        return None

    def row_lengths(self, neurons: np.ndarray) -> np.ndarray | None:
        """The lengths of those rows of `adjacency`, unless they are all alike."""
        return None if (links := self.adjacency()) is None else links.indptr[neurons + 1] - links.indptr[neurons]


@record
class Nothing(NamedTuple):
    """The operator of a term with no weights in this part."""

    def prepare(self, source: Table, target: Table, theta_ex: Table, module: int) -> None:
        pass

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return total

    def add(self, frame: Table, i: Index, x: Lanes) -> None:
        pass

    def surplus(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return total

    def along(self, source: Table, stretch: int) -> Operator:
        return self

    def add_total(self, frame: Table, total: Lanes) -> None:
        pass


def operator(cls: type[T]) -> type[T]:
    """Make a NamedTuple an operator; the methods that it leaves out do nothing."""
    for name in {"prepare", "field", "add", "surplus", "along", "add_total"} - vars(cls).keys():
        setattr(cls, name, getattr(Nothing, name))
    return record(cls)


@record
class Sum(NamedTuple):
    left: Operator
    right: Operator

    def prepare(self, source: Table, target: Table, theta_ex: Table, module: int) -> None:
        self.left.prepare(source, target, theta_ex, module)
        self.right.prepare(source, target, theta_ex, module)

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return self.right.field(source, i, self.left.field(source, i, total))

    def add(self, frame: Table, i: Index, x: Lanes) -> None:
        self.left.add(frame, i, x)
        self.right.add(frame, i, x)

    def surplus(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return self.right.surplus(source, i, self.left.surplus(source, i, total))

    def along(self, source: Table, stretch: int) -> Operator:
        return Sum(self.left.along(source, stretch), self.right.along(source, stretch))

    def add_total(self, frame: Table, total: Lanes) -> None:
        self.left.add_total(frame, total)
        self.right.add_total(frame, total)


def summed(operators: Sequence[Operator]) -> Operator:
    """One operator that does the work of all, in order."""
    present = [part for part in operators if not isinstance(part, Nothing)]
    if len(present) <= 1:
        return present[0] if present else Nothing()
    half = len(present) // 2
    return Sum(summed(present[:half]), summed(present[half:]))
