"""Starting ranks, and joining those that a launcher has started."""

import os
import shutil
import sys
from importlib import metadata
from typing import Any

from mfsim.errors import InputError
from mfsim.transport.group import Group

# Each launcher's own word on how many processes it started, and on which of them this is.
_LAUNCHERS = {
    "OMPI_COMM_WORLD_SIZE": "OMPI_COMM_WORLD_RANK",
    "PMI_SIZE": "PMI_RANK",
    "SLURM_STEP_NUM_TASKS": "SLURM_PROCID",
}


def launched_ranks() -> tuple[int, int]:
    """This process's rank and the number of ranks, by the launcher's account."""
    for size, rank in _LAUNCHERS.items():
        if size in os.environ:
            return int(os.environ.get(rank, 0)), int(os.environ[size])
    return 0, 1


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def world(comm: Any = None) -> Group:
    """The ranks of an mpi4py communicator; by default all that the launcher started."""
    if isinstance(comm, Group):
        return comm
    expected = launched_ranks()[1]
    if comm is None and expected == 1:
        return Group()
    if "OMPI_COMM_WORLD_SIZE" in os.environ:
        os.environ.setdefault("MPI4PY_LIBMPI", "libmpi.so.40")
    from mfsim.transport.mpi import MpiGroup

    group = MpiGroup() if comm is None else MpiGroup(comm)
    if comm is None and group.size != expected:
        raise InputError(
            f"the launcher started {expected} processes, but {group.library} sees {group.size}: "
            "they belong to different MPI libraries. Start with `mfsim run -n`, or set MPI4PY_LIBMPI to the "
            "launcher's library, or under Slurm pass `srun --mpi=pmi2` for MPICH and `--mpi=pmix` for Open MPI."
        )
    return group


def launch_command(ranks: int, *arguments: str) -> list[str]:
    """The command that runs Python with these arguments on `ranks` ranks."""
    return [_mpiexec(), "-n", str(ranks), sys.executable, *arguments]


def _mpiexec() -> str:
    """The launcher of the MPI that mpi4py will load; the one on PATH may belong to another."""
    if "MPI4PY_LIBMPI" not in os.environ:
        for package in metadata.distributions(name="mpich"):
            for file in package.files or ():
                if file.name == "mpiexec":
                    return os.path.normpath(file.locate())
    if found := shutil.which("mpiexec"):
        return found
    raise InputError("there is no mpiexec. Load your site's MPI, or run `pip install mpich`.")
