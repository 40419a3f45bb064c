"""Tours and assignments: Potts annealing from many starts, each followed by a descent.

Tours first start from nearest neighbours, since annealing some hundreds of cities takes longer than anyone waits.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from mfsim.config import Config
from mfsim.errors import InputError
from mfsim.formats.checks import is_sparse
from mfsim.formats.cities import titled_axes
from mfsim.problems.inputs import labelled_from
from mfsim.problems.qap import Assignments
from mfsim.problems.tsp import Tours
from mfsim.solver.enumeration import permutations
from mfsim.solver.restarts import Restarts
from mfsim.solver.search import RankSearch
from mfsim.solver.strategy import Strategy
from mfsim.solver.swaps import exchange_places, nearest_neighbour_tour, shorten

_ROUNDING = 1e-14
_SMALL = 1000  # neurons, up to which a batch of few trials would spend its time on checks
_LARGE = 150_000  # past which even winding up a batch of several would overrun a limit of seconds
_SHORTEST, _LONGEST = 50, 3200  # steps


class PermutationStrategy(Strategy):
    """Solves tours and assignments.

    From Python, a tour is a matrix of coordinates or of distances, and an assignment a pair of matrices.
    """

    def __init__(self, kind: str, data: Any) -> None:
        self._problem = {"kind": kind} | _as_settings(kind, data)
        config = Config.parse({"problem": self._problem})
        instance: Any = config.problem.build(config.use())
        self.instance, self.objective_name = instance, instance.objective_name
        self.source = instance.cities if kind == "tsp" else instance.matrices
        self.size = isqrt(instance.network.size)
        self.values, self._improve = range(self.size), _descent(instance)
        self._reversible = kind == "tsp" and np.array_equal(instance.cities.distances, instance.cities.distances.T)

    def canonical(self, solution: np.ndarray) -> np.ndarray:
        backwards = self._reversible and self.size > 2 and solution[1] > solution[-1]
        return np.roll(solution[::-1], 1) if backwards else solution

    def run(self, search: RankSearch) -> None:
        instance, size = self.instance, self.instance.network.size
        if (every := permutations(self.size, fixed=int(isinstance(instance, Tours)))) is not None:
            return search.offer_all(every, instance.costs(every).astype(float))
        if self.start is not None:
            self._descend(search, self.start[None].copy(), search.over)
        if isinstance(instance, Tours):
            for turn, city in enumerate(range(search.rank % self.size, self.size, search.ranks)):
                tour = nearest_neighbour_tour(instance.cities.distances, city)
                self._descend(search, tour[None], search.over if turn else lambda: bool(search.stop))
                if search.over():
                    return None
        batch = {"trials": 64 if size <= _SMALL else 16 if size <= _LARGE else 1}
        engine = Restarts(search, instance, problem=self._problem, run=batch, output={"final_state": True})
        for steps in _run_lengths():
            found = engine.run(run={"t_max": engine.affordable(steps)})
            self._descend(search, _completed(found), search.over, found["objective"])
            if search.over():
                break

    def _descend(self, search: RankSearch, rows: np.ndarray, late: Callable[[], bool], bare: Any = np.nan) -> None:
        """Offer the permutations after their descent, or after one pass of it once it is `late`."""
        busy = np.ones(len(rows), bool)
        self._improve(rows, busy)
        while busy.any() and not late():
            self._improve(rows, busy)
        rows = self.instance.in_order(rows)
        costs = self.instance.costs(rows).astype(float)
        search.offer(rows, costs, bare, cut_short=bool(busy[costs.argmin()]))


def _run_lengths() -> Iterator[int]:
    """Slow annealing ends lower, but fast annealing ends in more places. Each length gets about the same time."""
    for run in count(1):
        yield min(_SHORTEST * (run & -run), _LONGEST)


def _as_settings(kind: str, data: Any) -> dict[str, Any]:
    if isinstance(data, Path):
        return {"file": data}
    if kind == "tsp":
        return {"distances" if _is_distances(data) else "coordinates": data}
    if not hasattr(data, "__len__") or len(data) != 2:
        raise InputError("an assignment is a QAPLIB file, or a pair of square matrices (a, b).")
    return {"a": data[0], "b": data[1]}


def _is_distances(data: Any) -> bool:
    """Two or three cities give a square table either way, and then only distances have a diagonal of zeros."""
    if is_sparse(data):
        return True
    labelled = labelled_from(data, "the cities").aligned()
    if labelled.rows != labelled.columns and titled_axes(labelled.columns or ()):
        return False
    table = labelled.values
    return table.ndim == 2 and table.shape[0] == table.shape[1] and (len(table) > 3 or not table.diagonal().any())


def _completed(found: dict[str, np.ndarray]) -> np.ndarray:
    """Each trial's best permutation or, if it showed none, the nearest to its last outputs."""
    rows = found["solution"].copy()
    for trial in np.flatnonzero(np.isnan(found["objective"])):
        board = np.nan_to_num(found["x"][trial]).reshape(rows.shape[1], -1)
        rows[trial] = linear_sum_assignment(board, maximize=True)[1]
    return rows


def _descent(instance: Tours | Assignments) -> Callable[[np.ndarray, np.ndarray], None]:
    if isinstance(instance, Tours):
        d = np.ascontiguousarray(instance.cities.distances, float)
        return partial(shorten, d, np.array_equal(d, d.T), _ROUNDING * np.abs(d).max())
    a, b = (np.ascontiguousarray(matrix, float) for matrix in (instance.matrices.a, instance.matrices.b))
    return partial(exchange_places, a, b, _ROUNDING * len(a) * np.abs(a).max() * np.abs(b).max())
