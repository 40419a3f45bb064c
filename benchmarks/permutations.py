"""Tours and assignments: the bare dynamics, `solve`, the fourth-order energy, and success against T_com."""

import argparse
import csv
from itertools import permutations
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np
from scipy.optimize import quadratic_assignment

import mfsim
from benchmarks.common import table_header, table_row
from benchmarks.permutation_instances import annealed_cost, assignment, cities, shortest_tour
from mfsim.formats import read_qap, read_tsp
from mfsim.network.terms.quartic import MARGIN

DYNAMICS = "meanfield", "id", "hopfield"
TOUR_STYLES = "uniform", "clustered", "town"
ASSIGNMENT_STYLES = "uniform", "grid", "tree", "skewed", "asymmetric", "heavy items", "heavy places"
QUIET = {"traced_trials": 0, "sample_every": 1e9}


class Case(NamedTuple):
    name: str
    problem: dict
    best: float

    @property
    def matrices(self):
        return [self.problem[key] for key in ("distances", "a", "b") if key in self.problem]

    @property
    def size(self):
        return len(self.matrices[0])

    def gap(self, objective):
        return "none" if objective is None else f"{100 * (objective / self.best - 1):.2f}"


def published(folder):
    with (folder / "best_known.csv").open() as file:
        for row in csv.DictReader(file):
            path = folder / row["file"]
            if row["problem"] == "tsp":
                yield Case(path.stem, {"kind": "tsp", "distances": read_tsp(path).distances}, float(row["value"]))
            elif row["problem"] == "qap":
                yield Case(path.stem, {"kind": "qap", **vars(read_qap(path))}, float(row["value"]))


def generated(seed):
    for n in 15, 29, 52:
        for style in TOUR_STYLES:
            distances = cities(style, n, seed)
            yield Case(f"{style} tour, {n}", {"kind": "tsp", "distances": distances}, shortest_tour(distances))
    for n in 14, 20:
        for style in ASSIGNMENT_STYLES:
            a, b = assignment(style, n, seed)
            yield Case(f"{style} assignment, {n}", {"kind": "qap", "a": a, "b": b}, annealed_cost(a, b))


def cases(options):
    found = published(options.data) if options.generated is None else generated(options.generated)
    chosen = [case for case in found if not options.only or any(word in case.name for word in options.only)]
    return sorted(chosen, key=lambda case: (case.problem["kind"] == "qap", case.size))


def check(options):
    """An exact search gives the published lengths, and the .sln files their costs."""
    table_header("instance", "published", "recomputed")
    for case in cases(options):
        solution = options.data / "qaplib" / f"{case.name}.sln"
        if case.problem["kind"] == "tsp" and case.size <= 52:
            table_row(case.name, int(case.best), shortest_tour(*case.matrices))
        elif solution.exists():
            _, stated, *places = map(int, solution.read_text().split())
            board = np.eye(case.size)[np.array(places) - 1].ravel()
            held = {"trials": 1, "initial": board, "t_max": 1e-9, "dt": 1e-9}
            run = mfsim.run(problem=case.problem, dynamics={"kind": "hopfield"}, run=held)
            table_row(case.name, stated, run.best_objective)


def bare(options):
    """Default settings: the gap in % of the best of 64 trials, and the share of trials that ended on a permutation."""
    table_header("instance", *options.dynamics)
    for case in cases(options):
        if case.size <= 52:
            settings = {"problem": case.problem, "run": {"seed": options.seed}, "output": QUIET}
            runs = (mfsim.run(settings, dynamics={"kind": kind}) for kind in options.dynamics)
            table_row(case.name, *(f"{case.gap(run.best_objective)} ({run.success_rate:.0%})" for run in runs))


def scipy_costs(case, seconds):
    """The best of random restarts in this much processor time, for each of SciPy's methods."""
    rng, shift = np.random.default_rng(0), np.roll(np.eye(case.size), 1, axis=1)
    a, b = case.matrices if case.problem["kind"] == "qap" else (shift, *case.matrices)
    for method, start in ("faq", {"P0": "randomized"}), ("2opt", {}):
        if method == "2opt" and case.size > 52:  # a single start takes longer than the limit
            yield None
            continue
        deadline, least = process_time() + seconds, np.inf
        while process_time() < deadline and least > case.best:
            least = min(least, quadratic_assignment(a, b, method, {"rng": rng, **start}).fun)
        yield least


def solve(options):
    """Gaps in % after equal times."""
    table_header("instance", "`solve`", *([] if options.alone else ["SciPy FAQ", "SciPy 2opt"]))
    for case in cases(options):
        kind, data = case.problem["kind"], case.matrices
        data = data[0] if kind == "tsp" else data
        mfsim.solve(data, kind, time_limit=0.01)  # compiles
        found = mfsim.solve(data, kind, time_limit=options.seconds, target=case.best, seed=options.seed).summary
        ours = case.gap(found["best_objective"])
        theirs = [] if options.alone else scipy_costs(case, options.seconds)
        table_row(case.name, ours, *("too slow" if cost is None else case.gap(cost) for cost in theirs))


