"""Finding the MPI libraries of this machine, and loading the one that belongs to the launcher."""

import ctypes
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import mpi4py

from mfsim.errors import InputError
from mfsim.transport.environment import PALS, speaks_pmix

_OPEN_MPI = ("libmpi.so.40",)
_MPICH = "libmpi.so.12", "libmpich.so.12"  # also Intel MPI, MVAPICH and Cray's MPICH, which share its interface
_LIBRARY_FOLDERS = "lib", "lib64", "lib/release", f"lib/{os.uname().machine}-linux-gnu"
_CRAY_FOLDER = "lib-abi-mpich"  # of the library under MPICH's name
_SYSTEM_FOLDERS = Path("/usr/bin"), Path("/bin")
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

    @property
    def slurm_plugin(self) -> str | None:
        """The plugin to give to `srun --mpi`.

        Cray's library, like one that mpi4py was built against, takes the site's default.
        """
        if not self.library or self.library.parent.name == _CRAY_FOLDER:
            return None
        return "pmix" if self.is_open_mpi else "pmi2"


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
    """The MPI installations of loaded modules, which come first on PATH, and then the operating system's."""
    skipped = {installation.launcher.parent.resolve() for installation in bundled()}
    folders = [folder for folder in os.get_exec_path() if Path(folder).resolve() not in skipped]
    names = "mpiexec", "mpiexec.mpich", "mpiexec.openmpi"
    launchers = (shutil.which(name, path=folder) for folder in folders for name in names)
    found = [Installation.of(Path(launcher)) for launcher in launchers if launcher]
    loaded = list(takewhile(lambda mpi: mpi.launcher.parent not in _SYSTEM_FOLDERS, found))
    return loaded + _without_mpiexec() + found[len(loaded) :]


def _without_mpiexec() -> list[Installation]:
    """Libraries that leave the launching to Slurm, or to PALS, wherever their modules point to them."""
    folders = [Path(path).parent for path in _paths_in("MPI4PY_LIBMPI") if os.sep in path]
    folders += [Path(prefix, _CRAY_FOLDER) for prefix in _paths_in("CRAY_MPICH_DIR")]
    folders += map(Path, _paths_in("LD_LIBRARY_PATH"))
    paths = [folder / name for folder in folders for name in _OPEN_MPI + _MPICH if (folder / name).is_file()]
    if compiler := shutil.which("mpicc"):
        paths += _libraries_beside(Path(compiler).resolve(), _OPEN_MPI + _MPICH)
    srun = Path(shutil.which("srun") or "srun")
    return [Installation(srun, path, path.name in _OPEN_MPI) for path in paths if not _has_mpiexec(path)]


def _paths_in(variable: str) -> list[str]:
    return [path for path in os.environ.get(variable, "").split(os.pathsep) if path]


def _has_mpiexec(library: Path) -> bool:
    prefixes = (str(library.parent).removesuffix(folder) for folder in _LIBRARY_FOLDERS)
    return any(any(Path(prefix, "bin").glob("mpiexec*")) for prefix in prefixes)


def to_launch_with() -> Installation:
    """The site's in a Slurm job, where it knows the network. On one machine the wheel, which needs no set-up."""
    srun = shutil.which("srun") if "SLURM_JOB_ID" in os.environ else None
    site, wheel = [mpi for mpi in of_the_site() if srun or mpi.launcher.name != "srun"], bundled()
    if chosen := os.environ.get("MPI4PY_LIBMPI"):
        same = [mpi for mpi in site + wheel if mpi.library and mpi.library.resolve() == Path(chosen).resolve()]
        options = same + [mpi for mpi in site + wheel if mpi.is_open_mpi == _is_open_mpi(chosen)]
    elif mpi4py.get_config():  # built from source, against the site's
        options = site + ([Installation(Path(srun), None, False)] if srun else [])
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
    """Debian's and Cray's MPICH have other names than mpi4py is linked to, which only a search path mends.

    That is read at the start, so this runs the program again, and must be the first thing that it does.
    Without it, the wheel stands in.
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
    return bool(re.match(r"libmpich\.|libmpi_\w+\.so\.12", Path(library).resolve().name))


def _candidates() -> Iterator[str]:
    """Best first."""
    if "mpi4py.MPI" not in sys.modules and not mpi4py.get_config():
        chosen = os.environ.get("MPI4PY_LIBMPI")
        yield from chosen.split(os.pathsep) if chosen else map(str, filter(None, _suiting_the_launcher()))


def _suiting_the_launcher() -> Iterator[Path | str | None]:
    if daemon := _daemon():
        yield Installation.of(daemon).library
    site, open_mpi = of_the_site(), speaks_pmix() and PALS.rank not in os.environ
    yield from (mpi.library for mpi in site if mpi.is_open_mpi == open_mpi)
    yield (_OPEN_MPI if open_mpi else _MPICH)[0]  # wherever LD_LIBRARY_PATH has it
    yield from (mpi.library for mpi in _without_mpiexec())  # built for the site's launcher, whatever that speaks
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
