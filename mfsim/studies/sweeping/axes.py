"""The [sweep] section: axes, paired cases, ensembles, and how points are timed."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from mfsim.config import SECTIONS
from mfsim.errors import InputError, nearest
from mfsim.results.analysis.points import CASE
from mfsim.results.analysis.unsplit import shapes_split
from mfsim.results.costs import Wire
from mfsim.results.text.values import flattened
from mfsim.settings import Section

MOST_POINTS = 100_000
RANKS_PER_NODE = "slurm.ranks_per_node"  # like ranks, an axis that is no setting of a run
_SWEPT_SECTIONS = "problem", "dynamics", *SECTIONS


class TimingSettings(Section):
    """The table [sweep.timing]."""

    steps: int | None = Field(None, ge=1, description="Steps in each repeat; by default enough for 0.05 s.")
    repeats: int = Field(5, ge=1, le=1000, description="After one more to warm up.")
    most_ranks: int | None = Field(
        None, ge=1, description="Larger counts are predicted, not launched; by default 8, or twice the cores if more."
    )
    latency: float | None = Field(None, gt=0, description="Seconds, of a further network to predict for.")
    bandwidth: float | None = Field(None, gt=0, description="Its bytes a second, each way.")

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.latency is None) != (self.bandwidth is None):
            raise ValueError("give both latency and bandwidth, or neither")
        return self

    def wire(self) -> Wire | None:
        return Wire.given(self.latency, self.bandwidth) if self.latency and self.bandwidth else None


@dataclass(frozen=True)
class Grid:
    axes: dict[str, list[Any]]
    cases: list[dict[str, Any]]
    average: list[str]
    timing: TimingSettings

    @classmethod
    def parse(cls, section: Any, pinned: Mapping[str, Any]) -> Self:
        """A swept setting that is among the `pinned` ones takes that value alone."""
        entries = dict(flattened(section)) if isinstance(section, Mapping) else {}
        timing = {key.removeprefix("timing."): entries.pop(key) for key in list(entries) if key.startswith("timing.")}
        average = entries.pop("average", [])
        if any(key.startswith("cases.") for key in entries):
            entries["cases"] = None
        if not entries:
            raise InputError('there is nothing to sweep. Add [sweep], and a line like "exchange.t_com" = [0, 1]')
        cases = _cases(entries.pop("cases")) if "cases" in entries else [{}]
        axes = {_checked(key): _values(key, values) for key, values in entries.items()}
        for key in {key for case in cases for key in case} & axes.keys():
            raise InputError(f"sweep: '{key}' is both an axis and a setting of a case. Keep one of them.")
        if (count := len(cases) * math.prod(map(len, axes.values()))) > MOST_POINTS:
            raise InputError(f"the sweep has {count:,} points; the limit is {MOST_POINTS:,}")
        fixed = {key.lower(): value for key, value in pinned.items()}
        return cls(
            {key: [fixed[key]] if key in fixed else values for key, values in axes.items()},
            [{key: fixed.get(key, value) for key, value in case.items()} for case in cases],
            _averaged(average, list(axes), cases),
            TimingSettings.parse(timing, "sweep.timing"),
        )

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*(key for case in self.cases for key in case), *self.axes]))

    def points(self) -> Iterator[dict[str, Any]]:
        """Case by case, with the last axis changing fastest."""
        for case, *values in product(self.cases, *self.axes.values()):
            yield case | dict(zip(self.axes, values, strict=True))


def is_open(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.lower() == "default")


def _averaged(given: Any, axes: list[str], cases: list[dict[str, Any]]) -> list[str]:
    """Averaging over the cases takes in all their settings, and averaging over a setting takes in their numbers."""
    names = [given] if isinstance(given, str) else given
    if not (isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)):
        raise InputError('sweep.average should be a list of axes, such as ["problem.seed"]')
    names, paired = [name.strip().lower() for name in names], list(dict.fromkeys(key for case in cases for key in case))
    for name in names:
        if name not in (swept := [*paired, *axes]):
            raise InputError(f"sweep.average: '{name}' is not swept. {nearest(name, swept)}")
    if CASE in names:
        names += paired
    elif set(names) & set(paired) and all(case[CASE] == k for k, case in enumerate(cases)):
        names.append(CASE)
    for name in names:
        if shapes_split(name) and name != "modules.layout":
            raise InputError(f"sweep.average: '{name}' is no part of an instance, but of how it is split")
    return list(dict.fromkeys(names))


def _cases(given: Any) -> list[dict[str, Any]]:
    if not (isinstance(given, list | tuple) and given and all(isinstance(case, Mapping) for case in given)):
        raise InputError("sweep.cases should be a list of tables: start each case with a line [[sweep.cases]]")
    cases = [dict(flattened(case, depth=1)) for case in given]
    return [
        {CASE: case.pop("name", k)} | {_checked(key): value for key, value in case.items()}
        for k, case in enumerate(cases)
    ]


def _checked(key: str) -> str:
    section, dot, _ = key.partition(".")
    if key in ("ranks", RANKS_PER_NODE) or (dot and section in _SWEPT_SECTIONS):
        return key
    settings = [f"{name}.{setting}" for name, kind in SECTIONS.items() for setting in kind.model_fields]
    settings.append(RANKS_PER_NODE)
    homes = [setting for setting in settings if setting.endswith(f".{key}")]
    hint = nearest(homes[0] if homes else key, [*settings, "problem.n", "dynamics.alpha", "ranks", "cases", "average"])
    raise InputError(f"sweep: '{key}' is neither ranks nor a setting of the form section.key. {hint}")


def _values(key: str, given: Any) -> Any:
    if isinstance(given, np.ndarray):
        given = given.tolist() if given.ndim < 2 else list(given)
    values = given if isinstance(given, list | tuple | range) else [given]
    if not values:
        raise InputError(f"sweep: '{key}' has no values")
    return values
