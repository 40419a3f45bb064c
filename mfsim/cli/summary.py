"""A run's summary, for reading in a terminal."""

import math
from typing import Any

from rich import filesize
from rich.text import Text

from mfsim.cli.common import console
from mfsim.results.run import Run
from mfsim.results.schema import RunSummary
from mfsim.results.text.numbers import counted, percent, rounded, with_link

_LONGEST_SOLUTION = 40  # entries shown


def print_summary(run: Run) -> None:
    out, summary = console(), run.summary
    out.print(_headline(run), style="bold", soft_wrap=True)
    solution = summary["best_solution"]
    is_solved_board = summary["problem"] == "queens" and summary["best_objective"] == 0
    if solution and is_solved_board and 2 * len(solution) + 2 <= out.width and out.encoding.startswith("utf"):
        out.print(_board(solution))
        solution = None  # It need not be listed too.
    print_labelled(_lines(summary, solution))
    for remark in summary.get("remarks", ()):
        print_labelled({"note": remark})


def print_labelled(lines: dict[str, Any]) -> None:
    """Print the lines that have any text."""
    out = console()
    for label, text in lines.items():
        if text:
            out.print(Text.assemble((f"{label:<10}", "dim"), text), soft_wrap=True)


def abridged(solution: list[float]) -> str:
    return " ".join(f"{value:.6g}" for value in solution[:_LONGEST_SOLUTION]) + " ..." * (
        len(solution) > _LONGEST_SOLUTION
    )


def _headline(run: Run) -> str:
    summary, exchange = run.summary, run.config["exchange"]
    parts = [
        f"{summary['problem']}, {summary['dynamics']} dynamics: {counted(summary['neurons'], 'neuron')} in "
        f"{counted(summary['modules'], 'module')} on {counted(summary['ranks'], 'rank')}"
    ]
    if summary["modules"] > 1:
        parts.append(_link(exchange))
    if (racks := math.ceil(summary["modules"] / (run.config["modules"].get("per_rack") or summary["modules"]))) > 1:
        far = {name: value for name, value in (exchange.get("far") or {}).items() if value is not None}
        parts.append(f"and between {racks} racks {_link(exchange | far)}")
    return ", ".join(parts)


def _link(exchange: dict[str, Any]) -> str:
    return (f"T_com = {exchange['t_com']:g}" if exchange["t_com"] else "exchanging at every step") + with_link(exchange)


def _board(columns: list[int]) -> Text:
    board = Text("\n")
    for column in columns:
        board.append("  " + "· " * column, "dim").append("♛ ", "bold").append("· " * (len(columns) - column - 1), "dim")
        board.append("\n")
    return board


def _traffic(summary: RunSummary) -> str:
    text = f"{counted(summary['exchanges'], 'exchange')}, {filesize.decimal(summary['bytes_sent'])}"
    if far := summary.get("bytes_sent_far"):
        text += f" ({filesize.decimal(far)} between racks)"
    if exchanges := summary.get("exchanges_per_solution"):
        sent = round(summary["bytes_per_solution"] or 0)
        text += f"; for each solution {rounded(exchanges)} and {filesize.decimal(sent)}"
    return text


def _success(summary: RunSummary) -> str | None:
    rate, interval = summary["success_rate"], summary["success_ci"]
    if rate is None or interval is None:
        return None
    return f"{percent(rate)} (95% interval {percent(interval[0])} to {percent(interval[1])})"


def _lines(summary: RunSummary, solution: list[float] | None) -> dict[str, Any]:
    seconds, statuses, best = summary["seconds"], summary["statuses"], summary["best_objective"]
    unanswered = None if statuses.keys() & {"diverged", "unfinished"} else "no trial showed a valid answer"
    parts = ", ".join(f"{name} {seconds[name]:.2f}" for name in ("setup", "compute", "exchange"))
    steps = summary["neuron_steps"]
    return {
        "success": _success(summary),
        "trials": ", ".join(f"{count:,} {status}" for status, count in statuses.items()),
        "diverged": summary["divergence"],
        "best": unanswered if best is None else f"{summary['objective_name']} {best:,.15g}",
        "solution": solution and abridged(solution),
        "time": f"{seconds['total']:.2f} s ({parts})",
        "speed": steps and f"{(seconds['compute'] + seconds['exchange']) / steps * 1e9:.3g} ns a neuron-step",
        "traffic": summary["exchanges"] and _traffic(summary),
        "file": summary["output"],
    }
