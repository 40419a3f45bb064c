"""A sweep's table, for reading in a terminal."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from mfsim.cli.common import console
from mfsim.results.numbers import NONE, amount, duration, percent, rounded
from mfsim.results.sweep import Sweep
from mfsim.results.table import as_text
from mfsim.studies.sweeping.axes import describe

_MOST_TROUBLES = 10  # that are spelt out


def show_sweep(sweep: Sweep, as_json: bool) -> None:
    if as_json:
        print(json.dumps(sweep.summary), flush=True)
    else:
        _print_points(sweep)
        _print_predictions(sweep)
        print(f"file  {sweep.path}", flush=True)
    troubles = [pair for pair in zip(sweep.outline.as_asked(), sweep.records, strict=True) if pair[1].reason]
    for values, record in troubles[:_MOST_TROUBLES]:
        print(f"mfsim: no result at {describe(values)}: {record.reason}", file=sys.stderr)
    if len(troubles) > _MOST_TROUBLES:
        print(f"mfsim: and {len(troubles) - _MOST_TROUBLES} more, with their reasons in the table", file=sys.stderr)


def success(rate: float, low: float, high: float) -> str:
    return NONE if math.isnan(rate) else f"{percent(rate)} ({100 * low:.0f}–{100 * high:.0f})"


def network_text(name: str, latency: float, bandwidth: float) -> str:
    return f"the {name} network ({duration(latency)}, {rounded(bandwidth / 1e6)} MB/s)"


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


def _print_points(sweep: Sweep) -> None:
    columns: dict[str, Callable[[Any], str]] = {
        "success (95%)": lambda row: success(row["success_rate"], row["success_low"], row["success_high"]),
        "best": lambda row: amount(row["best_objective"]),
        **_SPEED,
        "TTS in τ": lambda row: rounded(row["tts_tau"]),
        "exchanges a solution": lambda row: rounded(row["exchanges_per_solution"] or math.nan),
        "kB a solution": lambda row: rounded(row["bytes_per_solution"] / 1e3 or math.nan),
        "hosts": lambda row: str(row["hosts"] or "") if "ranks" in sweep.axes else "",
        "": _remark,
    }
    _print_rows(sweep, sweep.table, columns)


def _remark(row: Any) -> str:
    if row["status"] != "done":
        return str(row["status"])
    return {"oversubscribed": "more ranks than cores", "none": "not launched"}.get(row["timing"], "")


def _print_predictions(sweep: Sweep) -> None:
    """For the points that could not be measured."""
    wire = next(iter(sweep.wires.values()))
    if rows := [row for row in sweep.predict(wire) if sweep.table["timing"][row["point"]] != "alone"]:
        network = network_text(wire.name, wire.latency, wire.bandwidth)
        print(f"\nPredicted, not measured, for a core to each rank and {network}:")
        _print_rows(sweep, rows, _SPEED)
