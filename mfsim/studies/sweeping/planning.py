"""From a config to a sweep's points, every one of them checked."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from mfsim.config import Config, Tables, plain, read_tables
from mfsim.engine.job.clock import takes_turns
from mfsim.engine.job.job import Job
from mfsim.engine.tables.tiling import Tiling, rank_memory
from mfsim.errors import InputError
from mfsim.exchange.decomposition import Decomposition
from mfsim.problems import Instance
from mfsim.results.analysis.points import Outline
from mfsim.results.text.values import describe, flattened
from mfsim.studies.prepare import build, prepare
from mfsim.studies.sweeping.axes import RANKS_PER_NODE, Grid, TimingSettings, is_open
from mfsim.studies.sweeping.earlier_version import OldPoint, OldSweep
from mfsim.studies.sweeping.outlining import Resolved, outline_of
from mfsim.transport import Group
from mfsim.version import __version__

_CHECK_SECONDS = 1e-4
_FINAL_STATE_TABLES = 5  # beside the rule's variables: the outputs twice, two frames and θ^ex
_QUICK_SECONDS = 2.0
_QUICK_VALUES = 2**21  # neurons × trials


@dataclass(frozen=True)
class Point:
    key: str  # its name in the sweep's files: the digest and any placement, unless an older mfsim named it
    digest: str  # a hash of every setting used, the input files and the ranks
    tables: Tables
    ranks: int | None  # None if it needs only statistics
    timing: TimingSettings
    memory: float  # about how many bytes it needs on one rank
    result_memory: float  # about how many bytes its result takes once it is loaded
    quick: bool  # whether it is too short and small to need checkpoints


@dataclass(frozen=True)
class SweepPlan:
    """It can be pickled. `points[k]` is row k of the table."""

    points: list[Point]
    outline: Outline
    timing: TimingSettings


class JobBuilder:
    """Prepares jobs one after another, and builds an instance again only when the problem changes."""

    def __init__(self) -> None:
        self._built_for: Any = None
        self._instance: Instance | None = None

    def job(self, tables: Tables, modules: int | None, group: Group, resumed: Path | None = None) -> Job:
        with group.agreed():
            config = Config.parse(tables)
        if (wanted := (plain(config.problem), config.use())) != self._built_for:
            self._built_for = self._instance = None  # never hold two
            self._instance, self._built_for = build(config, group), wanted
        return prepare(config, group, modules or 1, self._instance, resumed)


def identify(used: Tables, inputs: dict[str, str], ranks: int | None) -> str:
    """Files count by their content, so that a sweep can be resumed after its folder has moved."""
    settings = dict(flattened(used, depth=1)) | inputs
    del settings["plugins"], settings["output.checkpoint_every"]
    return hashlib.sha256(json.dumps([settings, ranks], sort_keys=True).encode()).hexdigest()[:20]


def plan_sweep(tables: Tables, pinned: Mapping[str, Any] | None = None, resumed: Path | None = None) -> SweepPlan:
    """Check every point, on this process alone. `pinned` are the overrides, which win over an axis.

    `resumed` is the file that the sweep is to continue, if any.
    """
    grid = Grid.parse(tables.get("sweep"), pinned or {})
    base = {name: section for name, section in tables.items() if name not in ("sweep", "slurm")}
    old_sweep = OldSweep.find(resumed, base) if resumed else None
    builder = JobBuilder()
    rows = list(grid.points())
    old_points = [old_sweep.point(given, row, len(rows)) if old_sweep else None for row, given in enumerate(rows)]
    if old_sweep and None in old_points:
        _refuse_other_defaults(old_sweep, base, zip(rows, old_points, strict=True), builder)
    points = []
    resolved = []
    for given, old in zip(rows, old_points, strict=True):
        try:
            tables = _tables_at(base, given)
            if old_sweep:
                tables = old.completing(tables) if old else old_sweep.reading_of(tables)
            point, settings = _checked(tables, given, "ranks" in grid.names, grid.timing, builder, old)
        except InputError as error:
            raise InputError(f"at the point {describe(plain(given))}: {error}") from None
        points.append(point)
        resolved.append(settings)
    begun_with = old_sweep.begun_with if old_sweep else __version__
    return SweepPlan(points, outline_of(base, grid, resolved, begun_with), grid.timing)


def _tables_at(base: Tables, given: dict[str, Any]) -> Tables:
    """The config of the point with these axis values."""
    settings = {name: value for name, value in given.items() if "." in name and not is_open(value)}
    settings.pop(RANKS_PER_NODE, None)
    return read_tables(base, settings)


def _refuse_other_defaults(
    old_sweep: OldSweep, base: Tables, points: Iterable[tuple[dict[str, Any], OldPoint | None]], builder: JobBuilder
) -> None:
    """New points can join another version's sweep only if today's defaults are those that its points have."""
    for given, old in points:
        if old and old.first_sample:
            tables = _tables_at(base, given)
            then = builder.job(old.completing(tables), None, Group()).config.as_tables()
            today = builder.job(old_sweep.reading_of(tables), None, Group()).config.as_tables()
            if then != today:
                raise InputError(
                    f"cannot add these points to a sweep that mfsim {old.version} began, since they would have other "
                    "defaults than its own. Run them under another name, or start over with --force."
                )


def _checked(
    tables: Tables,
    given: dict[str, Any],
    timed: bool,
    timing: TimingSettings,
    builder: JobBuilder,
    old: OldPoint | None,
) -> tuple[Point, Resolved]:
    ranks = _count("ranks", given.get("ranks", 1)) if timed else None
    per_node = given.get(RANKS_PER_NODE)
    placement = "" if is_open(per_node) else f"-{_count(RANKS_PER_NODE, per_node)}"
    job = builder.job(tables, ranks, Group())
    Decomposition(job.modules, ranks or 1)
    shape, trials = Tiling.of(job, 1), job.config.run.trials
    memory = sum(rank_memory(job, shape, Decomposition(job.modules, 1), 0).values())
    seconds = job.clock.end * (shape.step_seconds * max(trials, shape.width) + _CHECK_SECONDS / job.clock.check)
    quick = not timed and seconds < _QUICK_SECONDS and trials * job.network.size < _QUICK_VALUES
    used, inputs = job.config.as_tables(), job.config.fingerprints()
    digest = effect = identify(used, inputs, ranks)
    key = old.key if old and old.key and old.inputs.items() <= inputs.items() else digest + placement
    if old and old.first_sample and key == old.key:
        old.first_sample.check_repeated_by(job, Group(), old.version)
    if job.config.exchange.t_com == 0 and not takes_turns(job.config):
        effect = identify(used | {"exchange": used["exchange"] | {"t_com": job.clock.step_time}}, inputs, ranks)
    return Point(key, digest, tables, ranks, timing, memory, _result_bytes(job), quick), Resolved(
        given, used, ranks, key, effect + placement
    )


def _result_bytes(job: Job) -> float:
    """Final states are the only part of a result that can be much larger than the run itself."""
    run = job.config.run
    tables = _FINAL_STATE_TABLES + len(job.variables) if job.config.output.final_state else 0
    return tables * run.trials * job.network.size * np.dtype(run.precision).itemsize


def _count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} should be a whole number from 1 up, not {value!r}")
    return int(value)
