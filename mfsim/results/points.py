"""What a sweep knows of its points: which there are, and what became of each."""

from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, Self

from mfsim.results.costs import Wire, Workload

DONE, DIVERGED, FAILED, MISSING = "done", "diverged", "failed", "missing"


@dataclass(frozen=True)
class Outline:
    """A sweep as it was planned."""

    config: dict[str, Any]  # as written, without [sweep]
    axes: dict[str, list[Any]]
    values: list[dict[str, Any]]  # of each point, by axis, as they run
    keys: list[str]  # of each point: a hash of all that decides its result
    modules: list[int]  # of each point
    modules_follow_ranks: bool | None
    automatic: dict[str, list[Any]]  # settings left open that differ between points, with each point's value
    notes: list[str]
    asked: list[dict[str, Any]] = field(default_factory=list)  # of each point, the values that run as others
    first_release: bool = True  # whether mfsim 0.1.0, whose files lack this field, started it

    def as_asked(self) -> list[dict[str, Any]]:
        """`values`, as they were written."""
        return [values | (asked or {}) for values, asked in zip_longest(self.values, self.asked)]


@dataclass(frozen=True)
class Timing:
    """Of a point that had its ranks to itself."""

    steps: int  # in each repeat
    step_seconds: list[float]  # of each repeat, for one step of all trials
    exchange_share: float
    hosts: int
    oversubscribed: bool


@dataclass(frozen=True)
class Record:
    """What became of a point, less its arrays."""

    status: str = MISSING
    reason: str = ""
    summary: dict[str, Any] = field(default_factory=dict)  # its run's
    trial_steps: tuple[float, float, float] | None = None  # the mean length of a trial, and its 95% interval
    objective: tuple[float, float, float] | None = None  # likewise, over the trials that have one
    tau_steps: float = 1.0  # steps in one τ
    timing: Timing | None = None
    workload: Workload | None = None
    wire: Wire | None = None  # as measured between the point's own ranks

    @property
    def finished(self) -> bool:
        return self.status in (DONE, DIVERGED)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {"timing": Timing, "workload": Workload.of_any_format, "wire": Wire}
        return cls(**values | {name: part(**values[name]) for name, part in parts.items() if values[name]})
