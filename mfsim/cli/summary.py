"""A run's summary, for reading in a terminal."""

from typing import Any

from rich.text import Text

from mfsim.cli.common import console
from mfsim.results.run import Run

_LONGEST_SOLUTION = 40  # entries shown


def print_summary(run: Run) -> None:
    out, summary = console(), run.summary
    out.print(Text(_headline(run), "bold"), soft_wrap=True)
    board = summary["problem"] == "queens" and summary["best_objective"] == 0
    if board and 2 * len(summary["best_solution"]) + 2 <= out.width and out.encoding.startswith("utf"):
        out.print(_board(summary["best_solution"]))
    elif summary["best_solution"]:
        summary = summary | {"show_solution": True}
    for label, text in _lines(summary):
        out.print(Text.assemble((f"{label:<10}", "dim"), text), soft_wrap=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _headline(run: Run) -> str:
    summary, t_com = run.summary, run.config["exchange"]["t_com"]
    parts = [
        f"{summary['problem']}, {summary['dynamics']} dynamics: {counted(summary['neurons'], 'neuron')} in "
        f"{counted(summary['modules'], 'module')} on {counted(summary['ranks'], 'rank')}"
    ]
    if summary["modules"] > 1:
        parts.append(f"T_com = {t_com:g}" if t_com else "exchanging at every step")
    return ", ".join(parts)


def _board(columns: list[int]) -> Text:
    board = Text("\n")
    for column in columns:
        board.append("  " + "· " * column, "dim").append("♛ ", "bold").append("· " * (len(columns) - column - 1), "dim")
        board.append("\n")
    return board


def _lines(summary: dict[str, Any]) -> list[tuple[str, str]]:
    seconds, statuses = summary["seconds"], summary["statuses"]
    lines = []
    if summary["success_rate"] is not None:
        low, high = summary["success_ci"]
        lines.append(("success", f"{summary['success_rate']:.1%} (95% interval {low:.1%} to {high:.1%})"))
    lines.append(("trials", ", ".join(f"{count:,} {status}" for status, count in statuses.items())))
    if summary["divergence"]:
        lines.append(("diverged", summary["divergence"]))
    if summary["best_objective"] is not None:
        lines.append(("best", f"{summary['objective_name']} {summary['best_objective']:,.15g}"))
    elif not statuses.keys() & {"diverged", "unfinished"}:
        lines.append(("best", "no trial showed a valid answer"))
    if summary.get("show_solution"):
        shown = [f"{value:.6g}" for value in summary["best_solution"][:_LONGEST_SOLUTION]]
        lines.append(("solution", " ".join(shown) + " ..." * (len(summary["best_solution"]) > len(shown))))
    parts = ", ".join(f"{name} {seconds[name]:.2f}" for name in ("setup", "compute", "exchange"))
    lines.append(("time", f"{seconds['total']:.2f} s ({parts})"))
    if summary["neuron_steps"]:
        speed = (seconds["compute"] + seconds["exchange"]) / summary["neuron_steps"]
        lines.append(("speed", f"{speed * 1e9:.3g} ns a neuron-step"))
    if summary["exchanges"]:
        lines.append(("traffic", f"{counted(summary['exchanges'], 'exchange')}, {summary['bytes_sent'] / 1e6:,.3g} MB"))
    return [*lines, ("file", summary["output"])]
