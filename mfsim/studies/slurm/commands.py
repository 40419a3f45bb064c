"""Talking to Slurm."""

import os
import re

from mfsim.errors import InputError
from mfsim.studies.slurm.scripts import Script
from mfsim.studies.slurm_queue import call_slurm

_USUAL_ARRAY_SIZE = 1001
_NO_NODES = "Requested node configuration is not available", "Required node not available"
_NEVER_STARTS = "PartitionConfig", "PartitionNodeLimit", "BadConstraints"  # reasons for which a job is pending
_MEMORY = "SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU"  # they exclude each other
_IRREGULAR_VARIABLES = {"array": ("SBATCH_ARRAY_INX",), "time": ("SBATCH_TIMELIMIT",)} | dict.fromkeys(
    ("mem", "mem-per-cpu", "mem-per-gpu"), _MEMORY
)


def largest_array() -> int:
    """How many tasks the site allows in one array."""
    try:
        settings = call_slurm("scontrol", "show", "config")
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
    return call_slurm("sbatch", *options, *more, script=str(script), without=overruled)


def _variables_of(option: str) -> tuple[str, ...]:
    return _IRREGULAR_VARIABLES.get(option, (f"SBATCH_{option.upper().replace('-', '_')}",))


def check(script: Script) -> None:
    """Refuse a job that sbatch would refuse, or that could not start even if all nodes were up."""
    refusal = objection(script)
    if refusal is None:
        return
    # A test says the same of nodes that are drained or down as of nodes that do not exist.
    if not any(words in refusal for words in _NO_NODES) or _reason_to_wait(script) in _NEVER_STARTS:
        raise InputError(refusal)


def objection(script: Script, tasks: int | None = None) -> str | None:
    """Why Slurm's test fails the job just now, if it does. `tasks` replaces the length of its array."""
    array = [f"--array=0-{tasks - 1}"] if tasks else []
    try:
        _sbatch(script, "--test-only", *array)
    except InputError as error:
        return str(error)
    return None


def _reason_to_wait(script: Script) -> str:
    """What Slurm says of a real job with the script's options, which is cancelled long before it could begin."""
    options = script.options | {"array": False, "hold": False, "mail-type": False, "begin": "now+1day"}
    job = submit(Script(options, ["true"]), after=[])
    try:
        return call_slurm("squeue", "--noheader", f"--jobs={job}", "--format=%r").strip()
    finally:
        cancel([job])


def submit(script: Script, after: list[str]) -> str:
    """Returns the job's number. It starts once the jobs in `after` have ended, well or not."""
    dependency = [f"--dependency=afterany:{':'.join(after)}"] if after else []
    return _sbatch(script, "--parsable", *dependency).split()[-1].partition(";")[0]


def cancel(jobs: list[str]) -> None:
    call_slurm("scancel", *jobs)


def requeue_this_task() -> None:
    """Unless it has been cancelled meanwhile."""
    call_slurm("scontrol", "requeue", "Incomplete", "{SLURM_ARRAY_JOB_ID}_{SLURM_ARRAY_TASK_ID}".format_map(os.environ))
