"""The user's own W and h."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy
from pydantic import Field

from mfsim.formats.checks import slabs as stored_slabs
from mfsim.formats.labels import Labels
from mfsim.formats.storage import is_dense
from mfsim.network import Dense, Diagonal, Network, Outputs, Sparse, Term
from mfsim.network.term import Matrix
from mfsim.problems.base import Defaults, Instance, Problem, ScoredByParts, Use, check_limit
from mfsim.problems.inputs import NamedVariables, as_floats, square_matrix_from, vector_on_demand
from mfsim.problems.magnitude import WeightsAsGiven, largest_of
from mfsim.problems.quadratic import AS_IT_IS, AS_SPIN, quadratic_form
from mfsim.problems.scoring import Scoring, Sites
from mfsim.settings import Data


class CustomNetwork(Problem):
    """W and h as given. The objective is −½ xᵀWx − h·x, with the outputs rounded to the ends of their range."""

    kind: str = "network"
    weights: Data = Field(description="W, dense or sparse, where W[i, j] is from j to i.")
    bias: Data = Field(0.0, description="h: a number for each neuron, or one for all.")

    def build(self, use: Use) -> Instance:
        matrix, names, _ = square_matrix_from(self.weights, "problem.weights")
        check_limit(matrix.shape[0], "problem.weights")
        bias = vector_on_demand(self.bias, matrix.shape[0], "problem.bias", names)
        matrix, dense = as_floats(matrix), is_dense(matrix)
        if not dense and not scipy.sparse.issparse(matrix):
            matrix = scipy.sparse.csr_array(matrix)
        elif dense and scipy.sparse.issparse(matrix) and not isinstance(self.weights, Path):  # a file stays mapped
            matrix = matrix.toarray()
        term = Dense(matrix) if dense or self.coupling == "dense" else Sparse(matrix)
        terms: list[Term] = [term]
        if not use.self_coupling and (diagonal := term.diagonal()).any():
            terms.append(Diagonal(-diagonal))
        largest = largest_of(stored_slabs(matrix.data if scipy.sparse.issparse(matrix) else matrix), bias)
        return GivenNetwork(Network(tuple(terms), bias, use.outputs[0]), matrix, largest, names=names)


@dataclass
class GivenNetwork(ScoredByParts, NamedVariables, WeightsAsGiven):
    network: Network
    matrix: Matrix
    largest_weight: float
    objective_name: str = "energy"
    defines_success: bool = False
    names: Labels | None = None

    def variable_names(self) -> Labels | None:
        return self.names

    def scoring(self, sites: Sites) -> Scoring:
        coding = AS_SPIN if self.network.outputs is Outputs.SPIN else AS_IT_IS
        return quadratic_form(sites, coding, -0.5, self.matrix, -self.network.bias[sites.own])

    def solutions(self, answers: np.ndarray) -> np.ndarray:
        bits = answers.T.astype(np.int8)
        return 2 * bits - 1 if self.network.outputs is Outputs.SPIN else bits

    def defaults(self) -> Defaults:
        return self.precision_defaults()
