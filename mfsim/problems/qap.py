"""Quadratic assignment: neuron (i, k) says that item i takes place k."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from mfsim.errors import InputError
from mfsim.formats import Assignment, read_qap
from mfsim.lanes import Table, kernel
from mfsim.network import Outputs
from mfsim.problems.base import Defaults, Trait, Use, check_size
from mfsim.problems.permutation import (
    Cost,
    PermutationProblem,
    Permutations,
    centred,
    for_analogue,
    for_potts,
    in_units,
    square_table,
    weights,
)
from mfsim.problems.tuning import schedule
from mfsim.settings import Data


class QuadraticAssignment(PermutationProblem):
    """The permutation p with the least Σ a[i, j] b[p(i), p(j)]."""

    kind: str = "qap"
    file: Data = Field(None, description="A QAPLIB file.")
    a: Data = Field(None, description="Or the square matrix between items, such as flows,")
    b: Data = Field(None, description="and the one between places, such as distances.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (isinstance(self.file, Path), self.a is None, self.b is None) not in ((True,) * 3, (False,) * 3):
            raise ValueError("give either the path of a QAPLIB 'file', or both of the matrices 'a' and 'b'")
        return self

    def matrices(self) -> Assignment:
        if self.a is None:
            return read_qap(self.file)
        a, b = square_table(self.a, "problem.a"), square_table(self.b, "problem.b")
        if a.shape != b.shape:
            raise InputError(f"problem.a has {len(a)} rows and problem.b has {len(b)}; they should have one size")
        return Assignment.of(a, b)

    def build(self, use: Use) -> "Assignments":
        outputs, matrices = self.neurons(use), self.matrices()
        n = len(matrices.a)
        check_size(n * n, f"an assignment of {n:,} items")
        cost = _scaled_cost(matrices)
        cost, tuned = _for_potts(cost, n, use) if outputs is Outputs.POTTS else _for_analogue(cost, n, use)
        tuned = self.adapted(tuned)
        return Assignments(self.network(outputs, n, cost, tuned["problem"]), tuned, matrices)


@dataclass
class Assignments(Permutations):
    matrices: Assignment
    objective_name: str = "cost"

    def costs(self, permutations: np.ndarray) -> np.ndarray:
        a, b = self.matrices.a, self.matrices.b
        totals = np.zeros(len(permutations), a.dtype)
        _add_costs(a, b, permutations, totals)
        return totals


@kernel
def _add_costs(a: Table, b: Table, permutations: Table, totals: Table) -> None:
    for trial in range(len(totals)):
        p, total = permutations[trial], totals[trial]
        for i in range(len(p)):
            for j in range(len(p)):
                total += a[i][j] * b[p[i]][p[j]]
        totals[trial] = total


def _scaled_cost(matrices: Assignment) -> Cost:
    """The cost with all that is linear on permutations taken out of the product, in units of a typical field."""
    given_a, given_b = (in_units(matrix, np.abs(matrix).max()) for matrix in (matrices.a, matrices.b))
    a, b, n = _neutral_diagonal(given_a), _neutral_diagonal(given_b), len(given_a)
    linear = sum(np.outer(a.sum(axis), b.sum(axis)) for axis in (0, 1)) / n
    linear = centred(linear + np.outer(given_a.diagonal(), given_b.diagonal()) - np.outer(a.diagonal(), b.diagonal()))
    a, b = centred(a), centred(b)
    strength = np.outer(*(np.sqrt((m * m).sum(axis=0) + (m * m).sum(axis=1)) for m in (a, b))) / np.sqrt(n)
    unit = np.sqrt(np.mean(strength**2 + linear**2))
    return Cost.of(in_units(a, unit), b, in_units(linear, unit), in_units(strength, unit))


def _neutral_diagonal(matrix: np.ndarray) -> np.ndarray:
    """With the diagonal that centring turns to zero."""
    n, off = len(matrix), matrix - np.diag(matrix.diagonal())
    return off + np.diag(off.sum(axis=0) + off.sum(axis=1) - off.sum() / (n - 1)) / (n - 2) if n > 2 else off


def _for_potts(cost: Cost, n: int, use: Use) -> tuple[Cost, Defaults]:
    """Where a few flows outweigh the rest, they need stronger noise, a firmer penalty and shorter steps."""
    skew = float(np.clip((0.8 - np.median(cost.stiffness)) / 0.45, 0, 1))

    def between(even: float, skewed: float) -> float:
        return even * (skewed / even) ** skew

    dynamics = {
        "update": "synchronous",
        "beta": schedule(1 / between(0.22, 0.05), 1 / between(0.045, 0.032)),
        "gamma": schedule(-between(0.5, 0.1), between(0.7, 0.28)),
        "eta": between(0.35, 0.016),
        "noise": schedule(between(0.85, 5.0), between(0.15, 0.03)),
        "halt": 1.0 if skew else 0.99,  # strong noise saturates the outputs long before they have decided
    }
    return cost._replace(stiffness=between(0.55, 0.4) * cost.stiffness), {
        "problem": weights(between(1.3, 8.0), 1.0, rate=between(0.065, 0.35)),
        **for_potts(use, dynamics, n, round(between(10_000, 24_000))),
    }


def _for_analogue(cost: Cost, n: int, use: Use) -> tuple[Cost, Defaults]:
    # An assignment must not gain by leaving an item out, so the cost is weaker where one pull stands out.
    weight = 0.165 / max(np.max(cost.stiffness), 1.5)
    dynamics: dict[str, Any] = {"beta": schedule(12, 55), "noise": schedule(0.035, 0)}
    own = 0.13
    if Trait.NEGATIVE_RESISTANCE in use.traits:
        own, dynamics = 0.02, dynamics | {"alpha": schedule(0.18, 0.1), "tau_x": 0.01}
    return cost._replace(stiffness=0.35 * cost.stiffness), {
        "problem": weights(1.0, weight, own, bias=-0.25),
        **for_analogue(use, dynamics, n, 200, 0.025),
    }
