"""Linear systems: sections 2.1 and 3.1 of Wu, Ban and Wu."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
import scipy
from pydantic import Field, model_validator

from mfsim.errors import InputError
from mfsim.formats.labels import Labels
from mfsim.lanes import Lanes, Table, record, sqrt, where
from mfsim.network import Network, Outputs, Sparse
from mfsim.network.term import Matrix
from mfsim.problems.base import Defaults, Instance, Problem, ScoredByParts, Use, check_size
from mfsim.problems.inputs import NamedVariables, as_floats, square_matrix_from, vector_from
from mfsim.problems.quadratic import AS_IT_IS, SparseRows
from mfsim.problems.scoring import INVALID, RUNAWAY, VALID, Scoring, Sites
from mfsim.settings import Data

_TOLERANCE = 1e-9
_RUNAWAY = 1e8  # times the residual that a start can have


class Linear(Problem):
    """x = W x + h, or A x = b with each row solved for its own unknown. The objective is ‖b − A x‖ / ‖b‖."""

    kind: str = "linear"
    weights: Data = Field(None, description="W, for x = W x + h.")
    bias: Data = Field(None, description="h: a number for each unknown, or one for all.")
    file: Data = Field(None, description="A, for A x = b.")
    rhs: Data = Field(None, description="b: a number for each row, or one for all. By default 1.")
    equations: Literal["given", "normal"] = Field(
        "given", description="`normal` iterates on AᵀA x = Aᵀb: slower, but convergent one by one for any regular A."
    )
    tolerance: float = Field(
        _TOLERANCE, gt=0, description="The relative residual that counts as solved, if no target is set."
    )

    default_dynamics = "meanfield"

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        if (self.weights is None) == (self.file is None):
            raise ValueError("give either 'weights' and 'bias' for x = W x + h, or 'file' and 'rhs' for A x = b")
        if self.bias is not None and self.rhs is not None:
            raise ValueError("'bias' and 'rhs' both give the constant term; keep one")
        if self.weights is not None and self.bias is None and self.rhs is None:
            raise ValueError("x = W x + h needs 'bias', which is h")
        if self.target is not None and self.tolerance not in (_TOLERANCE, self.target):
            raise ValueError("'tolerance' and 'target' both say which residual counts as solved; keep one")
        return self

    def build(self, use: Use) -> Instance:
        use.choose("linear", Outputs.REAL)
        matrix, rhs, unknowns = self.system()
        if self.equations == "normal":
            network = normal_network(matrix, rhs)
        elif self.weights is None:
            network = _solved_for_diagonal(matrix, rhs)
        else:
            network = Network((Sparse(_complement(matrix)),), rhs, Outputs.REAL)
        defaulted = {"rhs": 1.0} if self.bias is None and self.rhs is None else {}
        return System(network, matrix, rhs, self.tolerance if self.target is None else self.target, defaulted, unknowns)

    def system(self) -> tuple[Matrix, np.ndarray, Labels | None]:
        """A, b and the names of the unknowns."""
        key = "file" if self.weights is None else "weights"
        square = square_matrix_from(getattr(self, key), f"problem.{key}", same_labels=key == "weights")
        matrix = scipy.sparse.csr_array(as_floats(square.matrix), dtype=float)
        size = matrix.shape[0]
        check_size(size, f"problem.{key}")
        constant = "rhs" if self.bias is None else "bias"
        given = getattr(self, constant)
        rhs = vector_from(1.0 if given is None else given, size, f"problem.{constant}", square.rows)
        return matrix if self.weights is None else _complement(matrix), rhs, square.columns


def _complement(matrix: Matrix) -> Matrix:
    return scipy.sparse.eye_array(matrix.shape[0], format="csr") - matrix


def _solved_for_diagonal(matrix: Matrix, rhs: np.ndarray) -> Network:
    diagonal = matrix.diagonal()
    if not diagonal.all():
        raise InputError(
            f"problem.file has a 0 on the diagonal in row {np.argmin(diagonal != 0) + 1}, so that row cannot be "
            "solved for its own unknown. Set problem.equations = 'normal'."
        )
    others = matrix - scipy.sparse.diags_array(diagonal)
    return Network((Sparse(scipy.sparse.diags_array(-1 / diagonal) @ others),), rhs / diagonal, Outputs.REAL)


def normal_network(matrix: Matrix, rhs: np.ndarray) -> Network:
    """Rows are scaled alike first, which keeps the products in range and helps convergence."""
    by_row, by_column = (abs(matrix).max(axis=axis).toarray().ravel() for axis in (1, 0))
    for name, largest in ("row", by_row), ("column", by_column):
        if not largest.all():
            raise InputError(f"the system is singular: {name} {np.argmin(largest) + 1} of its matrix is all zeros")
    scaled = scipy.sparse.diags_array(1 / by_row) @ matrix
    return _solved_for_diagonal((scaled.T @ scaled).tocsr(), scaled.T @ (rhs / by_row))


@dataclass
class System(ScoredByParts, NamedVariables):
    network: Network
    matrix: Matrix
    rhs: np.ndarray
    tolerance: float
    defaulted: dict[str, float]
    unknowns: Labels | None = None
    objective_name: str = "residual"
    divergence: str = (
        "the iteration's spectral radius is above 1, as it can be where the matrix is not diagonally dominant; "
        "problem.equations = 'normal' converges with the asynchronous update"
    )

    def __post_init__(self) -> None:
        largest_entry, pull = np.abs(self.matrix.data).max(initial=0) or 1.0, np.abs(self.network.bias).max()
        self._unit = scipy.linalg.norm(self.rhs) or largest_entry
        self._start = float(pull) if pull and not 1e-3 < pull < 1e3 else 1.0
        reach = max(self._start, pull) * scipy.linalg.norm(self.matrix.data)
        self._runaway = _RUNAWAY * (1 + reach / self._unit)

    def variable_names(self) -> Labels | None:
        return self.unknowns

    def scoring(self, sites: Sites) -> Scoring:
        rows, limits = SparseRows.of(self.matrix, sites), (float(self.tolerance), float(self._runaway))
        return Scoring(Residual(sites.bounds, rows, self.rhs[sites.own], float(self._unit), *limits))

    def solutions(self, answers: np.ndarray) -> np.ndarray:
        return answers.T.astype(float)

    def defaults(self) -> Defaults:
        run = {"precision": "float64", "stop": "solved", "t_max": 100_000, "initial": [-self._start, self._start]}
        return {"problem": self.defaulted, "run": run}


@record
class Residual(NamedTuple):
    bounds: Table
    rows: SparseRows
    rhs: Table
    unit: float
    tolerance: float
    runaway: float

    def part(self, answers: Table, counts: Table, module: int, total: Lanes) -> Lanes:
        zero = total
        for k in range(self.bounds[module], self.bounds[module + 1]):
            misfit = (self.rows.product(answers, k, AS_IT_IS, zero) - self.rhs[k]) / self.unit
            total += misfit * misfit
        return total

    def verdict(self, score: Lanes, counts: Table) -> tuple[Lanes, Lanes]:
        residual = sqrt(score)
        outcome = where(residual <= self.runaway, INVALID, RUNAWAY)
        return residual, where(residual <= self.tolerance, VALID, outcome)
