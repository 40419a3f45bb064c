"""What every experiment uses: running a config, laying out a figure, and stating a claim."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

import mfsim
from mfsim.results.analysis.statistics import mean_interval, wilson_interval
from mfsim.results.run import Run
from mfsim.results.sweep import Sweep

PROJECT = Path(__file__).parents[2]


class Claim(NamedTuple):
    paper: str
    criterion: str  # its parts, with semicolons between them
    ours: str
    verdict: str
    looser: str = ""  # the verdict under a looser criterion, which was chosen once the result was known


class Finding(NamedTuple):
    figures: dict[str, Figure]  # by the stem of their files
    claims: list[Claim]


@dataclass
class Bench:
    folder: Path
    resume: bool = False
    workers: int | None = None
    changes: dict[str, Any] = field(default_factory=dict)  # to every config

    def run(self, config: str, name: str = "", changes: dict[str, Any] | None = None) -> Run:
        return mfsim.run(**self._arguments(config, name, changes))

    def sweep(self, config: str, name: str = "", changes: dict[str, Any] | None = None) -> Sweep:
        return mfsim.sweep(**self._arguments(config, name, changes), ranks=self.workers)

    def _arguments(self, config: str, name: str, changes: dict[str, Any] | None) -> dict[str, Any]:
        """A run with a `name` is a variation, which stays out of the report."""
        return {
            "config": PROJECT / "configs" / f"{config}.toml",
            "overrides": self.changes | (changes or {}),
            "out": self.folder / "variations" / f"{config}-{name}.h5" if name else self.folder / f"{config}.h5",
            "resume": self.resume,
            "force": not self.resume,
        }


def point(sweep: Sweep, values: dict[str, Any]) -> Run:
    """The run of the one point that has these values."""
    (k,) = (k for k, own in enumerate(sweep.outline.values) if values.items() <= own.items())
    if (run := sweep[k]) is None:
        raise mfsim.InputError(f"{sweep.path}: the point {values} has no result. {sweep.records[k].reason}")
    return run


def panels(rows: int, columns: int, height: float = 3.5, **options: Any) -> tuple[Figure, Any]:
    figure = Figure(figsize=(4.6 * columns, height * rows))
    return figure, figure.subplots(rows, columns, **options)


def verdict(*holds: Any) -> str:
    """Of a claim that has these parts."""
    return "holds" if all(holds) else "in part" if any(holds) else "fails"


def share(events: np.ndarray) -> str:
    """With the longer side of its interval, unless that lies all on one side."""
    if events.all() or not events.any():
        return f"{events.sum():,}/{len(events):,}"
    reach = np.abs(np.subtract(wilson_interval(int(events.sum()), len(events)), events.mean())).max()
    return f"{100 * events.mean():.1f}±{reach:.1%}"


def mean(values: np.ndarray, style: str = ".1f") -> str:
    middle, low, high = mean_interval(values)
    return f"{middle:{style}}±{max(middle - low, high - middle):{style.lstrip('+')}}".replace("-", "−")


def listed(values: Iterable[Any], style: str = "") -> str:
    return ", ".join(f"{value:{style}}" for value in values).replace("-", "−")
