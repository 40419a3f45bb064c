"""A sweep's file: starting or resuming it, and merging finished points into it."""

from pathlib import Path

from mfsim.config import Config
from mfsim.config.files import input_files
from mfsim.errors import InputError
from mfsim.results.analysis.points import Record
from mfsim.results.files.outputs import claim, read_unchanged, refuse_to_overwrite
from mfsim.results.run import Run
from mfsim.results.storage.hdf5 import Damaged, opening
from mfsim.results.storage.spool import PointSpool
from mfsim.results.sweep import Sweep
from mfsim.results.sweep_file import read_sweep, write_sweep
from mfsim.results.text.values import describe
from mfsim.studies.sweeping.planning import SweepPlan


def open_output(plan: SweepPlan, output: Path, *, resume: bool = False, force: bool = False) -> list[int]:
    """Write the sweep's file with the points that are finished so far. Returns those that are left to run."""
    claim(output, replace=resume or force)
    if not resume:
        refuse_to_replace_input(plan, output)
    spool, keys = PointSpool(output), plan.outline.keys
    sweep = Sweep(plan.outline, [Record()] * len(keys), plan.timing.wire())
    if resume and not output.exists() and spool.bundles():
        write_sweep(output, sweep)  # The file has gone, but the points that had not reached it yet can still serve.
    if resume and output.exists():
        earlier = merge(output)
        finished = _finished_points(earlier, set(keys))
        sweep.records, sweep.locations = [finished.get(key, Record()) for key in keys], earlier.locations
    write_sweep(output, sweep)
    if not resume:
        spool.clear()  # only now, so that a file which cannot be replaced keeps its points
    first = {key: k for k, key in reversed(list(enumerate(keys)))}  # a repeated point runs once
    return sorted(k for k in first.values() if not sweep.records[k].finished)


def refuse_to_replace_input(plan: SweepPlan, path: Path) -> None:
    """A sweep writes its file before the first point has read anything, so no input may have that name."""
    if not path.is_file():
        return
    for point in plan.points:
        config = Config.parse(point.tables)
        inputs = input_files(config)
        if isinstance(config.run.initial, Run) and config.run.initial.path:
            inputs["run.initial"] = config.run.initial.path
        refuse_to_overwrite(path, inputs)


def _finished_points(earlier: Sweep, wanted: set[str]) -> dict[str, Record]:
    outline = earlier.outline
    for key, values, record in zip(outline.keys, outline.as_asked(), earlier.records, strict=True):
        if record.finished and key not in wanted:
            raise InputError(
                f"cannot resume {earlier.path}: its finished point ({describe(values)}) is not in this sweep, or had "
                "other settings or input files. Axes may only grow. Choose another name, or start over with --force."
            )
    return {key: record for key, record in zip(outline.keys, earlier.records, strict=True) if record.finished}


def merge(output: Path) -> Sweep:
    """Move the points from the spool into the file. Others may still be running. Returns it without arrays."""
    spool = PointSpool(output)
    while True:
        try:
            return _merged(output, spool)
        except Damaged as damage:
            spool.set_aside(damage)


def _merged(output: Path, spool: PointSpool) -> Sweep:
    bundles = spool.bundles()
    sweep = read(output, bundles)
    if bundles:
        write_sweep(output, sweep)
        keys = sweep.outline.keys
        sweep.locations = {key: (output, f"points/{k}") for k, key in enumerate(keys) if key in sweep.locations}
    spool.remove([*bundles, *map(spool.run_file, sweep.locations)])  # a failed point keeps its checkpoint
    if sweep.complete:
        spool.remove(spool.damaged_files())
    return sweep


def read_so_far(output: Path) -> Sweep:
    """The sweep without arrays, while others may run and merge it. The points of a damaged bundle count as missing."""

    def read_with_table() -> Sweep:
        bundles = PointSpool(output).bundles()
        while True:
            try:
                sweep = read(output, bundles)
                _ = sweep.table  # This goes back to the files, if it takes a target from the trials.
            except Damaged as damage:
                if damage.path not in bundles:
                    raise
                bundles.remove(damage.path)
            else:
                return sweep

    return read_unchanged(output, read_with_table)


def read(output: Path, bundles: list[Path] | None = None) -> Sweep:
    with opening(output) as file:
        return read_sweep(file, arrays=False, bundles=bundles)
