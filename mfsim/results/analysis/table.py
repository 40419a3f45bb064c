"""A sweep's tables, with a row for each point. `Sweep` documents their columns."""

import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from mfsim.results.analysis.points import Outline, Record
from mfsim.results.analysis.statistics import Bounded, bounded_time_to_solution
from mfsim.results.costs import Wire
from mfsim.results.files.outputs import atomically
from mfsim.results.text.values import as_text

Row = dict[str, Any]

_FROM_SUMMARY = "bytes_sent_far", "exchanges_per_solution", "bytes_per_solution", "target"
_PREDICTED = "network", "step_seconds", "exchange_share", "speedup", "tts_seconds"  # that join the measurements
_FORMULA_STARTS = "=", "+", "-", "@"


def measured_rows(outline: Outline, records: Sequence[Record]) -> list[Row]:
    rows = [_identity(outline, k) | _outcome(record) | _speed(record) for k, record in enumerate(records)]
    for row, record in zip(rows, records, strict=True):
        if record.workload and not record.timing:  # it ran on one rank, not on those of its row
            row |= _speed(Record())
    alone = [row["step_seconds"] if row["timing"] == "alone" else math.nan for row in rows]
    for row, record, own, base in zip(rows, records, alone, _baselines(outline), strict=True):
        row["speedup"] = math.nan if base is None else alone[base] / own
        row |= {name: record.summary.get(name) for name in _FROM_SUMMARY}
        row["instances"] = record.summary.get("instances", int(record.finished))
    return rows


def with_columns(rows: Sequence[Row], columns: Mapping[str, Sequence[Bounded]]) -> list[Row]:
    joined = [dict(row) for row in rows]
    for name, figures in columns.items():
        for row, figure in zip(joined, figures, strict=True):
            row |= bounded(name, figure)
    return joined


def with_predictions(rows: Sequence[Row], predictions: Sequence[Row]) -> list[Row]:
    """The rows, with the predictions for one network in columns of their own."""
    known = {row["point"]: row for row in predictions}
    return [row | {f"predicted_{name}": known.get(row["point"], {}).get(name) for name in _PREDICTED} for row in rows]


def predicted_rows(outline: Outline, records: Sequence[Record], wires: Iterable[Wire]) -> list[Row]:
    rows, baselines = [], _baselines(outline)
    for wire in wires:
        predictions = {k: record.workload.on(wire) for k, record in enumerate(records) if record.workload}
        for k, (seconds, share) in predictions.items():
            base = predictions.get(baselines[k])  # type: ignore[arg-type]
            rows.append(
                _identity(outline, k)
                | {"network": wire.name, "predicted": True, "step_seconds": seconds, "exchange_share": share}
                | {"speedup": base.step_seconds / seconds if base else math.nan}
                | _to_solution("tts_seconds", records[k], [seconds / records[k].summary["trials"]] * 3)
            )
    return rows


def _identity(outline: Outline, k: int) -> Row:
    return {"point": k, **outline.values[k], "ranks": outline.values[k].get("ranks", 1), "modules": outline.modules[k]}


def _outcome(record: Record) -> Row:
    summary = record.summary
    low, high = summary.get("success_ci") or (None, None)
    return {
        "status": record.status,
        "reason": record.reason,
        "trials": summary.get("trials", 0),
        "success_rate": summary.get("success_rate"),
        "success_low": low,
        "success_high": high,
        "best_objective": summary.get("best_objective"),
        **bounded("mean_objective", record.objective or [math.nan] * 3),
        "trial_tau": record.trial_steps and record.trial_steps[0] / record.tau_steps,
        "bytes_sent": summary.get("bytes_sent"),
        **_to_solution("tts_tau", record, [1 / record.tau_steps] * 3),
    }


