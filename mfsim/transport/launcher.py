"""Starting ranks, and joining those that a launcher has started."""

import os
import sys
import warnings
from functools import cache
from typing import Any, NamedTuple

from mfsim.errors import InputError
from mfsim.transport.group import Group


class Launcher(NamedTuple):
    """And the variables in which it tells a process how many it started, and which of them this is."""

    name: str
    size: str
    rank: str


# Slurm comes last, since the others start their daemons through it.
_LAUNCHERS = (
    Launcher("Open MPI's mpirun", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    Launcher("MPICH's mpiexec, or srun --mpi=pmi2", "PMI_SIZE", "PMI_RANK"),
    Launcher("srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
)


def launcher() -> Launcher | None:
    """The one that started this process."""
    return next((launcher for launcher in _LAUNCHERS if launcher.size in os.environ), None)


def launched_ranks() -> tuple[int, int]:
    """This process's rank and the number of ranks, by the launcher's account."""
    found = launcher()
    return (int(os.environ.get(found.rank, 0)), int(os.environ[found.size])) if found else (0, 1)


def idle_tasks() -> int:
    """The other tasks of the Slurm job, if this process was started in it with no launcher."""
    return 0 if launcher() else int(os.environ.get("SLURM_NTASKS", 1)) - 1


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def begin_as_rank() -> None:
    """For mfsim's own programs to call before anything else, since it may start them again."""
    if launched_ranks()[1] > 1:
        from mfsim.transport.libraries import restart_for_renamed_library

        restart_for_renamed_library()


def world(comm: Any = None) -> Group:
    """The ranks of an mpi4py communicator; by default all that the launcher started."""
    if isinstance(comm, Group):
        return comm
    if comm is None:
        return Group() if launched_ranks()[1] == 1 else _join()
    from mfsim.transport.mpi import MpiGroup

    return MpiGroup(comm)


@cache
def _join() -> Group:
    from mfsim.transport import libraries

    path, expected = libraries.load(), launched_ranks()[1]
    if path and libraries.speaks_pmix() and libraries.is_bundled(path):  # it would abort in MPI_Init
        raise InputError(f"the launcher needs an MPI with PMIx, such as Open MPI, which {path} is not. {_fix()}")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "suspicious MPI execution")  # said once, below
            from mfsim.transport.mpi import MpiGroup
    except (ImportError, RuntimeError) as error:
        cause = " ".join(str(error).splitlines()[:2])
        raise InputError(f"MPI does not load: {cause}. Load your site's MPI, or correct MPI4PY_LIBMPI.") from None
    group = MpiGroup()
    if path:
        group.library += f" ({path})"
    if group.size != expected:
        raise InputError(f"the launcher started {expected} processes, but {group.library} joins {group.size}. {_fix()}")
    group.abort_on_uncaught_errors()
    return group


def _fix() -> str:
    if "MPI4PY_LIBMPI" in os.environ:
        return "MPI4PY_LIBMPI names another MPI than the launcher's: unset it, or leave the launcher out and pass -n."
    if launcher() is _LAUNCHERS[-1]:
        return "Start it with `srun --mpi=pmi2` for MPICH, or `srun --mpi=pmix` for Open MPI."
    return "Load the module of the launcher's own MPI, or leave the launcher out and pass -n."


def launch_command(ranks: int, *arguments: str) -> list[str]:
    """The command that runs Python with these arguments on `ranks` ranks."""
    from mfsim.transport.libraries import to_launch_with

    mpi = to_launch_with()
    # Where a launcher started this one process, the new ranks must not take its word for theirs.
    stale = [name for name in os.environ if name.startswith(("OMPI_COMM_WORLD_", "PMI_", "PMIX_"))]
    clean = ["/usr/bin/env", *(f"-u{name}" for name in stale), "SLURM_OVERLAP=1"] if launcher() else []
    options = ["--quiet", "--oversubscribe", "--allow-run-as-root"] if mpi.is_open_mpi else []
    return [*clean, str(mpi.launcher), *options, "-n", str(ranks), sys.executable, *arguments]
