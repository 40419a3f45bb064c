"""What MPI keeps in /dev/shm: fitting it into a container's small one, and leaving nothing there."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from mfsim.errors import InputError

FOLDER = Path("/dev/shm")

# MPICH 5 keeps its queues in files of these names, which only MPI_Finalize removes. A killed rank never calls that.
_MPICH_FILES = f"{FOLDER}/mpich_shm_", f"{FOLDER}/mpich_vci_"

# Each rank of MPICH has a queue of cells, and needs a little more besides.
_CELL_BYTES = 16_384
_USUAL_CELLS = 64
_FEWEST_CELLS = 8
_OTHER_BYTES = 150_000

# UCX would take another 4 MB for each rank, which stay unused, since MPICH does not pass messages to it within a host.
_SMALL_UCX_QUEUES = {"UCX_POSIX_FIFO_SIZE": "8", "UCX_POSIX_RX_BUFS_GROW": "16"}


def has_room(size: float) -> bool:
    """Whether this many bytes are free. A full /dev/shm refuses no mapping, but kills whoever first touches it."""
    return not FOLDER.is_dir() or size <= shutil.disk_usage(FOLDER).free


def fit_bundled_mpi(ranks_on_host: int) -> None:
    """Make the queues of the `mpich` wheel short enough for /dev/shm. This must come before it starts."""
    if not FOLDER.is_dir():
        return
    _check_room(ranks_on_host, shutil.disk_usage(FOLDER).total)
    for name, value in _SMALL_UCX_QUEUES.items():
        os.environ.setdefault(name, value)
    os.environ.setdefault("MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_NUM_CELLS", str(_cells(ranks_on_host)))


def check_room_for_bundled_mpi(ranks: int) -> None:
    """Refuse to launch ranks of the `mpich` wheel here that would die of a bus error as they start."""
    if FOLDER.is_dir():
        _check_room(ranks, shutil.disk_usage(FOLDER).free)


def _cells(ranks: int) -> int:
    """The length of each rank's queue, such that all of them leave half of /dev/shm free if they can.

    The ranks have to agree on it, so it follows the size of /dev/shm, and not how much happens to be free.
    """
    bytes_for_each = shutil.disk_usage(FOLDER).total // 2 // ranks
    fitting = (bytes_for_each - _OTHER_BYTES) // _CELL_BYTES
    return max(_FEWEST_CELLS, min(fitting, _USUAL_CELLS))


def _check_room(ranks: int, available: int) -> None:
    needed = ranks * (_cells(ranks) * _CELL_BYTES + _OTHER_BYTES)
    if needed > available:
        raise InputError(
            f"MPI needs {needed / 1e6:,.1f} MB of shared memory for {ranks} ranks, but {FOLDER} has room for "
            f"{available / 1e6:,.1f} MB. Use fewer ranks, remove old files from {FOLDER}, or start the container with "
            "more, as in `docker run --shm-size=1g`."
        )


def unlink_mpi_files(pid: int) -> None:
    """Remove the names of the files that MPICH has mapped in this process.

    Their memory stays for as long as any process has it mapped, and is then freed, however that process ends.
    """
    with suppress(OSError):  # The process may have ended, and only Linux has these files.
        for mapping in Path(f"/proc/{pid}/maps").read_text(errors="replace").splitlines():
            name = mapping.split(maxsplit=5)[-1]
            if name.startswith(_MPICH_FILES):
                Path(name).unlink(missing_ok=True)
