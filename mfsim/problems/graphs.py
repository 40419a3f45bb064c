"""What the problems on a graph share: where the graph comes from."""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from mfsim.errors import InputError
from mfsim.formats import Graph, read_graph
from mfsim.formats.checks import is_sparse
from mfsim.formats.frames import as_pandas, listed_edges
from mfsim.formats.graph import QuadraticModel
from mfsim.formats.labels import Labels
from mfsim.formats.models import graph_of_bqm, is_bqm, refuse_other_models
from mfsim.formats.text import remark
from mfsim.memory import require_memory
from mfsim.network.term import Matrix
from mfsim.problems.base import Instance, Problem, check_size
from mfsim.problems.inputs import NamedVariables, labelled_from
from mfsim.settings import Data

_PAPERS_DENSITY = 0.2
_BYTES_AN_EDGE = 150
_GENERATED_BY_DEFAULT = {"generator": "random", "n": 100, "seed": 0}


@dataclass(frozen=True)
class Drawing:
    """A graph, and where its vertices lie if that is known."""

    graph: Graph
    positions: np.ndarray | None = None

    @cached_property
    def adjacency(self) -> Matrix:
        return self.graph.adjacency()

    def picture(self) -> dict[str, np.ndarray]:
        edges = np.column_stack([self.graph.heads, self.graph.tails]).astype(np.int32)
        return {"edges": edges} | ({} if self.positions is None else {"positions": self.positions})


class GraphInstance(Instance, NamedVariables):
    drawing: Drawing

    def variable_names(self) -> Labels | None:
        return self.drawing.graph.names

    def picture(self) -> dict[str, np.ndarray]:
        return self.drawing.picture()


def _path_or_graph(data: Any) -> Path | Graph | None:
    if data is None or isinstance(data, Path | Graph):
        return data
    refuse_other_models(data)
    if is_bqm(data):
        return graph_of_bqm(data)
    if (frame := as_pandas(data)) is not None:
        return listed_edges(frame, "the graph") or Graph.from_matrix(labelled_from(frame, "the graph"), "the graph")
    if hasattr(data, "edges"):
        return Graph.from_networkx(data)
    return Graph.from_matrix(data if is_sparse(data) else labelled_from(data, "the graph"))


