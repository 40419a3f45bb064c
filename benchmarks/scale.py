"""How time and memory grow with neurons, trials and ranks, through `mfsim run`."""

import argparse
import json
import subprocess
import sys
import tempfile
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


if __name__ == "__main__":
    studies = {study.__name__: study for study in (neurons, ranks, trials)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("growing", choices=studies)
    parser.add_argument("--largest", type=int, default=10**6, help="neurons or trials")
    parser.add_argument("--reach", type=int, default=1000, help="how far apart coupled neurons may lie")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        studies[options.growing](Path(scratch), options.largest, options.reach)
