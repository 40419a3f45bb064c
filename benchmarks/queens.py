"""How often the default settings solve N-Queens, whole and in modules."""

import argparse
import resource

import numpy as np

from benchmarks.common import mfsim_run, table_header, table_row


def is_solved(columns):
    rows = np.arange(len(columns))
    return min(columns) >= 0 and all(len({*line}) == len(rows) for line in (columns, rows + columns, rows - columns))


def rates(sizes, seed):
    table_header("n", "trials", "ID", "ID in 8 modules, T_com = 0.3", "Hopfield")
    for n in sizes:
        board = {"problem.kind": "queens", "problem.n": n, "run.trials": min(4000, 32_000 // n), "run.seed": seed}
        variants = {}, {"modules.count": 8, "exchange.t_com": 0.3}, {"dynamics.kind": "hopfield"}
        runs = [mfsim_run(board | variant) for variant in variants]
        cells = ("{:.1%} ({:.1%} to {:.1%})".format(run["success_rate"], *run["success_ci"]) for run in runs)
        table_row(n, board["run.trials"], *cells)


def large(n, seed):
    run = mfsim_run({"problem.kind": "queens", "problem.n": n, "run.seed": seed}, "-n", 2)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    table_header("n", "trials", "success", "best board checks", "seconds on two ranks", "GB, largest rank")
    table_row(
        n, run["trials"], f"{run['success_rate']:.1%}", is_solved(run["best_solution"]), run["seconds"]["total"], peak
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[8, 12, 16, 23, 32, 45, 64, 128])
    parser.add_argument("--large", type=int, metavar="N", help="instead, time one board of this size on two ranks")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    large(options.large, options.seed) if options.large else rates(options.sizes, options.seed)