class GraphProblem(Problem):
    file: Annotated[Data, AfterValidator(_path_or_graph)] = Field(
        None, description="The graph. From Python, also a matrix, a DataFrame, a NetworkX graph or a dimod model."
    )
    generator: Literal["random", "grid", "planar"] | None = Field(
        None,
        validate_default=True,
        description="Without a file: independent edges (the default), a square mesh, or a Delaunay triangulation.",
    )
    n: int | None = Field(
        None, ge=1, validate_default=True, description="The vertices of a generated graph; by default 100."
    )
    p: float | None = Field(None, ge=0, le=1, description="The chance of each edge of a random graph; by default 0.2.")
    degree: float | None = Field(None, ge=0, description="Or its mean degree.")
    seed: int | None = Field(None, ge=0, validate_default=True, description="Fixes the generated graph; by default 0.")

    takes_models_of: ClassVar[str | None] = None  # the kind of `QuadraticModel` that it can run

    @field_validator("generator", "n", "seed", mode="before")
    @classmethod
    def _default_where_it_applies(cls, value: Any, info: ValidationInfo) -> Any:
        """A setting that does not apply stays None, so that a recorded config holds nothing that would be refused."""
        if value is not None:
            return value.lower() if isinstance(value, str) else value
        if info.data.get("file") is not None:
            return None
        if info.field_name == "n" and info.data.get("generator") == "lattice":
            return None
        return _GENERATED_BY_DEFAULT[str(info.field_name)]

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        given = [key for key in ("generator", "n", "p", "degree", "seed") if getattr(self, key) is not None]
        if given and self.file is not None:
            raise ValueError(f"'{given[0]}' describes a generated graph, so it cannot go with 'file'")
        if self.p is not None and self.degree is not None:
            raise ValueError("give either 'p' or 'degree', not both")
        if self.generator != "random" and (self.p is not None or self.degree is not None):
            raise ValueError(f"'p' and 'degree' are for random graphs, not for a {self.generator} graph")
        if self.degree is not None and self.n is not None and self.degree > self.n - 1:
            raise ValueError(f"a graph of {self.n} vertices cannot have a degree of {self.degree:g}")
        return self

    def is_random(self) -> bool:
        """Whether the seed changes the generated instance."""
        return self.generator in ("random", "planar")

    def remark_on_idle_seed(self) -> None:
        """Such a seed is not refused, since one sweep may vary both it and the generator."""
        if self.seed and not self.is_random():
            remark(f"problem.seed changes nothing here, since no part of this {self.generator} is drawn at random.")

    def read(self, path: Path) -> Graph:
        return read_graph(path)

    def drawing(self) -> Drawing:
        if self.file is not None:
            graph = self.read(self.file) if isinstance(self.file, Path) else self.file
            source = str(self.file) if isinstance(self.file, Path) else "the graph"
            check_size(graph.size, source)
            if isinstance(graph, QuadraticModel) and self.takes_models_of not in graph.problems:
                (stated,) = graph.problems
                raise InputError(
                    f"{source} states that its problem is '{stated}', so it cannot be run as '{self.kind}'. "
                    f"Ask for '{stated}'."
                )
            return Drawing(graph)
        assert self.n is not None
        check_size(self.n, f"problem.n = {self.n}")
        self.remark_on_idle_seed()
        rng = np.random.default_rng(self.seed)
        if self.generator == "grid":
            return grid_graph(self.n)
        if self.generator == "planar":
            return planar_graph(self.n, rng)
        if self.degree is not None:
            return random_graph(self.n, self.degree / max(self.n - 1, 1), rng)
        return random_graph(self.n, _PAPERS_DENSITY if self.p is None else self.p, rng)


def random_graph(n: int, p: float, rng: np.random.Generator) -> Drawing:
    """Erdős and Rényi's G(n, p), in time that follows the edges, not the pairs."""
    pairs = n * (n - 1) // 2
    what = f"a random graph of {n:,} vertices and {p * pairs:,.0f} edges"
    require_memory(p * pairs * _BYTES_AN_EDGE, what, "Lower problem.p, or set problem.degree.")
    chosen = np.sort(rng.choice(pairs, rng.binomial(pairs, p), replace=False, shuffle=False))
    pairs_before = np.arange(n).cumsum() - np.arange(n)
    tails = np.searchsorted(pairs_before, chosen, side="right") - 1
    return _drawn(n, chosen - pairs_before[tails], tails)


def grid_graph(n: int) -> Drawing:
    """A grid that is as square as n allows. Its last row may be short."""
    width, vertices = isqrt(n - 1) + 1, np.arange(n)
    rows, columns = np.divmod(vertices, width)
    left, upper = vertices[:-1][columns[1:] > 0], vertices[:-width]
    return _drawn(n, np.r_[left, upper], np.r_[left + 1, upper + width], np.column_stack([columns, rows]) / width)


def planar_graph(n: int, rng: np.random.Generator) -> Drawing:
    """The Delaunay triangulation of points drawn evenly from the unit square."""
    from scipy.spatial import Delaunay

    points = rng.random((n, 2))
    if n < 3:
        return _drawn(n, np.arange(n - 1), np.arange(1, n), points)
    starts, neighbours = Delaunay(points).vertex_neighbor_vertices
    vertices = np.repeat(np.arange(n), np.diff(starts))
    once = vertices < neighbours
    return _drawn(n, vertices[once], neighbours[once], points)


def _drawn(n: int, heads: np.ndarray, tails: np.ndarray, positions: np.ndarray | None = None) -> Drawing:
    graph = Graph(n, heads.astype(np.int64), tails.astype(np.int64), np.ones(len(heads), np.int64))
    return Drawing(graph, positions)
