"""The result of a sweep."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mfsim.errors import InputError
from mfsim.results.added_columns import AddedColumn
from mfsim.results.analysis.candidates import Comparison
from mfsim.results.analysis.ensemble import pooled_outline, pooled_record
from mfsim.results.analysis.points import MISSING, Outline, Record
from mfsim.results.analysis.table import (
    Row,
    as_table,
    bounded,
    measured_rows,
    predicted_rows,
    with_columns,
    with_predictions,
    write_csv,
)
from mfsim.results.analysis.unsplit import with_targets
from mfsim.results.analysis.verdict import Recommendation
from mfsim.results.costs import PRESETS, Wire, preset
from mfsim.results.display import data_frame, sweep_html
from mfsim.results.files.outputs import claim
from mfsim.results.run import Run
from mfsim.results.storage.hdf5 import (
    opening,
    read_array,
)

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(repr=False)
class Sweep:
    """Many runs: `sweep[k]` is point k as a `Run`, and row k of `sweep.table` has its figures.

    `sweep.verdict` says what to run. With `average`, `sweep.pooled` has a point for each setting of the other axes.

    `sweep.to_dataframe()` gives the table, as does `pandas.DataFrame(h5py.File(path)["table"][()])`.
    A number that does not apply is NaN. Columns that end in `_low` and `_high` bound the one before them.

    point: the index.
    (each axis, such as "exchange.t_com"): numbers, or else text. "case" is the name or number of a paired case.
    ranks, modules, trials: their counts.
    status: "done"; "diverged" if every trial did; "failed"; or "missing" if it has not run yet.
    reason: why it diverged or failed.
    success_rate, success_low, success_high: with the 95% Wilson interval.
    best_objective, bytes_sent: as in the run's summary.
    mean_objective, mean_objective_low, mean_objective_high: over the trials with a valid answer; a 95% interval.
    trial_tau: the mean length of a trial, in τ. Discrete dynamics count steps instead.
    tts_tau, tts_tau_low, tts_tau_high: time to solution, t ln 0.01 / ln(1 − p) and at least t, for the mean trial t
        and the success rate p. It is infinite at p = 0. The bounds take both at the ends of their 95% intervals.
    timing: "alone" on ranks of its own, repeatedly; "shared" from its one run, beside other points;
        "oversubscribed" on more ranks than cores; "disturbed" by other programs in every attempt; or "none" where
        its ranks could not be launched. The last three have neither a speed-up nor a time to solution in seconds.
    oversubscribed: true for the third.
    hosts: how many it ran on.
    step_seconds, step_seconds_low, step_seconds_high: the wall time of one step of all trials, with checks and
        exchanges: the median, fastest and slowest of the repeats.
    exchange_share: the part of that time spent in transfers between ranks, or waiting for them.
    tts_seconds, tts_seconds_low, tts_seconds_high: as `tts_tau`, with t a trial's share of the wall time.
        The bounds also take the fastest and slowest repeat.
    speedup: over the point with one rank and the same other settings, where both were timed alone.
    bytes_sent_far: the part of `bytes_sent` that passed between racks.
    exchanges_per_solution, bytes_per_solution: one module's publications, and all modules' bytes, over all trials
        and divided by those that succeeded.
    target: where the problem has no success of its own, the objective that the best quarter of the unsplit trials
        reach. Success and time to solution then count the trials whose best objective is as good.
    instances: how many finished points the row stands for.

    `sweep.predictions` holds no measurement, but what the cost model predicts for each point of a `ranks` axis on
    each network: point, the axes, ranks, modules, network, predicted (always true), step_seconds, exchange_share,
    speedup and the three tts_seconds. The networks are "measured" between the sweep's own ranks, "given" in the
    config, "shared memory", "gigabit" and "infiniband".
    """

    outline: Outline
    records: list[Record]
    given_wire: Wire | None = None
    points: list[Run | None] = field(default_factory=list)  # None for those that have no result
    path: Path | None = None
    locations: dict[str, tuple[Path, str]] = field(default_factory=dict)  # of each finished point's run, by key
    added: dict[str, AddedColumn] = field(default_factory=dict)

    @property
    def axes(self) -> dict[str, list[Any]]:
        """The distinct values of each swept setting, in order; the keys of paired cases are among them."""
        return self.outline.axes

    @property
    def average(self) -> list[str]:
        """The axes of an ensemble."""
        return self.outline.average

    @property
    def config(self) -> dict[str, Any]:
        """The settings that the points start from, as written. Each point's run has all that it used."""
        return self.outline.config

    @property
    def modules_follow_ranks(self) -> bool | None:
        """True in the papers' case, false if the module count stays fixed, and None without a `ranks` axis."""
        return self.outline.modules_follow_ranks

    @property
    def notes(self) -> list[str]:
        """Sentences that a reader of the results should see, such as which automatic settings vary."""
        return self.outline.notes

    @property
    def complete(self) -> bool:
        return all(record.finished for record in self.records)

    def time_unit(self, points: Iterable[int] | None = None) -> str:
        """The unit of simulated time at these points, by default all: "τ", "steps", or "τ or steps" if they differ."""
        records = self.records if points is None else [self.records[k] for k in points]
        units = {record.time_unit for record in records if record.finished}
        return " or ".join(sorted(units, reverse=True)) or "τ"

    @cached_property
    def table(self) -> np.ndarray:
        return as_table(self._rows())

    @property
    def table_with_predictions(self) -> np.ndarray:
        """The table, with what the cost model predicts for `wire` in columns that begin with `predicted_`."""
        if "ranks" not in self.axes:
            return self.table
        return as_table(with_predictions(self._rows(), predicted_rows(self.outline, self._rated, [self.wire])))

    def _rows(self) -> list[Row]:
        added = {name: column.figures for name, column in self.added.items()}
        return with_columns(measured_rows(self.outline, self._rated), added)

    @cached_property
    def _rated(self) -> list[Record]:
        return with_targets(self.outline, self.records, self._objectives)

    def _objectives(self, points: Iterable[int]) -> dict[int, np.ndarray]:
        if self.points:
            return {k: run.trials.objective for k in points if (run := self.points[k])}
        keys, found = {k: self.outline.keys[k] for k in points}, dict[str, np.ndarray]()
        for path, groups in by_file({key: self.locations[key] for key in keys.values()}).items():
            with opening(path) as file:
                found |= {key: read_array(file[group]["trials/objective"]) for key, group in groups.items()}
        return {k: found[key] for k, key in keys.items()}

    @property
    def pooled(self) -> "Sweep":
        """Each point is the mean over the axes of `average`, with intervals that count the spread between instances.

        Its runs are those of the first instance. Without `average` it is this sweep.
        """
        return self._pooled if self.average else self

    @cached_property
    def _pooled(self) -> "Sweep":
        members = self.outline.members()
        return replace(
            self,
            outline=pooled_outline(self.outline),
            records=[pooled_record([self._rated[k] for k in points]) for points in members],
            points=[next(filter(None, (self.points[k] for k in points)), None) for points in members if self.points],
            added={name: column.pooled(members) for name, column in self.added.items()},
        )

    @property
    def verdict(self) -> str:
        """What to run, what is as good, the longest T_com that keeps the unsplit quality, and what this rests on."""
        return self._comparison.text()

    @property
    def recommendations(self) -> list[Recommendation]:
        """The verdict in figures, for each problem that was run in several ways."""
        return self._comparison.recommendations

    @cached_property
    def _comparison(self) -> Comparison:
        return Comparison(self.outline, self._rated, self.pooled.outline, self.pooled._rated, self.wire)

    def add_column(self, name: str, function: Callable[[Run], Any]) -> None:
        """Add a column that is worked out from each point's run. It goes into the tables and the CSV, but not the file.

        `function` gives a number, or one for each trial, whose mean then gets a 95% interval. Booleans give a rate.
        """
        taken = set(self.table.dtype.names or ()) - set(bounded(name, [0] * 3) if name in self.added else ())
        if not name or name.startswith("predicted_") or taken & bounded(name, [0] * 3).keys():
            raise InputError(f"'{name}' cannot name a new column, since the table has its own use for it")
        self.added[name] = AddedColumn.of(name, function, self.points)
        for outdated in "table", "_pooled":
            vars(self).pop(outdated, None)

    @cached_property
    def wires(self) -> dict[str, Wire]:
        """The networks of `predictions`, the most pertinent first. Each has a `latency` and a `bandwidth`."""
        measured = [(r.timing.hosts, r.wire) for r in self.records if r.timing and r.wire]
        most = max((hosts for hosts, _ in measured), default=0)
        widest = Wire.typical([wire for hosts, wire in measured if hosts == most]) if measured else None
        return {wire.name: wire for wire in (self.given_wire, widest) if wire} | PRESETS

    @property
    def wire(self) -> Wire:
        """The one that the verdict and the CSV predict for."""
        return next(iter(self.wires.values()))

    @cached_property
    def predictions(self) -> np.ndarray:
        return as_table(predicted_rows(self.outline, self._rated, self.wires.values()))

    def predict(self, network: str | Wire) -> np.ndarray:
        """The rows of `predictions` for one network: a name, or `Wire.given(latency, bandwidth)`."""
        wire = network if isinstance(network, Wire) else self.wires.get(network) or preset(network)
        return as_table(predicted_rows(self.outline, self._rated, [wire]))

    @property
    def summary(self) -> list[dict[str, Any]]:
        """Fit for JSON: each point's row and its run's summary, with its axis values under "point".

        The "verdict" on its problem says whether it is the "fastest" or "tied" with that. With `average`, "pooled" is
        its row of the pooled table.
        """
        rows, pooled, verdicts = _as_dicts(self.table), _as_dicts(self.pooled.table), self._comparison.summaries()
        summaries, cells = [], self.outline.cells or range(len(self))
        for row, record, values, cell in zip(rows, self._rated, self.outline.values, cells, strict=True):
            figures = {name: value for name, value in row.items() if name not in values or name == "ranks"}
            place = {"point": values, "output": self.path and str(self.path), "verdict": verdicts[cell]}
            place |= {"ranks": figures["ranks"]} if record.timing else {}
            summaries.append(figures | record.summary | place | ({"pooled": pooled[cell]} if self.average else {}))
        return summaries

    def to_csv(self, path: str | Path, *, force: bool = False) -> None:
        """The pooled table with predictions. Text that a spreadsheet would run as a formula gets an apostrophe."""
        claim(Path(path), replace=force)
        write_csv(self.pooled.table_with_predictions, Path(path))

    def to_dataframe(self) -> "DataFrame":
        """A row for each point; `sweep.pooled.to_dataframe()` pools an ensemble. It needs pandas."""
        return data_frame(self.table_with_predictions, "point")

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, point: int) -> Run | None:
        return self.points[point]

    def __repr__(self) -> str:
        mark = "unfinished, " if any(record.status == MISSING for record in self.records) else ""
        return f"Sweep({mark}{len(self)} points over {', '.join(self.axes) or 'no axis'})"

    def _repr_html_(self) -> str:
        return sweep_html(self)


def finite(value: Any) -> Any:
    """JSON has no infinity and no NaN."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _as_dicts(table: np.ndarray) -> list[dict[str, Any]]:
    return [dict(zip(table.dtype.names or (), map(finite, row), strict=True)) for row in table.tolist()]


def by_file(locations: dict[str, tuple[Path, str]]) -> dict[Path, dict[str, str]]:
    """The group of each finished point, by its key."""
    files: dict[Path, dict[str, str]] = defaultdict(dict)
    for key, (path, group) in locations.items():
        files[path][key] = group
    return files
