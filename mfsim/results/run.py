"""The result of one run."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mfsim.network.computed import Computed
from mfsim.results.display import Summarised, data_frame, run_html
from mfsim.results.files.stored_arrays import StoredArray
from mfsim.results.schema import RunSummary

if TYPE_CHECKING:
    from pandas import DataFrame

GROUPS = "trials", "trace", "network"  # of a run's arrays
LONGEST_LISTED = 10**6  # values of a solution, past which a summary leaves it out


class Arrays(dict[str, Any]):
    """Arrays by name: `trials["success"]` or `trials.success`. A large one is read when it is first used."""

    def __getitem__(self, name: str) -> Any:
        if isinstance(value := super().__getitem__(name), Computed | StoredArray):
            value = self[name] = np.asarray(value)
        return value

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def values(self) -> Any:
        return [self[name] for name in self]

    def items(self) -> Any:
        return [(name, self[name]) for name in self]

    def __iter__(self) -> Iterator[str]:
        """Defined, so that `dict(arrays)` goes through `__getitem__`."""
        return super().__iter__()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.as_they_are(),)

    def as_they_are(self) -> dict[str, Any]:
        """The arrays, without reading any that are still on disk."""
        return dict(super().items())

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"there is no '{name}', only {', '.join(self)}")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


@dataclass(repr=False)
class Run(Summarised):
    """The summary's entries are attributes too, so `run.success_rate` works, as does `run["trace/energy"]`."""

    summary: RunSummary
    config: dict[str, Any]  # every value that was used
    provenance: dict[str, Any]  # hosts, versions and hashes of the inputs
    trials: Arrays
    trace: Arrays
    network: Arrays = field(default_factory=Arrays)  # each neuron's module, and what is needed to draw a solution
    path: Path | None = None

    def __getattr__(self, name: str) -> Any:
        value = super().__getattr__(name)
        if name == "best_solution" and value is None and self.summary["best_trial"] is not None:
            return np.asarray(self.trials.as_they_are()["solution"][self.summary["best_trial"]])
        return value

    def __getitem__(self, dataset: str) -> Any:
        group, name = dataset.strip("/").split("/")
        return getattr(self, group)[name]

    def _ipython_key_completions_(self) -> list[str]:
        return [f"{group}/{name}" for group in GROUPS for name in getattr(self, group)]

    def to_dataframe(self) -> "DataFrame":
        """A row for each trial, with the arrays of `trials` that hold one value for each. It needs pandas."""
        names = (name for name, array in self.trials.as_they_are().items() if len(array.shape) == 1)
        return data_frame({name: self.trials[name] for name in sorted(names)}, "trial")

    def without_arrays(self) -> "Run":
        return replace(self, trials=Arrays(), trace=Arrays(), network=Arrays())

    def __repr__(self) -> str:
        shown = "problem", "dynamics", "trials", "modules", "success_rate", "best_objective"
        mark = "" if self.summary["complete"] else "unfinished, "
        return f"Run({mark}{', '.join(f'{key}={getattr(self, key)!r}' for key in shown)})"

    def _repr_html_(self) -> str:
        return run_html(self.summary, self.config["exchange"]["t_com"])
