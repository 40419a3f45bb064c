"""Whether the defaults of every dynamics work across sizes, biases and penalties.

`queens` gives the success rate on every board. `steps` compares the default step with a quarter of it. `penalties`
gives the quality on constrained models and under large biases. `limits` searches the settings of the machines that
the summary warns of. The exit status is 1 if a board or a step misses its demand.
"""

import argparse
import sys

import numpy as np

import mfsim
from benchmarks.common import table_header, table_row
from tests import penalties
from tests.default_cases import as_qubo, independent_set, machines, spin_glass, with_large_biases

LEAST_SUCCESS = 0.2
LARGEST_CHANGE = 0.1  # of a success rate, under a quarter of the step
CANNOT_ANNEAL = "pbit-synchronous"  # as `limits` shows
CONTINUOUS = "hopfield", "id", "brim", "kuramoto", "cim"
MACHINES = machines()


def simulate(problem, dynamics, options, **run):
    run = {"trials": options.trials, "seed": options.seed} | run
    return mfsim.run(problem=problem, dynamics=dynamics, run=run, output={"traced_trials": 0, "sample_every": 1e9})


def chosen(options, names):
    return [name for name in names if not options.machine or name in options.machine]


def queens(options):
    sides = options.sides or range(8, 33)
    table_header("% solved", *sides, "least")
    all_met = True
    for name in chosen(options, [name for name in MACHINES if name != CANNOT_ANNEAL]):
        rates = [simulate({"kind": "queens", "n": n}, MACHINES[name], options).success_rate for n in sides]
        table_row(name, *(round(100 * rate) for rate in [*rates, min(rates)]))
        all_met &= min(rates) >= LEAST_SUCCESS
    return all_met


def step_cases(options):
    rng = np.random.default_rng(options.seed)
    boards = {f"{n}-Queens": {"kind": "queens", "n": n} for n in options.sides or (8, 12, 16, 24, 32)}
    return boards | {
        "planar colouring": {"kind": "coloring", "generator": "planar", "n": 30, "seed": options.seed},
        "spin glass": spin_glass(rng, 100, 6),
        "lattice": {"kind": "ising", "generator": "lattice", "shape": [5, 5, 5], "seed": options.seed},
        "max-cut": {"kind": "maxcut", "n": 100, "degree": 10, "seed": options.seed},
        "large biases": with_large_biases(rng, spin_glass(rng, 100, 6), 2, 1000),
        "independent set": independent_set(rng, 60, 6),
        "choice": as_qubo(penalties.choose(rng, 30, 5), 100),
        "one-hot": as_qubo(penalties.one_hot(rng, 5, 6), 100),
        "assignment": as_qubo(penalties.assignment(rng, 6), 100),
    }


def steps(options):
    """A problem with no solutions of its own gets the median of a first run as its target, where rates move most."""
    table_header("dynamics", "problem", "dt", "% at dt", "% at dt / 4", "change")
    all_met = True
    for name in chosen(options, CONTINUOUS):
        for title, problem in step_cases(options).items():
            if options.only and title not in options.only:
                continue
            if problem["kind"] not in ("queens", "coloring"):
                pilot = simulate(problem, MACHINES[name], options, trials=33, seed=options.seed + 1)
                problem = problem | {"target": float(np.median(pilot.trials.objective))}
            usual = simulate(problem, MACHINES[name], options)
            dt = usual.config["run"]["dt"]
            finer = simulate(problem, MACHINES[name], options, dt=dt / 4)
            change = finer.success_rate - usual.success_rate
            table_row(name, title, dt, 100 * usual.success_rate, 100 * finer.success_rate, f"{100 * change:+.1f}")
            all_met &= abs(change) <= LARGEST_CHANGE
    return all_met


