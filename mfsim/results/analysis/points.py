"""What a sweep knows of its points: which there are, and what became of each."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import zip_longest
from statistics import median
from typing import Any, Self

from mfsim.migrations import converted_record
from mfsim.results.analysis.statistics import Bounded
from mfsim.results.costs import Wire, Workload
from mfsim.results.text.values import flattened
from mfsim.version import __version__

DONE, DIVERGED, FAILED, MISSING = "done", "diverged", "failed", "missing"
CASE = "case"  # the axis that names or numbers the paired cases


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
    begun_with: str = __version__  # the version of mfsim whose defaults its points have
    average: list[str] = field(default_factory=list)  # the axes of an ensemble
    cells: list[int] = field(default_factory=list)  # of each point of an ensemble, its row in the pooled table

    def as_asked(self) -> list[dict[str, Any]]:
        """`values`, as they were written."""
        return [values | (asked or {}) for values, asked in zip_longest(self.values, self.asked)]

    def settings(self, point: int) -> dict[str, Any]:
        """A point's settings that are written or swept, by their dotted names."""
        return dict(flattened(self.config)) | dict(flattened(self.values[point]))

    def labels(self, counts: Callable[[str], bool]) -> list[str]:
        """A text for each point, which it shares with those that agree in the axes that count."""
        axes = list(filter(counts, self.axes))
        return [repr([values[axis] for axis in axes]) for values in self.as_asked()]

    def grouped(self, points: Iterable[int], counts: Callable[[str], bool]) -> list[list[int]]:
        """The groups of points that agree in the axes that count."""
        labels, groups = self.labels(counts), defaultdict(list)
        for k in points:
            groups[labels[k]].append(k)
        return list(groups.values())

    def members(self) -> list[list[int]]:
        """The points of each row of the pooled table. One that is repeated counts once."""
        rows: dict[int, dict[str, int]] = defaultdict(dict)
        for k, cell in enumerate(self.cells or range(len(self.keys))):
            rows[cell].setdefault(self.keys[k], k)
        return [list(points.values()) for points in rows.values()]


@dataclass(frozen=True)
class Timing:
    """The timing of a point that had its ranks to itself."""

    steps: int  # in each repeat
    step_seconds: list[float]  # of each repeat, for one step of all trials
    exchange_share: float
    hosts: int
    oversubscribed: bool
    disturbed: bool = False  # whether other programs took the cores, however often it was repeated

    @property
    def kind(self) -> str:
        return "oversubscribed" if self.oversubscribed else "disturbed" if self.disturbed else "alone"

    @property
    def spread(self) -> Bounded:
        return median(self.step_seconds), min(self.step_seconds), max(self.step_seconds)


@dataclass(frozen=True)
class Record:
    """What became of a point, less its arrays."""

    status: str = MISSING
    reason: str = ""
    summary: dict[str, Any] = field(default_factory=dict)  # its run's
    trial_steps: Bounded | None = None  # the mean length of a trial, and its 95% interval
    objective: Bounded | None = None  # likewise, over the trials that have one
    tau_steps: float = 1.0  # steps in one τ
    timing: Timing | None = None
    workload: Workload | None = None
    wire: Wire | None = None  # as measured between the point's own ranks
    tile_width: int = 32  # trials that take no longer together than one of them

    @property
    def finished(self) -> bool:
        return self.status in (DONE, DIVERGED)

    @property
    def time_unit(self) -> str:
        """Discrete dynamics count steps."""
        return "steps" if self.tau_steps == 1 else "τ"

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        values = converted_record(values)
        parts: dict[str, Any] = {"timing": Timing, "workload": Workload, "wire": Wire}
        return cls(**values | {name: part(**values[name]) for name, part in parts.items() if values[name]})
