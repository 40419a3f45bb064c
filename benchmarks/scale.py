"""How time and memory grow with neurons, trials and ranks, through `mfsim run`.

neurons  a sparse network of growing size, on one rank
ranks    the largest of these, on more and more ranks
trials   more and more trials of a small board
shares   a large board and a large lattice, on one rank and on eight
board    one very large board, solved on two ranks
"""

import argparse
import json
import subprocess
import sys
import tempfile
from math import isqrt
from pathlib import Path
from time import perf_counter

import numpy as np
from scipy import sparse

from benchmarks.common import table_header, table_row
from mfsim.transport import launch_command

# `mfsim run`, which on leaving notes its peak resident memory. Unlike getrusage, this counts from the last exec.
MEASURED = """
import atexit, pathlib
from mfsim.cli import main
from mfsim.transport import launched_ranks
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: pathlib.Path(f"peak-{launched_ranks()[0]}").write_text(status.read_text().split("VmHWM:")[1]))
main()
"""


def measured_run(settings, ranks=1):
    """The summary, the seconds from command to exit, and each rank's peak memory in MB."""
    arguments = ["-c", MEASURED, "run", "--json", *(f"--set={key}={value}" for key, value in settings.items())]
    command = launch_command(ranks, *arguments) if ranks > 1 else [sys.executable, *arguments]
    with tempfile.TemporaryDirectory() as folder:
        began = perf_counter()
        summary = json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)
        seconds = perf_counter() - began
        peaks = [int(Path(folder, f"peak-{rank}").read_text().split()[0]) * 1024 // 10**6 for rank in range(ranks)]
    return summary, seconds, peaks


def random_weights(path, neurons, reach, each=10):
    """From neurons at most `reach` places away, round a ring."""
    rng = np.random.default_rng(0)
    offsets = rng.integers(-reach, reach, size=(neurons, each), dtype=np.int32)
    columns = np.sort((np.arange(neurons, dtype=np.int32)[:, None] + offsets) % neurons).ravel()
    weights = rng.normal(0, each**-0.5, neurons * each).astype(np.float32)
    starts = np.arange(0, neurons * each + 1, each, dtype=np.int32)
    sparse.save_npz(path, sparse.csr_array((weights, columns, starts), shape=(neurons, neurons)), compressed=False)
    return {"problem.kind": "network", "problem.weights": path, "run.stop": "never", "run.trials": 16}


def neurons(folder, largest, reach):
    table_header("neurons", "set-up, s", "100 steps, s", "command to exit, s", "peak, MB")
    measured_run(random_weights(folder / "w.npz", largest // 5, reach) | {"run.t_max": 0.01})  # fills the kernel cache
    for size in largest // 10, 3 * largest // 10, largest:
        summary, seconds, (peak,) = measured_run(random_weights(folder / "w.npz", size, reach) | {"run.t_max": 1})
        table_row(f"{size:,}", summary["seconds"]["setup"], summary["seconds"]["compute"], seconds, peak)


def ranks(folder, largest, reach):
    table_header("ranks", "set-up, s", "peak of rank 0, MB", "largest peak of the others, MB")
    settings = random_weights(folder / "w.npz", largest, reach) | {"run.t_max": 0.02}
    for count in 1, 2, 4, 8:
        summary, _, peaks = measured_run(settings, count)
        table_row(count, summary["seconds"]["setup"] if count <= 2 else "", peaks[0], max(peaks[1:], default=""))


def trials(folder, largest, reach):
    table_header("trials", "compute, s", "command to exit, s", "peak, MB")
    board = {"problem.kind": "queens", "problem.n": 8, "run.t_max": 1, "output.final_state": "true"}
    measured_run(board)
    for count in largest // 100, largest // 10, largest:
        summary, seconds, (peak,) = measured_run(board | {"run.trials": count})
        table_row(f"{count:,}", summary["seconds"]["compute"], seconds, peak)


def shares(folder, largest, reach):
    """Beyond what a tiny run of the same kind takes on as many ranks."""
    table_header("network", "neurons", "one rank, MB", "rank 0 of eight", "the largest other", "the largest share")
    short = {"run.trials": 1, "run.stop": "never", "modules.layout": "boxes", "exchange.t_com": 1}
    for name, of_side, small, side, t_max in [
        ("4000-Queens", lambda n: {"problem.kind": "queens", "problem.n": n}, 128, 4000, 0.05),
        (
            "256³ lattice",
            lambda n: {"problem.kind": "ising", "problem.generator": "lattice", "problem.shape": [n] * 3},
            16,
            256,
            5,
        ),
    ]:
        peaks = []
        for count in 1, 8:
            tiny, large = (of_side(n) | short | {"run.t_max": t_max} for n in (small, side))
            measured_run(tiny, count)  # which fills the kernel cache, since compiling takes memory too
            bare, (summary, _, used) = measured_run(tiny, count)[2], measured_run(large, count)
            peaks.append(np.subtract(used, bare))
        (alone,), eight = peaks
        table_row(name, f"{summary['neurons']:,}", alone, eight[0], eight[1:].max(), f"1/{alone / eight.max():.1f}")


def board(folder, largest, reach):
    table_header("n", "steps", "set-up, s", "command to exit, s", "peak of both ranks, GB", "the board")
    settings = {"problem.kind": "queens", "problem.n": (n := isqrt(100 * largest)), "exchange.t_com": 0.3}
    summary, seconds, peaks = measured_run(settings | {"run.trials": 1, "run.stop": "solved"}, ranks=2)
    columns, rows = np.array(summary["best_solution"]), np.arange(n)
    checks = columns.min() >= 0 and all(len(set(line)) == n for line in (columns, rows + columns, rows - columns))
    figures = summary["neuron_steps"] // n**2, summary["seconds"]["setup"], seconds, sum(peaks) / 1e3
    table_row(f"{n:,}", *figures, "checks" if checks else f"has {summary['best_objective']} conflicts")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (neurons, ranks, trials, shares, board)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("growing", choices=studies)
    parser.add_argument(
        "--largest", type=int, default=10**6, help="neurons or trials; for a board, hundreds of neurons"
    )
    parser.add_argument("--reach", type=int, default=1000, help="how far apart coupled neurons may lie")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        studies[options.growing](Path(scratch), options.largest, options.reach)
