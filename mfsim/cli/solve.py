"""`mfsim solve`."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import process_time, time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mfsim.cli.common import Force, Json, Ranks, become_ranks, console, live_stream
from mfsim.garbage import rare_collections
from mfsim.results.text.numbers import counted
from mfsim.streams import input_path
from mfsim.transport import launched_ranks

if TYPE_CHECKING:
    with rare_collections():
        from mfsim.solver import SearchProgress

_SHOW_EVERY = 0.1  # seconds on a terminal; a log gets a tenth as many lines at most
_ENDINGS = {
    "target": "the target was reached",
    "time_limit": "the time was up",
    "signal": "interrupted",
    "finished": "nothing was left to try",
}


def solve(
    file: Annotated[Path, typer.Argument(help="The instance; - for stdin.")],
    problem: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="maxcut, qubo, ising, coloring, partition, linear, tsp or qap."),
    ] = None,
    time_limit: Annotated[float | None, typer.Option(metavar="S", help="Seconds of searching; 5 by default.")] = None,
    target: Annotated[float | None, typer.Option(metavar="VALUE", help="Stop at an objective this good.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes the trials' random numbers.")] = 0,
    start: Annotated[Path | None, typer.Option(metavar="FILE", help="An answer to improve on, as -o writes.")] = None,
    keep: Annotated[int, typer.Option(metavar="K", help="List the best K distinct answers.")] = 1,
    maximize: Annotated[
        bool | None,
        typer.Option(
            "--maximize/--minimize",
            help="Of a QUBO or an Ising energy. By default only OR-Library's files are maximised.",
            show_default=False,
        ),
    ] = None,
    number: Annotated[int | None, typer.Option(metavar="K", help="Which problem of an OR-Library file.")] = None,
    colors: Annotated[int | None, typer.Option(metavar="K", help="Colours; by default as few as it can.")] = None,
    parts: Annotated[int | None, typer.Option(metavar="K", help="Parts of a partition.")] = None,
    imbalance: Annotated[
        float | None, typer.Option(metavar="PERCENT", help="How far a part may exceed the mean size.")
    ] = None,
    rhs: Annotated[Path | None, typer.Option(metavar="FILE", help="b in the linear system A x = b.")] = None,
    ranks: Ranks = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", help="Write the solution to this file.")] = None,
    as_json: Json = False,
    force: Force = False,
) -> int:
    """Find a good answer to an instance file, with no parameters to set."""
    # The total time counts from when the user started the command, before any launcher.
    since = float(os.environ.setdefault("MFSIM_STARTED", str(time() - process_time())))
    become_ranks(ranks, lambda: [input_path(path) for path in (file, rhs, start) if path])
    del os.environ["MFSIM_STARTED"]
    from mfsim import solver

    limits: dict[str, Any] = {"time_limit": time_limit, "target": target, "seed": seed, "since": since}
    limits |= {"start": start, "keep": keep}
    settings: dict[str, Any] = {"maximize": maximize, "colors": colors, "parts": parts, "imbalance": imbalance}
    with _best_so_far() as progress:
        summary = solver.solve(
            file, problem, out=output, force=force, progress=progress, rhs=rhs, number=number, **limits | settings
        ).summary
    if launched_ranks()[0] == 0:
        if as_json:
            print(json.dumps(summary), flush=True)
        else:
            _print_summary(summary)
        if not summary["valid"]:
            typer.echo(f"mfsim: {summary.get('divergence') or 'no trial gave a valid answer'}", err=True)
    return int(not summary["valid"])


@contextmanager
def _best_so_far() -> Iterator[Callable[["SearchProgress"], None]]:
    """Show the best value: in one line that is rewritten on a terminal, and elsewhere in a line now and then."""
    live = live_stream()
    due, shown = 0.0, None

    def show(progress: "SearchProgress") -> None:
        nonlocal due, shown
        name, best, trials, seconds, limit = progress
        if best is not None and seconds >= due and (live or best != shown):
            due, shown = seconds + _SHOW_EVERY * (1 if live else 10), best
            line = f"{seconds:.1f} of {limit:g} s: {name} {best:,.15g} after {counted(trials, 'trial')}"
            print(f"\r{line}\x1b[K" if live else f"mfsim: {line}\n", end="", file=live or sys.stderr, flush=True)

    try:
        yield show
    finally:
        if live and shown is not None:
            print("\r\x1b[K", end="", file=live, flush=True)


def _print_summary(summary: dict[str, Any]) -> None:
    from mfsim.cli.summary import abridged, print_labelled

    name, best = summary["objective_name"], summary["best_objective"]
    if best is None:
        return
    bare = summary["bare_objective"]
    method = counted(summary["trials"], "trial") + (
        f" of {summary['dynamics']} dynamics" if summary["dynamics"] else ""
    )
    if summary["descent"]:
        method += " and a final descent" + ("" if bare is None else f" (without it: {bare:,.15g})")
    if summary.get("cut_short"):
        method += "; the descent was cut short, so more time would improve this answer"
    if summary["proof"] == "enumeration":
        method = "exact enumeration"
    others = enumerate(summary.get("answers", [])[1:], 2)
    ending, searched = _ENDINGS[summary["stopped_by"]], summary["searched_for"]
    lines = {
        "solution": abridged(summary["best_solution"]),
        **{f"answer {k}": f"{name} {one['objective']:,.15g}: {abridged(one['solution'])}" for k, one in others},
        "method": method + ("; this answer is optimal" if summary["optimal"] else ""),
        "time": f"found after {summary['found_after']:.2f} s of {searched:.2f} s; {ending}",
        "setup": f"{summary['seconds']['total'] - searched:.2f} s more went on starting, reading and loading",
        "note": summary["compiled_for"]
        and f"{summary['compiled_for']:.1f} s of that went on compiling, which is done once",
        "file": summary["output"],
    }
    console().print(f"{summary['problem']}: {name} {best:,.15g}", style="bold", soft_wrap=True)
    print_labelled(lines)
