"""The result of one run."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

STATUSES = "unfinished", "settled", "solved", "timeout", "diverged"
UNFINISHED, SETTLED, SOLVED, TIMEOUT, DIVERGED = range(len(STATUSES))


class Arrays(dict[str, Any]):
    """Arrays by name: `trials["success"]` or `trials.success`."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"there is no '{name}', only {', '.join(self)}")
        return self[name]


@dataclass(repr=False)
class Run:
    """The summary's entries are attributes too, so `run.success_rate` works, as does `run["trace/energy"]`."""

    summary: dict[str, Any]
    config: dict[str, Any]  # every value that was used
    provenance: dict[str, Any]  # hosts, versions and hashes of the inputs
    trials: Arrays
    trace: Arrays
    network: Arrays = field(default_factory=Arrays)  # each neuron's module, and what is needed to draw a solution
    path: Path | None = None

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("summary", ()):
            raise AttributeError(name)
        return self.summary[name]

    def __getitem__(self, dataset: str) -> Any:
        group, name = dataset.strip("/").split("/")
        return getattr(self, group)[name]

    def without_arrays(self) -> "Run":
        return replace(self, trials=Arrays(), trace=Arrays(), network=Arrays())

    def __repr__(self) -> str:
        shown = "problem", "dynamics", "trials", "modules", "success_rate", "best_objective"
        return f"Run({', '.join(f'{key}={self.summary[key]!r}' for key in shown)})"
