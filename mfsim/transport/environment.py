"""What a launcher has told this process through its environment."""

import os
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from psutil import Process


class Launcher(NamedTuple):
    """A launcher, and the variables in which it tells a process its rank and perhaps the number of ranks."""

    name: str
    rank: str
    size: str = ""
    size_on_host: str = ""


OPEN_MPI = Launcher("Open MPI's mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")
SRUN = Launcher("srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS")
PALS = Launcher("Cray's PALS", "PALS_RANKID", size_on_host="PALS_LOCAL_SIZE")
_PMIX = Launcher("a launcher with PMIx", "PMIX_RANK")
# Slurm comes last, since the others start their daemons through it.
_LAUNCHERS = (
    OPEN_MPI,
    Launcher("MPICH's mpiexec, or srun --mpi=pmi2", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"),
    Launcher("MPICH's mpiexec -pmi-port", "PMI_ID", size_on_host="MPI_LOCALNRANKS"),
    PALS,
    Launcher("Cray's aprun", "ALPS_APP_PE"),
    _PMIX,
    SRUN,
)
_VARIABLES = {name for launcher in _LAUNCHERS for name in launcher[1:] if name}


def launcher() -> Launcher | None:
    """The one that started this process."""
    if SRUN.size in os.environ and _is_outside_its_step():
        return None
    for found in _LAUNCHERS:
        # A batch script has a rank too, and srun gives its own PMIx ranks a size.
        if found.rank in os.environ and (found is not SRUN or SRUN.size in os.environ):
            return SRUN if found is _PMIX and os.environ.get("PMIX_NAMESPACE", "").startswith("slurm.") else found
    return None


def speaks_pmix() -> bool:
    """Whether the launcher does, as do Open MPI's and `srun --mpi=pmix`."""
    return "PMIX_RANK" in os.environ and "PMI_RANK" not in os.environ


def launcher_variables() -> list[str]:
    """The launcher's variables that would mislead ranks which this process starts."""
    if not any(found.rank in os.environ for found in _LAUNCHERS if found is not SRUN):
        return []
    prefixes = "OMPI_COMM_WORLD_", "PMI_", "PMIX_"
    return [name for name in os.environ if name.startswith(prefixes) or name in _VARIABLES - {SRUN.rank}]


@cache
def _is_outside_its_step() -> bool:
    """Whether the variables of a Slurm step were merely handed down, by a process that runs alone."""
    import psutil

    this = psutil.Process()
    for process in this, *this.parents():
        with suppress(psutil.Error):
            if _is_prompt(process) or _is_batch_script(process):
                inherited = process.environ()
                return all(inherited.get(name) == os.environ.get(name) for name in _VARIABLES)
            if process.name() == "slurmstepd":
                break
    return False


def _is_prompt(process: "Process") -> bool:
    """Whether the process is an interactive shell that `srun --pty` has started.

    Under `srun --pty` only task 0 has a terminal. A shell in any other task finds no input, and ends at once.
    """
    arguments = process.cmdline()[1:]
    interactive = "-i" in arguments[:1] or all(argument.startswith("-") for argument in arguments)
    return "SLURM_PTY_PORT" in os.environ and interactive and process.terminal() is not None


def _is_batch_script(process: "Process") -> bool:
    """It has the variables of the step that submitted it. Its parent's title is `slurmstepd: [JOB.batch]`."""
    parent = process.parent()
    return parent is not None and parent.name() == "slurmstepd" and ".batch]" in " ".join(parent.cmdline())
