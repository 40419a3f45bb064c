"""From results and their files to sections, reading no more than a report shows."""

from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import h5py

from mfsim.report.run_section import run_section
from mfsim.report.sections import ReportSection
from mfsim.report.sweep_section import best_point, sweep_section
from mfsim.results.hdf5 import opening, read_arrays, read_run
from mfsim.results.run import Run
from mfsim.results.sweep import Sweep, point_location, read_sweep

Result: TypeAlias = str | Path | Run | Sweep

_WIDE = "solution", "x"  # of each trial; they can outgrow the memory, and the summary has the best solution


def section_of(result: Result) -> ReportSection:
    if isinstance(result, str | Path):
        with opening(Path(result)) as file:
            result = read_sweep(file, arrays=False) if file.attrs["kind"] == "sweep" else _slim_run(file)
    if isinstance(result, Run):
        return run_section(result, result.path.name if result.path else "run")
    return sweep_section(result, result.path.name if result.path else "sweep", _best_run(result))


def _best_run(sweep: Sweep) -> Run | None:
    if (point := best_point(sweep)) is None:
        return None
    if sweep.points:
        return sweep[point]
    path, group = point_location(sweep, point)
    with opening(path) as file:
        return _slim_run(file[group])


def _slim_run(group: h5py.Group) -> Run:
    run = read_run(group, lazily=True)
    trials = {name: dataset for name, dataset in run.trials.items() if name not in _WIDE}
    return replace(run, trials=read_arrays(trials), trace=read_arrays(run.trace), network=read_arrays(run.network))
