"""What max-cut, QUBO and Ising share: their settings, and the network of spins for each kind of model."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from math import isfinite, ldexp, prod
from numbers import Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveInt, ValidationInfo, field_validator, model_validator

from mfsim.errors import InputError
from mfsim.formats.graph import DenseGraph
from mfsim.formats.labels import Labels
from mfsim.network import Network, Outputs, matrix_term
from mfsim.network.terms.lattice import Distribution, Lattice
from mfsim.problems.base import Defaults, Instance, ScoredByParts, Use, check_limit
from mfsim.problems.graphs import Drawing, GraphProblem
from mfsim.problems.inputs import NamedVariables, as_floats
from mfsim.problems.lattice_model import LatticeModel, lattice_graph
from mfsim.problems.magnitude import WeightsAsGiven, largest_of, normalizing_exponent
from mfsim.problems.matrix_model import MatrixModel
from mfsim.problems.scoring import Scoring, Sites
from mfsim.problems.spin_model import Model

_WEIGHTS = 1  # tells the weights' random numbers from those that chose the edges
_DRAWN_UP_TO = 2**14  # sites of a lattice whose bonds a result keeps, for its report


def _weighted(drawing: Drawing, distribution: Distribution, seed: int) -> Drawing:
    """The same edges, with weights from the distribution."""
    count = len(drawing.graph.heads)
    rng = np.random.default_rng([seed, _WEIGHTS])
    if distribution == "pm1":
        weights = 1.0 - 2.0 * rng.integers(2, size=count)
    elif distribution == "normal":
        weights = rng.standard_normal(count)
    else:
        weights = np.full(count, distribution)
    return replace(drawing, graph=replace(drawing.graph, weights=weights))


class SpinProblem(GraphProblem):
    default_dynamics = "bifurcation"
    objective_name: ClassVar[str]
    low: ClassVar[int] = 0  # how a solution shows the spin −1
    has_edges: ClassVar[bool] = False  # whether it is about a graph, whose symmetric matrix holds each edge twice

    generator: Literal["random", "grid", "planar", "lattice"] | None = Field(  # type: ignore[assignment]
        None, validate_default=True, description="As for any graph, or a periodic lattice of `shape`."
    )
    shape: tuple[PositiveInt, ...] | None = Field(
        None, min_length=1, max_length=30, description="The sides of the lattice."
    )
    distribution: Distribution | None = Field(
        None,
        validate_default=True,
        description="The weights of a generated graph: ±1 or standard normal, drawn from `seed`, or a number for all "
        "alike. By default 1, but `pm1` on a lattice.",
    )
    normalize: bool = Field(
        False,
        description="Bring W and h near 1 by a power of two if the largest is beyond 2^±30, so that float32 holds "
        "them. The dynamics' settings and the energies are then in that unit, and the objective in the instance's.",
    )

    @field_validator("distribution", mode="before")
    @classmethod
    def _distribution_or_default(cls, value: Any, info: ValidationInfo) -> Any:
        if value is None:
            if info.data.get("file") is not None:
                return None
            return "pm1" if info.data.get("generator") == "lattice" else 1.0
        if isinstance(value, str) and value.lower() in ("pm1", "normal"):
            return value.lower()
        if isinstance(value, Real) and not isinstance(value, bool) and isfinite(value):
            return float(value)
        raise ValueError(f"give 'pm1', 'normal' or a number for all weights alike, not {value!r:.60}")

    @model_validator(mode="after")
    def _check_generator(self) -> Self:
        if self.file is not None and self.distribution is not None:
            raise ValueError("'distribution' describes a generated graph, so it cannot go with 'file'")
        if self.generator != "lattice" and self.shape:
            raise ValueError("""'shape' needs generator = "lattice\"""")
        if self.generator == "lattice" and (self.shape is None or self.n is not None):
            raise ValueError("a lattice takes its size from 'shape', such as [16, 16, 16], and not from 'n'")
        if self.generator == "lattice" and self.normalize:
            raise ValueError("a lattice cannot be normalized; give 'distribution' and 'bias' in another unit")
        return self

    def is_random(self) -> bool:
        return super().is_random() or isinstance(self.distribution, str)

    def lattice(self) -> Lattice | None:
        if self.shape is None:
            return None
        assert self.distribution is not None and self.seed is not None
        check_limit(prod(self.shape), "problem.shape")
        self.remark_on_idle_seed()
        return Lattice(self.shape, self.distribution, self.seed)

    def drawing(self) -> Drawing:
        if lattice := self.lattice():
            return lattice_graph(lattice)
        if self.distribution is None or self.seed is None:  # a file has its own weights
            return super().drawing()
        return _weighted(super().drawing(), self.distribution, self.seed)

    @abstractmethod
    def unary(self, size: int) -> Model:
        """The objective of this many variables that have no couplings."""

    @abstractmethod
    def model(self, drawing: Drawing) -> Model: ...

    def build(self, use: Use) -> Instance:
        if lattice := self.lattice():
            return self._on_lattice(lattice, use)
        drawing = self.drawing()
        if drawing.graph.size == 0:
            raise InputError("problem.file has no variables, so there is no network to run")
        if isinstance(drawing.graph, DenseGraph):
            return self._on_matrix(drawing.graph, use)
        model = self.model(drawing)
        couplings, bias = model.scaled() if self.normalize else model.ising
        return SpinInstance(
            network=use.binary(Network((matrix_term(couplings),), bias, Outputs.SPIN)),
            model=model,
            largest_weight=largest_of([couplings.data], bias),
            drawing=drawing if self.has_edges else None,
            low=self.low,
            objective_name=self.objective_name,
            maximize=model.maximize,
            names=drawing.graph.names,
        )

    def _on_lattice(self, lattice: Lattice, use: Use) -> Instance:
        unary = self.unary(lattice.size)
        model = LatticeModel(unary, lattice)
        term, bias = model.ising()
        typical_bond = 1.0 if isinstance(lattice.distribution, str) else lattice.distribution
        return SpinInstance(
            network=use.binary(Network((term,), bias, Outputs.SPIN, lattice=lattice.shape)),
            model=model,
            largest_weight=largest_of([np.array(typical_bond)], unary.linear),
            drawing=self.drawing() if self.has_edges and lattice.size <= _DRAWN_UP_TO else None,
            low=self.low,
            objective_name=self.objective_name,
            maximize=unary.maximize,
        )

    def _on_matrix(self, graph: DenseGraph, use: Use) -> Instance:
        unary = self.model(Drawing(graph.diagonal()))
        model = MatrixModel(unary, as_floats(graph.matrix), share=0.5 if self.has_edges and graph.mirrored else 1.0)
        term, bias = model.ising()
        largest = largest_of([np.array(term.weight * model.largest)], bias)
        exponent = normalizing_exponent(largest) if self.normalize else 0
        term = replace(term, weight=ldexp(term.weight, -exponent))
        return SpinInstance(
            network=use.binary(Network((term,), np.ldexp(bias, -exponent), Outputs.SPIN)),
            model=model,
            largest_weight=ldexp(largest, -exponent),
            drawing=None,
            low=self.low,
            objective_name=self.objective_name,
            maximize=unary.maximize,
            names=graph.names,
        )


@dataclass
class SpinInstance(ScoredByParts, NamedVariables, WeightsAsGiven):
    network: Network
    model: Model | MatrixModel | LatticeModel
    largest_weight: float
    drawing: Drawing | None  # if a report can draw the solution on it
    low: int
    objective_name: str = "objective"
    maximize: bool = False
    defines_success: bool = False
    names: Labels | None = None
    chosen: dict[str, Any] = field(default_factory=dict)  # the values used for the problem's open settings

    def defaults(self) -> Defaults:
        return self.precision_defaults() | ({"problem": self.chosen} if self.chosen else {})

    def variable_names(self) -> Labels | None:
        return self.names

    def scoring(self, sites: Sites) -> Scoring:
        return self.model.scoring(sites)

    def solutions(self, answers: np.ndarray) -> np.ndarray:
        return np.where(answers.T, np.int8(1), np.int8(self.low))

    def picture(self) -> dict[str, np.ndarray]:
        return self.drawing.picture() if self.drawing else {}
