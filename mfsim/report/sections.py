"""The parts that a report is made of, before they become HTML."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from matplotlib.axes import Axes

from mfsim.report.snapshots import Animation
from mfsim.results.run import Run
from mfsim.transport import Group

_LONGEST_VALUE = 300  # characters; a config may hold a whole matrix
_VERSIONS = {"mfsim": "mfsim_version", "MPI": "mpi_version", "processor": "instruction_set", "hosts": "hosts"}


@dataclass(frozen=True)
class Plot:
    name: str  # fit for a file's name
    title: str
    caption: str
    draw: Callable[..., Axes]  # takes the axes, and may raise NothingToDraw
    animate: Callable[[], Animation] | None = None  # the same in motion


@dataclass(frozen=True)
class Fact:
    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class TextTable:
    columns: list[str]
    rows: list[list[str]]


@dataclass
class ReportSection:
    """All that is said of one result."""

    title: str
    summary: str
    facts: list[Fact]
    warnings: list[str]
    plots: list[Plot]
    settings: dict[str, dict[str, str]]
    notes: list[str] = field(default_factory=list)
    points: TextTable | None = None
    verdict: list[str] = field(default_factory=list)


def settings_of(config: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """The settings as text, by section, without those that are not set."""
    tables = {name: table if isinstance(table, Mapping) else {name: table} for name, table in config.items()}
    shown = {name: dict(_entries(table)) for name, table in tables.items()}
    return {name: table for name, table in shown.items() if table}


def versions_of(provenances: Iterable[Mapping[str, Any]], whose: str = "") -> dict[str, dict[str, str]]:
    """Every one that any of these runs had. A run in one process has no MPI, which is said only if all do."""
    found: dict[str, dict[str, None]] = {name: {} for name in _VERSIONS}
    for origin in provenances:
        for name, key in _VERSIONS.items():
            value = origin.get(key) or []
            found[name] |= dict.fromkeys([value] if isinstance(value, str) else value)
    found["MPI"] = {name: None for name in found["MPI"] if name != Group.library} or found["MPI"]
    return settings_of({f"versions{whose}": {name: ", ".join(values) or None for name, values in found.items()}})


def inputs_of(run: Run, whose: str = "") -> dict[str, dict[str, str]]:
    return settings_of({f"SHA-256 of the inputs{whose}": run.provenance.get("inputs", {})})


def _entries(table: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if value is not None and value != []:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield key, text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
