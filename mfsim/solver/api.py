"""`solve`, from the user's instance to the answer and its file."""

from collections.abc import Callable, Hashable
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from time import time
from typing import Any

import numpy as np

from mfsim.errors import InputError
from mfsim.formats import Assignment, Cities, Graph, problems_of, solution_text
from mfsim.formats.graph import QuadraticModel
from mfsim.formats.models import in_fixed_order, refuse_other_models
from mfsim.lanes import compiling_seconds
from mfsim.progress import shown_in_notebooks
from mfsim.results.analysis.statistics import wilson_interval
from mfsim.results.display import solution_html
from mfsim.results.files.outputs import atomically, refuse_to_overwrite, reserved
from mfsim.results.text.numbers import amount, counted
from mfsim.solver.search import Limits, RankSearch, SearchProgress, Tally, best_distinct
from mfsim.solver.starts import NamedAnswer, starting_answer
from mfsim.solver.strategy import STRATEGIES, strategy_for
from mfsim.streams import input_path, read_streams
from mfsim.transport import Group, world
from mfsim.transport.relay import reporting_on_ranks
from mfsim.transport.signals import stop_requests
from mfsim.transport.spawn import needs_launch

_FILES = {"rhs", "bias"}  # the settings that may name a file
_ENDINGS = "target", "signal", "time_limit", "finished"  # of all ranks' reasons to stop, the first is reported


@dataclass(frozen=True)
class Solution:
    """The best answer of a search. `summary` is what `mfsim solve --json` prints."""

    summary: dict[str, Any]
    names: tuple[Hashable, ...] | None = None  # of the vertices or cities, where the instance has them

    @property
    def objective(self) -> float | None:
        return self.summary["best_objective"]

    @property
    def values(self) -> np.ndarray | None:
        """0-based, in the instance's order."""
        return None if self.objective is None else np.array(self.summary["best_solution"])

    @property
    def by_name(self) -> dict[Hashable, Any]:
        """Each variable's value under the user's own label. For a tour, each city's position in it."""
        values = self.summary["best_solution"] or []
        values = np.argsort(values).tolist() if self.summary["problem"] == "tsp" else values
        return dict(zip(self.names or range(len(values)), values, strict=False))

    @property
    def answers(self) -> list["Solution"]:
        """The best distinct answers, up to `keep` of them and the best first."""
        if "answers" not in self.summary:
            return [self] if self.summary["valid"] else []
        shared = {key: value for key, value in self.summary.items() if key != "answers"}
        return [
            Solution(shared | {"best_objective": one["objective"], "best_solution": one["solution"]}, self.names)
            for one in self.summary["answers"]
        ]

    def __repr__(self) -> str:
        summary = self.summary
        return f"<Solution of {summary['problem']}: {summary['objective_name']} {self.objective}>"

    def _repr_html_(self) -> str:
        return solution_html(self.summary)


def _in_words(progress: SearchProgress) -> tuple[float, str]:
    best = f"{progress.objective_name} {amount(progress.best)} after {counted(progress.trials, 'trial')}"
    return min(1.0, progress.seconds / progress.time_limit), best


@shown_in_notebooks(_in_words)
def solve(
    instance: Any,
    problem: str | None = None,
    *,
    time_limit: float | None = None,
    target: float | None = None,
    seed: int = 0,
    start: Any = None,
    keep: int = 1,
    out: str | Path | None = None,
    force: bool = False,
    ranks: int | None = None,
    comm: Any = None,
    progress: Callable[[SearchProgress], None] | None = None,
    since: float | None = None,
    **settings: Any,
) -> Solution:
    """Search for the best answer to an instance, and return it on every rank. Ctrl-C returns the best so far.

    Args:
        instance: A file, an array, a SciPy matrix, a DataFrame, a NetworkX graph, a dimod model or a dictionary of
            pairs.
        problem: maxcut, qubo, ising, coloring, partition, linear, tsp or qap; needed unless the file tells.
        time_limit: Seconds of searching, without reading, loading and compiling. The default is 5.
        target: Stop as soon as the objective is this good.
        seed: Fixes the trials' random numbers. The clock can still shorten them.
        start: An answer to improve on: a `Solution`, its `values` or `by_name`, or a file that `out` wrote.
        keep: How many of the best distinct answers to return, as `Solution.answers`.
        out: A file for the solution, which is written only if that is valid.
        force: Replace `out` if it exists.
        ranks: Share the trials over this many new MPI ranks.
        comm: Or over this mpi4py communicator. Under a launcher, the default is all of its ranks.
        progress: Called on rank 0 with the best value so far, many times a second; otherwise as in `mfsim.run`.
        since: The `time.time()` from which the summary's total time counts, if not now.
        settings: Of the problem, such as `maximize`, `colors`, `parts` or `imbalance`.

    Raises:
        InputError: The instance or a setting is wrong.
    """
    if instance is None:
        raise InputError("the instance should be a file, an array, a graph or a model, not None")
    refuse_other_models(instance)
    since = time() if since is None else since
    limits = Limits.parse({"time_limit": time_limit, "target": target, "seed": seed, "keep": keep}, "solve")
    start = _located(_answer_of(start) if isinstance(start, Solution) else start)
    data = in_fixed_order(_located(instance))
    settings = settings | {key: _located(settings[key]) for key in _FILES & settings.keys()}
    if needs_launch(ranks, comm):
        options = dict(limits) | {"start": start, "out": out, "force": force, "since": since}
        return reporting_on_ranks(ranks, solve, data, problem, progress=progress, **options, **settings)
    group, compiled_before = world(comm), compiling_seconds()
    with group.together(), ExitStack() as cleanup:
        paths = [value for value in (data, start, *settings.values()) if isinstance(value, Path)]
        if group.from_root(lambda: read_streams(paths) != {}):
            data, start, settings = group.broadcast((data, start, settings))
        if out is not None:
            inputs = {"the instance": data} | settings  # a start may be replaced by the answer that improves on it
            group.from_root(lambda: _reserve(Path(out), inputs, force, cleanup))
        with group.agreed():
            kind = _kind_of(data) if problem is None else str(problem).lower()
            given = {key: value for key, value in settings.items() if value is not None}
            strategy = strategy_for(kind, data, given)
            names = strategy.names()
            if start is not None:
                strategy.start = starting_answer(start, kind, strategy.size, names, strategy.values)
        with stop_requests() as stop:
            search = RankSearch(strategy, limits, group, stop, progress)
            with group.agreed():
                try:
                    strategy.run(search)
                except InputError:
                    search.shared_best.close()
                    raise
                search.shared_best.close()
            summary = group.broadcast(_summary(kind, search, group, since, compiled_before))
            if out is not None and summary["valid"]:
                group.from_root(lambda: _write(Path(out), strategy.source, summary))
                summary["output"] = str(out)
    return Solution(summary, names)


