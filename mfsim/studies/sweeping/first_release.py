"""Resuming a sweep that mfsim 0.1.0 started, with the values that it was started with.

Its points' keys are hashes of settings that have since gained members and other defaults, so the points are found
by their axis values instead. The defaults of that time are read from the runs that it has stored.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

from mfsim.config import Config, Tables, plain, read_tables
from mfsim.engine.clock import was_one_sweep
from mfsim.results.hdf5 import opening
from mfsim.results.spool import PointSpool
from mfsim.results.sweep import Sweep
from mfsim.results.sweep_file import read_sweep
from mfsim.results.values import flattened
from mfsim.studies.sweeping.axes import is_open

_KINDS = "problem.kind", "dynamics.kind"


class OldPoint(NamedTuple):
    key: str
    settings: dict[str, Any]  # all that it used or would have, but the files
    inputs: dict[str, str]  # the hashes of those files that are known

    def completing(self, tables: Tables) -> Tables:
        """With its own values for the settings that are left open."""
        written = {name for name, value in flattened(tables, depth=1) if value is not None}
        tables = read_tables(tables, {name: value for name, value in self.settings.items() if name not in written})
        return read_tables(tables, {"exchange.t_com": 1.0}) if was_one_sweep(Config.parse(tables)) else tables


class OldSweep:
    def __init__(self, sweep: Sweep, runs: dict[int, tuple[dict[str, Any], dict[str, str]]]) -> None:
        self._outline, self._runs, self._asked = sweep.outline, runs, sweep.outline.as_asked()
        self._rows = {_text(values): k for k, values in enumerate(self._asked)}
        self._examples = {self._kinds(k): k for k in runs}

    @classmethod
    def find(cls, output: Path, base: Tables) -> Self | None:
        """If `output` is such a sweep, has work in it, and starts from the same settings."""
        if not output.is_file():
            return None
        with opening(output) as file:
            if not read_sweep(file, arrays=False, bundles=[]).outline.first_release:
                return None
            sweep = read_sweep(file, arrays=False)
        runs = dict(_stored_runs(sweep, PointSpool(output)))
        files = {"plugins", "output.checkpoint_every"}.union(*(inputs for _, inputs in runs.values()))
        before, now = (
            {name: value for name, value in flattened(tables, depth=1) if name not in files}
            for tables in (sweep.outline.config, plain(base))
        )
        return cls(sweep, runs) if runs and before == now else None

    def point(self, given: dict[str, Any], row: int, rows: int) -> OldPoint | None:
        """The one with the same values or, where some are left open and the axes have not grown, in the same row."""
        written = {name: plain(value) for name, value in given.items() if name == "case" or not is_open(value)}
        in_place = rows == len(self._asked) and all(self._asked[row].get(name) == v for name, v in written.items())
        k = self._rows.get(_text(written), row if in_place else None)
        if k is None or (example := k if k in self._runs else self._examples.get(self._kinds(k))) is None:
            return None
        (used, inputs), values = self._runs[example], self._outline.values[k]
        settings = used | {name: column[k] for name, column in self._outline.automatic.items()} | values
        return OldPoint(
            self._outline.keys[k],
            {
                name: settings[name]
                for name in used.keys() - inputs.keys()
                if "." in name and settings[name] is not None
            },
            {name: digest for name, digest in inputs.items() if example == k or name not in values},
        )

    def _kinds(self, row: int) -> tuple[Any, ...]:
        return tuple(self._outline.values[row].get(name) for name in _KINDS)


def _text(values: dict[str, Any]) -> str:
    return json.dumps(values, sort_keys=True)


def _stored_runs(sweep: Sweep, spool: PointSpool) -> Iterator[tuple[int, tuple[dict[str, Any], dict[str, str]]]]:
    """The row, the settings and the inputs of each point that has finished or has a checkpoint."""
    for k, key in enumerate(sweep.outline.keys):
        path, group = sweep.locations.get(key, (spool.run_file(key), "/"))
        if path.exists():
            with opening(path) as file:
                config, provenance = (json.loads(file[group][name][()]) for name in ("config", "provenance"))
            yield k, (dict(flattened(config, depth=1)), provenance["inputs"])
