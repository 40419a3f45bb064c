"""The travelling salesman: neuron (t, c) says that stop t of the tour is city c."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import scipy
from pydantic import Field, ValidationInfo, field_validator, model_validator

from mfsim.errors import InputError
from mfsim.formats import Cities, read_tsp
from mfsim.formats.cities import MAX_CITIES
from mfsim.formats.text import narrowed
from mfsim.network import Outputs
from mfsim.network.scales import Scales
from mfsim.network.terms.product import Product
from mfsim.network.terms.quartic import Quartic
from mfsim.problems.base import Defaults, Trait, Use, check_size
from mfsim.problems.inputs import labelled_from, square_array_from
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

_RANDOM_BY_DEFAULT = {"n": 10, "seed": 0}
_SOURCES = "file", "coordinates", "distances"
_NEIGHBOURS = 3
_MOST_QUARTIC_CITIES = 32


class TravellingSalesman(PermutationProblem):
    """The shortest closed tour through every city."""

    kind: str = "tsp"
    file: Data = Field(None, description="A TSPLIB file, or a table of coordinates.")
    coordinates: Data = Field(None, description="Or a row (x, y) for each city.")
    distances: Data = Field(None, description="Or a square matrix, whose entry (i, j) is the way from i to j.")
    n: int | None = Field(
        None,
        ge=1,
        le=MAX_CITIES,
        validate_default=True,
        description="Or this many random cities in the unit square, by default 10,",
    )
    seed: int | None = Field(None, ge=0, validate_default=True, description="drawn with this seed, by default 0.")
    energy: Literal["quadratic", "quartic"] = Field(
        "quadratic", description="`quartic`: the fourth-order energy, under which only tours shorter than θ are stable."
    )
    theta: float | None = Field(None, gt=0, description="Holds θ at this length; by default it follows the best tour.")
    patience: int | None = Field(
        None, ge=1, description="The steps that θ takes to creep back after each better tour; by default 500 n²."
    )

    @field_validator("n", "seed", mode="before")
    @classmethod
    def _default_for_random_cities(cls, value: Any, info: ValidationInfo) -> Any:
        """Give the defaults of random cities.

        Beside given cities they stay None, so that a recorded config holds nothing that would be refused.
        """
        if value is None and all(info.data.get(source) is None for source in _SOURCES):
            return _RANDOM_BY_DEFAULT[str(info.field_name)]
        return value

    @model_validator(mode="after")
    def _check(self) -> Self:
        are_random = self.n is not None or self.seed is not None
        if are_random + sum(getattr(self, source) is not None for source in _SOURCES) > 1:
            raise ValueError("give the cities by only one of 'file', 'coordinates', 'distances', and 'n' with 'seed'")
        if self.energy == "quadratic" and (self.theta or self.patience):
            raise ValueError("""'theta' and 'patience' need energy = "quartic\"""")
        if self.energy == "quartic" and self.coupling == "dense":
            raise ValueError("a fourth-order energy has no matrix; leave 'coupling' out")
        return self

    @property
    def default_dynamics(self) -> str:  # type: ignore[override]
        return "id" if self.energy == "quartic" else "meanfield"

    def cities(self) -> Cities:
        if self.distances is not None:
            distances, names, _ = square_array_from(self.distances, "problem.distances")
            return Cities(narrowed(np.where(np.eye(len(distances)), 0, distances)), names=names)
        source = self.coordinates if self.file is None else self.file
        if self.n is not None:
            return Cities.from_coordinates(np.random.default_rng(self.seed).random((self.n, 2)))
        if isinstance(source, Path):
            return read_tsp(source)
        return Cities.from_labelled(labelled_from(source, "problem.coordinates"), "problem.coordinates")

    def build(self, use: Use) -> "Tours":
        outputs, cities = self.neurons(use), self.cities()
        n = len(cities.distances)
        check_size(n * n, f"a tour of {n:,} cities")
        if self.energy == "quartic":
            cost, tuned = self._fourth_order(use, cities.distances)
        elif outputs is Outputs.POTTS:
            cost, tuned = _for_potts(cities.distances, use)
        else:
            cost, tuned = _for_analogue(cities.distances, use)
        tuned = self.adapted(tuned)
        if isinstance(cost.term, Quartic):
            tuned["problem"]["patience"] = cost.term.patience
        return Tours(self.network(outputs, n, cost, tuned["problem"]), tuned, cities)

    def _fourth_order(self, use: Use, distances: np.ndarray) -> tuple[Cost, Defaults]:
        n, longest = len(distances), float(distances.max())
        if Trait.NEGATIVE_RESISTANCE not in use.traits:
            raise InputError("problem.energy = 'quartic' needs the negative resistance of dynamics.kind = 'id'")
        if n > _MOST_QUARTIC_CITIES:
            raise InputError(f"problem.energy = 'quartic' takes at most {_MOST_QUARTIC_CITIES} cities, not {n}")
        if distances.min() < 0:
            raise InputError("problem.energy = 'quartic' needs distances of 0 or more")
        patience = self.patience or 500 * n * n
        alpha, dt = 0.4, 0.025  # with C = −α, an active neuron holds just while its cost input is positive
        theta = self.theta and self.theta / (longest or 1.0)
        term = Quartic(Product(_next_stop(n), in_units(distances, longest)), theta, patience)
        return Cost(term), {
            "problem": weights(1.0, 0.22, own=-alpha),
            **for_analogue(use, {"beta": 1e7, "alpha": alpha, "tau_x": 0.07}, n, (3 * patience + 50_000) * dt, dt),
        }