def penalty_models(options):
    """The median value, and in brackets the percentage of answers that meet the constraints or follow the biases."""
    rng = np.random.default_rng(options.seed)
    models = {
        "choice": (penalties.choose(rng), 100),
        "one-hot": (penalties.one_hot(rng), 100),
        "assignment": (penalties.assignment(rng), 100),
        "knapsack": (penalties.knapsack(rng, 30), 100),
    }
    graph = independent_set(rng, 200, 10)
    biased = with_large_biases(rng, spin_glass(rng, 400, 6), 4, 1000)
    cases = {title: (as_qubo(*model), model[0].feasible) for title, model in models.items()}
    cases["independent set"] = graph, lambda x: x @ graph["file"] @ x == 0
    cases["large biases"] = biased, lambda spins: (spins[:4] * biased["bias"][:4] < 0).all()
    table_header("dynamics", *cases)
    table_row("optimum", *(model.optimum() for model, _ in models.values()), "", "")
    for name in chosen(options, MACHINES):
        cells = []
        for problem, is_feasible in cases.values():
            trials = simulate(problem, MACHINES[name], options).trials
            feasible = np.mean([is_feasible(answer.astype(int)) for answer in trials.solution[:]])
            cells.append(f"{np.median(trials.objective):,.0f} ({100 * feasible:.0f})")
        table_row(name, *cells)
    return True


def limits(options):
    """The best mean of many random settings, beside what p-bits that take turns reach by default."""
    rng = np.random.default_rng(options.seed)

    def drawn(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def all_at_once():
        beta = {"from": drawn(0.01, 30), "to": drawn(0.01, 100)}
        return MACHINES[CANNOT_ANNEAL] | {"beta": beta, "noise": drawn(0.01, 10)}

    def oscillators():
        coupling = drawn(0.1, 1)
        k = {"from": coupling * drawn(0.1, 10), "to": coupling * drawn(0.5, 10)}
        noise = {"from": (2 * coupling * drawn(0.05, 3)) ** 0.5, "to": (2 * coupling * drawn(0.005, 0.5)) ** 0.5}
        return {"kind": "kuramoto", "coupling": coupling, "k": k, "noise": noise}

    def board():
        weights = {"line_penalty": 1, "diagonal_penalty": drawn(0.2, 3), "bias": 1 + drawn(0.02, 3)}
        return {"kind": "queens", "n": 12} | weights

    cut = {"kind": "maxcut"}
    dense_set = independent_set(rng, 200, 30)
    searches = {
        f"{CANNOT_ANNEAL}, conflicts of 12-Queens": (board, all_at_once, {"kind": "queens", "n": 12}),
        f"{CANNOT_ANNEAL}, cut": (lambda: cut, all_at_once, cut),
        "kuramoto, independent set of degree 30": (lambda: dense_set, oscillators, dense_set),
    }
    table_header("search", f"best of {options.draws} settings", "highest success rate", "pbit")
    for title, (draw_problem, draw_dynamics, usual) in searches.items():
        runs = [simulate(draw_problem(), draw_dynamics(), options, trials=16) for _ in range(options.draws)]
        means = [run.trials.objective.mean() for run in runs]
        best = max(means) if runs[0].summary["maximize"] else min(means)
        rate = "" if runs[0].success_rate is None else max(run.success_rate for run in runs)
        table_row(title, best, rate, simulate(usual, {"kind": "pbit"}, options, trials=16).trials.objective.mean())
    return True


CHECKS = {"queens": queens, "steps": steps, "penalties": penalty_models, "limits": limits}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.defaults", description=__doc__)
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("--machine", nargs="+", choices=MACHINES, help="by default all")
    parser.add_argument("--sides", nargs="+", type=int, help="of the boards")
    parser.add_argument("--only", nargs="+", help="the titles of the problems of `steps` to run")
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--draws", type=int, default=200, help="of settings, in each search of `limits`")
    parser.add_argument("--seed", type=int, default=1000, help="of the trials and of the instances")
    options = parser.parse_args()
    sys.exit(0 if CHECKS[options.check](options) else 1)
