"""A sweep's table, for reading in a terminal."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from mfsim.cli.common import console
from mfsim.results.analysis.points import DONE
from mfsim.results.display import success_text
from mfsim.results.sweep import Sweep
from mfsim.results.text.numbers import NONE, duration, percent, rounded
from mfsim.results.text.values import as_text, describe, to_width

_MOST_TROUBLES = 10  # that are spelt out
_TIMINGS = {"oversubscribed": "more ranks than cores", "disturbed": "disturbed timing", "none": "not launched"}


def show_sweep(sweep: Sweep, as_json: bool, states: Sequence[str] = ()) -> None:
    """`states` has a word for each point, such as its job's state, to show in place of its status."""
    if as_json:
        print(json.dumps(sweep.summary), flush=True)
    else:
        _print_points(sweep, states or [record.status for record in sweep.records])
        _print_predictions(sweep.pooled)
        print(f"file  {sweep.path}\n")
        print_verdict(sweep.verdict)
    troubles = [pair for pair in zip(sweep.outline.as_asked(), sweep.records, strict=True) if pair[1].reason]
    for values, record in troubles[:_MOST_TROUBLES]:
        print(f"mfsim: no result at {describe(values)}: {record.reason}", file=sys.stderr)
    if len(troubles) > _MOST_TROUBLES:
        print(f"mfsim: and {len(troubles) - _MOST_TROUBLES} more, with their reasons in the table", file=sys.stderr)


def print_verdict(verdict: str) -> None:
    first, *rest = verdict.splitlines()
    console().print(first, style="bold", soft_wrap=True)
    print(*rest, sep="\n", end="\n" * bool(rest), flush=True)


def print_table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Columns with nothing in them are left out, and no line is wrapped."""
    columns = [(title, *cells) for title, *cells in zip(titles, *rows, strict=True) if set(cells) - {"", NONE}]
    aligned = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    header, *lines = ("  ".join(cells).rstrip() for cells in zip(*aligned, strict=True))
    console().print(header, style="bold", soft_wrap=True)
    print(*lines, sep="\n", flush=True)


def _print_rows(sweep: Sweep, rows: Any, columns: dict[str, Callable[[Any], str]]) -> None:
    titles = [name if name.endswith((".kind", ".count")) else name.partition(".")[2] or name for name in sweep.axes]
    lines = (
        [*map(as_text, sweep.outline.values[row["point"]].values()), *(cell(row) for cell in columns.values())]
        for row in rows
    )
    print_table([*titles, *columns], lines)


_SPEED: dict[str, Callable[[Any], str]] = {
    "a step": lambda row: duration(row["step_seconds"]),
    "speed-up": lambda row: rounded(row["speedup"]),
    "exchange": lambda row: percent(row["exchange_share"]) if row["ranks"] > 1 else NONE,
    "TTS": lambda row: duration(row["tts_seconds"]),
}


def _print_points(sweep: Sweep, states: Sequence[str]) -> None:
    """Print the table of points.

    Without ranks, seconds come from one run beside others, and are too rough to rank the points by.
    """
    finished, timed = [record for record in sweep.records if record.finished], "ranks" in sweep.axes
    objective = _common({record.summary["objective_name"] for record in finished}, "objective")
    undone = [", ".join(sorted({states[k] for k in points} - {DONE})) for points in sweep.outline.members()]
    columns: dict[str, Callable[[Any], str]] = {
        "instances": lambda row: str(row["instances"]) if sweep.average else "",
        "success (95%)": lambda row: success_text(row["success_rate"], row["success_low"], row["success_high"]),
        f"mean {objective} (95%)": lambda row: _mean(*(row[f"mean_objective{end}"] for end in ("", "_low", "_high"))),
        **(_SPEED if timed else {"a step": _SPEED["a step"]}),
        f"TTS in {sweep.time_unit()}": lambda row: rounded(row["tts_tau"]),
        "exchanges a solution": lambda row: rounded(row["exchanges_per_solution"] or math.nan),
        "kB a solution": lambda row: rounded(row["bytes_per_solution"] / 1e3 or math.nan),
        "bytes between racks": _far_share,
        "hosts": lambda row: str(row["hosts"] or "") if timed else "",
        "": lambda row: undone[row["point"]] or _TIMINGS.get(row["timing"], ""),
    }
    _print_rows(sweep.pooled, sweep.pooled.table, columns)


def _far_share(row: Any) -> str:
    return percent(row["bytes_sent_far"] / row["bytes_sent"]) if row["bytes_sent_far"] > 0 else ""


def _common(names: set[str], otherwise: str) -> str:
    return names.pop() if len(names) == 1 else otherwise


def _mean(mean: float, low: float, high: float) -> str:
    text = "{} ({} to {})" if low < high else "{}"
    return text.format(*(to_width(value, high - low) for value in (mean, low, high)))


def _print_predictions(sweep: Sweep) -> None:
    """Print the predictions for the points that could not be measured."""
    if rows := [row for row in sweep.predict(sweep.wire) if sweep.table["timing"][row["point"]] != "alone"]:
        print(f"\nPredicted, not measured, for a core to each rank and {sweep.wire}:")
        _print_rows(sweep, rows, _SPEED)
