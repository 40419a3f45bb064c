"""The user's own W and h."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import Field
from scipy import sparse

from mfsim.network import Dense, Diagonal, Network, Outputs, Term, matrix_term
from mfsim.network.term import Matrix
from mfsim.problems.base import Defaults, Instance, Problem, Use, Verdict, check_size
from mfsim.problems.inputs import square_matrix_from, vector_from
from mfsim.problems.quadratic import quadratic_form
from mfsim.settings import Data


class CustomNetwork(Problem):
    """W and h as given. The objective is −½ xᵀWx − h·x, with the outputs rounded to the ends of their range."""

    kind: str = "network"
    weights: Data = Field(description="W, dense or sparse, where W[i, j] is from j to i.")
    bias: Data = Field(0.0, description="h: a number for each neuron, or one for all.")

    def build(self, use: Use) -> Instance:
        matrix = square_matrix_from(self.weights, "problem.weights")
        check_size(matrix.shape[0], "problem.weights")
        bias = vector_from(self.bias, matrix.shape[0], "problem.bias")
        term = Dense(matrix) if self.coupling == "dense" else matrix_term(matrix)
        terms: list[Term] = [term]
        if not use.self_coupling and (diagonal := term.diagonal()).any():
            terms.append(Diagonal(-diagonal))
        return GivenNetwork(Network(tuple(terms), bias, use.outputs[0]), term.matrix)


@dataclass
class GivenNetwork(Instance):
    network: Network
    matrix: Matrix
    objective_name: str = "energy"
    defines_success: bool = False

    @cached_property
    def _in_bits(self) -> tuple[float, np.ndarray, float]:
        """The energy as scale · (xᵀWx + linear · x) + offset for 0/1 answers. Only ranks that judge read W for it."""
        bias = self.network.bias
        if self.network.outputs is not Outputs.SPIN:
            return -0.5, 2 * bias, 0.0
        pull = self.matrix.sum(axis=0, dtype=float) + self.matrix.sum(axis=1, dtype=float)  # from s = 2x − 1
        return -2.0, bias - pull / 2, bias.sum() - pull.sum() / 4

    def judge(self, answers: np.ndarray) -> Verdict:
        scale, linear, offset = self._in_bits
        energy = scale * quadratic_form(self.matrix, linear, answers) + offset
        return Verdict(energy + 0.0, np.ones(len(energy), bool))

    def solutions(self, answers: np.ndarray) -> np.ndarray:
        bits = answers.T.astype(np.int8)
        return 2 * bits - 1 if self.network.outputs is Outputs.SPIN else bits

    def defaults(self) -> Defaults:
        weights = self.matrix.data if sparse.issparse(self.matrix) else self.matrix
        largest = max(weights.max(initial=0), -weights.min(initial=0), np.abs(self.network.bias).max())
        return {"run": {"precision": "float64"}} if largest and not 1e-15 < largest < 1e15 else {}
