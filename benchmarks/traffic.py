"""What the busiest rank sends and receives with a module to each of up to 1,024 ranks, and the speed-up predicted.

One core runs that rank's real share with its real plan of messages. Only the wire is a model.
"""

import argparse
import tracemalloc
from contextlib import ExitStack
from dataclasses import replace
from time import perf_counter

import numpy as np

from benchmarks.common import table_header, table_row
from mfsim.config import Config, read_tables
from mfsim.results.costs import PRESETS
from mfsim.studies.prepare import prepare
from mfsim.studies.timing import profile_rank
from mfsim.studies.timing.profile import busiest_rank
from mfsim.studies.timing.steps import StepTimer
from mfsim.transport import Group

ACROSS = 8, 32  # modules along each side
COMMON = {"exchange.t_com": 0.3, "run.trials": 16, "run.stop": "never"}


def torus(side, across):
    """A spin glass in which each neuron has four neighbours. The modules are square tiles."""
    problem = {"problem.kind": "ising", "problem.generator": "lattice", "problem.shape": [side, side]}
    return problem | {"dynamics.kind": "hopfield", "run.dt": 0.01, "modules.layout": f"{across}x{across}"}


def queens(side, across):
    return {"problem.kind": "queens", "problem.n": side, "modules.layout": f"{across}x{across}"}


def workload(network, side, across):
    settings = COMMON | network(side, across)
    return profile_rank(prepare(Config.parse(read_tables(None, settings)), Group()), across**2)


def counts(side):
    table_header("network", "neurons", "modules", "messages", "their bytes", "bytes reduced", "bytes a check")
    for network, length, across in [(n, s, a) for n in (torus, queens) for s in (side // 4, side) for a in ACROSS]:
        load = workload(network, length, across)
        figures = (
            length**2,
            across**2,
            load.messages,
            load.message_bytes,
            load.sum_bytes,
            load.check_bytes + sum(load.check_sums),
        )
        table_row(network.__name__, *(f"{figure:,.0f}" for figure in figures))


def predictions(side):
    wires = PRESETS["gigabit"], PRESETS["infiniband"]
    titles = (f"{across**2:,} ranks, {wire.name}" for wire in wires for across in ACROSS)
    table_header("network", *titles, "the last against no checks")
    for network in torus, queens:
        alone, *loads = (workload(network, side, across) for across in (1, *ACROSS))
        gains = [alone.on(wire).step_seconds / load.on(wire).step_seconds for wire in wires for load in loads]
        unchecked = replace(loads[-1], checking=0, checks=0, energies=0)
        cost = loads[-1].on(wires[-1]).step_seconds / unchecked.on(wires[-1]).step_seconds
        table_row(network.__name__, *(f"{gain:,.0f}×" for gain in gains), f"{cost:.2f}× as long")


def growth(side):
    """With 40³ spins of a lattice on each rank, from the config to the first step."""
    table_header("modules", "spins", "set-up, s", "peak memory, MB", "a check, µs")
    for across in 2, 5, 10, 25:
        settings = {"problem.kind": "ising", "problem.generator": "lattice", "problem.shape": [40 * across] * 3}
        settings |= {"modules.layout": "boxes", "modules.count": across**3, "run.trials": 16}
        seconds = min(_set_up(settings)[1] for _ in range(3))
        tracemalloc.start()
        job, _ = _set_up(settings)
        memory = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        load = profile_rank(job, across**3)
        table_row(f"{across**3:,}", f"{job.network.size:,}", seconds, memory / 1e6, load.checking / load.checks * 1e6)


def _set_up(settings):
    began = perf_counter()
    job = prepare(Config.parse(read_tables(None, settings)), Group())
    with ExitStack() as cleanup:
        StepTimer(job, 1, busiest_rank(job, job.modules), Group(), cleanup).team.start(np.arange(16))
    return job, perf_counter() - began


if __name__ == "__main__":
    studies = {study.__name__: study for study in (counts, predictions, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=studies)
    parser.add_argument("--side", type=int, default=1024, help="of the torus and the board")
    options = parser.parse_args()
    studies[options.table](options.side)
