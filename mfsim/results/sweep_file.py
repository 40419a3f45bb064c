"""A sweep's HDF5 file."""

import hashlib
import json
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import h5py

from mfsim.errors import InputError
from mfsim.migrations import converted_outline
from mfsim.results.analysis.points import Outline, Record
from mfsim.results.analysis.table import (
    with_bytes,
)
from mfsim.results.costs import Wire
from mfsim.results.run import Arrays, Run
from mfsim.results.storage.dimensions import name_sweep_dimensions
from mfsim.results.storage.hdf5 import (
    creating,
    opening,
    read_array,
    read_arrays,
    read_run,
    write_arrays,
    write_documents,
    write_run,
)
from mfsim.results.storage.spool import PointSpool
from mfsim.results.sweep import Sweep, by_file
from mfsim.version import __version__


def read_sweep(file: h5py.File, *, arrays: bool = True, bundles: list[Path] | None = None) -> Sweep:
    """Read a sweep with the points that wait in its spool, or in these `bundles` of it.

    Without `arrays`, `points` stays empty.
    """
    path = Path(file.filename)
    if file.attrs["kind"] != "sweep":
        raise InputError(f"{path} holds a {file.attrs['kind']}, not a sweep")
    outline, stored, wire = (json.loads(file[name][()]) for name in ("outline", "records", "given_wire"))
    sweep = Sweep(Outline(**converted_outline(outline)), [], wire and Wire(**wire), path=path)
    waiting = PointSpool(path).contents(bundles)
    for k, (key, values) in enumerate(zip(sweep.outline.keys, stored, strict=True)):
        record, location = waiting.get(key) or (Record.from_json(values), (path, f"points/{k}"))
        sweep.records.append(record)
        if record.finished:
            sweep.locations[key] = location
    if arrays:
        files = by_file(sweep.locations)
        runs = {key: run for file, groups in files.items() for key, run in _read_runs(file, groups).items()}
        for run in runs.values():
            run.path, run.summary["output"] = path, str(path)
        sweep.points = [runs.get(key) for key in sweep.outline.keys]
    return sweep


def point_location(sweep: Sweep, point: int) -> tuple[Path, str]:
    """The file and the group that hold a finished point's run."""
    return sweep.locations[sweep.outline.keys[point]]


def _read_runs(path: Path, groups: dict[str, str]) -> dict[str, Run]:
    """What they share in the file, they share in memory."""
    runs, read_once = {}, cache(read_array)
    with opening(path) as file:
        for key, group in groups.items():
            run = read_run(file[group], lazily=True)
            network = Arrays({name: read_once(dataset) for name, dataset in run.network.items()})
            runs[key] = replace(run, trials=read_arrays(run.trials), trace=read_arrays(run.trace), network=network)
    return runs


def write_sweep(path: Path, sweep: Sweep) -> None:
    with creating(path, "sweep") as file:
        file.attrs["mfsim_version"] = __version__
        write_documents(file, {"outline": sweep.outline, "records": sweep.records, "given_wire": sweep.given_wire})
        write_arrays(file, {"table": with_bytes(sweep.table), "predictions": with_bytes(sweep.predictions)})
        problems = [one.summary() for one in sweep.recommendations]
        write_documents(file, {"verdict": {"text": sweep.verdict, "problems": problems}})
        _copy_points(sweep, file.create_group("points"))
        name_sweep_dimensions(file)


def _copy_points(sweep: Sweep, points: h5py.Group) -> None:
    """Copy the points' runs through their checksums.

    A repeated point, and an array of the network that is stored already, become links.
    """
    rows: dict[str, list[str]] = defaultdict(list)
    for k, key in enumerate(sweep.outline.keys):
        rows[key].append(str(k))
    stored: dict[Any, str] = {}
    for path, groups in by_file(sweep.locations).items():
        with opening(path) as file:
            in_bundle = file.attrs["kind"] == "bundle"
            for key, group in groups.items():
                first, *repeats = rows[key]
                source, target = file[group], points.create_group(first)
                if not (in_bundle and _copied_as_it_is(source, target)):
                    write_run(target, replace(read_run(source, lazily=True), network=Arrays()))
                _write_or_link(target.require_group("network"), read_arrays(source["network"]), stored)
                points.update(dict.fromkeys(repeats, target))


def _copied_as_it_is(run: h5py.Group, target: h5py.Group) -> bool:
    """All but its network, if every array lies in its header, whose checksum HDF5 verifies as it copies."""
    for group in run["trials"].id, run["trace"].id:
        if any(h5py.h5d.open(group, name).get_create_plist().get_layout() != h5py.h5d.COMPACT for name in group):
            return False
    for name in run.id:
        if name != b"network":
            h5py.h5o.copy(run.id, name, target.id, name)
    provenance = json.loads(run["provenance"][()])  # since the text of an attribute has no checksum
    target.attrs.update({name: provenance[name] for name in run.attrs})
    return True


def _write_or_link(group: h5py.Group, arrays: Arrays, stored: dict[Any, str]) -> None:
    for name, array in arrays.items():
        content = array.shape, array.dtype, hashlib.sha256(array.tobytes()).digest()
        if content in stored:
            group[name] = group[stored[content]]
        else:
            write_arrays(group, {name: array})
            stored[content] = f"{group.name}/{name}"
