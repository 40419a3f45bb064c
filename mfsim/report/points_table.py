"""A sweep's table as text, for the page."""

from collections.abc import Callable
from functools import partial
from typing import Any

from mfsim.report.sections import TextTable
from mfsim.report.words import RANKS, plain
from mfsim.results.sweep import Sweep
from mfsim.results.text.numbers import NONE, duration, percent, rounded
from mfsim.results.text.values import to_width

_MOST_ROWS = 2000


def points_table(sweep: Sweep, notes: list[str]) -> TextTable:
    table = sweep.table[:_MOST_ROWS]
    if len(table) < len(sweep):
        notes.append(f"The table lists the first {_MOST_ROWS:,} points; the file's own table has them all.")

    def cells(name: str, show: Callable[[Any], str], bounds: str = "") -> list[str]:
        if not bounds:
            return [show(value) for value in table[name].tolist()]
        rows = table[[name, f"{bounds}_low", f"{bounds}_high"]].tolist()
        return [show(y) if not low < high else f"{show(y)}\n{show(low)} to {show(high)}" for y, low, high in rows]

    def means(name: str) -> list[str]:
        shown = []
        for mean, low, high in table[[name, f"{name}_low", f"{name}_high"]].tolist():
            show = partial(to_width, width=high - low)
            shown.append(show(mean) + f"\n{show(low)} to {show(high)}" * (low < high))
        return shown

    unsound = [f"\n{kind}" * (kind in ("disturbed", "oversubscribed")) for kind in table["timing"].tolist()]
    columns = {
        "point": cells("point", plain),
        **{axis: cells(axis, plain) for axis in sweep.axes},
        "modules": cells("modules", plain),
        **({"instances": cells("instances", plain)} if table["instances"].max() > 1 else {}),
        "success": cells("success_rate", percent, "success"),
        "mean objective": means("mean_objective"),
        **{f"{name} ": means(name) for name in sweep.added},  # the space keeps it from replacing another
        f"time to solution, {sweep.time_unit()}": cells("tts_tau", rounded, "tts_tau"),
        "time to solution": cells("tts_seconds", duration, "tts_seconds"),
        "time a step": [time + mark for time, mark in zip(cells("step_seconds", duration), unsound, strict=True)],
        "speed-up": cells("speedup", rounded),
        **(
            {"in exchange": cells("exchange_share", percent), "hosts": cells("hosts", plain)}
            if RANKS in sweep.axes
            else {}
        ),
        "timing": cells("timing", plain),
        "status": [
            f"{status}: {reason}" if reason else status for status, reason in table[["status", "reason"]].tolist()
        ],
    }
    filled = {title: column for title, column in columns.items() if set(column) != {NONE}}
    return TextTable(list(filled), [list(row) for row in zip(*filled.values(), strict=True)])
