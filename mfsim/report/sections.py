"""The parts that a report is made of, before they become HTML."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from matplotlib.axes import Axes

from mfsim.results.numbers import NONE
from mfsim.results.run import Run

_LONGEST_VALUE = 300  # characters; a config may hold a whole matrix


@dataclass(frozen=True)
class Plot:
    name: str  # fit for a file's name
    title: str
    caption: str
    draw: Callable[..., Axes]  # takes the axes, and may raise NothingToDraw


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


def settings_of(config: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """By section, without those that are not set."""
    tables = {name: table if isinstance(table, Mapping) else {name: table} for name, table in config.items()}
    shown = {name: dict(_entries(table)) for name, table in tables.items()}
    return {name: table for name, table in shown.items() if table}


def provenance_of(run: Run, whose: str = "") -> dict[str, dict[str, str]]:
    origin = run.provenance
    versions = {
        "mfsim": origin["mfsim_version"],
        "MPI": origin["mpi_version"] or NONE,
        "processor": origin.get("instruction_set"),
        "hosts": ", ".join(dict.fromkeys(origin["hosts"])),
    }
    return settings_of({f"versions{whose}": versions, f"SHA-256 of the inputs{whose}": origin.get("inputs", {})})


def _entries(table: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if value is not None and value != []:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield key, text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
