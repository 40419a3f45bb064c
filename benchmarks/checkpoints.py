"""Whether checkpoints survive `kill -9`, and what they cost."""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from time import perf_counter, sleep

import h5py
import numpy as np
import psutil

import mfsim
from benchmarks.common import table_header, table_row
from mfsim.config import Output
from mfsim.engine.recording.writer import RunWriter
from mfsim.transport import launch_command

RUN = {
    "problem.kind": "queens",
    "problem.n": 7,
    "modules.count": 2,
    "exchange.t_com": 0.3,
    "run.trials": 70,
    "run.t_max": 200,
    "run.stop": "never",
}
ALWAYS_SAVING = {"output.checkpoint_every": 1e-9}  # so that many kills strike in the middle of a write
WHOLE = "from mfsim.cli import main; main()"
IN_PARTS = (
    f"from mfsim.engine.recording import checkpoint; checkpoint.IN_PARTS_FROM = 0; {WHOLE}"  # as a large run's would be
)
PATIENCE = 60  # seconds, past which a job counts as hung


def kill_a_rank(output, rng):
    """Start or resume a run on one or two ranks, and kill one of them. Returns when the kill struck."""
    ranks, before = rng.choice([1, 2, 2]), stamp(output)
    settings = [f"--set={key}={value}" for key, value in (RUN | ALWAYS_SAVING).items()]
    arguments = "-c", IN_PARTS if rng.random() < 0.8 else WHOLE, "run", "--resume", "-o", output, *settings
    command = launch_command(ranks, *arguments) if ranks > 1 else [sys.executable, *arguments]
    early = rng.random() < 0.1
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
        try:
            wait_until(lambda: len(ranks_of(job, ranks)) == ranks and (early or stamp(output) != before))
            sleep(rng.uniform(0, 0.4 if early else 0.05))
            rng.choice(ranks_of(job, ranks)).kill()
            job.wait(PATIENCE)
        finally:
            with suppress(psutil.NoSuchProcess):
                job.kill()
    writing = any(output.parent.rglob(".*.partial"))
    return "while starting" if stamp(output) == before else "during a write" if writing else "between writes"


def ranks_of(job, ranks):
    with suppress(psutil.Error):
        return [job] if ranks == 1 else [p for p in job.children(recursive=True) if "PMI_RANK" in p.environ()]
    return []


def stamp(path):
    return path.stat().st_mtime_ns if path.exists() else None


def wait_until(condition, pause=0.01):
    deadline = perf_counter() + PATIENCE
    while not condition():
        if perf_counter() > deadline:
            raise TimeoutError("waited in vain")
        sleep(pause)


def kills(folder, count, seed):
    """Each run takes over from the last one killed. After every kill, a copy of its file is resumed to the end."""
    rng, output, moments = random.Random(seed), folder / "killed" / "run.h5", Counter()
    output.parent.mkdir()
    expected, in_parts = mfsim.run(None, RUN), 0
    for _ in range(count):
        moments[kill_a_rank(output, rng)] += 1
        if output.exists():
            with h5py.File(output) as file:
                batches = file.get("checkpoint/batches", {}).values()
                in_parts += any("parts" in batch for batch in batches)
            shutil.rmtree(folder / "copy", ignore_errors=True)
            resumed = mfsim.run(
                None, RUN, out=shutil.copytree(output.parent, folder / "copy") / output.name, resume=True
            )
            for group in "trials", "trace":
                np.testing.assert_equal(getattr(resumed, group), getattr(expected, group))
            if rng.random() < 0.2:  # or the run would come to its end
                output.unlink()
    return moments, in_parts


def cost(folder, n, t_max):
    """The first checkpoint is asked for after one second."""
    saves, save = [], RunWriter.save

    def timed_save(*arguments):
        began = perf_counter()
        run = save(*arguments)
        saves.append((perf_counter() - began, run.path.stat().st_size))
        return run

    RunWriter.save = timed_save
    settings = RUN | {"problem.n": n, "run.trials": 16, "run.t_max": t_max, "output.checkpoint_every": 1}
    mfsim.run(None, settings, out=folder / "run.h5")
    interval = Output().checkpoint_every
    seconds, sizes = np.transpose(saves[:-1])  # the last is the result
    table_header("neurons", "checkpoints", "each, MB", "each, s", "of the default interval")
    table_row(f"{n * n:,}", len(seconds), sizes.mean() / 1e6, seconds.mean(), f"{seconds.mean() / interval:.2%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["kills", "cost"])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--queens", type=int, default=1000, help="for the cost")
    parser.add_argument("--t-max", type=float, default=15, help="for the cost")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=".") as scratch:  # on the disk that results go to
        if options.study == "cost":
            cost(Path(scratch), options.queens, options.t_max)
        else:
            struck, in_parts = kills(Path(scratch), options.kills, options.seed)
            print(f"{options.kills} kills, no hang, and every resumed run has the uninterrupted bits:", dict(struck))
            print(f"{in_parts} of them left a checkpoint in parts.")
