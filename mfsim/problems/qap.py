"""Quadratic assignment: neuron (i, k) says that item i takes place k."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from mfsim.errors import InputError
from mfsim.formats import Assignment, read_qap
from mfsim.formats.text import remark
from mfsim.lanes import Table, kernel
from mfsim.network import Outputs
from mfsim.problems.base import Defaults, Trait, Use, check_size
from mfsim.problems.inputs import square_array_from
from mfsim.problems.permutation import (
    Cost,
    PermutationProblem,
    Permutations,
    centred,
    for_analogue,
    for_potts,
    in_units,
    weights,
)
from mfsim.problems.tuning import schedule
from mfsim.settings import Data


class _Annealing(NamedTuple):
    """Settings for Potts neurons, searched on generated assignments. A pair is the start and the end of a schedule."""

    temperature: tuple[float, float]
    gamma: tuple[float, float]
    noise: tuple[float, float]
    eta: float
    stiffness: float
    penalty: float
    rate: float
    steps: int = 24_000
    halt: float = 1.0  # strong noise saturates the outputs long before they have decided


_HEAVY_ITEMS = _Annealing((0.105, 0.09), (-1.1, 0.7), (3.0, 0.006), eta=0.14, stiffness=0.45, penalty=0.7, rate=0.034)
_HEAVY_PLACES = _Annealing((0.12, 0.016), (-1.2, 0.7), (1.4, 0.002), eta=0.016, stiffness=0.24, penalty=2.2, rate=0.034)
_FEW_FLOWS_ABOVE = 10.0  # a matrix's kurtosis
_UNEVEN_BELOW = 0.7  # the median neuron's field from the product, in units of the typical one
_MOST_ALIKE = 5  # identical items that `_HEAVY_ITEMS` is cold enough to tell apart
_REHEAT_EVERY = 1000  # steps


class QuadraticAssignment(PermutationProblem):
    """The permutation p with the least Σ a[i, j] b[p(i), p(j)]."""

    kind: str = "qap"
    file: Data = Field(None, description="A QAPLIB file.")
    a: Data = Field(None, description="Or the square matrix between items, such as flows,")
    b: Data = Field(None, description="and the one between places, such as distances.")
    few_flows: bool | None = Field(
        None,
        exclude=True,
        description="Whether Potts neurons allow for a few very large flows; by default if the kurtosis is high.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (isinstance(self.file, Path), self.a is None, self.b is None) not in ((True,) * 3, (False,) * 3):
            raise ValueError("give either the path of a QAPLIB 'file', or both of the matrices 'a' and 'b'")
        return self

    def matrices(self) -> Assignment:
        if self.a is None:
            return read_qap(self.file)
        a, items, _ = square_array_from(self.a, "problem.a")
        b = square_array_from(self.b, "problem.b").matrix
        if a.shape != b.shape:
            raise InputError(f"problem.a has {len(a)} rows and problem.b has {len(b)}; they should have one size")
        return Assignment.of(a, b, items)

    def build(self, use: Use) -> "Assignments":
        outputs, matrices = self.neurons(use), self.matrices()
        n = len(matrices.a)
        check_size(n * n, f"an assignment of {n:,} items")
        few = _has_few_flows(matrices) if self.few_flows is None else self.few_flows
        cost, tuned = _for_potts(matrices, use, few) if outputs is Outputs.POTTS else _for_analogue(matrices, use)
        tuned = self.adapted(tuned)
        if outputs is Outputs.POTTS:
            tuned["problem"]["few_flows"] = few or self.few_flows
        elif self.few_flows:
            remark(f"problem.few_flows changes nothing under '{use.dynamics}', since it is for Potts neurons.")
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


def _scaled_cost(matrices: Assignment, shifts: tuple[float, float] = (0.0, 0.0)) -> Cost:
    """The cost with all that is linear on permutations taken out of the product, in units of a typical field.

    The diagonals in the product are free, since the linear part makes up for them. `shifts` moves each from its
    neutral value, in units of the entries beside it.
    """
    given = [in_units(matrix, np.abs(matrix).max()) for matrix in (matrices.a, matrices.b)]
    neutral, root = [_neutral_diagonal(matrix) for matrix in given], np.sqrt(len(matrices.a))
    norms = [_line_norms(centred(matrix)) for matrix in neutral]
    strength = np.outer(*norms) / root
    unit = np.sqrt(np.mean(strength**2 + _linear_part(given, *neutral) ** 2))
    a, b = (matrix + np.diag(shift * norm / root) for matrix, shift, norm in zip(neutral, shifts, norms, strict=True))
    linear = _linear_part(given, a, b)
    return Cost.of(in_units(centred(a), unit), centred(b), in_units(linear, unit), in_units(strength, unit))


def _linear_part(given: list[np.ndarray], a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """What the cost has beside the product of a and b, once those are centred."""
    sums = sum(np.outer(a.sum(axis), b.sum(axis)) for axis in (0, 1)) / len(a)
    return centred(sums + np.outer(given[0].diagonal(), given[1].diagonal()) - np.outer(a.diagonal(), b.diagonal()))


def _line_norms(matrix: np.ndarray) -> np.ndarray:
    return np.sqrt((matrix * matrix).sum(axis=0) + (matrix * matrix).sum(axis=1))


def _neutral_diagonal(matrix: np.ndarray) -> np.ndarray:
    """The matrix, with the diagonal that centring turns to zero."""
    n, off = len(matrix), matrix - np.diag(matrix.diagonal())
    return off + np.diag(off.sum(axis=0) + off.sum(axis=1) - off.sum() / (n - 1)) / (n - 2) if n > 2 else off


def _has_few_flows(matrices: Assignment) -> bool:
    return max(_moment(matrices.a, 4), _moment(matrices.b, 4)) > _FEW_FLOWS_ABOVE


def _for_potts(matrices: Assignment, use: Use, few: bool) -> tuple[Cost, Defaults]:
    cost, n = _scaled_cost(matrices), len(matrices.a)
    cost, chosen = _for_few_flows(matrices, cost) if few else (cost, _for_all_lines(cost))
    # One slow annealing takes a few large flows to the widest basin. Many quick ones also find the deepest.
    reheating = {"every": _REHEAT_EVERY} if few else {}
    dynamics = {
        "update": "synchronous",
        "beta": schedule(*(1 / temperature for temperature in chosen.temperature)) | reheating,
        "gamma": schedule(*chosen.gamma) | reheating,
        "eta": chosen.eta,
        "noise": schedule(*chosen.noise) | reheating,
        "halt": chosen.halt,
    }
    return cost._replace(stiffness=chosen.stiffness * cost.stiffness), {
        "problem": weights(chosen.penalty, 1.0, rate=chosen.rate),
        **for_potts(use, dynamics, n, chosen.steps),
    }


def _for_all_lines(cost: Cost) -> _Annealing:
    """The more uneven the fields, the stronger the noise, the firmer the penalty and the shorter the steps."""
    skew = float(np.clip((0.8 - np.median(cost.stiffness)) / 0.45, 0, 1))

    def between(even: float, skewed: float) -> float:
        return even * (skewed / even) ** skew

    return _Annealing(
        temperature=(between(0.22, 0.05), between(0.045, 0.032)),
        gamma=(-between(0.5, 0.1), between(0.7, 0.28)),
        noise=(between(0.85, 5.0), between(0.15, 0.03)),
        eta=between(0.35, 0.016),
        stiffness=between(0.55, 0.4),
        penalty=between(1.3, 8.0),
        rate=between(0.065, 0.35),
        steps=round(between(10_000, 24_000)),
        halt=1.0 if skew else 0.99,
    )


def _for_few_flows(matrices: Assignment, cost: Cost) -> tuple[Cost, _Annealing]:
    """No one temperature and penalty suit both the lines that have the large flows and the rest.

    So light items get a higher gain. A softmax allows that only for whole rows: if the flows are between places,
    heavy places get a firmer penalty instead. The other matrix's diagonal, which is what the two ends of a flow pay
    for being in one line, moves towards its cheapest entries.
    """
    strength = in_units(np.asarray(cost.stiffness), np.sqrt(np.mean(np.square(cost.stiffness))))
    items, places = (np.sqrt(np.mean(strength**2, axis=axis)).clip(0.1) for axis in (1, 0))
    if np.median(strength) < _UNEVEN_BELOW:
        if places.std() > items.std():
            shifts = -0.6 * np.sign(_moment(matrices.b, 3)), 0.0
            return _scaled_cost(matrices, shifts)._replace(column_penalties=places), _HEAVY_PLACES
        if np.unique(matrices.a, axis=0, return_counts=True)[1].max() <= _MOST_ALIKE:
            shifts = 0.0, -0.44 * np.sign(_moment(matrices.a, 3))
            return _scaled_cost(matrices, shifts)._replace(row_gains=items**-0.56), _HEAVY_ITEMS
    return cost, _for_all_lines(cost)._replace(**_Annealing._field_defaults)  # a long run, and no halt


def _moment(matrix: np.ndarray, order: int) -> float:
    """A moment of the entries that the product keeps, in units of their standard deviation."""
    entries = centred(_neutral_diagonal(in_units(matrix, np.abs(matrix).max())))
    return float(np.mean(in_units(entries, entries.std()) ** order))


def _for_analogue(matrices: Assignment, use: Use) -> tuple[Cost, Defaults]:
    cost, n = _scaled_cost(matrices), len(matrices.a)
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
