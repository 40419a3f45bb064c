"""From a config to a sweep's points, every one of them checked."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from mfsim.config import Config, Tables, plain, read_tables
from mfsim.engine.job import Job
from mfsim.engine.plan import Plan as MemoryPlan
from mfsim.engine.plan import rank_memory
from mfsim.errors import InputError
from mfsim.exchange.deal import Deal
from mfsim.problems import Instance
from mfsim.results.points import Outline
from mfsim.results.table import as_text
from mfsim.studies.prepare import prepare
from mfsim.studies.sweeping.axes import Grid, TimingSettings, flattened
from mfsim.transport import Group

_CHECK_SECONDS = 1e-4
_QUICK_SECONDS = 2.0
_QUICK_VALUES = 2**21  # neurons × trials


@dataclass(frozen=True)
class Point:
    key: str  # a hash of every setting used, the input files and the ranks
    tables: Tables
    ranks: int | None  # None if it needs only statistics
    timing: TimingSettings
    memory: float  # about how many bytes it needs on one rank
    quick: bool  # whether it is too short and small to need checkpoints


@dataclass(frozen=True)
class Plan:
    """It can be pickled. `points[k]` is row k of the table."""

    points: list[Point]
    outline: Outline
    timing: TimingSettings


class Builder:
    """Prepares jobs one after another, and builds an instance again only when the problem changes."""

    def __init__(self) -> None:
        self._built_for: Any = None
        self._instance: Instance | None = None

    def job(self, tables: Tables, modules: int | None, group: Group) -> Job:
        with group.agreed():
            config = Config.parse(tables)
            if (wanted := (plain(config.problem), config.use())) != self._built_for:
                self._built_for = self._instance = None  # never hold two
                self._instance, self._built_for = config.problem.build(config.use()), wanted
        return prepare(config, group, modules or 1, self._instance)


def identify(used: Tables, inputs: dict[str, str], ranks: int | None) -> str:
    """Files count by their content, so that a sweep can be resumed after its folder has moved."""
    settings = dict(flattened(used, depth=1)) | inputs
    del settings["plugins"], settings["output.checkpoint_every"]
    return hashlib.sha256(json.dumps([settings, ranks], sort_keys=True).encode()).hexdigest()[:20]


def plan_sweep(tables: Tables, pinned: Mapping[str, Any] | None = None) -> Plan:
    """Check every point, on this process alone. `pinned` are the overrides, which win over an axis."""
    grid = Grid.parse(tables.get("sweep"), pinned or {})
    base = {name: section for name, section in tables.items() if name not in ("sweep", "slurm")}
    builder, names, points, values, used = Builder(), grid.names, [], [], []
    for given in grid.points():
        try:
            point, settings = _checked(base, given, "ranks" in names, grid.timing, builder)
        except InputError as error:
            raise InputError(f"at the point {describe(given)}: {error}") from None
        points.append(point)
        used.append(dict(flattened(settings, depth=1)))
        known = dict(flattened(settings)) | used[-1] | {"ranks": point.ranks}
        shown = {name: plain(value) for name, value in given.items() if name == "case" or not _is_open(value)}
        values.append({name: shown.get(name, known.get(name)) for name in names})
    return Plan(points, _outline(base, points, values, used), grid.timing)


def describe(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {as_text(plain(value))[:60]}" for name, value in values.items())


def _is_open(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.lower() == "default")


def _checked(
    base: Tables, given: dict[str, Any], timed: bool, timing: TimingSettings, builder: Builder
) -> tuple[Point, Tables]:
    ranks = given.get("ranks", 1) if timed else None
    if timed and (isinstance(ranks, bool) or not isinstance(ranks, Integral) or int(ranks) < 1):
        raise InputError(f"ranks should be a whole number from 1 up, not {ranks!r}")
    ranks = ranks and int(ranks)
    tables = read_tables(base, {name: value for name, value in given.items() if "." in name and not _is_open(value)})
    job = builder.job(tables, ranks, Group())
    Deal(job.modules, ranks or 1)
    shape, trials = MemoryPlan.of(job, 1), job.config.run.trials
    memory = sum(rank_memory(job, shape, Deal(job.modules, 1), 0).values())
    seconds = job.clock.end * (shape.step_seconds * max(trials, shape.width) + _CHECK_SECONDS / job.clock.check)
    quick = not timed and seconds < _QUICK_SECONDS and trials * job.network.size < _QUICK_VALUES
    used = job.config.as_tables()
    return Point(identify(used, job.config.fingerprints(), ranks), tables, ranks, timing, memory, quick), used


def _outline(base: Tables, points: list[Point], values: list[dict[str, Any]], used: list[dict[str, Any]]) -> Outline:
    axes = {name: list({as_text(point[name]): point[name] for point in values}.values()) for name in values[0]}
    modules = [settings["modules.count"] for settings in used]
    follows = all(point.ranks == count for point, count in zip(points, modules, strict=True))
    swept = {".".join(name.split(".")[:2]) for name in axes}
    automatic = {
        name: [settings.get(name) for settings in used]
        for name in dict.fromkeys(name for settings in used for name in settings)
        if name not in swept and len({repr(settings[name]) for settings in used if name in settings}) > 1
    }
    notes = _notes(axes, modules, follows, [name for name in automatic if name != "modules.count"])
    keys = [point.key for point in points]
    return Outline(plain(base), axes, values, keys, modules, follows if "ranks" in axes else None, automatic, notes)


def _notes(axes: dict[str, list[Any]], modules: list[int], follows: bool, automatic: list[str]) -> list[str]:
    notes = []
    if "ranks" in axes and follows:
        notes.append("The module count follows the ranks, so the ranks change the results as well as the speed.")
    elif "ranks" in axes:
        count = f"at {modules[0]}" if len(set(modules)) == 1 else "as the settings give it"
        notes.append(f"The module count stays fixed {count}, so the ranks change only the speed.")
    if "ranks" in axes and 1 not in axes["ranks"]:
        notes.append("No point has one rank, so there are no speed-ups.")
    if max(modules) == 1 and any(name.startswith("exchange.") for name in axes):
        notes.append("Every point has one module, so nothing is exchanged. Set modules.count.")
    if automatic:
        notes.append(f"These automatic settings vary along the sweep; set them to hold them: {', '.join(automatic)}.")
    return notes
