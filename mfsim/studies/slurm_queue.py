"""Calling Slurm, and asking it what is left of a sweep's jobs. A sweep that runs here has to ask that too."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from mfsim.errors import InputError
from mfsim.transport.environment import launcher_variables

# Users' favourite filters for squeue, and what a job that submits others would hand down to them.
_MISLEADING = re.compile(
    "SQUEUE_|SLURM_(ARRAY_|CPU_BIND|CPUS_PER_TASK|DISTRIBUTION|MEM_PER_|NPROCS|NTASKS|PTY_|RESTART_COUNT|STEP|TRES_PER_)"
)


class QueuedTask(NamedTuple):
    job: str
    points: list[int]
    state: str


def call_slurm(*command: str, script: str = "", without: Collection[str] = ()) -> str:
    """The command's output. It gets `script` as its input, and does not see the variables in `without`."""
    if not shutil.which(command[0]):
        raise InputError(f"there is no {command[0]} here. Work on a cluster's login node, or try --dry-run.")
    dropped = {*without, *launcher_variables(), *filter(_MISLEADING.match, os.environ)}
    environment = {name: value for name, value in os.environ.items() if name not in dropped}
    done = subprocess.run(command, input=script, capture_output=True, text=True, env=environment, check=False)
    if done.returncode:
        raise InputError(f"Slurm refused: {' '.join(done.stderr.split()) or command[0] + ' failed'}")
    return done.stdout


def folder_of(output: Path) -> Path:
    """The folder of a sweep's scripts and logs."""
    return output.absolute().with_name(f"{output.name}.slurm")


def jobs_file(output: Path) -> Path:
    """It lists the points of each task of each job that was last submitted."""
    return folder_of(output) / "jobs.json"


def queued_tasks(output: Path) -> list[QueuedTask]:
    """What Slurm still holds of the sweep's last submission."""
    if not (jobs_file(output).exists() and shutil.which("squeue")):
        return []
    points_by_job = json.loads(jobs_file(output).read_bytes())
    listing = call_slurm("squeue", "--noheader", "--all", "--array", f"--user={os.getuid()}", "--format=%F %K %T")
    tasks = []
    for job, index, state in map(str.split, listing.splitlines()):
        if job in points_by_job:
            points = points_by_job[job][int(index)] if index.isdigit() else []
            tasks.append(QueuedTask(job, points, state.lower()))
    return tasks


def refuse_while_queued(output: Path) -> None:
    """Jobs hold no lock on the sweep's file while they wait, but will write to it."""
    if jobs := " ".join(sorted({task.job for task in queued_tasks(output)})):
        raise InputError(f"jobs of {output} are still in the queue. Wait, or run `scancel {jobs}`.")
