"""What a sweep adds to its points, and how near the advice comes to a full sweep.

overhead  200 small points, against their summed compute time and one start
advice    the time to solution of the advice, against the best that a sweep on two ranks finds
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np

import mfsim
from benchmarks.common import table_header, table_row

SMALL_POINTS = f"""
problem = {{kind = "queens", n = 8}}
modules.count = 4
run = {{trials = 64, t_max = 100}}
[sweep]
"exchange.t_com" = {np.linspace(0, 0.5, 20).tolist()}
"run.seed" = {list(range(10))}
"""

# Each with the layouts and the values of T_com of its full sweep.
PROBLEMS = {
    "17-Queens, dense W, 1 trial": (
        {
            "problem": {"kind": "queens", "n": 17, "coupling": "dense"},
            "run": {"trials": 1, "stop": "solved", "t_max": 30},
        },
        ["rows", "columns"],
        [0, 0.05, 0.1, 0.2, 0.3, 0.5],
    ),
    "planar colouring, 16 trials": (
        {"problem": {"kind": "coloring", "generator": "planar", "n": 300}, "run": {"trials": 16}},
        ["blocks", "metis"],
        [0, 2, 3, 5, 10, 20],
    ),
    "max-cut, 256 trials": (
        {"problem": {"kind": "maxcut", "n": 400, "degree": 6, "target": 965}, "run": {"trials": 256}},
        ["blocks", "metis"],
        [0, 2, 3, 5, 10, 20],
    ),
}


def command(folder, *arguments):
    began, line = perf_counter(), [sys.executable, "-m", "mfsim", *arguments, "--json", "--force", "-o", "out.h5"]
    output = subprocess.run(line, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
    return perf_counter() - began, json.loads(output)


def overhead():
    table_header("workers", "wall, s", "summed compute, s", "one start, s", "(wall − start) / compute")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "small.toml").write_text(SMALL_POINTS)
        start = min(
            seconds - run["seconds"]["compute"] for seconds, run in (command(folder, "run", "small.toml") for _ in "ab")
        )
        for workers in sorted({1, len(os.sched_getaffinity(0))}):
            wall, points = command(folder, "sweep", "small.toml", "-n", str(workers))
            compute = sum(point["seconds"]["compute"] for point in points)
            table_row(workers, wall, compute, start, (wall - start) / compute)


def advice(folder, time_limit):
    titles = "advice", "s", "its TTS, ms", "the sweep's best", "its TTS, ms", "ratio", "predicted success", "found"
    table_header("problem", *titles)
    for k, (name, (config, layouts, intervals)) in enumerate(PROBLEMS.items()):
        began = perf_counter()
        advised = mfsim.advise(config, ranks=2, time_limit=time_limit)
        took = perf_counter() - began
        grid = [(1, "blocks", 0), *((2, layout, t_com) for layout in layouts for t_com in intervals)]
        chosen = advised.modules, advised.layout, advised.t_com
        found = true_figures(config, grid, folder and folder / f"{k}.h5")
        found = true_figures(config, [chosen]) | found if chosen not in found else found
        best = min(grid, key=lambda option: found[option][0])
        (seconds, rate), least = found[chosen], found[best][0]
        predicted = "{:.1%} to {:.1%}".format(*advised.success_ci)
        table_row(name, chosen, took, seconds * 1e3, best, least * 1e3, seconds / least, predicted, f"{rate:.1%}")


def cases(options):
    return [dict(zip(("modules.count", "modules.layout", "exchange.t_com"), option, strict=True)) for option in options]


def success_sweep(config, options, file):
    """With many trials, which the pilot runs have not seen."""
    trials = {"trials": 512, "seed": 10**6}
    return mfsim.sweep(config, sweep={"cases": cases(options)}, run=trials, out=file, resume=bool(file), ranks=1).table


def true_figures(config, options, file=None):
    """Time to solution and success. The speed is measured on two real ranks, with the config's own trials."""
    many = success_sweep(config, options, file)
    timed = mfsim.sweep(config, sweep={"cases": cases(options), "ranks": [2], "timing.repeats": 3})
    a_tau = timed.table["step_seconds"] / timed.table["trials"] * timed.records[0].tau_steps
    return dict(zip(options, zip(many["tts_tau"] * a_tau, many["success_rate"], strict=True), strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["overhead", "advice"])
    parser.add_argument("--keep", type=Path, help="A folder in which the sweeps of success are kept for next time.")
    parser.add_argument("--time-limit", type=float, default=45, help="For each piece of advice.")
    options = parser.parse_args()
    overhead() if options.part == "overhead" else advice(options.keep, options.time_limit)
