"""A sweep's file: starting or resuming it, and merging finished points into it."""

from pathlib import Path

from mfsim.errors import InputError
from mfsim.results.files import claim
from mfsim.results.hdf5 import Damaged, opening
from mfsim.results.points import Record
from mfsim.results.spool import PointSpool
from mfsim.results.sweep import Sweep
from mfsim.results.sweep_file import read_sweep, write_sweep
from mfsim.results.values import describe
from mfsim.studies.sweeping.planning import SweepPlan


def open_output(plan: SweepPlan, output: Path, *, resume: bool = False, force: bool = False) -> list[int]:
    """Write the sweep's file with the points that are finished so far. Returns those that are left to run."""
    claim(output, replace=resume or force)
    spool, keys = PointSpool(output), plan.outline.keys
    sweep = Sweep(plan.outline, [Record()] * len(keys), plan.timing.wire())
    if resume and output.exists():
        earlier = merge(output)
        finished = _finished_points(earlier, set(keys))
        sweep.records, sweep.locations = [finished.get(key, Record()) for key in keys], earlier.locations
    else:
        spool.clear()
    write_sweep(output, sweep)
    first = {key: k for k, key in reversed(list(enumerate(keys)))}  # a repeated point runs once
    return sorted(k for k in first.values() if not sweep.records[k].finished)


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
    return sweep


def read(output: Path, bundles: list[Path] | None = None) -> Sweep:
    with opening(output) as file:
        return read_sweep(file, arrays=False, bundles=bundles)
