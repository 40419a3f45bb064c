"""Max-cut, QUBO and Ising on a large dense matrix, which is used as it is stored and never listed entry by entry."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mfsim.errors import InputError
from mfsim.network import Dense
from mfsim.problems.quadratic import quadratic_form
from mfsim.problems.scoring import Scoring, Sites
from mfsim.problems.spin_model import Model


@dataclass(frozen=True, eq=False)
class BothHalves(Dense):
    """W = Q + Qᵀ without its diagonal, worked out a few rows at a time."""

    def rows(self, neurons: np.ndarray) -> np.ndarray:
        rows = np.asarray(self.matrix[neurons], float) + self.matrix.T[neurons]
        rows[np.arange(len(neurons)), neurons] = 0
        return self.weight * np.asarray(rows)

    def multiply(self, x: np.ndarray) -> np.ndarray:
        both = np.einsum("ij,j", self.matrix, x) + np.einsum("ij,i", self.matrix, x)
        return self.weight * (both - 2 * x * self.matrix.diagonal())

    def diagonal(self) -> np.ndarray:
        return np.zeros(len(self.matrix))


@dataclass(frozen=True, eq=False)
class MatrixModel:
    """`unary`, which has no pairs of its own, plus share · Σ Q[i, j] pair(v[i], v[j]) over all i ≠ j."""

    unary: Model
    matrix: np.ndarray
    share: float

    def __post_init__(self) -> None:
        if not np.isfinite(4 * self.largest * self.matrix.size):
            raise InputError("the weights should be finite, and add up to less than 4e307")

    @cached_property
    def _degrees(self) -> np.ndarray:
        """The sum of each row and its column, without the diagonal."""
        both = self.matrix.sum(axis=0, dtype=float) + self.matrix.sum(axis=1, dtype=float)
        return np.asarray(both - 2 * self._diagonal)

    @cached_property
    def _diagonal(self) -> np.ndarray:
        return np.array(self.matrix.diagonal(), float)

    def scoring(self, sites: Sites) -> Scoring:
        """Whole numbers are exact while the sum of all |Q| stays below 2⁵¹."""
        unary, diagonal = self.unary, self._diagonal
        constant, factor = (self.share * number for number in unary.pair)
        linear = unary.linear - factor * diagonal * unary.bits  # v² is v for bits, and 1 for spins
        offset = unary.offset + constant * self._degrees.sum() / 2 - factor * diagonal.sum() * (not unary.bits)
        return quadratic_form(sites, unary.coding, factor, self.matrix, linear[sites.own], offset)

    @cached_property
    def largest(self) -> float:
        return max(float(self.matrix.max()), -float(self.matrix.min()))

    def ising(self) -> tuple[BothHalves, np.ndarray]:
        """W and h, as `Model.ising` has them."""
        unary = self.unary
        weight = self.share * unary.signs[1]
        return BothHalves(self.matrix, weight=weight), unary.ising[1] + (weight * self._degrees if unary.bits else 0)
