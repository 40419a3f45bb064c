"""Quadratic unconstrained binary optimisation."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Self, cast

import numpy as np
from pydantic import Field, model_validator

from mfsim.formats import Graph, read_graph
from mfsim.formats.graph import QuadraticModel
from mfsim.formats.labels import Labels
from mfsim.problems.base import Instance, Use
from mfsim.problems.graphs import Drawing
from mfsim.problems.inputs import vector_on_demand
from mfsim.problems.spin_model import NO_PAIRS, Model
from mfsim.problems.spins import SpinInstance, SpinProblem
from mfsim.settings import Data


class Qubo(SpinProblem):
    """Minimise xᵀQx + h·x + offset, with each x 0 or 1."""

    kind: str = "qubo"
    bias: Data = Field(0.0, description="h: a number for each variable, or one for all. It adds to the diagonal.")
    offset: float = Field(0.0, description="A constant in every value of the objective.")
    maximize: bool | None = Field(None, description="Seek the greatest value; by default only in OR-Library's files.")
    number: int | None = Field(
        None, ge=1, exclude=True, description="Which problem of an OR-Library file that holds several, from 1."
    )

    objective_name = "value"
    takes_models_of: ClassVar[str | None] = "qubo"
    bits: ClassVar = True

    @model_validator(mode="after")
    def _check_number(self) -> Self:
        if self.number and not isinstance(self.file, Path):
            raise ValueError("'number' picks a problem from a file, so it needs the path of one in 'file'")
        return self

    def read(self, path: Path) -> Graph:
        return read_graph(path, self.number)

    def build(self, use: Use) -> Instance:
        instance = cast(SpinInstance, super().build(use))
        return replace(instance, chosen={"maximize": instance.maximize})

    def unary(self, size: int, names: Labels | None = None) -> Model:
        bias = vector_on_demand(self.bias, size, "problem.bias", names)
        return Model(*NO_PAIRS, bias, self.offset, bool(self.maximize), self.bits)

    def model(self, drawing: Drawing) -> Model:
        graph = drawing.graph
        weights, loop = self.entries(graph).astype(float), graph.heads == graph.tails
        unary = self.unary(graph.size, graph.names)
        if isinstance(graph, QuadraticModel):
            maximize = graph.maximize if self.maximize is None else self.maximize
            unary = replace(unary, offset=self.offset + graph.offset, maximize=maximize)
        linear = unary.linear + np.bincount(graph.heads[loop], weights[loop], graph.size)
        return replace(unary, heads=graph.heads[~loop], tails=graph.tails[~loop], weights=weights[~loop], linear=linear)

    def entries(self, graph: Graph) -> np.ndarray:
        return graph.qubo_weights()
