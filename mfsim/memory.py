"""Refusing work that cannot fit in memory, before any of it is allocated."""

import os
import resource
from pathlib import Path

import psutil

from mfsim.errors import InputError

_SURELY_FITS = 2**26
_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")
_SLURM_LIMITS = "MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE"


def require_memory(needed: float, what: str, advice: str, processes: int = 1) -> None:
    """`needed` bytes, shared evenly by this many processes of this host."""
    if needed > _SURELY_FITS and needed > (available := available_memory(processes)):
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, but {available / 1e9:,.1f} GB is available. {advice}"
        )


def available_memory(processes: int = 1) -> int:
    """The least that the host, a container, a Slurm job and `ulimit -v` allow."""
    limits = [psutil.virtual_memory().available]
    if _CGROUP_LIMIT.is_file() and (limit := _CGROUP_LIMIT.read_text().strip()).isdigit():
        limits.append(int(limit))
    node, cpu, cpus = (int(os.environ.get(f"SLURM_{name}", 0)) for name in _SLURM_LIMITS)
    if megabytes := node or cpu * cpus:
        limits.append(megabytes * 2**20)
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(processes * max(0, address_space - psutil.Process().memory_info().vms))
    return min(limits)
