"""A sweep's file: starting or resuming it, and merging finished points into it."""

from contextlib import suppress
from pathlib import Path

from mfsim.errors import InputError
from mfsim.results.files import claim
from mfsim.results.hdf5 import opening
from mfsim.results.points import MISSING, Record, Shelf
from mfsim.results.sweep import Sweep, point_location, read_sweep, write_sweep
from mfsim.studies.sweeping.planning import Plan, describe


def open_output(plan: Plan, output: Path, *, resume: bool = False, force: bool = False) -> list[int]:
    """Write the sweep's file with the points that are finished so far. Returns those that are left to run."""
    claim(output, replace=resume or force)
    shelf, keys = Shelf(output), plan.outline.keys
    sweep = Sweep(plan.outline, [Record()] * len(keys), plan.timing.wire())
    if resume and output.exists():
        earlier = read(output)
        finished = _finished_points(earlier, set(keys))
        sweep.records = [finished.get(key, Record()) for key in keys]
        _write(output, sweep, earlier)
    else:
        shelf.clear()
        write_sweep(output, sweep, {})
    first = {key: k for k, key in reversed(list(enumerate(keys)))}  # a repeated point runs once
    return sorted(k for k in first.values() if not sweep.records[k].finished)


def _finished_points(earlier: Sweep, wanted: set[str]) -> dict[str, Record]:
    outline = earlier.outline
    for key, values, record in zip(outline.keys, outline.values, earlier.records, strict=True):
        if record.finished and key not in wanted:
            raise InputError(
                f"cannot resume {earlier.path}: its finished point ({describe(values)}) is not in this sweep, or had "
                "other settings or input files. Axes may only grow. Choose another name, or start over with --force."
            )
    return {key: record for key, record in zip(outline.keys, earlier.records, strict=True) if record.finished}


def merge(output: Path) -> Sweep:
    """Move the points from the shelf into the file. Others may still be running. Returns it without arrays."""
    sweep = read(output)
    _write(output, sweep, sweep)
    return sweep


def read(output: Path) -> Sweep:
    with opening(output) as file:
        return read_sweep(file, arrays=False)


def _write(output: Path, sweep: Sweep, earlier: Sweep) -> None:
    """`sweep` has the finished points of `earlier`, which is what the file and the shelf hold now."""
    shelf, keys, records = Shelf(output), earlier.outline.keys, earlier.records
    sources = {keys[k]: point_location(earlier, k) for k, record in enumerate(records) if record.finished}
    ended = {key for key, record in zip(keys, records, strict=True) if record.status != MISSING}
    shelved = {key for key in ended if shelf.record_file(key).exists()}
    write_sweep(output, sweep, sources)
    for key in shelved:
        shelf.record_file(key).unlink()  # first, since a record promises a run
        if key in sources:
            shelf.run_file(key).unlink()
        with suppress(OSError):  # a failed point keeps its checkpoint
            shelf.run_file(key).parent.rmdir()
    with suppress(OSError):
        shelf.folder.rmdir()
