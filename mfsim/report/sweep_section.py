"""What a report says of a sweep."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mfsim.report import curves, scaling, time_map
from mfsim.report.look import NothingToDraw
from mfsim.report.run_section import solution_plot
from mfsim.report.sections import Fact, Plot, ReportSection, TextTable, inputs_of, settings_of
from mfsim.report.series import abscissa, free_axes, panels
from mfsim.report.titles import sweep_title
from mfsim.report.words import RANKS, described, name_of, plain
from mfsim.results.numbers import NONE, amount, counted, duration, percent, rounded
from mfsim.results.points import DIVERGED, FAILED, MISSING
from mfsim.results.run import Run
from mfsim.results.sweep import Sweep

_MOST_PANELS = 6  # of one figure
_MOST_REASONS = 5
_MOST_ROWS = 2000

_TTS = "How long trials must be repeated to succeed with probability 0.99"
_CURVES: dict[str, tuple[Callable[..., Any], str, str, str]] = {
    "success_rate": (curves.success, "success", "Success", "Bars are 95% intervals."),
    "mean_objective": (curves.objective, "objective", "Objective", "The mean of each trial's best; 95% intervals."),
    "tts_tau": (
        curves.time_to_solution,
        "time-to-solution",
        "Time to solution",
        f"{_TTS}, in simulated time, with 95% intervals.",
    ),
    "step_seconds": (
        curves.step_time,
        "step-time",
        "Time a step",
        "Measured, for all trials together. Bars span the repeats. Points with more ranks than cores are left out.",
    ),
}


class Family(NamedTuple):
    """A figure that may take several panels."""

    plot: Plot
    rows: np.ndarray
    plotted: list[str]  # the axes that one panel has
    options: dict[str, Any]  # of the plot's function


def best_point(sweep: Sweep) -> int | None:
    """The one whose solution is shown: of those on the first instance, the one with the best objective."""
    instances = [{key: v for key, v in values.items() if key.startswith("problem.")} for values in sweep.outline.values]
    scores = {
        k: -summary["best_objective"] if summary["maximize"] else summary["best_objective"]
        for k, summary in enumerate(record.summary for record in sweep.records)
        if summary.get("best_objective") is not None
    }
    if not scores:
        return next((k for k, record in enumerate(sweep.records) if record.finished), None)
    first = instances[next(iter(scores))]
    return min((k for k in scores if instances[k] == first), key=lambda k: (scores[k], -sweep.outline.modules[k]))


def sweep_section(sweep: Sweep, title: str, run: Run | None) -> ReportSection:
    """`run` is that of the `best_point`."""
    axes = " × ".join(map(name_of, free_axes(sweep, sweep.table))) or "no setting"
    sentence, notes = f"{counted(len(sweep), 'point')} over {axes}", list(sweep.notes)
    plots = [plot for family in _families(sweep) for plot in _panelled(sweep, family, notes)]
    settings = settings_of({"sweep": sweep.axes} | sweep.config)
    if run is not None:
        point = best_point(sweep) or 0
        sentence = f"{', '.join(sweep_title(sweep, sweep.table))}: {sentence}"
        plots.append(solution_plot(run, f"Point {point} ({described(sweep.outline.values[point])})"))
        fixed = {
            name: {key: value for key, value in table.items() if not _varies(sweep, f"{name}.{key}")}
            for name, table in run.config.items()
            if isinstance(table, dict)
        }
        settings = settings_of({"sweep": sweep.axes} | run.config | fixed) | inputs_of(run, f", of point {point}")
    return ReportSection(
        title, sentence, _facts(sweep), _warnings(sweep), plots, settings, notes, _points(sweep, notes)
    )


def _varies(sweep: Sweep, setting: str) -> bool:
    if setting == "modules.count":
        return len(set(sweep.outline.modules)) > 1
    return any(f"{name}.".startswith(f"{setting}.") for name in (*sweep.axes, *sweep.outline.automatic))


def _families(sweep: Sweep) -> Iterator[Family]:
    timed, rated = RANKS in sweep.axes, _has_statistics(sweep)
    if rated:
        yield from _curves(sweep, "success_rate")
    if timed:
        caption = "Filled marks are medians of timed repeats. Hollow ones, for more ranks than cores, are predictions."
        yield Family(Plot("speedup", "Speed-up", caption, scaling.speedup), sweep.table, [RANKS], {})
    if rated:
        with suppress(NothingToDraw):
            rows = time_map.times_to_solution(sweep).rows
            caption = (
                f"{_TTS}. A grey cell had no success (∞) or has no result." + " Hatched cells are predictions." * timed
            )
            plot = Plot("map", "Map of time to solution", caption, time_map.time_to_solution_map)
            yield Family(plot, rows, time_map.map_axes(sweep, rows), {})
        yield from _curves(sweep, "tts_tau")
    if rated or not timed:
        yield from _curves(sweep, "mean_objective")
    if timed:
        yield from _curves(sweep, "step_seconds")
        caption = "No measurement: the cost model's prediction, from the compute time of one module."
        plot = Plot("speedup-gigabit", "Speed-up predicted for Gigabit Ethernet", caption, scaling.speedup)
        yield Family(plot, sweep.table, [RANKS], {"network": "gigabit"})


def _has_statistics(sweep: Sweep) -> bool:
    """A sweep of single trials is there to be timed, and its rates say nothing."""
    return bool((sweep.table["trials"] > 1).any())


def _curves(sweep: Sweep, column: str) -> Iterator[Family]:
    draw, name, title, caption = _CURVES[column]
    with suppress(NothingToDraw):
        x = abscissa(sweep, rows := curves.rows_with(sweep, column))
        caption += " Curves are set slightly apart, so that their bars show." * bool(free_axes(sweep, rows, [x]))
        yield Family(Plot(name, f"{title} against {name_of(x)}", caption, draw), rows, [x], {"x": x})


def _panelled(sweep: Sweep, family: Family, notes: list[str]) -> Iterator[Plot]:
    plot, rows, plotted, options = family
    wheres = panels(sweep, rows, plotted, curves=len(plotted) == 1)
    if len(wheres) > _MOST_PANELS:
        notes.append(f"{plot.title}: only the first {_MOST_PANELS} of {len(wheres):,} panels are drawn.")
    for k, where in enumerate(wheres[:_MOST_PANELS], 1):
        name, title = (f"{plot.name}-{k}", f"{plot.title}: {described(where)}") if where else (plot.name, plot.title)
        yield Plot(name, title, plot.caption, partial(plot.draw, sweep, where=where, **options))


def _facts(sweep: Sweep) -> list[Fact]:
    table, times = sweep.table, time_map.times_to_solution(sweep)
    statuses = ", ".join(f"{count:,} {status}" for status, count in Counter(table["status"].tolist()).items())
    facts, axes = [Fact("points", f"{len(sweep):,}", statuses)], free_axes(sweep, table)

    def at(row: np.void) -> str:
        return described({axis: row[axis].item() for axis in axes})

    if _has_statistics(sweep) and not np.isnan(table["success_rate"]).all():
        row = table[np.nanargmax(table["success_rate"])]
        facts.append(Fact("highest success", percent(row["success_rate"]), at(row)))
    if _has_statistics(sweep) and (best := times.best(predicted=False)) is not None:
        facts.append(Fact("shortest time to solution", times.text(best), at(times.rows[best])))
    if len(timed := table[(table[RANKS] > 1) & ~np.isnan(table["speedup"])]):
        row = timed[timed["speedup"].argmax()]
        facts.append(Fact("highest measured speed-up", f"{rounded(row['speedup'])}×", at(row)))
    return facts


def _warnings(sweep: Sweep) -> list[str]:
    table, warnings = sweep.table, []
    if missing := np.count_nonzero(table["status"] == MISSING):
        warnings.append(
            f"This sweep is unfinished: {missing:,} of {counted(len(sweep), 'point')} still to run. "
            "To continue, repeat its command with --resume."
        )
    troubled = table[np.isin(table["status"], (FAILED, DIVERGED))]
    for (status, reason), count in Counter(troubled[["status", "reason"]].tolist()).most_common(_MOST_REASONS):
        warnings.append(f"{counted(count, 'point')} {status}: {reason}")
    return warnings


def _points(sweep: Sweep, notes: list[str]) -> TextTable:
    table = sweep.table[:_MOST_ROWS]
    if len(table) < len(sweep):
        notes.append(f"The table lists the first {_MOST_ROWS:,} points; the file's own table has them all.")

    def cells(name: str, show: Callable[[Any], str], bounds: str = "") -> list[str]:
        if not bounds:
            return [show(value) for value in table[name].tolist()]
        rows = table[[name, f"{bounds}_low", f"{bounds}_high"]].tolist()
        return [show(y) if not low < high else f"{show(y)}\n{show(low)} to {show(high)}" for y, low, high in rows]

    columns = {
        "point": cells("point", plain),
        **{axis: cells(axis, plain) for axis in sweep.axes},
        "modules": cells("modules", plain),
        "success": cells("success_rate", percent, "success"),
        "best objective": cells("best_objective", amount),
        f"time to solution, {curves.tau_or_steps(sweep)}": cells("tts_tau", rounded, "tts_tau"),
        "time to solution": cells("tts_seconds", duration, "tts_seconds"),
        "time a step": cells("step_seconds", duration),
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
