"""The travelling salesman: neuron (t, c) says that stop t of the tour is city c."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from mfsim.errors import InputError
from mfsim.formats import Cities, read_tsp
from mfsim.formats.text import narrowed
from mfsim.network import Outputs
from mfsim.network.product import Product
from mfsim.network.quartic import Quartic
from mfsim.problems.base import Defaults, Use, check_size
from mfsim.problems.inputs import array_from
from mfsim.problems.permutation import (
    Cost,
    PermutationProblem,
    Permutations,
    analogue_run,
    centred,
    in_units,
    ramp,
    square_table,
    weights,
)
from mfsim.settings import Data

_NEIGHBOURS = 3
_MOST_QUARTIC_CITIES = 32
_MARGIN = 0.001


class TravellingSalesman(PermutationProblem):
    """The shortest closed tour through every city."""

    kind: str = "tsp"
    file: Data = Field(None, description="A TSPLIB file, or a table of coordinates.")
    coordinates: Data = Field(None, description="Or a row (x, y) for each city.")
    distances: Data = Field(None, description="Or a square matrix, whose entry (i, j) is the way from i to j.")
    energy: Literal["quadratic", "quartic"] = Field(
        "quadratic", description="`quartic`: the fourth-order energy, under which only tours shorter than θ are stable."
    )
    theta: float | None = Field(None, gt=0, description="Holds θ at this length; by default it follows the best tour.")
    patience: int | None = Field(
        None, ge=1, description="The steps without a better tour after which θ lets the best one rest."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(source is not None for source in (self.file, self.coordinates, self.distances)) != 1:
            raise ValueError("give the cities by exactly one of 'file', 'coordinates' and 'distances'")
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
            distances = square_table(self.distances, "problem.distances")
            return Cities(narrowed(np.where(np.eye(len(distances)), 0, distances)))
        source = self.coordinates if self.file is None else self.file
        if isinstance(source, Path):
            return read_tsp(source)
        return Cities.from_coordinates(array_from(source, "problem.coordinates"), "problem.coordinates")

    def build(self, use: Use) -> "Tours":
        outputs, cities = self.neurons(use), self.cities()
        n = len(cities.distances)
        check_size(n * n, f"a tour of {n:,} cities")
        if self.energy == "quartic":
            cost, tuned = self._fourth_order(use, cities.distances)
        elif outputs is Outputs.POTTS:
            cost, tuned = _for_potts(cities.distances)
        else:
            cost, tuned = _for_analogue(cities.distances, use.dynamics)
        return Tours(self.network(outputs, n, cost, tuned), tuned, cities)

    def _fourth_order(self, use: Use, distances: np.ndarray) -> tuple[Cost, Defaults]:
        n, longest = len(distances), float(distances.max())
        if use.dynamics != "id":
            raise InputError("problem.energy = 'quartic' needs the negative resistance of dynamics.kind = 'id'")
        if n > _MOST_QUARTIC_CITIES:
            raise InputError(f"problem.energy = 'quartic' takes at most {_MOST_QUARTIC_CITIES} cities, not {n}")
        if distances.min() < 0:
            raise InputError("problem.energy = 'quartic' needs distances of 0 or more")
        patience = self.patience or 20_000
        theta = self.theta and self.theta / (longest or 1.0)
        term = Quartic(Product(_next_stop(n), in_units(distances, longest)), theta, patience, _MARGIN)
        return Cost(term), {
            "problem": weights(1.0, 0.5, own=-0.1) | {"patience": patience},
            "dynamics": {"beta": 200.0, "alpha": 0.1},
            "run": analogue_run(n, 100_000, 0.02),
        }


@dataclass
class Tours(Permutations):
    cities: Cities
    objective_name: str = "length"

    def costs(self, permutations: np.ndarray) -> np.ndarray:
        legs = self.cities.distances[permutations, np.roll(permutations, -1, axis=1)]
        return np.sort(legs, axis=1).sum(axis=1)  # in one order, so that both directions round alike

    def in_order(self, permutations: np.ndarray) -> np.ndarray:
        """From city 0."""
        n = permutations.shape[1]
        return np.take_along_axis(permutations, (permutations.argmin(axis=1)[:, None] + np.arange(n)) % n, axis=1)

    def picture(self) -> dict[str, np.ndarray]:
        return {} if self.cities.coordinates is None else {"coordinates": self.cities.coordinates}


def _next_stop(n: int) -> np.ndarray:
    return np.roll(np.eye(n), 1, axis=1)


def _in_legs(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distances in units of a good tour's typical leg, and how far each city is from its nearest neighbours."""
    distances = in_units(distances, np.abs(distances).max())
    others = np.sort(distances + np.diag(np.full(len(distances), 2.0)), axis=1)[:, :-1]
    reach = others[:, :_NEIGHBOURS].mean(axis=1) if others.size else np.zeros(1)
    return in_units(distances, reach.mean()), in_units(reach, reach.mean())


def _for_potts(distances: np.ndarray) -> tuple[Cost, Defaults]:
    n = len(distances)
    distances, reach = _in_legs(distances)
    distances = centred(distances + np.diag(0.7 * reach))
    critical = 2 * np.linalg.norm(distances, 2) / n
    return Cost(Product(_next_stop(n), distances), stiffness=0.5 * reach), {
        "problem": weights(4.8, 1.0, rate=0.12),
        "dynamics": {
            "update": "synchronous",
            "beta": ramp(1 / max(0.3 * critical, 0.12), 1 / 0.12),
            "gamma": ramp(-0.7, 1.9),
            "eta": 0.1,
            "noise": ramp(0.3, 0.2),
        },
        "run": {"t_max": 6000, "check_every": 50},
        "output": {"sample_every": 50},
    }


def _for_analogue(distances: np.ndarray, dynamics: str) -> tuple[Cost, Defaults]:
    n = len(distances)
    distances, reach = _in_legs(distances)
    distances = centred(distances + np.diag(reach))
    linear = -np.sort(distances + np.diag(np.full(n, np.inf if n > 2 else 0)), axis=1)[:, :2].sum(axis=1)
    settings: dict[str, Any] = {"beta": ramp(8, 40)} | ({"alpha": ramp(0.2, 0.1)} if dynamics == "id" else {})
    cost = Cost(Product(_next_stop(n), distances), linear, reach)
    return cost, {"problem": weights(1.0, 0.05, bias=0.1), "dynamics": settings, "run": analogue_run(n, 8000, 0.03)}
