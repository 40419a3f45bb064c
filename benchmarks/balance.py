"""How often bisections and partitions end in balance with default settings, and what they cut beside METIS.

A cell has the share of trials that ended in balance, their mean cut, and the mean steps of a trial.
Of these graphs, only add20 and uk had a part in the search for the defaults.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np

import mfsim
from benchmarks.common import table_header, table_row
from benchmarks.graphs import metis_cut
from mfsim.problems.bisection import Bisection

SEED = 1859
UPDATES = {update: {"kind": "meanfield", "update": update} for update in ("asynchronous", "synchronous", "delayed")}
CONTINUOUS = {kind: {"kind": kind} for kind in ("hopfield", "id", "bifurcation", "brim", "kuramoto", "cim")}
DYNAMICS = UPDATES | {"pbit": {"kind": "pbit"}} | CONTINUOUS
LONGEST_HISTORY = 2**25  # outputs that a trial of the delayed update may keep in a partition


def generated(generator, n, **settings):
    name = f"{generator} {n}" + "".join(f", {key} {value}" for key, value in settings.items())
    seed = {} if generator == "grid" else {"seed": SEED}
    return name, {"generator": generator, "n": n, **seed, **settings}


GRAPHS = dict(
    [
        generated("random", 201, p=0.2),
        generated("random", 800, p=0.2),
        generated("random", 240, degree=5),
        generated("random", 1500, degree=2.5),
        generated("random", 2501, degree=20),
        generated("random", 5000, degree=6),
        generated("grid", 320),
        generated("grid", 1155),
        generated("grid", 4761),
        generated("planar", 208),
        generated("planar", 1200),
        generated("planar", 4999),
    ]
)
DENSE = dict([generated("random", 5000, p=0.2)])


def graphs_of(arguments):
    files = {name: {"file": arguments.data / "walshaw" / f"{name}.graph"} for name in ("add20", "3elt", "uk")}
    graphs = GRAPHS | files | DENSE
    return {name: graphs[name] for name in arguments.graphs or GRAPHS | files}


def chosen(dynamics, arguments):
    return {name: settings for name, settings in dynamics.items() if name in (arguments.dynamics or dynamics)}


def run_of(problem, dynamics, trials, overrides=None):
    tables = {"problem": problem, "dynamics": dynamics, "run": {"trials": trials}, "output": {"traced_trials": 0}}
    return mfsim.run(tables, overrides)


def cell(run):
    cuts = run.trials.objective[np.isfinite(run.trials.objective)]
    steps = run.summary["neuron_steps"] / run.neurons / run.summary["trials"]
    return f"{run.success_rate:.0%}, {f'{cuts.mean():.0f}' if len(cuts) else 'none'}, {steps:.0f}"


def bisections(arguments):
    dynamics = chosen(DYNAMICS, arguments)
    table_header("graph", "METIS", *dynamics)
    for name, graph in graphs_of(arguments).items():
        runs = (run_of({"kind": "bisection", **graph}, settings, arguments.trials) for settings in dynamics.values())
        table_row(name, metis_cut(Bisection(**graph).drawing().adjacency, 2, 0), *map(cell, runs))


def partitions(arguments):
    updates = chosen(UPDATES, arguments)
    table_header("graph", "parts", "METIS", *updates)
    for name, graph in graphs_of(arguments).items():
        adjacency = Bisection(**graph).drawing().adjacency
        for parts in arguments.parts:
            problem, cells = {"kind": "partition", "parts": parts, **graph}, []
            for update, dynamics in updates.items():
                fits = update != "delayed" or parts * adjacency.shape[0] ** 2 <= LONGEST_HISTORY
                cells.append(cell(run_of(problem, dynamics, arguments.trials)) if fits else "too large")
            table_row(name, parts, metis_cut(adjacency, parts, 3), *cells)


def quarter_steps(arguments):
    table_header("graph", "dynamics", "default step", "a quarter of it")
    for name in arguments.graphs or ["random 240, degree 5", "grid 320"]:
        for kind, dynamics in chosen(CONTINUOUS, arguments).items():
            problem = {"kind": "bisection", **GRAPHS[name]}
            usual = run_of(problem, dynamics, 1000)
            finer = run_of(problem, dynamics, 1000, {"run.dt": usual.config["run"]["dt"] / 4})
            table_row(name, kind, cell(usual), cell(finer))


def modules(arguments):
    """Four modules of consecutive vertices, which run side by side."""
    periods = {"asynchronous": 1, "synchronous": 2, "pbit": 1, "bifurcation": 2, "cim": 0.2}
    periods |= dict.fromkeys(("hopfield", "id", "brim", "kuramoto"), 0.5)
    periods = chosen(periods, arguments)
    table_header("graph", *(f"{kind}, T_com {t_com}" for kind, t_com in periods.items()))
    for name in arguments.graphs or ["random 800, p 0.2", "random 5000, degree 6", "grid 1155", "planar 1200"]:
        problem, cells = {"kind": "bisection", **GRAPHS[name]}, []
        for kind, t_com in periods.items():
            split = {"modules.count": 4, "exchange.t_com": t_com}
            cells.append(cell(run_of(problem, DYNAMICS[kind], arguments.trials, split)))
        table_row(name, *cells)


def synchronous_pbits(arguments):
    """A search for settings with which p-bits that all flip at once bisect well. The first row has them in turn."""
    graph = GRAPHS["random 240, degree 5"]
    problem = {"kind": "bisection", **graph}
    table_header("last β", "penalty over the default", "multipliers' rate over the default", "random 240, degree 5")
    usual = run_of(problem, {"kind": "pbit"}, arguments.trials)
    table_row("asynchronous", 1, 1, cell(usual))
    for beta, penalty, rate in product((1, 3, 10), (0.5, 0.7, 1, 2), (0.1, 1, 10)):
        changes = {"problem.balance_penalty": penalty, "problem.multiplier_rate": rate}
        changes = {name: factor * usual.config["problem"][name.partition(".")[2]] for name, factor in changes.items()}
        changes |= {"problem.even_gain": True, "problem.settle_after": 1000, "run.t_max": 3000}
        changes |= {"run.stop": "settled", "run.check_every": 3}
        dynamics = {"kind": "pbit", "update": "synchronous", "beta": {"from": 0.3, "to": beta, "over": 1000}}
        table_row(beta, penalty, rate, cell(run_of(problem, dynamics, arguments.trials, changes)))


def delayed_lengths(arguments):
    """A search for the steps that the delayed update needs in one module. The last column has the hybrid."""
    lengths = 4000, 16_000, 64_000
    table_header("graph", "asynchronous", *(f"delayed, t_max {length}" for length in lengths), "hybrid")
    for name in arguments.graphs or ["random 240, degree 5", "random 1500, degree 2.5"]:
        problem = {"kind": "bisection", **GRAPHS[name]}
        hybrid = {"modules.count": problem["n"] // 50, "modules.layout": "metis", "exchange.order": "sequential"}
        cases = [*({"run.t_max": length} for length in lengths), hybrid]
        delayed = [run_of(problem, UPDATES["delayed"], arguments.trials, changes) for changes in cases]
        table_row(name, cell(run_of(problem, UPDATES["asynchronous"], arguments.trials)), *map(cell, delayed))


if __name__ == "__main__":
    every = bisections, partitions, quarter_steps, modules, synchronous_pbits, delayed_lengths
    tables = {table.__name__: table for table in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with walshaw/")
    parser.add_argument("--only", choices=tables, nargs="+")
    parser.add_argument("--graphs", nargs="+", help=f"their names in the tables; '{next(iter(DENSE))}' runs only so")
    parser.add_argument("--dynamics", choices=DYNAMICS, nargs="+")
    parser.add_argument("--parts", type=int, nargs="+", default=[2, 3, 4, 8, 16])
    parser.add_argument("--trials", type=int, default=32)
    arguments = parser.parse_args()
    for name in arguments.only or tables:
        tables[name](arguments)
        print()