@dataclass
class Tours(Permutations):
    cities: Cities
    objective_name: str = "length"

    def costs(self, permutations: np.ndarray) -> np.ndarray:
        legs = self.cities.distances[permutations, np.roll(permutations, -1, axis=1)]
        return np.sort(legs, axis=1).sum(axis=1)  # in one order, so that both directions round alike

    def in_order(self, permutations: np.ndarray) -> np.ndarray:
        """The tours, turned so that each starts from city 0."""
        n = permutations.shape[1]
        return np.take_along_axis(permutations, (permutations.argmin(axis=1)[:, None] + np.arange(n)) % n, axis=1)

    def estimate_scales(self) -> Scales:
        """The scales of the terms that have a matrix."""
        return Scales(replace(self.network, terms=tuple(t for t in self.network.terms if not isinstance(t, Quartic))))

    def picture(self) -> dict[str, np.ndarray]:
        return {} if self.cities.coordinates is None else {"coordinates": self.cities.coordinates}


def _next_stop(n: int) -> np.ndarray:
    return np.roll(np.eye(n), 1, axis=1)


def _in_legs(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distances in units of a good tour's typical leg, and how far each city is from its nearest neighbours."""
    n = len(distances)
    if n < 3:
        return np.zeros((n, n)), np.zeros(n)
    distances = _without_tolls(in_units(distances, np.abs(distances).max()))
    tree = scipy.sparse.csgraph.minimum_spanning_tree(distances + 3).sum() - 3 * (n - 1)  # 0 is no edge
    ranked = _ranked(distances)
    # On a map no way is longer than the spanning tree. A huge one stands for a closed road, and long will do.
    distances = np.minimum(distances, max(tree, 8 * np.quantile(ranked, 0.25)) or 1.0)
    reach = np.maximum(_ranked(distances)[:, :_NEIGHBOURS].mean(axis=1), 0)
    leg = max(reach.mean(), tree / n)  # tight clusters make neighbours near, though the tour has far to go
    return in_units(distances, leg), in_units(reach, leg)


def _without_tolls(distances: np.ndarray) -> np.ndarray:
    """What every tour pays changes no choice but blurs the scale: a toll on all legs, or on a remote city's."""
    ranked = _ranked(distances)
    shortest, wide = ranked.min(), np.median(ranked[:, : 3 * _NEIGHBOURS][:, -1])
    everywhere = shortest - np.clip(shortest, 0, wide - shortest)
    remote = np.maximum(_ranked(np.minimum(distances, distances.T))[:, 0] - wide, 0)
    return (distances - everywhere - np.add.outer(remote, remote)) * (1 - np.eye(len(distances)))


def _ranked(distances: np.ndarray) -> np.ndarray:
    """The distances from each city to the others, the nearest first."""
    return np.sort(distances + np.diag(np.full(len(distances), np.inf)), axis=1)[:, :-1]


def _for_potts(distances: np.ndarray, use: Use) -> tuple[Cost, Defaults]:
    n = len(distances)
    distances, reach = _in_legs(distances)
    distances = centred(distances + np.diag(0.4 * reach))
    critical, cold = 2 * np.linalg.norm(distances, 2) / n, 0.15
    dynamics = {
        "update": "synchronous",
        "beta": schedule(1 / max(0.4 * critical, cold), 1 / cold),
        "gamma": schedule(-0.7, 1.6),
        "eta": 0.11,
        "noise": schedule(0.5, 0.25),
    }
    return Cost.of(_next_stop(n), distances, 0.0, 0.55 * reach), {
        "problem": weights(4.2, 1.0, rate=0.08),
        **for_potts(use, dynamics, n, 8000),
    }


def _for_analogue(distances: np.ndarray, use: Use) -> tuple[Cost, Defaults]:
    n = len(distances)
    distances, reach = _in_legs(distances)
    # A tour must not gain by leaving a city out, so the cost is weaker where the map is wider.
    weight = 0.09 / max(distances.mean(), 1.5)
    distances = centred(distances + np.diag(0.3 * reach))
    two_nearest = _ranked(distances)[:, :2].sum(axis=1)
    dynamics: dict[str, Any] = {"beta": schedule(12, 80), "noise": schedule(0.025, 0)}
    own = 0.1
    if Trait.NEGATIVE_RESISTANCE in use.traits:
        own, dynamics = 0.0, dynamics | {"noise": schedule(0.015, 0), "alpha": schedule(0.12, 0.05), "tau_x": 0.01}
    return Cost.of(_next_stop(n), distances, -0.45 * two_nearest, 0.7 * reach), {
        "problem": weights(1.0, weight, own),
        **for_analogue(use, dynamics, n, 200, 0.025),
    }
