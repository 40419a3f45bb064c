"""What `solve` asks of a family of problems.

A strategy is one class in one file, with a line in `STRATEGIES`. Every rank builds it and calls `run`,
alone and with trial numbers of its own, so a strategy knows nothing of ranks, signals or files:

    def run(self, search):
        engine = Restarts(search, problem=..., dynamics={"kind": "meanfield"}, run={"trials": 16})
        for steps in doubling(100):
            found = engine.run(run={"t_max": engine.affordable(steps)})
            search.offer(found["solution"], found["objective"])
            if search.over():
                return
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np

from mfsim.errors import InputError, nearest
from mfsim.formats import Assignment, Cities, Graph
from mfsim.formats.labels import Labels
from mfsim.solver.search import RankSearch

STRATEGIES = {
    "maxcut": "spins:MaxCutStrategy",
    "qubo": "spins:SpinStrategy",
    "ising": "spins:SpinStrategy",
    "coloring": "coloring:ColoringStrategy",
    "partition": "partition:PartitionStrategy",
    "linear": "linear:LinearStrategy",
    "tsp": "permutations:PermutationStrategy",
    "qap": "permutations:PermutationStrategy",
}


class Strategy(ABC):
    settings: ClassVar[tuple[str, ...]] = ()  # the keywords of `solve` that it takes, such as "colors"

    objective_name: str = "objective"
    maximize: bool = False
    target: float | None = None  # a value that ends the search as a success, unless the user names another
    source: Graph | Cities | Assignment | None = None  # as read, for the names in a solution file
    size: int  # of a solution
    values: Sequence[int] | None = None  # that its entries can take, unless they are real
    start: np.ndarray | None = None  # the user's answer, checked against those two; `run` must not end worse

    @abstractmethod
    def __init__(self, kind: str, data: Any, **settings: Any) -> None:
        """Read and check the instance: an absolute path, or the user's object. Only given settings are passed."""

    @abstractmethod
    def run(self, search: RankSearch) -> None:
        """Offer answers until `search.over()`, and at least one however late it is.

        Returning earlier says that nothing better can be found, and stops the other ranks too.
        """

    def names(self) -> Labels | None:
        """The names of the entries of a solution, or of a tour's cities, if the instance has any."""
        return None if self.source is None else self.source.names

    def canonical(self, solution: np.ndarray) -> np.ndarray:
        """One form for solutions that are the same answer, such as a tour and its reverse."""
        return solution


def strategy_for(kind: str, data: Any, settings: dict[str, Any]) -> Strategy:
    if kind not in STRATEGIES:
        raise InputError(f"there is no problem '{kind}' to solve. {nearest(kind, STRATEGIES)}")
    cls = resolve_name(f"{__package__}.{STRATEGIES[kind]}")
    if settings.get("maximize") is False and "maximize" not in cls.settings:  # such a problem is minimised anyway
        settings = {name: value for name, value in settings.items() if name != "maximize"}
    for name in settings.keys() - cls.settings:
        known = [*cls.settings, "problem", "time_limit", "target", "seed", "start", "keep", "ranks", "out"]
        raise InputError(f"the problem {kind} has no setting '{name}'. {nearest(name, known)}")
    return cls(kind, data, **settings)
