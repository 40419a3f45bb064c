"""`mfsim solve` and the sampler against dwave-samplers and OpenJij, which are the `bench` extra.

    python -m benchmarks.solvers DATA [speed] [quality] [sampler] [ranks]

DATA holds the instance files and best_known.csv. `speed` takes some minutes. With --keep it saves each
instance's timings, and passes over those that it finds there.
"""

import argparse
import csv
import json
from math import inf, log
from pathlib import Path
from statistics import geometric_mean, median
from time import perf_counter

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from openjij import SASampler

import mfsim
from benchmarks.common import seconds_a_call, table_header, table_row
from mfsim.sampler import MfsimSampler
from mfsim.solver.annealer import Annealer, Tuning
from mfsim.solver.search import Limits, RankSearch
from mfsim.solver.spins import SpinStrategy
from mfsim.transport import Group

RACED = "G1", "G6", "G11", "G14", "G18", "G22", "G27", "G43"
LENGTHS = 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000  # steps or sweeps
SECONDS_A_LENGTH, FEWEST_RUNS, MOST_READS = 1.0, 6, 200
PEERS = "dwave-samplers", "OpenJij"


def best_known(data):
    with (data / "best_known.csv").open() as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def our_runs(strategy, steps, _):
    """The seconds that a batch takes with its descent, and the best cut of each. Batches share nothing."""
    search = RankSearch(strategy, Limits(time_limit=1e9), Group())
    annealer = Annealer(strategy.model, search, steps, Tuning())
    job, cuts = annealer.engine.job, []
    annealer.sample(job)
    began = perf_counter()
    while len(cuts) < FEWEST_RUNS or perf_counter() < began + SECONDS_A_LENGTH / 2:
        cuts.append(annealer.sample(job).objectives.max())
    return (perf_counter() - began) / len(cuts), cuts


def as_bqm(model):
    return dimod.BQM.from_numpy_vectors(model.linear, (model.heads, model.tails, model.weights), 0, "SPIN")


def dwave_runs(strategy, sweeps, reads):
    """By the peer's own clock, which leaves out its conversions."""
    samples = SimulatedAnnealingSampler().sample(as_bqm(strategy.model), num_reads=reads, num_sweeps=sweeps)
    return samples.info["timing"]["sampling_ns"] / 1e9 / reads, cuts_of(strategy.model, samples)


def openjij_runs(strategy, sweeps, reads):
    samples = SASampler().sample(as_bqm(strategy.model), num_reads=reads, num_sweeps=sweeps, sparse=True)
    return samples.info["execution_time"] / 1e6, cuts_of(strategy.model, samples)


def cuts_of(model, samples):
    return (model.weights.sum() - samples.record.energy) / 2


def race(path):
    """For each solver and run length, the seconds that a run takes and the cuts that runs gave."""
    strategy, timings = SpinStrategy("maxcut", path), {}
    for solver, runs in zip(("mfsim", *PEERS), (our_runs, dwave_runs, openjij_runs), strict=True):
        timings[solver], a_sweep = [], 1e-4
        for length in LENGTHS:
            reads = int(np.clip(SECONDS_A_LENGTH / (a_sweep * length), FEWEST_RUNS, MOST_READS))
            seconds, cuts = runs(strategy, length, reads)
            timings[solver].append((seconds, list(map(float, cuts))))
            a_sweep = seconds / length
    return timings


def time_to(cut, timings):
    """TTS99 at the best run length, in milliseconds."""

    def tts99(seconds, cuts):
        p = np.mean(np.array(cuts) >= cut)
        return inf if p == 0 else seconds if p >= 0.99 else seconds * log(0.01) / log(1 - p)

    return 1e3 * min(tts99(*timing) for timing in timings)


def shown(milliseconds):
    return "not reached" if milliseconds == inf else f"{float(f'{milliseconds:.2g}'):,g}"


def speed(options):
    known, keep = best_known(options.data), options.keep
    timings = json.loads(keep.read_text()) if keep and keep.exists() else {}
    for name in options.instances:
        if name not in timings:
            timings[name] = race(options.data / "gset" / name)
        if keep:
            keep.write_text(json.dumps(timings))
    for title, share in ("99.5% of the best known cut", 0.995), ("the best known cut", 1.0):
        print(f"\nMilliseconds to {title} (TTS99)\n")
        table_header("graph", "mfsim", *PEERS)
        rows = []
        for name in options.instances:
            cut = share * float(known[f"gset/{name}"]["value"])
            rows.append([time_to(cut, timings[name][solver]) for solver in ("mfsim", *PEERS)])
            table_row(name, *map(shown, rows[-1]))
        for column, peer in enumerate(PEERS, 1):
            if ratios := [row[column] / row[0] for row in rows if max(row[0], row[column]) < inf]:
                print(f"{geometric_mean(ratios):.0f} times shorter than {peer} on the {len(ratios)} that both reached")


def quality(options):
    """`mfsim.solve` with its defaults. The known value only ends a search that has reached it."""
    table_header("instance", "limit, s", "best known", "found", "gap, %", "without descent, %", "found after, s")
    for name, row in best_known(options.data).items():
        if row["problem"] in ("maxcut", "qubo"):
            value, limit = float(row["value"]), 10 if name.startswith("gset") else 2
            settings = {"time_limit": limit, "target": value, "maximize": row["sense"] == "max"}
            found = mfsim.solve(options.data / name, **settings).summary
            gaps = (f"{100 - 100 * found[key] / value:.2f}" for key in ("best_objective", "bare_objective"))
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
    parts = {part.__name__: part for part in (speed, quality, sampler, ranks)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--instances", nargs="+", default=RACED, help="the Gset graphs for `speed`")
    parser.add_argument("--keep", type=Path, help="a JSON file for the timings of `speed`")
    options = parser.parse_args()
    mfsim.solve(options.data / "gset" / "G11", target=564)  # compile
    for name in options.parts:
        parts[name](options)
