"""From results and their files to sections, reading no more than a report shows."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from mfsim.report.run_section import run_section
from mfsim.report.sections import ReportSection, versions_of
from mfsim.report.sweep_section import best_point, sweep_section
from mfsim.results.files.outputs import read_unchanged
from mfsim.results.run import Run
from mfsim.results.storage.hdf5 import opening, read_run
from mfsim.results.sweep import Sweep
from mfsim.results.sweep_file import point_location, read_sweep

Result: TypeAlias = str | Path | Run | Sweep


def section_of(result: Result) -> ReportSection:
    if isinstance(result, str | Path):
        path = Path(result)
        with opening(path) as file:
            run = None if file.attrs["kind"] == "sweep" else read_run(file)
        return section_of(run) if run else read_unchanged(path, lambda: _section_of_sweep_file(path))
    if isinstance(result, Run):
        return run_section(result, result.path.name if result.path else "run")
    section = sweep_section(result, result.path.name if result.path else "sweep", _best_run(result))
    section.settings |= _versions(result)
    return section


def _section_of_sweep_file(path: Path) -> ReportSection:
    with opening(path) as file:
        sweep = read_sweep(file, arrays=False)
    return section_of(sweep)


def _best_run(sweep: Sweep) -> Run | None:
    if (point := best_point(sweep)) is None:
        return None
    if sweep.points:
        return sweep[point]
    path, group = point_location(sweep, point)
    with opening(path) as file:
        return read_run(file[group])


def _versions(sweep: Sweep) -> dict[str, dict[str, str]]:
    """Timings depend on the machine and its MPI, and other results do not. So those of timed runs count, if any."""
    timed = np.flatnonzero(sweep.table["timing"] == "alone").tolist()
    points = timed or [k for k, record in enumerate(sweep.records) if record.finished]
    return versions_of(_provenances(sweep, points), " of the timed runs" * bool(timed))


def _provenances(sweep: Sweep, points: list[int]) -> Iterator[dict[str, Any]]:
    if sweep.points:
        yield from (run.provenance for k in points if (run := sweep[k]))
        return
    groups = defaultdict(list)
    for path, group in (point_location(sweep, k) for k in points):
        groups[path].append(group)
    for path, some in groups.items():
        with opening(path) as file:
            yield from (json.loads(file[f"{group}/provenance"][()]) for group in some)
