"""Max-cut, QUBO and Ising: what can be solved exactly is, and the core that remains is annealed."""

from collections.abc import Mapping
from typing import Any, ClassVar, cast

import numpy as np

from mfsim.errors import InputError
from mfsim.formats import Graph
from mfsim.formats.checks import is_sparse
from mfsim.formats.frames import as_pandas
from mfsim.formats.labels import are_whole_numbers, only_count
from mfsim.formats.models import graph_of_pairs
from mfsim.problems import PROBLEMS
from mfsim.problems.inputs import array_from
from mfsim.problems.spins import SpinProblem
from mfsim.solver.chains import neighbours
from mfsim.solver.descent import Landscape, satisfies_all
from mfsim.solver.elimination import Elimination
from mfsim.solver.enumeration import lowest_states
from mfsim.solver.gathering import Rounds
from mfsim.solver.search import RankSearch
from mfsim.solver.strategy import Strategy

_NEIGHBOURS = 64  # of each kept answer


class SpinStrategy(Strategy):
    settings: ClassVar[tuple[str, ...]] = ("maximize", "bias", "offset", "number")

    def __init__(self, kind: str, data: Any, **settings: Any) -> None:
        if isinstance(data, Mapping) and not is_sparse(data):
            data, settings = _from_pairs(data, settings)
        self.problem = cast(SpinProblem, PROBLEMS.parse({"kind": kind, "file": data, **settings}))
        drawing = self.problem.drawing()
        self.source, self.model = drawing.graph, self.problem.model(drawing)
        self.objective_name, self.maximize = self.problem.objective_name, self.model.maximize
        self.size, self.values = self.model.size, (self.problem.low, 1)

    def run(self, search: RankSearch) -> None:
        model = self.model
        start = None if self.start is None else as_spins(self.start)
        if start is not None:
            search.keep(*self._judged(start[:, None]))
        if (lowest := lowest_states(model, 2 * search.limits.keep)) is not None:
            return search.offer_all(*self._judged(lowest.T))
        with search.setting_up():
            reduction, landscape, expanded = Elimination.of(model), Landscape.of(*model.ising), set[bytes]()
        if (lowest := lowest_states(reduction.core, 2 * search.limits.keep)) is not None:
            search.offer_all(*self._judged(reduction.restored(lowest.T)))
            return self._look_around(search, landscape, expanded)
        with search.setting_up():
            rounds = Rounds(reduction.core, search, None if start is None else start[reduction.kept])
        for spins, objectives, bare in rounds.batches():
            whole, before = reduction.restored(spins), search.tally.score
            objectives = model.objective(whole) if reduction.rounds else objectives
            if bare is None:
                search.keep(self.solutions(whole), objectives)
            else:
                search.offer(self.solutions(whole), objectives, bare)
            if search.tally.score < before and satisfies_all(landscape, whole[:, np.argmin(search.sign * objectives)]):
                search.prove("bound")
            self._look_around(search, landscape, expanded)
            if search.over():
                break

    def _look_around(self, search: RankSearch, landscape: Landscape, expanded: set[bytes]) -> None:
        """Runners-up are mostly a move away from a better answer, where no trial ends."""
        while fresh := [(key, answer) for key, (_, answer) in search.tally.answers.items() if key not in expanded]:
            for key, answer in fresh:
                if search.over():
                    return
                if key in search.tally.answers:
                    expanded.add(key)
                    spins = as_spins(answer)
                    search.keep(*self._judged(neighbours(landscape, spins, min(search.limits.keep, _NEIGHBOURS))))

    def _judged(self, spins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.solutions(spins), self.model.objective(np.ascontiguousarray(spins))

    def solutions(self, spins: np.ndarray) -> np.ndarray:
        return np.maximum(spins.T, self.problem.low)


class MaxCutStrategy(SpinStrategy):
    settings = ("maximize",)

    def __init__(self, kind: str, data: Any, maximize: bool = True) -> None:
        if not maximize:
            raise InputError("a max-cut is always maximised. For the least cut, negate the weights.")
        super().__init__(kind, data)

    def canonical(self, solution: np.ndarray) -> np.ndarray:
        """A cut is the same with its sides swapped."""
        return solution ^ solution[0]


def _from_pairs(couplings: Mapping[Any, Any], settings: dict[str, Any]) -> tuple[Graph, dict[str, Any]]:
    """The graph and settings of a dictionary of couplings.

    As in dimod, the bias may bring variables of its own, and a list is for the variables 0, 1, 2 and so on.
    """
    bias: Any = settings.get("bias")
    graph = graph_of_pairs(couplings)
    are_numbered = are_whole_numbers(graph.names or ())
    if (series := as_pandas(bias)) is not None:
        if series.ndim == 1 and series.index.is_unique and (are_numbered or not only_count(tuple(series.index))):
            bias = series.to_dict()
    elif are_numbered and isinstance(bias, list | tuple | np.ndarray) and array_from(bias, "bias").ndim == 1:
        bias = dict(enumerate(bias))
    if isinstance(bias, Mapping):
        return graph_of_pairs(couplings, variables=bias), settings | {"bias": bias}
    return graph, settings


def as_spins(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0, np.int8(1), np.int8(-1))
