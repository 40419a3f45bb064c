"""Results at a prompt and in a notebook: names that complete with Tab, small tables, and data frames."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from mfsim.results.analysis.points import MISSING
from mfsim.results.text.numbers import NONE, amount, counted, duration, percent, rounded

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_ROWS, _MOST_VALUES = 20, 24
_LEFT = ' style="text-align: left"'


class Summarised:
    """The entries of `summary` are attributes too."""

    summary: Mapping[str, Any]

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("summary", ()):
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'", name=name, obj=self)
        return self.summary[name]

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.summary})


def data_frame(columns: Any, index: str) -> "DataFrame":
    """A DataFrame with its rows numbered from 0, under the name `index`."""
    from pandas import DataFrame

    return DataFrame(columns).drop(columns=index, errors="ignore").rename_axis(index)


def run_html(summary: Mapping[str, Any], t_com: float) -> str:
    left, modules = summary["statuses"].get("unfinished", 0), summary["modules"]
    facts = {
        "network": f"{counted(summary['neurons'], 'neuron')} in {counted(modules, 'module')}"
        + f", T_com = {t_com:g}" * (modules > 1),
        "trials": ", ".join(f"{count:,} {status}" for status, count in summary["statuses"].items()),
        "success (95%)": summary["success_ci"] and success_text(summary["success_rate"], *summary["success_ci"]),
        **_best(summary),
        "time": f"{duration(summary['seconds']['total'])} on {counted(summary['ranks'], 'rank')}",
        "file": summary["output"],
    }
    return _html(
        f"Run of {summary['problem']} under {summary['dynamics']} dynamics",
        None if summary["complete"] else f"{left:,} of {counted(summary['trials'], 'trial')} to go",
        _facts(facts),
        [summary["divergence"], *summary.get("remarks", ())],
    )


def solution_html(summary: Mapping[str, Any]) -> str:
    found = summary["found_after"]
    facts = {
        **_best(summary),
        "proved optimal by": summary["proof"],
        "found after": found is not None and duration(found),
        "search": f"{counted(summary['trials'], 'trial')} in {duration(summary['searched_for'])}",
        "file": summary["output"],
    }
    return _html(
        f"Solution of {summary['problem']}",
        "the search was interrupted" if summary["stopped_by"] == "signal" else None,
        _facts(facts),
        [] if summary["valid"] else [summary.get("divergence") or "No trial gave a valid answer."],
    )


def advice_html(summary: Mapping[str, Any]) -> str:
    facts = {
        "T_com": f"{summary['t_com']:g}" if summary["modules"] > 1 else None,
        **{name: f"{summary[name]:,}" for name in ("modules", "ranks", "teams")},
        f"success ({summary['confidence']:.0%})": success_text(summary["success_rate"], *summary["success_ci"]),
        "predicted time to solution": summary["tts_seconds"] and duration(summary["tts_seconds"]),
    }
    unfinished = None if summary["complete"] else "the pilot runs were interrupted"
    return _html("Advice", unfinished, _facts(facts), [*summary["verdict"].splitlines(), *summary["notes"]])


_SWEEP_COLUMNS: dict[str, Callable[[Any], str]] = {
    "success (95%)": lambda row: success_text(row["success_rate"], row["success_low"], row["success_high"]),
    "mean objective": lambda row: amount(row["mean_objective"]),
    "TTS in {unit}": lambda row: rounded(row["tts_tau"]),
    "TTS": lambda row: duration(row["tts_seconds"]),
    "speed-up": lambda row: rounded(row["speedup"]),
    "status": lambda row: NONE if row["status"] == "done" else row["status"],
    "timing": lambda row: row["timing"] if row["timing"] in ("oversubscribed", "disturbed") else NONE,
}


def sweep_html(sweep: Any) -> str:
    """A table of the sweep's first rows, less the columns that are empty there."""
    table, left = sweep.pooled.table, sum(record.status == MISSING for record in sweep.records)
    rows = table[:_MOST_ROWS]
    columns = {axis: [str(value) for value in rows[axis].tolist()] for axis in sweep.pooled.axes}
    for title, cell in _SWEEP_COLUMNS.items():
        columns[title.format(unit=sweep.time_unit())] = [cell(row) for row in rows]
    columns |= {name: [rounded(value) for value in rows[name]] for name in sweep.added}
    columns = {title: cells for title, cells in columns.items() if set(cells) != {NONE}}
    more = len(table) - len(rows)
    return _html(
        f"Sweep of {counted(len(sweep), 'point')}"
        + f", averaged over {', '.join(sweep.average)}" * bool(sweep.average),
        f"{left:,} of {counted(len(sweep), 'point')} to go" if left else None,
        _row(columns, "th") + "".join(_row(cells, "td") for cells in zip(*columns.values(), strict=True)),
        [more > 0 and f"And {counted(more, 'more row')}, which to_dataframe() has.", *sweep.verdict.splitlines()],
    )


def success_text(rate: float, low: float, high: float) -> str:
    """The bounds are whole percents, which never claim that a rate is surely 0 or 100%."""
    return NONE if math.isnan(rate) else f"{percent(rate)} ({min(100 * low, 99):.0f}–{max(100 * high, 1):.0f})"


def _best(summary: Mapping[str, Any]) -> dict[str, str]:
    values = summary["best_solution"] or []
    return {
        f"best {summary['objective_name']}": amount(summary["best_objective"]),
        "solution": " ".join(f"{value:.6g}" for value in values[:_MOST_VALUES]) + " …" * (len(values) > _MOST_VALUES),
    }


def _facts(facts: Mapping[str, Any]) -> str:
    """Table rows for the facts that have any text."""
    return "".join(
        f"<tr><th{_LEFT}>{escape(label)}</th><td{_LEFT}>{escape(text)}</td></tr>"
        for label, text in facts.items()
        if text
    )


def _row(cells: Iterable[str], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"


def _html(title: str, unfinished: str | None, rows: str, notes: Sequence[Any]) -> str:
    """The classes keep Jupyter from reading a name with dollar signs as mathematics."""
    mark = f" <mark>unfinished: {escape(unfinished)}</mark>" if unfinished else ""
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(title)}</b>{mark}</p><table>{rows}</table>'
        f"{''.join(f'<p>{escape(note)}</p>' for note in notes if note)}</div>"
    )
