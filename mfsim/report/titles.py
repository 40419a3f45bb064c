"""What a figure is of: the instance with its size, the dynamics, and how the network is cut."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from mfsim.report.words import FAR_T_COM, T_COM, phrase, shortened, time_unit
from mfsim.results.run import Run
from mfsim.results.sweep import Sweep
from mfsim.results.text.numbers import counted, with_link

_PROBLEMS = {  # each one's name, and what its solution has an entry for
    "maxcut": ("Max-cut", "vertices"),
    "coloring": ("Colouring", "vertices"),
    "bisection": ("Bisection", "vertices"),
    "partition": ("Partition", "vertices"),
    "qubo": ("QUBO", "variables"),
    "ising": ("Ising model", "spins"),
    "tsp": ("TSP", "cities"),
    "qap": ("QAP", "facilities"),
    "linear": ("Linear system", "unknowns"),
    "network": ("Network", "neurons"),
}
_DYNAMICS = {
    "hopfield": "Hopfield",
    "id": "ID",
    "meanfield": "mean-field",
    "pbit": "p-bit",
    "brim": "BRIM",
    "kuramoto": "Kuramoto",
    "cim": "CIM",
}


def run_title(run: Run) -> list[str]:
    """Such as "16-Queens", "ID dynamics", "4 modules" and "T_com = 0.3 τ"."""
    phrases = _subject([run.summary], [run.config["problem"]])
    exchange, modules, unit = run.config["exchange"], run.summary["modules"], time_unit(run)
    if modules > 1:
        phrases.append(_period(T_COM, exchange["t_com"], unit) + with_link(exchange))
    if (run.config["modules"].get("per_rack") or modules) < modules and (far := exchange.get("far") or {}).get("t_com"):
        phrases.append(_period(FAR_T_COM, far["t_com"], unit))
    return phrases


def _period(setting: str, t_com: float, unit: str) -> str:
    unit = "" if not t_com else "step" if (t_com, unit) == (1, "steps") else unit
    return f"{phrase(setting, t_com)} {unit}".strip()


def sweep_title(sweep: Sweep, drawn: Sweep, rows: np.ndarray, where: Mapping[str, Any] | None = None) -> list[str]:
    """What these rows have in common, or its range, and the values that picked them. `drawn` may be `sweep.pooled`."""
    members = [[k] for k in range(len(sweep))] if drawn is sweep else sweep.outline.members()
    points = [k for row in rows["point"].tolist() for k in members[row] if sweep.records[k].summary]
    if not points:
        return []
    summaries = [sweep.records[k].summary for k in points]
    phrases = _subject(summaries, [_problem_of(sweep, k) for k in points])
    trials = {summary["trials"] for summary in summaries}
    pooled = "" if drawn is sweep else f" on each of {_span(filter(None, rows['instances'].tolist()))} instances"
    phrases.append(f"{_span(trials)} trial{'s' * (trials != {1})}{pooled}")
    said = "problem.kind", "problem.n", "dynamics.kind", "modules.count", "run.trials"
    return phrases + [phrase(axis, value) for axis, value in (where or {}).items() if axis not in said]


def _problem_of(sweep: Sweep, point: int) -> dict[str, Any]:
    return {name.removeprefix("problem."): value for name, value in sweep.outline.settings(point).items()}


def _subject(summaries: Sequence[Mapping[str, Any]], problems: Sequence[Mapping[str, Any]]) -> list[str]:
    phrases = [_instance(summaries, problems)]
    if dynamics := _common(summary["dynamics"] for summary in summaries):
        phrases.append(f"{_DYNAMICS.get(dynamics) or shortened(dynamics)} dynamics")
    if modules := _common(summary["modules"] for summary in summaries):
        phrases.append(counted(modules, "module"))
    return phrases


def _instance(summaries: Sequence[Mapping[str, Any]], problems: Sequence[Mapping[str, Any]]) -> str:
    kind, neurons = _common(summary["problem"] for summary in summaries), {summary["neurons"] for summary in summaries}
    if kind == "queens":
        sides = _span(map(math.isqrt, neurons))
        return f"{sides}-Queens" if len(neurons) == 1 else f"N-Queens with n = {sides}"
    name, entries = _PROBLEMS.get(kind) or (shortened(kind or "Several problems"), "")
    file = _common(problem["file"] if isinstance(problem.get("file"), str) else None for problem in problems)
    if file and not file.startswith("<"):  # as data from Python are recorded
        name += f" ({shortened(PurePath(file).name)})"
    if shape := _common(tuple(problem.get("shape") or ()) for problem in problems):
        return f"{name} on a {'lattice' if len(shape) > 1 else 'ring'} of {'×'.join(map(str, shape))}"
    lengths = {summary["neurons"]: len(summary["best_solution"]) for summary in summaries if summary["best_solution"]}
    if entries and lengths.keys() == neurons:
        return f"{name} with {_span(lengths.values())} {entries}"
    return f"{name} with {_span(neurons)} neurons"


def _common(values: Iterable[Any]) -> Any:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def _span(numbers: Iterable[int]) -> str:
    least, *others = sorted(set(numbers))
    return f"{least:,} to {others[-1]:,}" if others else f"{least:,}"
