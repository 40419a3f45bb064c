"""Finding the MPI libraries of this machine, and loading the one that belongs to the launcher."""

import ctypes
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import mpi4py

from mfsim.errors import InputError

_OPEN_MPI = ("libmpi.so.40",)
_MPICH = "libmpi.so.12", "libmpich.so.12"  # also Intel MPI, MVAPICH and Cray's MPICH, which share its interface
_LIBRARY_FOLDERS = "lib", "lib64", "lib/release", f"lib/{os.uname().machine}-linux-gnu"
_DAEMONS = "hydra_pmi_proxy", "orterun", "orted", "prterun", "prted"  # the parents of ranks
_FOR_MPI4PY = os.RTLD_GLOBAL | os.RTLD_LAZY  # it takes an MPI that the process has already
_ALIAS_FOLDER = "MFSIM_MPI_ALIAS"


class Installation(NamedTuple):
    launcher: Path
    library: Path | None
    is_open_mpi: bool

    @classmethod
    def of(cls, launcher: Path) -> "Installation":
        program = launcher.resolve()
        is_open_mpi = "hydra" not in program.name and any(_libraries_beside(program, _OPEN_MPI))
        return cls(launcher, next(_libraries_beside(program, _OPEN_MPI if is_open_mpi else _MPICH), None), is_open_mpi)


def _libraries_beside(program: Path, names: tuple[str, ...]) -> Iterator[Path]:
    paths = (program.parent.parent / folder / name for folder in _LIBRARY_FOLDERS for name in names)
    return filter(Path.is_file, paths)


def bundled() -> list[Installation]:
    """The `mpich` wheel, if it is installed."""
    files = (file for package in metadata.distributions(name="mpich") for file in package.files or ())
    launchers = [Path(os.path.normpath(file.locate())) for file in files if file.name == "mpiexec"]
    return [Installation(path, next(_libraries_beside(path, _MPICH), None), False) for path in launchers[:1]]


def is_bundled(library: str) -> bool:
    return any(wheel.library and wheel.library.resolve() == Path(library).resolve() for wheel in bundled())


def of_the_site() -> list[Installation]:
    """Those on PATH, where loading a module puts its own first."""
    skipped = {installation.launcher.parent.resolve() for installation in bundled()}
    folders = [folder for folder in os.get_exec_path() if Path(folder).resolve() not in skipped]
    names = "mpiexec", "mpiexec.mpich", "mpiexec.openmpi"
    launchers = (shutil.which(name, path=folder) for folder in folders for name in names)
    return [Installation.of(Path(launcher)) for launcher in launchers if launcher]


def to_launch_with() -> Installation:
    """The site's in a Slurm job, where it knows the network. On one machine the wheel, which needs no set-up."""
    site, wheel = of_the_site(), bundled()
    if chosen := os.environ.get("MPI4PY_LIBMPI"):
        same = [mpi for mpi in site + wheel if mpi.library and mpi.library.resolve() == Path(chosen).resolve()]
        options = same + [mpi for mpi in site + wheel if mpi.is_open_mpi == _is_open_mpi(chosen)]
    elif mpi4py.get_config():  # built from source, against the site's
        options = site
    else:
        options = [mpi for mpi in site if mpi.library and "SLURM_JOB_ID" in os.environ] + wheel + site
    if not options:
        raise InputError("there is no mpiexec for this MPI library. Load your site's MPI, or run `pip install mpich`.")
    return options[0]


def _is_open_mpi(library: str) -> bool:
    return "libmpi.so.4" in Path(library).resolve().name


@cache
def load() -> str | None:
    """Load the library for mpi4py to use, unless that is settled already. Returns its path, where that is known."""
    if folder := os.environ.get(_ALIAS_FOLDER):
        ctypes.CDLL(_MPICH[0], _FOR_MPI4PY)
        return str(Path(folder, _MPICH[0]).readlink())
    for library in _candidates():
        with suppress(OSError):
            if not _is_renamed(library):
                ctypes.CDLL(library, _FOR_MPI4PY)
                return library
    return None


def restart_for_renamed_library() -> None:
    """Debian's MPICH has another name than mpi4py is linked to, which only a search path set before the start mends.

    So this runs the program again, and must be the first thing that it does. Without it, the wheel stands in.
    """
    if _ALIAS_FOLDER in os.environ:
        load()
        alias = Path(os.environ.pop(_ALIAS_FOLDER), _MPICH[0])
        alias.unlink()
        alias.parent.rmdir()
    elif _is_renamed(library := next(_candidates(), "")):
        folder = tempfile.mkdtemp(prefix="mfsim-mpi-")
        Path(folder, _MPICH[0]).symlink_to(library)
        path = os.pathsep.join(filter(None, [folder, os.environ.get("LD_LIBRARY_PATH")]))
        os.execve(
            sys.executable,
            [sys.executable, *sys.orig_argv[1:]],
            os.environ | {"LD_LIBRARY_PATH": path, _ALIAS_FOLDER: folder},
        )


def _is_renamed(library: str) -> bool:
    return Path(library).name.startswith("libmpich.")


def _candidates() -> Iterator[str]:
    """Best first."""
    if "mpi4py.MPI" not in sys.modules and not mpi4py.get_config():
        chosen = os.environ.get("MPI4PY_LIBMPI")
        yield from chosen.split(os.pathsep) if chosen else map(str, filter(None, _suiting_the_launcher()))


def speaks_pmix() -> bool:
    """Whether the launcher does: Open MPI's, or `srun --mpi=pmix`."""
    return "PMIX_RANK" in os.environ and "PMI_RANK" not in os.environ


def _suiting_the_launcher() -> Iterator[Path | str | None]:
    if daemon := _daemon():
        yield Installation.of(daemon).library
    yield from (mpi.library for mpi in of_the_site() if mpi.is_open_mpi == speaks_pmix())
    yield (_OPEN_MPI if speaks_pmix() else _MPICH)[0]  # wherever LD_LIBRARY_PATH has it
    yield from (mpi.library for mpi in bundled())


def _daemon() -> Path | None:
    import psutil

    for parent in psutil.Process().parents():
        with suppress(psutil.Error):
            if (program := Path(parent.exe())).name in _DAEMONS:
                return program
            if program.name == "slurmstepd":
                break
    return None
