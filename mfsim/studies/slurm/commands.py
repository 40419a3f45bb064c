"""Talking to Slurm."""

import os
import re
import shutil
import subprocess

from mfsim.errors import InputError

_USUAL_ARRAY_SIZE = 1001


def _call(*command: str, script: str = "") -> str:
    if not shutil.which(command[0]):
        raise InputError(f"there is no {command[0]} here. Work on a cluster's login node, or try --dry-run.")
    # Users keep their favourite filters for squeue in the environment.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    done = subprocess.run(command, input=script, capture_output=True, text=True, env=environment, check=False)
    if done.returncode:
        raise InputError(f"Slurm refused: {' '.join(done.stderr.split()) or command[0] + ' failed'}")
    return done.stdout


def largest_array() -> int:
    """How many tasks the site allows in one array."""
    try:
        settings = _call("scontrol", "show", "config")
    except InputError:  # a dry run needs no Slurm
        return _USUAL_ARRAY_SIZE
    limits = re.findall(r"(?:^MaxArraySize\s*= |max_array_tasks=)(\d+)", settings, re.MULTILINE)
    if (largest := min(map(int, limits), default=_USUAL_ARRAY_SIZE)) == 0:
        raise InputError("this Slurm has job arrays turned off. Run `mfsim sweep` inside one batch job instead.")
    return largest


def check(script: str) -> None:
    """Refuse what sbatch would."""
    _call("sbatch", "--test-only", script=script)


def submit(script: str, after: list[str] | None = None) -> str:
    """Returns the job's number. It starts once the jobs in `after` have ended, well or not."""
    dependency = [f"--dependency=afterany:{':'.join(after)}"] if after else []
    return _call("sbatch", "--parsable", *dependency, script=script).split()[-1].partition(";")[0]


def cancel(jobs: list[str]) -> None:
    _call("scancel", *jobs)


def queue() -> list[tuple[str, str, str]]:
    """This user's jobs: the number, the index in its array if it has one, and the state."""
    if not shutil.which("squeue"):
        return []
    lines = _call("squeue", "--noheader", "--all", "--array", f"--user={os.getuid()}", "--format=%F %K %T").splitlines()
    return [(job, index, state.lower()) for job, index, state in map(str.split, lines)]


def requeue_this_task() -> None:
    """Unless it has been cancelled meanwhile."""
    _call("scontrol", "requeue", "Incomplete", "{SLURM_ARRAY_JOB_ID}_{SLURM_ARRAY_TASK_ID}".format_map(os.environ))
