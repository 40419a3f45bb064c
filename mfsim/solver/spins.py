"""Max-cut, QUBO and Ising: what can be solved exactly is, and the core that remains is annealed."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from mfsim.errors import InputError
from mfsim.formats.models import graph_of_pairs, in_order, unpack_bqm
from mfsim.problems import PROBLEMS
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
    settings = ("maximize", "bias", "offset", "number")

    def __init__(self, kind: str, data: Any, **settings: Any) -> None:
        if hasattr(data, "vartype"):
            data, settings = _from_dimod(kind, data, settings)
        elif isinstance(data, Mapping):
            data = graph_of_pairs(data, {} if kind == "maxcut" else settings.pop("bias", {}))
        if kind == "maxcut":
            settings.pop("maximize", None)
        self.problem = cast(SpinProblem, PROBLEMS.parse({"kind": kind, "file": data, **settings}))
        drawing = self.problem.drawing()
        if isinstance(bias := settings.get("bias"), Mapping):
            self.problem = self.problem.model_copy(update={"bias": in_order(bias, drawing.graph)})
        self.source, self.model = drawing.graph, self.problem.model(drawing)
        self.objective_name, self.maximize = self.problem.objective_name, self.model.maximize
        self.size, self.values, self._mirrored = self.model.size, (self.problem.low, 1), kind == "maxcut"

    def canonical(self, solution: np.ndarray) -> np.ndarray:
        return solution ^ solution[0] if self._mirrored else solution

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


def _from_dimod(kind: str, bqm: Any, settings: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    own_kind, graph, own = unpack_bqm(bqm)
    if kind != own_kind or own.keys() & settings.keys():
        raise InputError(f"this dimod model is a whole {own_kind} problem; leave out `problem`, `bias` and `offset`")
    return graph, settings | own


def as_spins(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0, np.int8(1), np.int8(-1))