def _speed(record: Record) -> Row:
    timing, summary = record.timing, record.summary
    kind, spread, share = "none", (math.nan,) * 3, math.nan
    if timing:
        kind, spread, share = timing.kind, timing.spread, timing.exchange_share
    elif record.trial_steps:
        kind, spread, share = "shared", (summary["seconds"]["compute"] / record.trial_steps[0],) * 3, 0.0
    trials = summary["trials"] if kind in ("alone", "shared") else math.nan
    return {
        "timing": kind,
        "oversubscribed": kind == "oversubscribed",
        "hosts": timing.hosts if timing else int(kind == "shared"),
        **bounded("step_seconds", spread),
        "exchange_share": share,
        **_to_solution("tts_seconds", record, [seconds / trials for seconds in spread]),
    }


def _to_solution(name: str, record: Record, step_costs: Sequence[float]) -> Row:
    """The time to solution, from what a step of one trial costs: typically, at best and at worst."""
    rate = record.summary.get("success_rate")
    if rate is None or record.trial_steps is None or math.isnan(step_costs[0]):
        return bounded(name, [math.nan] * 3)
    return bounded(
        name, bounded_time_to_solution(step_costs, record.trial_steps, [rate, *record.summary["success_ci"]])
    )


def bounded(name: str, values: Sequence[float]) -> Row:
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))


def _baselines(outline: Outline) -> list[int | None]:
    """For each point, the one-rank point that differs from it least, and at most in how the network is cut."""
    found: list[int | None] = [None] * len(outline.values)
    free: tuple[str, ...] = ()
    points = outline.as_asked()  # since how a time is rounded can depend on the cut
    for further in ("ranks",), ("case",), ("modules.",), ("exchange.",):
        free += further
        rest = [repr([v for axis, v in values.items() if not axis.startswith(free)]) for values in points]
        lone = {rest[k]: k for k, values in reversed(list(enumerate(points))) if values.get("ranks") == 1}
        found = [lone.get(others) if base is None else base for base, others in zip(found, rest, strict=True)]
    return found


def as_table(rows: Sequence[Row]) -> np.ndarray:
    """A structured array. Numbers that are None become NaN; a column that is not all numbers becomes text."""
    columns = {name: _column([row[name] for row in rows]) for name in rows[0]} if rows else {"point": np.zeros(0, int)}
    return np.asarray(np.rec.fromarrays(list(columns.values()), [(name, c.dtype) for name, c in columns.items()]))


def _column(values: list[Any]) -> np.ndarray:
    if all(value is None or isinstance(value, int | float) for value in values):
        column = np.array(values)
        return column.astype(float) if column.dtype == object else column
    return np.array([as_text(value) for value in values])


def with_bytes(table: np.ndarray) -> np.ndarray:
    """The table with its text in UTF-8, which HDF5 can hold."""
    columns = {name: table[name] for name in table.dtype.names or ()}
    encoded = {name: np.char.encode(c, "utf-8") if c.dtype.kind == "U" else c for name, c in columns.items()}
    return np.rec.fromarrays(list(encoded.values()), [(name, c.dtype) for name, c in encoded.items()])


def write_csv(table: np.ndarray, path: Path) -> None:
    # The byte-order mark tells spreadsheets that this is UTF-8.
    with atomically(path) as temporary, temporary.open("w", newline="", encoding="utf-8-sig") as file:
        rows: list[Any] = [table.dtype.names, *table.tolist()]
        csv.writer(file).writerows([_cell(value) for value in row] for row in rows)


def has_columns_of(table: np.ndarray, path: Path) -> bool:
    """Whether `path` is a CSV file that starts as `write_csv` would start it, in the columns of the first release."""
    names = list(table.dtype.names or ())
    names = names[: names.index("speedup") + 1]
    with suppress(OSError, UnicodeError, csv.Error):
        if path.is_file():
            with path.open(newline="", encoding="utf-8-sig") as file:
                return next(csv.reader(file), [])[: len(names)] == names
    return False


def _cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    return "" if isinstance(value, float) and math.isnan(value) else value
