"""An objective of two-valued variables, listed term by term, with its scorer and its Ising form."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from mfsim.errors import InputError
from mfsim.lanes import Lanes, Table, record, widen
from mfsim.network.computed import ByNeuron, slabs
from mfsim.network.term import Matrix
from mfsim.problems.magnitude import largest_of, normalizing_exponent
from mfsim.problems.quadratic import AS_IT_IS, AS_SPIN, Coding
from mfsim.problems.scoring import Scoring, Sites, WholeScorer, always_valid

NO_PAIRS = np.zeros(0, int), np.zeros(0, int), np.zeros(0)


@dataclass(frozen=True, eq=False)
class Model:
    """offset + Σ linear[i] v[i] + Σ weights[k] pair(v[heads[k]], v[tails[k]]), where no head is its own tail.

    Spins, in every method, are int8 arrays of ±1 with a column for each trial.
    """

    heads: np.ndarray
    tails: np.ndarray
    weights: np.ndarray
    linear: ByNeuron
    offset: float = 0.0
    maximize: bool = False
    bits: bool = False  # whether v is 0 or 1, and not ±1
    pair: tuple[float, float] = (0.0, 1.0)  # pair(u, v) = pair[0] + pair[1] u v

    def __post_init__(self) -> None:
        with np.errstate(over="ignore"):
            if not np.isfinite(4 * (np.abs(self.weights).sum() + _magnitude(self.linear) + abs(self.offset))):
                raise InputError("the weights should be finite, and add up to less than 4e307")

    @property
    def size(self) -> int:
        return len(self.linear)

    @property
    def coding(self) -> Coding:
        return AS_IT_IS if self.bits else AS_SPIN

    def scoring(self, sites: Sites) -> Scoring:
        """Term by term in float64, so whole numbers are exact up to 2⁵³."""
        chosen, bounds = sites.select(self.heads)
        return self.scoring_of(
            sites, bounds, sites.rows(self.heads[chosen]), sites.rows(self.tails[chosen]), self.weights[chosen]
        )

    def scoring_of(
        self, sites: Sites, bounds: np.ndarray, heads: np.ndarray, tails: np.ndarray, weights: np.ndarray
    ) -> Scoring:
        """The scoring with these pairs of rows in place of the model's own."""
        pairs, linear = Pairs(bounds, heads, tails, weights, self.pair), self.linear[sites.own]
        return Scoring(TermByTerm(self.coding, sites.bounds, sites.live, linear, pairs, float(self.offset)))

    @cached_property
    def _whole(self) -> WholeScorer:
        return WholeScorer(self.scoring, self.size)

    def objective(self, spins: np.ndarray) -> np.ndarray:
        return self._whole((spins > 0).view(np.uint8))[0]

    @property
    def signs(self) -> tuple[float, float]:
        """What turns `linear` into h, and a pair's weight into W. For bits, h gains W's row sums too."""
        sign = 1.0 if self.maximize else -1.0
        return sign * (0.5 if self.bits else 1.0), sign * self.pair[1] * (0.25 if self.bits else 1.0)

    @cached_property
    def ising(self) -> tuple[Matrix, np.ndarray]:
        """The W and h whose energy −½ sᵀWs − h·s is the objective, up to a constant and negated if it is maximised."""
        (to_bias, to_weight), ends = self.signs, np.concatenate([self.heads, self.tails])
        weights, bias = np.tile(self.weights * to_weight, 2), to_bias * self.linear
        if self.bits:
            bias = bias + np.bincount(ends, weights, self.size)
        others = np.concatenate([self.tails, self.heads])
        couplings = scipy.sparse.csr_array((weights, (ends, others)), shape=(self.size, self.size))
        couplings.eliminate_zeros()
        return couplings, bias

    def scaled(self) -> tuple[Matrix, np.ndarray]:
        """The W and h of `ising`, with extreme weights brought near 1 by a power of two, so that they fit float32."""
        couplings, bias = self.ising
        if not (exponent := normalizing_exponent(largest_of([couplings.data], bias))):
            return couplings, bias
        couplings = couplings.copy()
        couplings.data = np.ldexp(couplings.data, -exponent)
        return couplings, np.ldexp(bias, -exponent)


def _magnitude(values: ByNeuron) -> float:
    if getattr(values, "constant", None) is not None:
        return abs(values.constant) * len(values)
    return sum(np.abs(values[slab]).sum() for slab in slabs(len(values)))


class Pairs(NamedTuple):
    bounds: Table  # each module's, which are those whose heads it has
    heads: Table
    tails: Table
    weights: Table
    form: tuple[float, float]


@record
class TermByTerm(NamedTuple):
    coding: Coding
    bounds: Table
    own: Table
    linear: Table
    pairs: Pairs
    offset: float

    def part(self, answers: Table, counts: Table, module: int, total: Lanes) -> Lanes:
        coding, pairs = self.coding, self.pairs
        for k in range(self.bounds[module], self.bounds[module + 1]):
            total += self.linear[k] * coding.value(answers[self.own[k]])
        first, end = pairs.bounds[module], pairs.bounds[module + 1]
        for k in range(first, end - 3, 4):  # so that a lone trial does not wait for each addition in turn
            total += (self.pair(answers, k) + self.pair(answers, k + 1)) + (
                self.pair(answers, k + 2) + self.pair(answers, k + 3)
            )
        for k in range(end - (end - first) % 4, end):
            total += self.pair(answers, k)
        return total

    def pair(self, answers: Table, k: int) -> Lanes:
        """It has one value where its ends are both on, or both alike for spins, and else another."""
        head, tail = answers[self.pairs.heads[k]], answers[self.pairs.tails[k]]
        same = head & tail | (head ^ tail ^ 1) & (self.coding.shift != 0) * 1
        lower = self.pairs.form[0] + self.pairs.form[1] * self.coding.shift
        return self.pairs.weights[k] * (lower + self.pairs.form[1] * self.coding.slope * widen(same))

    def verdict(self, score: Lanes, counts: Table) -> tuple[Lanes, Lanes]:
        return always_valid(score + self.offset)


def spins_of(answers: np.ndarray) -> np.ndarray:
    return 2 * answers.view(np.int8) - 1
