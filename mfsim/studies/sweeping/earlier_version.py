"""Resuming a sweep that another version of mfsim began, with the values that it was begun with.

Its points' keys are hashes of settings that may since have gained members and other defaults, so the points are found
by their axis values instead. The defaults of that time are read from the runs that it has stored.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

from mfsim.config import Tables, plain
from mfsim.migrations import changes_since
from mfsim.results.storage.hdf5 import opening, read_run
from mfsim.results.storage.spool import PointSpool
from mfsim.results.sweep import Sweep
from mfsim.results.sweep_file import read_sweep
from mfsim.results.text.values import flattened
from mfsim.studies.first_sample import FirstSample
from mfsim.studies.resuming import as_begun, settings_of, with_old_meaning
from mfsim.studies.sweeping.axes import is_open
from mfsim.version import __version__

_KINDS = "problem.kind", "dynamics.kind"
_CHANGE_NO_DEFAULT = "exchange.", "modules.", "device.", "slurm.", "ranks", "run.seed", "run.trials"


class StoredRun(NamedTuple):
    settings: dict[str, Any]
    inputs: dict[str, str]  # the hash of each file, by its setting
    first_sample: FirstSample


class OldPoint(NamedTuple):
    key: str | None  # None for a new point, which only shares the defaults of an old one
    settings: dict[str, Any]  # all that it used, or would have
    files: list[str]  # the settings that name files
    inputs: dict[str, str]  # the hashes of those files that are known
    version: str
    first_sample: FirstSample | None = None  # if its start is to be repeated

    def completing(self, tables: Tables) -> Tables:
        """The tables of a point, with the old values for the settings that are left open."""
        return as_begun(tables, self.settings, self.version, self.files)


class OldSweep:
    def __init__(self, sweep: Sweep, runs: dict[int, StoredRun]) -> None:
        self.begun_with = sweep.outline.begun_with
        self._outline = sweep.outline
        self._runs = runs
        self._asked = sweep.outline.as_asked()
        self._rows = {_text(values): row for row, values in enumerate(self._asked)}
        self._rows_by_defaults = {_text(_deciding_defaults(values)): row for row, values in enumerate(self._asked)}
        self._examples = {self._kinds(row): row for row in runs}
        self._repeated: dict[str, int] = {}  # for each set of inputs, the first row with them that was asked for

    @classmethod
    def find(cls, output: Path, base: Tables) -> Self | None:
        """The sweep in `output`, if another version began it, it has work in it, and it has the same settings."""
        if not output.is_file():
            return None
        with opening(output) as file:
            if read_sweep(file, arrays=False, bundles=[]).outline.begun_with == __version__:
                return None
            sweep = read_sweep(file, arrays=False)
        runs = dict(_stored_runs(sweep, PointSpool(output)))
        may_differ = {"plugins", "output.checkpoint_every"}.union(*(run.inputs for run in runs.values()))
        before, now = (
            {name: value for name, value in flattened(tables, depth=1) if name not in may_differ}
            for tables in (sweep.outline.config, plain(base))
        )
        return cls(sweep, runs) if runs and before == now else None

    def point(self, given: dict[str, Any], row: int, rows: int) -> OldPoint | None:
        """The old point with these axis values, which stand in this `row` of so many `rows`.

        Where some values are left open and the axes have not grown, that is the one in the same row. A new point that
        differs from an old one only in its split, its device or its seed takes its defaults.
        """
        written = {name: plain(value) for name, value in given.items() if name == "case" or not is_open(value)}
        if (same := self._rows.get(_text(written))) is not None:
            return self._resumed_in(same)
        if rows == len(self._asked) and all(self._asked[row].get(name) == value for name, value in written.items()):
            return self._resumed_in(row)
        relative = self._rows_by_defaults.get(_text(_deciding_defaults(written)))
        point = None if relative is None else self._point_in(relative)
        return point._replace(key=None) if point else None

    def reading_of(self, tables: Tables) -> Tables:
        """The tables of a point that has no old relative, with the meaning that the sweep's settings had."""
        return with_old_meaning(tables, next(iter(self._runs.values())).settings, self.begun_with)

    def _resumed_in(self, row: int) -> OldPoint | None:
        """One point for each set of inputs brings its first sample, so that its start is repeated."""
        point, run = self._point_in(row), self._runs.get(row)
        if point is None or run is None:
            return point
        arrays = {name: value for name, value in run.settings.items() if str(value).startswith("<")}
        is_first = self._repeated.setdefault(_text(run.inputs | arrays), row) == row
        return point._replace(first_sample=run.first_sample) if is_first else point

    def _point_in(self, row: int) -> OldPoint | None:
        """A point that never ran takes the settings that do not vary from one of the same kinds that did."""
        example = row if row in self._runs else self._examples.get(self._kinds(row))
        if example is None:
            return None
        run = self._runs[example]
        values = self._outline.values[row]
        automatic = {name: column[row] for name, column in self._outline.automatic.items()}
        settings = run.settings | automatic | values
        return OldPoint(
            key=self._outline.keys[row],
            settings=settings | changes_since(self.begun_with, settings),
            files=list(run.inputs),
            inputs={name: digest for name, digest in run.inputs.items() if example == row or name not in values},
            version=self.begun_with,
        )

    def _kinds(self, row: int) -> tuple[Any, ...]:
        return tuple(self._outline.values[row].get(name) for name in _KINDS)


def _text(values: dict[str, Any]) -> str:
    return json.dumps(values, sort_keys=True)


def _deciding_defaults(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if not name.startswith(_CHANGE_NO_DEFAULT)}


def _stored_runs(sweep: Sweep, spool: PointSpool) -> Iterator[tuple[int, StoredRun]]:
    """Each point that has finished or has a checkpoint, with its row."""
    for row, key in enumerate(sweep.outline.keys):
        path, group = sweep.locations.get(key, (spool.run_file(key), "/"))
        if path.exists():
            with opening(path) as file:
                run = read_run(file[group], lazily=True)
                stored = StoredRun(settings_of(run.config), run.provenance["inputs"], FirstSample.of(run))
            yield row, stored
