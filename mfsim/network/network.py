"""A whole network: its terms, its bias and what its neurons put out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum
from typing import Self

import numpy as np

from mfsim.network.computed import ByNeuron, Computed
from mfsim.network.layouts import Layout
from mfsim.network.term import Influence, Matrix, Term
from mfsim.network.terms.dense import Dense, Explicit
from mfsim.network.terms.diagonal import Diagonal
from mfsim.network.terms.groups import Groups, outputs_are_smaller
from mfsim.network.terms.lines import Lines
from mfsim.network.terms.multipliers import Multipliers


class Outputs(Enum):
    """The kind of a neuron, and the range of its output."""

    UNIT = "unit", 0.0, 1.0
    SPIN = "spin", -1.0, 1.0
    POTTS = "potts", 0.0, 1.0  # a site's outputs add up to one
    REAL = "real", -np.inf, np.inf

    def __init__(self, _: str, low: float, high: float) -> None:
        self.low, self.high = low, high
        self.middle = 0.0 if low == -high else (low + high) / 2


@dataclass(frozen=True, eq=False)
class Network:
    """The input to the neurons is W x + bias, with W the sum of the terms. Other influences may stand among them."""

    terms: tuple[Influence, ...]
    bias: ByNeuron
    outputs: Outputs
    site: int = 1  # this many consecutive neurons stand for one variable, and stay in one module
    board: tuple[int, int] | None = None  # rows and columns, where the neurons lie row by row on a board
    lattice: tuple[int, ...] | None = None  # or the sides of a lattice, whose sites they are in C order

    @property
    def size(self) -> int:
        return len(self.bias)

    @property
    def summands(self) -> tuple[Term, ...]:
        return tuple(term for term in self.terms if isinstance(term, Term))

    @property
    def has_lines(self) -> bool:
        """Whether the neurons are a board's squares, and coupled along its lines."""
        return any(isinstance(term, Lines) for term in self.terms)

    def multiply(self, x: np.ndarray) -> np.ndarray:
        """W x."""
        return sum((term.multiply(x) for term in self.summands), np.zeros(self.size))

    def row_sums(self) -> ByNeuron:
        return self._total(term.row_sums(self.size) for term in self.summands)

    def row_lengths(self, neurons: np.ndarray) -> np.ndarray | None:
        """The lengths of these rows in the first term whose listed rows may differ in length, if there is one."""
        return next((some for term in self.summands if (some := term.row_lengths(neurons)) is not None), None)

    def _total(self, parts: Iterable[ByNeuron]) -> ByNeuron:
        return sum(parts, Computed.full(self.size, 0.0))

    def adjacency(self) -> Matrix | None:
        """The first sparse matrix among the terms that has a row for each site."""
        matrices = (term.adjacency() for term in self.summands)
        return next((m for m in matrices if m is not None and m.shape[0] * self.site == self.size), None)

    def written_out(self) -> Self:
        """The same network, with W as a plain matrix."""
        if len(self.terms) == 1 and isinstance(self.terms[0], Dense):
            return self
        others = (term for term in self.terms if not isinstance(term, Term))
        return replace(self, terms=(Explicit(self.summands, self.size), *others))

    def for_bits(self, bits: int, module_of: Layout) -> Self:
        """Packed outputs that travel serve every group, so all groups choose together between them and sums."""
        parts = (term.groups if isinstance(term, Multipliers) else term for term in self.terms)
        if not outputs_are_smaller([part for part in parts if isinstance(part, Groups)], module_of, bits):
            return self
        return replace(self, terms=tuple(map(_relayed, self.terms)))

    def without_diagonal(self) -> Self:
        """A network with no self-couplings, and the same energy at the corners up to a constant."""
        others = tuple(term for term in self.terms if not isinstance(term, Diagonal))
        diagonal = self._total(term.diagonal() for term in self.summands)
        left = self._total(term.diagonal() for term in others if isinstance(term, Term))
        bias = self.bias if self.outputs is Outputs.SPIN else self.bias + diagonal / 2
        return replace(self, terms=(*others, Diagonal(-left)) if left.any() else others, bias=bias)

    def recoded(self, outputs: Outputs) -> Self:
        """The same energy, up to a constant, with 0/1 neurons as spins or the reverse."""
        if outputs is self.outputs:
            return self
        # The old output is slope · new + shift.
        slope, shift = (0.5, 0.5) if outputs is Outputs.SPIN else (2.0, -1.0)
        bias = slope * (self.bias + shift * self.row_sums())
        terms = tuple(replace(term, weight=term.weight * slope**2) for term in self.terms)
        return replace(self, terms=terms, bias=bias, outputs=outputs)


def _relayed(term: Influence) -> Influence:
    if isinstance(term, Multipliers):
        return replace(term, groups=replace(term.groups, relayed=True))
    return replace(term, relayed=True) if isinstance(term, Groups) else term
