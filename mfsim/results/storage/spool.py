"""The folder beside a sweep's file, in which points wait to be merged into it."""

import json
import logging
import secrets
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from time import time_ns
from typing import NamedTuple

from mfsim.results.analysis.points import Record
from mfsim.results.run import Run
from mfsim.results.storage.hdf5 import Damaged, creating, opening, write_documents, write_run


class PointResult(NamedTuple):
    key: str
    record: Record
    run: Run | None = None  # unless it failed, or has a file of its own


class SpooledPoint(NamedTuple):
    record: Record
    location: tuple[Path, str]  # the file and the group of its run


class PointSpool:
    """It holds *bundles* of one or more points, and a run file with checkpoints for each long point."""

    def __init__(self, output: Path) -> None:
        self.folder = output.with_name(f"{output.name}.points")

    def run_file(self, key: str) -> Path:
        return self.folder / f"run-{key}.h5"

    def bundles(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.folder.glob("bundle-*-of-*.h5"))

    def put(self, entries: Sequence[PointResult]) -> None:
        name = f"bundle-{time_ns()}-{secrets.token_hex(4)}-of-{len(entries)}.h5"
        with creating(self.folder / name, "bundle") as file:
            write_documents(file, {"records": {entry.key: entry.record for entry in entries}})
            for key, _, run in entries:
                if run:
                    write_run(file.create_group(key), run)

    def contents(self, bundles: Sequence[Path] | None = None) -> dict[str, SpooledPoint]:
        """The points that wait, by their keys.

        A point that has finished stays so, whatever became of another attempt.
        """
        found: dict[str, SpooledPoint] = {}
        for bundle in self.bundles() if bundles is None else bundles:
            with opening(bundle) as file:
                for key, values in json.loads(file["records"][()]).items():
                    if key not in found or not found[key].record.finished:
                        location = (bundle, key) if key in file else (self.run_file(key), "/")
                        if not (record := Record.from_json(values)).finished or location[0].exists():
                            found[key] = SpooledPoint(record, location)
        return found

    def set_aside(self, damage: Damaged) -> None:
        """Rename a damaged file of the spool, so that its points count as missing. Raises if it is another file."""
        if damage.path.parent != self.folder:
            raise damage
        damage.path.replace(damage.path.with_suffix(".damaged"))
        logging.getLogger("mfsim").warning("mfsim: %s, so its points are to be run again", damage)

    def damaged_files(self) -> list[Path]:
        """The damaged files that have been set aside."""
        return list(self.folder.glob("*.damaged"))

    def count(self) -> int:
        return sum(int(bundle.stem.rpartition("-")[2]) for bundle in self.bundles())

    def remove(self, files: Sequence[Path]) -> None:
        """Remove these files, and the folder if that empties it."""
        for file in files:
            file.unlink(missing_ok=True)
            shutil.rmtree(f"{file}.parts", ignore_errors=True)  # those of a run file's checkpoint
        with suppress(OSError):
            self.folder.rmdir()

    def clear(self) -> None:
        self.remove([*self.bundles(), *self.folder.glob("run-*.h5"), *self.damaged_files()])

    def tidy(self) -> None:
        """Remove the claims, locks and partial files of killed workers. Only for when none is running."""
        for folder in self.folder.glob("claims-*"):
            shutil.rmtree(folder, ignore_errors=True)
        self.remove([*self.folder.glob(".*.h5.lock"), *self.folder.glob(".*.h5.*.partial")])
