"""Quadratic unconstrained binary optimisation."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from mfsim.formats import Graph, read_graph
from mfsim.problems.graphs import Drawing
from mfsim.problems.inputs import vector_on_demand
from mfsim.problems.spins import NO_PAIRS, Model, SpinProblem
from mfsim.settings import Data


class Qubo(SpinProblem):
    """Minimise xᵀQx + h·x + offset, with each x 0 or 1."""

    kind: str = "qubo"
    bias: Data = Field(0.0, description="h: a number for each variable, or one for all. It adds to the diagonal.")
    offset: float = Field(0.0, description="A constant in every value of the objective.")
    maximize: bool = Field(False, description="Seek the greatest value, as OR-Library's instances do.")
    number: int | None = Field(
        None, ge=1, exclude=True, description="Which problem of an OR-Library file that holds several, from 1."
    )

    objective_name = "value"
    bits: ClassVar = True

    @model_validator(mode="after")
    def _check_number(self) -> Self:
        if self.number and not isinstance(self.file, Path):
            raise ValueError("'number' picks a problem from a file, so it needs the path of one in 'file'")
        return self

    def read(self, path: Path) -> Graph:
        return read_graph(path, self.number)

    def unary(self, size: int) -> Model:
        return Model(
            *NO_PAIRS, vector_on_demand(self.bias, size, "problem.bias"), self.offset, self.maximize, self.bits
        )

    def model(self, drawing: Drawing) -> Model:
        graph = drawing.graph
        weights, loop = self.entries(graph).astype(float), graph.heads == graph.tails
        unary = self.unary(graph.size)
        linear = unary.linear + np.bincount(graph.heads[loop], weights[loop], graph.size)
        return replace(unary, heads=graph.heads[~loop], tails=graph.tails[~loop], weights=weights[~loop], linear=linear)

    def entries(self, graph: Graph) -> np.ndarray:
        return graph.qubo_weights()
