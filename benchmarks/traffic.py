"""What the busiest rank sends and receives with a module to each of up to 1,024 ranks, and the speed-up predicted.

One core runs that rank's real share with its real plan of messages. Only the wire is a model.
"""

import argparse

import numpy as np
from scipy import sparse

from benchmarks.common import table_header, table_row
from mfsim.config import Config, read_tables
from mfsim.results.costs import PRESETS
from mfsim.studies.prepare import prepare
from mfsim.studies.timing import profile_rank
from mfsim.transport import Group

ACROSS = 8, 32  # modules along each side
COMMON = {"exchange.t_com": 0.3, "run.trials": 16, "run.stop": "never"}


def torus(side, across):
    """Each neuron inhibits its four neighbours, and the modules are square tiles."""
    ring = sparse.diags_array([-1.0] * 4, offsets=[1 - side, -1, 1, side - 1], shape=(side, side))
    tile = np.arange(side) * across // side
    weights = sparse.csr_array(sparse.kronsum(ring, ring))
    layout = np.add.outer(tile * across, tile).ravel()
    return {"problem.kind": "network", "problem.weights": weights, "problem.bias": 2, "modules.layout": layout}


def queens(side, across):
    return {"problem.kind": "queens", "problem.n": side, "modules.layout": f"{across}x{across}"}


def workload(network, side, across, check_every=1):
    settings = COMMON | network(side, across) | {"run.check_every": check_every, "output.sample_every": check_every}
    return profile_rank(prepare(Config.parse(read_tables(None, settings)), Group()), across**2)


def counts(side):
    table_header("network", "neurons", "modules", "messages", "their bytes", "bytes reduced", "bytes a check")
    for network, length, across in [(n, s, a) for n in (torus, queens) for s in (side // 4, side) for a in ACROSS]:
        load = workload(network, length, across)
        figures = length**2, across**2, load.messages, load.message_bytes, load.sum_bytes, load.check_bytes
        table_row(network.__name__, *(f"{figure:,.0f}" for figure in figures))


def predictions(side):
    wires = PRESETS["gigabit"], PRESETS["infiniband"]
    table_header("network", "check_every", *(f"{across**2:,} ranks, {w.name}" for w in wires for across in ACROSS))
    for network, every in [(network, every) for network in (torus, queens) for every in (1, 100)]:
        alone, *loads = (workload(network, side, across, every) for across in (1, *ACROSS))
        gains = [alone.on(wire).step_seconds / load.on(wire).step_seconds for wire in wires for load in loads]
        table_row(network.__name__, every, *(f"{gain:,.0f}×" for gain in gains))


if __name__ == "__main__":
    studies = {study.__name__: study for study in (counts, predictions)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=studies)
    parser.add_argument("--side", type=int, default=1024, help="of the torus and the board")
    options = parser.parse_args()
    studies[options.table](options.side)
