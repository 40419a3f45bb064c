"""`mfsim solve` and the sampler against the solvers of the `bench` extra, in whole calls with default settings.

    python -m benchmarks.solvers DATA [calls] [times] [quality] [penalties] [sampler] [ranks]

DATA holds the instance files and best_known.csv. Set OMP_NUM_THREADS=1, so that every side has one core.
"""

import argparse
import csv
from math import inf, log
from pathlib import Path
from statistics import geometric_mean, median
from time import perf_counter

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler, TabuSampler

import mfsim
from benchmarks.common import seconds_a_call, table_header, table_row
from mfsim.formats import read_graph
from mfsim.sampler import MfsimSampler
from tests.penalties import assignment, choose, knapsack, one_hot

RACED = "G1", "G6", "G11", "G14", "G18", "G22", "G27", "G43"
SECONDS_A_SOLVER = 0.7  # for its calls on one graph; it makes one at least


def best_known(data):
    with (data / "best_known.csv").open() as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def cutters(adjacency):
    """For each solver, a default call on an instance that is already in its own form. It returns spins."""
    import openjij

    upper = adjacency.tocoo()
    once, size = upper.row < upper.col, adjacency.shape[0]
    bqm = dimod.BQM.from_numpy_vectors(np.zeros(size), (upper.row[once], upper.col[once], upper.data[once]), 0, "SPIN")

    def sampling(sampler):
        def call():
            samples = sampler.sample(bqm.copy())
            return samples.record.sample[0][np.argsort(list(samples.variables))]

        return call

    def bifurcation():
        import simulated_bifurcation
        import torch

        matrix = torch.tensor(adjacency.toarray(), dtype=torch.float32)
        return simulated_bifurcation.minimize(matrix, domain="spin", verbose=False)[0].numpy()

    return {
        "mfsim": sampling(MfsimSampler()),
        "annealing": sampling(SimulatedAnnealingSampler()),
        "tabu": sampling(TabuSampler()),
        "OpenJij": sampling(openjij.SASampler()),
        "bifurcation": bifurcation,
    }


def tts99(seconds, share):
    return inf if share == 0 else seconds if share >= 0.99 else seconds * log(0.01) / log(1 - share)


def calls(options):
    """Each cell has the milliseconds of a call, its mean gap in %, and the TTS99 to 99.5% of the best known cut."""
    known, times = best_known(options.data), {}
    for name in options.instances or RACED:
        adjacency, best = read_graph(options.data / "gset" / name).adjacency(), float(known[f"gset/{name}"]["value"])
        solvers, cells = {key: call for key, call in cutters(adjacency).items() if key not in options.without}, []
        if not times:
            table_header("graph", *solvers)
            solvers["mfsim"]()  # load the kernels
        for solver, call in solvers.items():
            answers, began = [], perf_counter()
            while (seconds := perf_counter() - began) < SECONDS_A_SOLVER:
                answers.append(call().astype(float))
            shares = np.array([adjacency.sum() - spins @ adjacency @ spins for spins in answers]) / 4 / best
            each = 1e3 * seconds / len(answers)
            times.setdefault(solver, []).append(tts99(each, np.mean(shares >= 0.995)))
            cells.append(f"{shown(each)}, {100 - 100 * shares.mean():.2f}%, {shown(times[solver][-1])}")
        table_row(name, *cells)
    for solver, theirs in list(times.items())[1:]:
        if ratios := [slow / fast for fast, slow in zip(times["mfsim"], theirs, strict=True) if max(fast, slow) < inf]:
            print(f"{geometric_mean(ratios):.1f} times sooner than {solver} on the {len(ratios)} that both reached")


def times(options):
    """Whole warm calls of `mfsim.solve`, from the file to the best known cut. A miss counts as its 10 s."""
    known, means = best_known(options.data), []
    table_header("graph", "reached", "ms, in geometric mean")
    for name in options.instances or (*RACED, "G32"):
        settings = {"target": float(known[f"gset/{name}"]["value"]), "time_limit": 10}
        runs = [mfsim.solve(options.data / "gset" / name, seed=k, **settings).summary for k in range(options.seeds)]
        means.append(1e3 * geometric_mean(run["seconds"]["total"] for run in runs))
        table_row(name, f"{sum(run['stopped_by'] == 'target' for run in runs)} of {len(runs)}", shown(means[-1]))
    print(f"\nGeometric mean: {geometric_mean(means):.1f} ms")


