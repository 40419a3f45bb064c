"""Refusing work that cannot fit in memory, before any of it is allocated."""

import os
import re
import resource
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from mfsim.errors import InputError

_SURELY_FITS = 2**26
_PROC = Path("/proc/self")
_PER_NODE, _PER_CPU = "SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"
_SLURM_PATIENCE = 10  # seconds


def require_memory(needed: float, what: str, advice: str, processes: int = 1) -> None:
    """`needed` bytes, shared evenly by this many processes of this host."""
    if needed <= _SURELY_FITS or needed <= _least_limit(processes, _slurm_variables()):
        return  # without a question to Slurm from each of a thousand ranks
    if needed > (available := available_memory(processes)):
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, but {available / 1e9:,.1f} GB is available. {advice}"
        )


@contextmanager
def refusing_excess() -> Iterator[None]:
    """Explain an allocation that fails although the estimates allowed it."""
    try:
        yield
    except MemoryError as error:
        cause = f" ({error})" if str(error) else ""
        raise InputError(
            f"this run needs more memory than it may have{cause}. Make it smaller, or use more hosts."
        ) from None


def available_memory(processes: int = 1) -> int:
    """The least that the host, a container, a Slurm job and `ulimit -v` allow."""
    return _least_limit(processes, _slurm_request())


def stale_slurm_variables() -> list[str]:
    """Limits of the job that submitted this one. Slurm leaves them in the environment, and srun trips over them."""
    return sorted(_slurm_variables().keys() - _slurm_request().keys())


def _least_limit(processes: int, slurm: dict[str, float]) -> int:
    limits = [psutil.virtual_memory().available, *_cgroup_limits()]
    limits += filter(None, map(_on_this_node, slurm, slurm.values()))  # 0 is all there is
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(processes * max(0, address_space - psutil.Process().memory_info().vms))
    return min(limits)


def _cgroup_limits() -> Iterator[int]:
    """The limits of this process's control group and all that enclose it, in both versions of the interface."""
    with suppress(OSError):  # only Linux has them
        groups, mounts = (_PROC / "cgroup").read_text(), (_PROC / "mountinfo").read_text()
        for controllers, kind, file in (
            ("", "cgroup2 ", "memory.max"),
            (r"[^:]*\bmemory\b[^:]*", r"cgroup .*\bmemory\b", "memory.limit_in_bytes"),
        ):
            for group in map(Path, re.findall(rf"^\d+:{controllers}:(.*)", groups, re.MULTILINE)):
                for root, mount in re.findall(rf"^(?:\S+ ){{3}}(\S+) (\S+) .* - {kind}", mounts, re.MULTILINE):
                    inner = group.relative_to(root) if group.is_relative_to(root) else Path()
                    for folder in inner, *inner.parents:
                        with suppress(OSError, ValueError):  # no limit, or "max"
                            yield int(Path(mount, folder, file).read_text())


def _slurm_variables() -> dict[str, float]:
    """Slurm's limits on memory, in megabytes. The job's own limit is among them."""
    return {name: int(os.environ[name]) for name in (_PER_NODE, _PER_CPU) if os.environ.get(name, "").isdigit()}


def _slurm_request() -> dict[str, float]:
    """The job's own limit, by Slurm's account; failing that, the most generous variable."""
    if not (variables := _slurm_variables()):
        return {}
    with suppress(KeyError, OSError, subprocess.SubprocessError):
        command = "scontrol", "show", "job", os.environ["SLURM_JOB_ID"]
        job = subprocess.run(command, capture_output=True, timeout=_SLURM_PATIENCE, check=True).stdout
        if found := re.search(rb"MinMemory(CPU|Node)=([\d.]+)([MGTP]?)", job):
            per, number, unit = found.groups()
            return {_PER_CPU if per == b"CPU" else _PER_NODE: float(number) * 1024 ** b"MGTP".index(unit)}
    return dict([max(variables.items(), key=lambda limit: _on_this_node(*limit) or float("inf"))])


def _on_this_node(name: str, megabytes: float) -> int:
    if name == _PER_CPU:  # the shell of `salloc` is on no node of the job, and has no count
        megabytes *= int(os.environ.get("SLURM_CPUS_ON_NODE", 0))
    return int(megabytes * 2**20)
