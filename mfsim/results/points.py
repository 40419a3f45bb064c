"""What a sweep knows of its points: which there are, and what became of each."""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from mfsim.results.costs import Wire, Workload
from mfsim.results.files import atomically

DONE, DIVERGED, FAILED, MISSING = "done", "diverged", "failed", "missing"
KEY_LENGTH = 20


@dataclass(frozen=True)
class Outline:
    """A sweep as it was planned."""

    config: dict[str, Any]  # as written, without [sweep]
    axes: dict[str, list[Any]]
    values: list[dict[str, Any]]  # of each point, by axis
    keys: list[str]  # of each point: a hash of all that decides its result
    modules: list[int]  # of each point
    modules_follow_ranks: bool | None
    automatic: dict[str, list[Any]]  # settings left open that differ between points, with each point's value
    notes: list[str]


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
        parts = {"timing": Timing, "workload": Workload, "wire": Wire}
        return cls(**values | {name: part(**values[name]) for name, part in parts.items() if values[name]})


class Shelf:
    """The folder beside a sweep's file in which points wait to be merged, each in a folder named for its key."""

    def __init__(self, output: Path) -> None:
        self.folder = output.with_name(f"{output.name}.points")

    def run_file(self, key: str) -> Path:
        return self.folder / key / "run.h5"

    def record_file(self, key: str) -> Path:
        return self.folder / key / "record.json"

    def put(self, key: str, record: Record) -> None:
        self.record_file(key).parent.mkdir(parents=True, exist_ok=True)
        with atomically(self.record_file(key)) as temporary:
            temporary.write_text(json.dumps(record, default=vars))

    def records(self) -> dict[str, Record]:
        files = self.folder.glob("*/record.json")
        return {file.parent.name: Record.from_json(json.loads(file.read_bytes())) for file in files}

    def clear(self) -> None:
        """Remove the points of an earlier sweep, and nothing else that may be there."""
        for folder in self.folder.glob("[0-9a-f]" * KEY_LENGTH):
            shutil.rmtree(folder)

    def count(self) -> int:
        return sum(1 for _ in self.folder.glob("*/record.json"))
