"""From a config to a sweep's points, every one of them checked."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from mfsim.config import Config, Tables, plain, read_tables
from mfsim.engine.clock import takes_turns
from mfsim.engine.job import Job
from mfsim.engine.tiling import Tiling, rank_memory
from mfsim.errors import InputError
from mfsim.exchange.decomposition import Decomposition
from mfsim.problems import Instance
from mfsim.results.points import Outline
from mfsim.results.values import describe, flattened
from mfsim.studies.prepare import build, prepare
from mfsim.studies.sweeping.axes import RANKS_PER_NODE, Grid, TimingSettings, is_open
from mfsim.studies.sweeping.earlier_version import OldPoint, OldSweep
from mfsim.studies.sweeping.outlining import Resolved, outline_of
from mfsim.transport import Group
from mfsim.version import __version__

_CHECK_SECONDS = 1e-4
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
    builder, rows, points, resolved = JobBuilder(), list(grid.points()), [], []
    for row, given in enumerate(rows):
        old = old_sweep.point(given, row, len(rows)) if old_sweep else None
        try:
            point, settings = _checked(base, given, "ranks" in grid.names, grid.timing, builder, old)
        except InputError as error:
            raise InputError(f"at the point {describe(plain(given))}: {error}") from None
        points.append(point)
        resolved.append(settings)
    begun_with = old_sweep.begun_with if old_sweep else __version__
    return SweepPlan(points, outline_of(base, grid, resolved, begun_with), grid.timing)


def _checked(
    base: Tables, given: dict[str, Any], timed: bool, timing: TimingSettings, builder: JobBuilder, old: OldPoint | None
) -> tuple[Point, Resolved]:
    ranks = _count("ranks", given.get("ranks", 1)) if timed else None
    settings = {name: value for name, value in given.items() if "." in name and not is_open(value)}
    placement = f"-{_count(RANKS_PER_NODE, settings.pop(RANKS_PER_NODE))}" if RANKS_PER_NODE in settings else ""
    tables = read_tables(base, settings)
    tables = old.completing(tables) if old else tables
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
        effect = identify(used | {"exchange": used["exchange"] | {"t_com": job.clock.tick}}, inputs, ranks)
    return Point(key, digest, tables, ranks, timing, memory, quick), Resolved(
        given, used, ranks, key, effect + placement
    )


def _count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} should be a whole number from 1 up, not {value!r}")
    return int(value)