def stable_lengths(problem, tours, lengths, **sections):
    """Start a trial on each tour, and see which come to rest there."""
    boards = np.eye(tours.shape[1], dtype=np.float32)[tours].reshape(len(tours), -1)
    start = {"trials": len(tours), "initial": boards, "t_max": 30}
    run = mfsim.run(problem=problem, run=start, output=QUIET | {"final_state": True}, **sections)
    return lengths[(run.trials.status == "settled") & (np.rint(run.trials.x) == boards).all(axis=1)]


def quartic(options):
    """Three instances of each size. Stability is tried on up to 360 of the shortest tours of each."""
    titles = "rest on the optimum", "rest elsewhere", "stable tours", "without L²/2θ", "of tours tried"
    table_header("cities", *titles)
    for n in range(4, 11):
        everything = np.array([(0, *rest) for rest in permutations(range(1, n)) if rest[0] < rest[-1]])
        rests, counts = [], []
        for style in TOUR_STYLES:
            distances = cities(style, n, 1000 + options.seed)
            lengths = distances[everything, np.roll(everything, 1, axis=1)].sum(axis=1)
            shortest = np.argsort(lengths)[:360]
            problem = {"kind": "tsp", "distances": distances, "energy": "quartic"}
            run = mfsim.run(problem=problem, output=QUIET | {"traced_trials": 64})
            last = np.where(run.trials.status == "settled", run.trace.objective[-1], np.nan)
            rests.append([np.mean(last == lengths.min()), np.mean(last > lengths.min())])
            thetas = (1 + MARGIN) * run.best_objective, 1e30  # where the run itself left θ, and none
            stable = [stable_lengths(problem | {"theta": t}, everything[shortest], lengths[shortest]) for t in thetas]
            near = f" (within {stable[0].max() / lengths.min() - 1:.2%})" if (stable[0] > lengths.min()).any() else ""
            counts.append([f"{len(stable[0])}{near}", str(len(stable[1]))])
        shares = (f"{share:.0%}" for share in np.mean(rests, axis=0))
        table_row(n, *shares, *map(", ".join, zip(*counts, strict=True)), len(shortest))


def exchange(options):
    """The share of trials that end within 5% of the optimum, with four modules."""
    from matplotlib.figure import Figure

    figure, known = Figure(figsize=(7.5, 2.8), layout="constrained"), {case.name: case for case in cases(options)}
    steps = [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15]
    for axes, name in zip(figure.subplots(1, 2, sharey=True), ("burma14", "nug12"), strict=True):
        problem = known[name].problem | {"target": 1.05 * known[name].best}
        for kind, label, marker in zip(DYNAMICS, ("Potts mean-field", "ID", "Hopfield"), "os^", strict=True):
            settings = {"problem": problem, "dynamics": {"kind": kind}, "modules": {"count": 4}, "output": QUIET}
            tick = 1 if kind == "meanfield" else mfsim.run(settings, run={"t_max": 1}).config["run"]["dt"]
            runs = [mfsim.run(settings, exchange={"t_com": m * tick}, run={"trials": 128}) for m in steps]
            line = axes.plot(steps, [100 * run.success_rate for run in runs], marker=marker, ms=4, label=label)[0]
            axes.fill_between(
                steps, *100 * np.transpose([run.success_ci for run in runs]), color=line.get_color(), alpha=0.2, lw=0
            )
            table_row(name, label, tick, *(run.success_rate for run in runs))
        axes.set(title=name, xlabel="$T_{com}$, steps", xticks=[1, 5, 10, 15])
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("success, %")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(options.figure, dpi=110)


def main():
    parts = {part.__name__: part for part in (check, bare, solve, quartic, exchange)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path, nargs="?", help="the folder with best_known.csv, tsplib/ and qaplib/")
    parser.add_argument("--generated", type=int, metavar="SEED", help="use generated instances instead")
    parser.add_argument("--only", nargs="+", help="instances whose names contain one of these")
    parser.add_argument("--dynamics", nargs="+", default=DYNAMICS, choices=DYNAMICS)
    parser.add_argument("--seconds", type=float, default=5.0)
    parser.add_argument("--alone", action="store_true", help="leave SciPy out")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--figure", default="docs/figures/tours-t-com.png")
    options = parser.parse_args()
    if (
        options.data is None
        and options.part != "quartic"
        and (options.generated is None or options.part in ("check", "exchange"))
    ):
        parser.error(f"{options.part} needs the data folder")
    print(parts[options.part].__doc__, end="\n\n")
    parts[options.part](options)


if __name__ == "__main__":
    main()
