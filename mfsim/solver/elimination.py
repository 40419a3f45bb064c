"""Spins with up to three couplings, a field counting as one, are taken out of a model exactly.

Such a spin follows its field, and leaves the energy −|w₁s₁ + w₂s₂ + w₃s₃| behind. That is a constant plus couplings
between its neighbours: the star-triangle transformation at zero temperature.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from mfsim.network.term import Matrix
from mfsim.problems.spin_model import Model

_PATTERNS = np.array([[1, 1, 1], [1, 1, -1], [1, -1, 1], [1, -1, -1]])  # of three spins, mirror images aside
_FIRSTS, _SECONDS = [0, 0, 1], [1, 2, 2]
_WORTH_A_ROUND = 0.05  # the share of the remaining spins that must be removable


class Stars(NamedTuple):
    """Spins that do not touch each other, each with a row of three neighbours, padded with weights of 0."""

    centres: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Elimination:
    core: Model  # with the objective that the whole has once the other spins are at their best
    kept: np.ndarray
    rounds: list[Stars]
    size: int  # of the whole; the fields are couplings to one more spin, which stays at +1

    @classmethod
    def none(cls, model: Model) -> Self:
        return cls(model, np.arange(model.size), [], model.size)

    @classmethod
    def of(cls, model: Model) -> Self:
        (couplings, bias), size = model.ising, model.size
        if np.count_nonzero(np.diff(couplings.indptr) + (bias != 0) <= 3) <= _WORTH_A_ROUND * size:
            return cls.none(model)
        column = sparse.csr_array(bias[:, None])
        couplings = sparse.block_array([[couplings, column], [column.T, None]], format="csr")
        kept, rounds, rng = np.arange(size + 1), [], np.random.default_rng(0)
        while len(few := np.flatnonzero(np.diff(couplings.indptr)[:-1] <= 3)) > _WORTH_A_ROUND * (len(kept) - 1):
            stars = _stars(couplings, few, rng)
            rounds.append(Stars(kept[stars.centres], kept[stars.neighbours], stars.weights))
            others = np.delete(np.arange(len(kept)), stars.centres)
            couplings, kept = (couplings + _triangles(stars, len(kept)))[others][:, others], kept[others]
        pairs, sign = sparse.triu(couplings[:-1, :-1], 1), 1.0 if model.maximize else -1.0
        linear = sign * couplings[[-1]].toarray()[0, :-1]
        ends = pairs.row.astype(np.int64), pairs.col.astype(np.int64)
        core = Model(*ends, sign * pairs.data, linear, maximize=model.maximize)
        reduction, ones = cls(core, kept[:-1], rounds, size), np.ones((core.size, 1), np.int8)
        offset = model.objective(reduction.restored(ones))[0] - core.weights.sum() - linear.sum()
        return replace(reduction, core=replace(core, offset=offset))

    def restored(self, spins: np.ndarray) -> np.ndarray:
        """The whole's spins from the core's, with a column for each trial."""
        if not self.rounds:
            return spins
        whole = np.ones((self.size + 1, spins.shape[1]), np.int8)
        whole[self.kept] = spins
        for centres, neighbours, weights in reversed(self.rounds):
            whole[centres] = np.where(np.einsum("ik,ikt->it", weights, whole[neighbours]) > 0, np.int8(1), np.int8(-1))
        return whole[:-1]


def _stars(couplings: Matrix, few: np.ndarray, rng: np.random.Generator) -> Stars:
    """The stars of those spins that come before their neighbours, in an order that has the fewest couplings first."""
    rows, order = couplings[few], np.full(couplings.shape[0], np.inf)
    order[few] = (degrees := np.diff(rows.indptr)) + rng.random(len(few))
    present = np.arange(3) < degrees[:, None]
    neighbours, weights = np.full(present.shape, len(order) - 1), np.zeros(present.shape)
    neighbours[present], weights[present] = rows.indices, rows.data
    first = order[few] < order[neighbours].min(axis=1)
    return Stars(few[first], neighbours[first], weights[first])


def _triangles(stars: Stars, size: int) -> Matrix:
    pulls = np.abs(stars.weights @ _PATTERNS.T) / 4
    weights = pulls @ (_PATTERNS[:, _FIRSTS] * _PATTERNS[:, _SECONDS])
    real = (stars.weights[:, _FIRSTS] != 0) & (stars.weights[:, _SECONDS] != 0)
    ends = stars.neighbours[:, _FIRSTS][real], stars.neighbours[:, _SECONDS][real]
    half = sparse.csr_array((weights[real], ends), (size, size))
    return half + half.T
