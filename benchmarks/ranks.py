"""What checks cost and what a second rank gains, at the papers' own sizes, in whole runs on one host.

Every figure is the median of rounds that alternate the sides. Checks and traces are the default ones unless it says so.
"""

import argparse
import json
import subprocess
import sys
from statistics import median
from time import perf_counter

import numpy as np

import mfsim
from benchmarks.common import table_header, table_row
from mfsim.transport import Group, launch_command, launched_ranks, world

ROUNDS = 9


def board(n, trials, t_max, modules=1, t_com=0.3, **more):
    settings = {"problem.kind": "queens", "problem.n": n, "modules.count": modules, "exchange.t_com": t_com}
    return settings | {"run.trials": trials, "run.t_max": t_max, "run.stop": "never"} | more


def step_seconds(settings, group):
    run = mfsim.run(None, settings, comm=group)
    return (run.seconds["compute"] + run.seconds["exchange"]) / run.trials.steps.max()


def microseconds(*sides):
    """A step's, for each (settings, ranks). "each" has every rank run the settings by itself, all at once."""
    everyone, times = world(), []
    for _ in range(ROUNDS + 1):
        times.append([])
        for settings, ranks in sides:
            idle = ranks == 1 and everyone.rank > 0
            seconds = 0 if idle else step_seconds(settings, everyone if ranks == everyone.size else Group())
            times[-1].append(max(everyone.allgather(seconds)))
    return np.median(times[1:], axis=0) * 1e6


def bare_allreduce(size):
    comm, (parts, totals), times = world().comm, np.zeros((2, size // 4), np.int32), []
    for _ in range(ROUNDS):
        began = perf_counter()
        for _ in range(2000):
            comm.Allreduce(parts, totals)
        times.append((perf_counter() - began) / 2000)
    return median(times) * 1e6


def on_two_ranks():
    for n in 8, 18:
        unchecked = board(n, 1, 1000, **{"run.check_every": 1000, "output.sample_every": 1000})
        default, none = microseconds((board(n, 1, 1000), 1), (unchecked, 1))
        yield f"{n}-Queens, one trial", "with checks", default, "with none", none
    for n in 18, 10:
        one, two = microseconds((board(n, 1, 1000), 1), (board(n, 1, 1000, 2), 2))
        yield f"{n}-Queens, one trial, T_com = 0.3", "one rank", one, "two ranks", two
    often, seldom = microseconds((board(18, 1, 300, 2, t_com=0), 2), (board(18, 1, 300, 2), 2))
    yield "18-Queens, one trial, two ranks", "T_com = 0", often, "T_com = 0.3", seldom
    yield (
        "the same",
        "an exchange",
        (often - seldom) * 30 / 29,
        "mpi4py's Allreduce of its 208 bytes",
        bare_allreduce(208),
    )
    one, two, halves = microseconds((board(64, 64, 15), 1), (board(64, 64, 15, 2), 2), (board(64, 32, 15), "each"))
    yield "64-Queens, 64 trials, T_com = 0.3", "one rank", one, "two ranks", two
    yield "the same", "two independent runs of 32 trials", halves, "two ranks", two


def in_eight_modules():
    yield microseconds((board(32, 16, 200, 8), world().size)).tolist()


def rows_from(part, ranks):
    command = launch_command(ranks, "-m", __spec__.name, "--part", part.__name__)
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", help=argparse.SUPPRESS)
    if part := parser.parse_args().part:
        rows = list(globals()[part]())
        sys.exit(print(json.dumps(rows)) if launched_ranks()[0] == 0 else None)
    rows = rows_from(on_two_ranks, 2)
    eight, two = (rows_from(in_eight_modules, ranks)[0][0] for ranks in (8, 2))
    rows.append(["32-Queens, 16 trials, 8 modules, on two cores", "eight ranks", eight, "two ranks", two])
    table_header("work", "", "µs a step", "against", "µs a step", "ratio")
    for row in rows:
        table_row(*row, row[2] / row[4])
