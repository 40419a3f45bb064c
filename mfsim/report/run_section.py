"""What a report says of a run."""

from functools import partial

from mfsim.report import traces
from mfsim.report.grids import shape_of
from mfsim.report.ranks import imbalance
from mfsim.report.sections import Fact, Plot, ReportSection, inputs_of, settings_of, versions_of
from mfsim.report.snapshots import animation, missing_record, settling
from mfsim.report.solutions import solution
from mfsim.report.titles import run_title
from mfsim.report.traffic import traffic
from mfsim.results.run import Run
from mfsim.results.text.numbers import amount, counted, duration, percent, rounded

_SOLUTIONS = {
    "queens": "A queen under attack is red; a row shows only its first queen.",
    "qap": "Where each facility goes.",
    "tsp": "The cities are at their coordinates or, if they have none, on a circle.",
    "coloring": "Each vertex in its colour; a tangled graph is shown as its adjacency matrix.",
    **dict.fromkeys(
        ("bisection", "partition", "maxcut"),
        "Each vertex in the colour of its part; a tangled graph is shown as its adjacency matrix.",
    ),
}


def run_section(run: Run, title: str) -> ReportSection:
    summary = run.summary
    instance, *how = run_title(run)
    size = f"{counted(summary['neurons'], 'neuron')} on {counted(summary['ranks'], 'rank')}"
    sentence = f"{instance} ({size}): {', '.join(how)}"
    settings = settings_of(run.config) | versions_of([run.provenance]) | inputs_of(run)
    notes = [advice] if shape_of(run) and (advice := missing_record(run)) else []
    return ReportSection(title, sentence, _facts(run), _warnings(run), _plots(run), settings, notes)


def solution_plot(run: Run, whose: str) -> Plot:
    summary = run.summary
    score = f"{summary['objective_name']} {amount(summary['best_objective'])}"
    kind = "" if run.config["problem"].get("generator") == "lattice" else summary["problem"]
    caption = f"{whose}: {score}. {_SOLUTIONS.get(kind, 'The value of each variable.')}"
    return Plot("solution", "Best solution", caption, partial(solution, run))


def _facts(run: Run) -> list[Fact]:
    summary, seconds, facts = run.summary, run.summary["seconds"], []
    rate, interval = summary["success_rate"], summary["success_ci"]
    if rate is not None and interval is not None:
        low, high = map(percent, interval)
        facts.append(Fact("success", percent(rate), f"{low} to {high} (95%)"))
    best = "no valid answer" if summary["best_trial"] is None else f"in trial {summary['best_trial']:,}"
    statuses = ", ".join(f"{count:,} {status}" for status, count in summary["statuses"].items())
    parts = ", ".join(f"{name} {duration(seconds[name])}" for name in ("setup", "compute", "exchange") if seconds[name])
    facts += [
        Fact(f"{summary['objective_name']} at best", amount(summary["best_objective"]), best),
        Fact("trials", f"{summary['trials']:,}", statuses),
        Fact("wall time", duration(seconds["total"]), parts),
    ]
    if summary["exchanges"]:
        sent = f"{rounded(summary['bytes_sent'] / 1e6)} MB between modules"
        facts.append(Fact("exchanges", f"{summary['exchanges']:,}", sent))
    if exchanges := summary.get("exchanges_per_solution"):
        kilobytes = (summary["bytes_per_solution"] or 0.0) / 1e3
        facts.append(Fact("exchanges a solution", rounded(exchanges), f"{rounded(kilobytes)} kB"))
    return facts


def _warnings(run: Run) -> list[str]:
    summary, statuses, warnings = run.summary, run.summary["statuses"], []
    trials = counted(summary["trials"], "trial")
    if not summary["complete"]:
        warnings.append(
            f"This run is unfinished: {statuses['unfinished']:,} of {trials} still to end. "
            "The figures cover only those that have ended. To continue, repeat its command with --resume."
        )
    if summary["divergence"]:
        warnings.append(f"{statuses['diverged']:,} of {trials} diverged: {summary['divergence']}.")
    return warnings + summary.get("remarks", [])


def _plots(run: Run) -> list[Plot]:
    name, held = run.summary["objective_name"], "A trial that has ended keeps its last value."
    figures = [
        (traces.success_over_time, "success", "Success over time", "The band is the 95% Wilson interval."),
        (traces.energy, "energy", "Energy", f"Of the whole network's true state. {held}"),
        (traces.stability, "stability", "Stability", "χ is 1 when every neuron has decided, and least when none has."),
        (
            traces.objective_over_time,
            "objective",
            "Objective over time",
            f"The {name} of the answer that a trial shows.",
        ),
        (
            traces.objective_histogram,
            "histogram",
            "Results of the trials",
            "The best answer that each showed at any check.",
        ),
        (traces.modular_energy, "modular-energy", "Modular energy", "It jumps at each exchange."),
        (traces.staleness, "staleness", "Staleness", "The field that modules go by, against the one that they exert."),
        (traces.distance, "distance", "Distance", "Of the outputs from those of the unsplit run, root mean square."),
        (traffic, "traffic", "Traffic", "Counted as if each module had a rank."),
        (traces.neurons, "neurons", "Neurons", "The outputs of the traced ones."),
        (imbalance, "ranks", "Time on each rank", "Ranks wait for the busiest, and for the wire."),
    ]
    if run.summary["problem"] == "linear":  # its outputs have no ends to settle on
        figures = [figure for figure in figures if figure[0] is not traces.stability]
    plots = [Plot(stem, title, caption, partial(draw, run)) for draw, stem, title, caption in figures]
    moments = Plot("settling", "Settling", "The best traced trial.", partial(settling, run), partial(animation, run))
    return [solution_plot(run, f"Trial {run.summary['best_trial']}"), moments, *plots]
