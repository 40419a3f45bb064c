"""What tours and assignments share: a board with one active neuron in each row and in each column."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from mfsim.network import Diagonal, Groups, Influence, Multipliers, Network, Outputs
from mfsim.network.terms.gains import Gains
from mfsim.network.terms.product import Product
from mfsim.problems.base import Defaults, Instance, Problem, Trait, Use, Verdict
from mfsim.problems.tuning import in_unit, unit_of

NOWHERE = -1
_UNIT_SIZE = 16  # a group's sizes are whole numbers, and this one stands for 1


class Cost(NamedTuple):
    """The cost as a function of the board: the term's quadratic form / 2 + Σ linear · x + Σ stiffness · x (1 − x) / 2.

    On permutations it rises in proportion to the true cost. Between them it is shaped to suit a network.
    """

    term: Influence
    linear: np.ndarray | float = 0.0
    stiffness: np.ndarray | float = 0.0
    row_gains: np.ndarray | None = None  # on the whole input of each row's neurons
    column_penalties: np.ndarray | None = None  # in units of A

    @classmethod
    def of(cls, a: np.ndarray, b: np.ndarray, linear: np.ndarray | float, stiffness: np.ndarray) -> "Cost":
        """Where all permutations cost the same, a network would never decide, so one of them is favoured."""
        flat = not (a.any() and b.any()) and not np.any(linear)
        return cls(Product(a, b), -np.eye(len(a)) if flat else linear, stiffness)


class PermutationProblem(Problem):
    """E = A Σ_lines (Σx − 1)²/2 over rows and columns + B · cost + C Σ x (1 − x)/2 − b Σx."""

    line_penalty: float | None = Field(None, description="A: the weight of the row and column constraints.")
    cost_weight: float | None = Field(None, description="B: the weight of the cost, which is scaled to the instance.")
    self_coupling: float | None = Field(None, description="C: above 0, it drives outputs to 0 or 1.")
    bias: float | None = Field(None, description="b: an input to every neuron.")
    multiplier_rate: float | None = Field(
        None, ge=0, description="How fast each column's Lagrange multiplier follows its sum, in a step; 0 for none."
    )

    default_dynamics = "meanfield"

    def neurons(self, use: Use) -> Outputs:
        return use.choose(self.kind, Outputs.POTTS, Outputs.UNIT)

    def adapted(self, tuned: Defaults) -> Defaults:
        """Searched settings, following the weights that the user set."""
        return in_unit(tuned, self, unit_of(tuned, self, "line_penalty", "cost_weight"))

    def network(self, outputs: Outputs, n: int, cost: Cost, used: dict[str, float]) -> Network:
        penalty, weight, potts = used["line_penalty"], used["cost_weight"], outputs is Outputs.POTTS
        row, column = np.divmod(np.arange(n * n, dtype=np.int32), n)
        columns = Groups(column, weight=-penalty)
        if cost.column_penalties is not None:
            sizes = np.ceil(_UNIT_SIZE * np.sqrt(cost.column_penalties)).astype(int)
            columns = Groups(column, sizes[column], weight=-penalty / _UNIT_SIZE**2)
        lines = [columns] if potts else [Groups(row, weight=-penalty), columns]  # a Potts row sums to 1 by itself
        stiffness = np.full((n, n), used["self_coupling"]) + weight * cost.stiffness
        terms = [replace(cost.term, weight=-weight), *lines, Diagonal(stiffness.ravel())]
        if used["multiplier_rate"]:
            terms.append(Multipliers(Groups(column), 1.0, weight=used["multiplier_rate"]))
        if cost.row_gains is not None:
            terms.append(Gains(cost.row_gains[row]))
        bias = (
            -sum(np.reshape(line.diagonal(), (n, n)) for line in lines)
            + used["bias"]
            - stiffness / 2
            - weight * cost.linear
        )
        return Network(tuple(terms), bias.ravel(), outputs, site=n if potts else 1, board=(n, n))


def weights(line: float, cost: float, own: float = 0.0, bias: float = 0.0, rate: float = 0.0) -> dict[str, Any]:
    """Defaults for a `PermutationProblem`."""
    return {"line_penalty": line, "cost_weight": cost, "self_coupling": own, "bias": bias, "multiplier_rate": rate}


@dataclass
class Permutations(Instance):
    network: Network
    tuned: Defaults

    constrained = True

    @abstractmethod
    def costs(self, permutations: np.ndarray) -> np.ndarray:
        """The cost of each row, from the instance's own numbers: in integers, if those are."""

    def in_order(self, permutations: np.ndarray) -> np.ndarray:
        """The permutations in the form in which they are reported."""
        return permutations

    def judge(self, answers: np.ndarray) -> Verdict:
        columns, valid = self._read(answers)
        objective = np.full(len(valid), np.nan)
        objective[valid] = self.costs(self.in_order(columns[valid]))
        return Verdict(objective, valid)

    def solutions(self, answers: np.ndarray) -> np.ndarray:
        """The column of each row, or −1 throughout where the board is no permutation."""
        columns, valid = self._read(answers)
        return np.where(valid[:, None], self.in_order(columns), NOWHERE).astype(np.int32)

    def defaults(self) -> Defaults:
        return self.tuned

    def _read(self, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        n = isqrt(self.network.size)
        if self.network.outputs is Outputs.POTTS:
            columns = answers.T.astype(np.int32, order="C")
        else:
            board = answers.reshape(n, n, -1)
            last = (board * np.arange(n, dtype=np.int16)[:, None]).max(axis=1)
            columns = np.where(board.sum(axis=1, dtype=np.int16) == 1, last, NOWHERE).T.astype(np.int32, order="C")
        return columns, (np.sort(columns, axis=1) == np.arange(n)).all(axis=1)


def centred(matrix: np.ndarray) -> np.ndarray:
    """The matrix, shifted so that its rows and columns sum to zero. A symmetric matrix stays so to the last bit."""
    rows, columns = matrix.mean(axis=1), np.ascontiguousarray(matrix.T).mean(axis=1)
    return matrix - np.add.outer(rows, columns) + matrix.mean()


def in_units(values: np.ndarray, unit: float) -> np.ndarray:
    return values / (unit or 1.0)


def for_potts(use: Use, dynamics: dict[str, Any], n: int, steps: int) -> Defaults:
    """Checks are frequent, since a trial passes through good permutations while there is still noise."""
    if Trait.MEAN_FIELD not in use.traits:
        return {}
    if use.update == "delayed":  # a column's sum is then up to n steps old
        dynamics = dynamics | {"eta": min(dynamics["eta"], 0.5 / n)}
    return {"dynamics": dynamics, "run": {"t_max": steps, "check_every": 25}, "output": {"sample_every": 50}}


def for_analogue(use: Use, dynamics: dict[str, Any], n: int, t_max: float, dt: float) -> Defaults:
    """Each line's sum starts near 1."""
    start = {"initial": [0.5 / n, min(1.5 / n, 1.0)]}
    if Trait.SIGMOID not in use.traits:
        return {"run": start}
    return {"dynamics": dynamics, "run": start | {"t_max": t_max, "dt": dt}}