def penalties(_):
    """Gaps in % to the optimum, where each side has a second; a dash for an answer that breaks the constraint."""
    rng, factors = np.random.default_rng(7), (1, 100, 10_000)
    models = {
        "10 of 60": choose(rng),
        "20 one-hot groups of 10": one_hot(rng),
        "assignment of 14": assignment(rng),
        "knapsack of 50": knapsack(rng),
        "knapsack of 180": knapsack(rng, 180),
    }
    table_header("model", *(f"penalty {100 * factor:,}: mfsim, tabu" for factor in factors))
    for name, model in models.items():
        optimum, cells = model.optimum(), []
        for factor in factors:
            matrix, offset = model.qubo(100 * factor)
            ours = mfsim.solve(matrix, "qubo", offset=offset, target=optimum, time_limit=1).values
            theirs = TabuSampler().sample(dimod.BQM(matrix, "BINARY"), timeout=1000).first.sample
            answers = ours, np.array([theirs[k] for k in range(len(ours))])
            gaps = (f"{100 * abs(model.costs @ x / optimum - 1):.1f}" if model.feasible(x) else "–" for x in answers)
            cells.append(", ".join(gaps))
        table_row(name, *cells)


def shown(milliseconds):
    return "–" if milliseconds == inf else f"{float(f'{milliseconds:.2g}'):,g}"


def quality(options):
    """`mfsim.solve` with its defaults. The known value only ends a search that has reached it."""
    table_header("instance", "limit, s", "best known", "found", "gap, %", "without descent, %", "found after, s")
    for name, row in best_known(options.data).items():
        if row["problem"] in ("maxcut", "qubo") and (not options.instances or Path(name).name in options.instances):
            value, limit = float(row["value"]), 10 if name.startswith("gset") else 2
            settings = {"time_limit": limit, "target": value, "maximize": row["sense"] == "max"}
            found = mfsim.solve(options.data / name, **settings).summary
            gaps = (f"{100 - 100 * found[key] / value:.3f}" for key in ("best_objective", "bare_objective"))
            table_row(Path(name).name, limit, int(value), found["best_objective"], *gaps, found["found_after"])


def sampler(_):
    """Whole calls with default settings, on 100 spins with normal couplings and fields."""
    table_header("couplings", "reads", "mfsim, ms", "dwave-samplers, ms", "mfsim's mean energy", "dwave-samplers'")
    for couplings in 200, 1000, 4950:
        normal = np.random.default_rng(0).standard_normal
        bqm = dimod.generators.gnm_random_bqm(100, couplings, "SPIN", random_state=0, bias_generator=normal)
        for reads in 1, 1000:
            ours, theirs = (timed_samples(kind(), bqm, reads) for kind in (MfsimSampler, SimulatedAnnealingSampler))
            table_row(couplings, reads, ours[0], theirs[0], ours[1], theirs[1])


def timed_samples(sampler, bqm, reads):
    energies = []
    seconds = seconds_a_call(lambda: energies.append(sampler.sample(bqm, num_reads=reads).record.energy))
    return shown(1e3 * seconds), f"{np.mean(energies):.1f}"


def ranks(options):
    """Runs grow longer as a search goes on, so the trials of equal searches are compared, start-up included."""
    table_header("ranks", "trials in 5 s", "neuron-steps a nanosecond of computing")
    for count in 1, 2:
        runs = [mfsim.solve(options.data / "gset" / "G22", ranks=count, seed=seed).summary for seed in range(3)]
        rate = median(run["neuron_steps"] / run["seconds"]["compute"] / 1e9 for run in runs)
        table_row(count, median(run["trials"] for run in runs), rate)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (calls, times, quality, penalties, sampler, ranks)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--instances", nargs="+", help="only these")
    parser.add_argument("--seeds", type=int, default=10, help="for `times`")
    parser.add_argument("--without", nargs="+", default=[], help="solvers to leave out of `calls`")
    options = parser.parse_args()
    mfsim.solve(options.data / "gset" / "G32", time_limit=0.2)  # compile
    for name in options.parts:
        parts[name](options)
