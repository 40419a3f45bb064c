"""Max-cut, QUBO and Ising: longer and longer runs, whose best parts are gathered in one answer."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

import numpy as np

from mfsim.errors import InputError
from mfsim.formats.models import graph_of_pairs, in_order, unpack_bqm
from mfsim.problems import PROBLEMS
from mfsim.problems.spins import SpinProblem
from mfsim.solver.annealer import Annealer, Samples, Tuning
from mfsim.solver.chains import neighbours
from mfsim.solver.descent import Landscape, satisfies_all
from mfsim.solver.enumeration import lowest_states
from mfsim.solver.search import RankSearch
from mfsim.solver.strategy import Strategy

_FIRST_STEPS, _GROWTH = 32, 1.4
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
        landscape, expanded = Landscape.of(*model.ising), set[bytes]()
        for batch in self._batches(search, start):
            search.offer(self.solutions(batch.spins), batch.objectives, batch.bare)
            if not search.tally.proof and satisfies_all(landscape, batch.spins[:, batch.best(search)]):
                search.prove("bound")
            self._look_around(search, landscape, expanded)
            if search.over():
                break

    def _batches(self, search: RankSearch, start: np.ndarray | None) -> Iterator[Samples]:
        """In each round the best tuning so far meets a random one, and the runs grow longer."""
        model = self.model
        if not model.ising[0].nnz:
            spins = as_spins(model.ising[1])[:, None]
            yield Samples(spins, model.objective(spins), None)
            return
        champion, steps, longest = Tuning(), float(_FIRST_STEPS), max(1000, 10 * model.size)
        with search.setting_up():
            annealer, rng = Annealer(model, search, _FIRST_STEPS, champion, start), search.generator()
        while True:
            merits = {}
            for tuning in champion, Tuning.drawn(rng):
                yield (batch := annealer.improve(annealer.job(annealer.engine.affordable(round(steps)), tuning)))
                merits[tuning] = np.sort(search.sign * batch.objectives)[1 : len(batch.objectives) // 2 + 1].mean()
                yield from annealer.walk(batch, steps)
            champion, steps = min(merits, key=merits.__getitem__), min(steps * _GROWTH, longest)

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
