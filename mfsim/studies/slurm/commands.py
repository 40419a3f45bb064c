"""Talking to Slurm."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection

from mfsim.errors import InputError
from mfsim.studies.slurm.scripts import Script
from mfsim.transport.environment import launcher_variables

_USUAL_ARRAY_SIZE = 1001
# Users' favourite filters for squeue, and what a job that submits others would hand down to them.
_MISLEADING = re.compile(
    "SQUEUE_|SLURM_(ARRAY_|CPU_BIND|CPUS_PER_TASK|DISTRIBUTION|MEM_PER_|NPROCS|NTASKS|PTY_|RESTART_COUNT|STEP|TRES_PER_)"
)
_MEMORY = "SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU"  # they exclude each other
_IRREGULAR_VARIABLES = {"array": ("SBATCH_ARRAY_INX",), "time": ("SBATCH_TIMELIMIT",)} | dict.fromkeys(
    ("mem", "mem-per-cpu", "mem-per-gpu"), _MEMORY
)


def _call(*command: str, script: str = "", without: Collection[str] = ()) -> str:
    if not shutil.which(command[0]):
        raise InputError(f"there is no {command[0]} here. Work on a cluster's login node, or try --dry-run.")
    dropped = {*without, *launcher_variables(), *filter(_MISLEADING.match, os.environ)}
    environment = {name: value for name, value in os.environ.items() if name not in dropped}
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


def _sbatch(script: Script, *more: str) -> str:
    """SBATCH_* variables beat a script's directives, so these go on the command line, which beats both."""
    given = {option: value for option, value in script.options.items() if value is not False}
    options = [f"--{option}" if value is True else f"--{option}={value}" for option, value in given.items()]
    overruled = [variable for option in script.options for variable in _variables_of(option)]
    return _call("sbatch", *options, *more, script=str(script), without=overruled)


def _variables_of(option: str) -> tuple[str, ...]:
    return _IRREGULAR_VARIABLES.get(option, (f"SBATCH_{option.upper().replace('-', '_')}",))


def check(script: Script) -> None:
    """Refuse what sbatch would."""
    _sbatch(script, "--test-only")


def accepts(script: Script, tasks: int) -> bool:
    """Whether an array this long is within the limits of the user, the account, the QOS and the site just now."""
    try:
        _sbatch(script, "--test-only", f"--array=0-{tasks - 1}")
    except InputError:
        return False
    return True


def submit(script: Script, after: list[str]) -> str:
    """Returns the job's number. It starts once the jobs in `after` have ended, well or not."""
    dependency = [f"--dependency=afterany:{':'.join(after)}"] if after else []
    return _sbatch(script, "--parsable", *dependency).split()[-1].partition(";")[0]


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
