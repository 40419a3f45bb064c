"""Starting ranks, and joining those that a launcher has started."""

import os
import sys
import warnings
from functools import cache
from typing import TYPE_CHECKING, Any

from mfsim.errors import InputError
from mfsim.transport.environment import OPEN_MPI, SRUN, launcher, launcher_variables, speaks_pmix
from mfsim.transport.group import Group
from mfsim.transport.shared_memory import fit_bundled_mpi, unlink_mpi_files

if TYPE_CHECKING:
    from mfsim.transport.libraries import Installation

_runs_own_program = False  # whether every rank runs mfsim's own code from its start, rather than a user's script


def launched_ranks() -> tuple[int, int]:
    """This process's rank and the number of ranks, by the launcher's account, or by MPI's where it gives none."""
    if not (found := launcher()):
        return 0, 1
    return int(os.environ[found.rank]), int(os.environ.get(found.size) or _join().size)


def idle_tasks() -> int:
    """The other tasks of the Slurm job, if this process was started in it with no launcher."""
    return 0 if launcher() else int(os.environ.get("SLURM_NTASKS", 1)) - 1


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def begin_as_rank() -> None:
    """Prepare a process that a launcher has started.

    mfsim's own programs call this first, since it may start them again.
    """
    global _runs_own_program
    if not (found := launcher()):
        return
    _runs_own_program = True
    if os.environ.get(found.size) != "1":
        from mfsim.transport.libraries import restart_for_renamed_library

        restart_for_renamed_library()
    if found is OPEN_MPI:  # it gives ranks a pseudo-terminal, wherever its own output goes
        sys.stdout.isatty = lambda: False  # type: ignore[method-assign]
    try:
        launched_ranks()
    except InputError as error:
        if speaks := int(os.environ[found.rank]) < 2:  # rank 0 may not know that there are others
            print(f"mfsim: {error}", file=sys.stderr, flush=True)
        sys.exit(2 if speaks else 0)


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

    path = libraries.load()
    if path and libraries.is_bundled(path):
        if speaks_pmix():  # it would abort in MPI_Init
            raise InputError(f"the launcher needs an MPI with PMIx, such as Open MPI, which {path} is not. {_fix()}")
        fit_bundled_mpi(ranks_on_host=int(os.environ.get("MPI_LOCALNRANKS", 1)))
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
    _check_size(group)
    group.abort_on_uncaught_errors()
    if _runs_own_program:  # A user's script may start MPI in its own way on some ranks, which would miss the barrier.
        group.barrier()  # Every rank has now mapped MPI's files, so their names are no longer needed.
        unlink_mpi_files(os.getpid())
    return group


def _check_size(group: Group) -> None:
    """Refuse a group whose size is not the one that the launcher started.

    Under another MPI's launcher nothing fails, but each process takes itself for the only one.
    """
    found = launcher()
    assert found
    stated = os.environ.get(found.size)
    least = int(stated or max(int(os.environ[found.rank]) + 1, int(os.environ.get(found.size_on_host, 1))))
    if group.size < least or (stated and group.size > least):
        started = stated or f"at least {least}"
        raise InputError(f"the launcher started {started} processes, but {group.library} joins {group.size}. {_fix()}")


def _fix() -> str:
    if "MPI4PY_LIBMPI" in os.environ:
        return "MPI4PY_LIBMPI names another MPI than the launcher's: unset it, or leave the launcher out and pass -n."
    if launcher() is SRUN:
        return "Start it with `srun --mpi=pmi2` for MPICH, or `srun --mpi=pmix` for Open MPI."
    return "Load the module of the launcher's own MPI, or leave the launcher out and pass -n."


def launch_command(ranks: int, *arguments: str, mpi: "Installation | None" = None) -> list[str]:
    """The command that runs Python with these arguments on `ranks` ranks, by default with the MPI that suits."""
    from mfsim.memory import stale_slurm_variables
    from mfsim.transport.libraries import to_launch_with

    mpi = mpi or to_launch_with()
    changes = [f"-u{name}" for name in launcher_variables() + stale_slurm_variables()]
    if SRUN.size in os.environ:  # this process is in a step that holds the job's cores
        changes.append("SLURM_OVERLAP=1")
    if mpi.launcher.name == "srun":
        options = _srun_options(ranks, mpi.slurm_plugin)
    elif mpi.is_open_mpi:
        options = ["--oversubscribe", "--allow-run-as-root"]
        if mpi.launcher.resolve().with_name("orted").exists():  # version 4; the next has no such option
            options.append("--quiet")
    else:
        options = []
    env = ["/usr/bin/env", *changes] if changes else []
    return [*env, str(mpi.launcher), *options, "-n", str(ranks), sys.executable, *arguments]


def _srun_options(ranks: int, plugin: str | None) -> list[str]:
    options = ["--kill-on-bad-exit", "--export=ALL"]
    if plugin and "SLURM_MPI_TYPE" not in os.environ:
        options.append(f"--mpi={plugin}")
    if ranks > int(os.environ.get("SLURM_NTASKS", ranks)):
        options.append("--overcommit")
    return options
