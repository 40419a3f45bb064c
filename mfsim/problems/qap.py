"""Quadratic assignment: neuron (i, k) says that item i takes place k."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from mfsim.errors import InputError
from mfsim.formats import Assignment, read_qap
from mfsim.formats.text import narrowed
from mfsim.lanes import Table, kernel
from mfsim.network import Outputs
from mfsim.network.product import Product
from mfsim.problems.base import Defaults, Use, check_size
from mfsim.problems.permutation import (
    Cost,
    PermutationProblem,
    Permutations,
    analogue_run,
    centred,
    in_units,
    ramp,
    square_table,
    weights,
)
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
        both = np.array([a, b], float)
        return Assignment(*(both if np.abs(both[0]).sum() * np.abs(both[1]).max() >= 2**62 else narrowed(both)))

    def build(self, use: Use) -> "Assignments":
        outputs, matrices = self.neurons(use), self.matrices()
        n = len(matrices.a)
        check_size(n * n, f"an assignment of {n:,} items")
        cost = _scaled_cost(matrices)
        tuned = _for_potts(n) if outputs is Outputs.POTTS else _for_analogue(n, use.dynamics)
        return Assignments(self.network(outputs, n, cost, tuned), tuned, matrices)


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
    return Cost(Product(in_units(a, unit), b), in_units(linear, unit), 0.5 * in_units(strength, unit))


def _neutral_diagonal(matrix: np.ndarray) -> np.ndarray:
    """With the diagonal that centring turns to zero."""
    n, off = len(matrix), matrix - np.diag(matrix.diagonal())
    return off + np.diag(off.sum(axis=0) + off.sum(axis=1) - off.sum() / (n - 1)) / (n - 2) if n > 2 else off


def _for_potts(n: int) -> Defaults:
    return {
        "problem": weights(1.5, 1.0, rate=0.02),
        "dynamics": {
            "update": "synchronous",
            "beta": ramp(1 / 0.3, 1 / 0.03),
            "gamma": ramp(0, 0.5),
            "eta": 0.05,
            "noise": ramp(0.3, 0.03),
        },
        "run": {"t_max": 6000, "check_every": 25},
        "output": {"sample_every": 50},
    }


def _for_analogue(n: int, dynamics: str) -> Defaults:
    settings: dict[str, Any] = {"beta": 40.0, "alpha": ramp(0.7, 0.3)} if dynamics == "id" else {"beta": ramp(5, 100)}
    return {
        "problem": weights(1.0, 0.2, own=-0.05, bias=-0.1),
        "dynamics": settings,
        "run": analogue_run(n, 8000, 0.04),
    }