def _answer_of(solution: Solution) -> Any:
    """A named solution goes by its names, since another form of the instance may list them in another order."""
    if solution.names is None or solution.values is None or len(set(solution.names)) < len(solution.names):
        return solution.values
    return NamedAnswer(solution.values, solution.by_name)


def _located(value: Any) -> Any:
    return input_path(value).absolute() if isinstance(value, str | PathLike) else value


def _kind_of(data: Any) -> str:
    if isinstance(data, QuadraticModel):
        return data.problems[0]
    if not isinstance(data, Path):
        raise InputError(f"say which problem this is, with problem= one of: {', '.join(STRATEGIES)}.")
    kind, *others = kinds = problems_of(data)
    if others:
        raise InputError(f"{data} can mean several problems. Say which, with --problem and one of: {', '.join(kinds)}.")
    return kind


def _summary(kind: str, search: RankSearch, group: Group, since: float, compiled_before: float) -> Any:
    """The summary of all ranks' searches, on the root."""
    searched_for = search.seconds()
    tallies: list[Tally] = list(group.stream(search.tally))
    endings = group.gather(_ending(search))
    if not tallies:
        return None
    best, total = min(tallies, key=lambda tally: tally.score), max(time() - since, searched_for)
    trials, successes = sum(tally.trials for tally in tallies), sum(tally.successes for tally in tallies)
    bare = [tally.bare_score for tally in tallies if tally.bare_score is not None]
    compute, rated = tallies[0].compute, search.target is not None and trials > 0
    proof = next((tally.proof for tally in tallies if tally.proof), None)
    kept = best_distinct([item for tally in tallies for item in tally.answers.items()], search.limits.keep).values()
    answers = [{"objective": _objective(search, score), "solution": solution.tolist()} for score, solution in kept]
    return {
        "problem": kind,
        "dynamics": best.dynamics,
        "trials": trials,
        "modules": 1,
        "ranks": group.size,
        "seed": search.limits.seed,
        "time_limit": search.time_limit,
        "target": search.target,
        "stopped_by": min(endings, key=_ENDINGS.index),
        "success_rate": successes / trials if rated else None,
        "success_ci": list(wilson_interval(successes, trials)) if rated else None,
        "objective_name": search.goal.objective_name,
        "maximize": search.goal.maximize,
        "best_objective": _objective(search, best.score),
        "best_solution": None if best.solution is None else best.solution.tolist(),
        "valid": best.solution is not None and "divergence" not in best.details,
        "optimal": proof is not None,
        "proof": proof,
        "found_after": None if best.solution is None else best.found_after,
        "descent": bool(bare),
        "bare_objective": _objective(search, min(bare, default=best.score)),
        **best.details,
        **({"answers": answers} if search.limits.keep > 1 else {}),
        "seconds": {"setup": total - compute, "compute": compute, "exchange": 0.0, "total": total},
        "searched_for": searched_for,
        "compiled_for": compiling_seconds() - compiled_before,
        "neuron_steps": sum(tally.neuron_steps for tally in tallies),
        "exchanges": 0,
        "bytes_sent": 0,
        "output": None,
    }


def _ending(search: RankSearch) -> str:
    if search.reached or search.stop:
        return "target" if search.reached else "signal"
    return "finished" if search.remaining() or search.tally.proof == "enumeration" else "time_limit"


def _objective(search: RankSearch, score: float) -> float | None:
    value = search.sign * score + 0.0
    return None if score == np.inf else int(value) if value.is_integer() and abs(value) <= 2**53 else value


def _reserve(out: Path, inputs: dict[str, Any], force: bool, cleanup: ExitStack) -> None:
    """Keep every other solver from this name until `cleanup` closes."""
    refuse_to_overwrite(out, {name: value for name, value in inputs.items() if isinstance(value, Path)})
    cleanup.enter_context(reserved(out, replace=force))


def _write(path: Path, source: Graph | Cities | Assignment | None, summary: dict[str, Any]) -> None:
    text = solution_text(source, summary["problem"], summary["best_solution"], summary["best_objective"])
    with atomically(path) as temporary:
        temporary.write_text(text, "utf-8")
