"""What this machine and its MPI are like, and what to do about their faults."""

import os
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mfsim.lanes import instruction_set, register_width
from mfsim.lanes.cache import cache_folder, cache_places, examine_cache
from mfsim.memory import available_memory
from mfsim.studies.timing import Site, measure_wire
from mfsim.transport import libraries, usable_cores, world
from mfsim.transport.launcher import launched_ranks, launcher
from mfsim.transport.spawn import needs_launch, on_ranks
from mfsim.version import __version__

_SLOW_EXCHANGE = 2e-4  # seconds; Gigabit Ethernet takes a quarter of this


class Finding(NamedTuple):
    topic: str
    text: str
    fix: str | None = None


def examine_machine() -> Iterator[Finding]:
    yield Finding("mfsim", f"{__version__}, Python {platform.python_version()}")
    yield Finding("vectors", f"{instruction_set()}, {register_width('float32')} trials in a register")
    yield Finding("cores", f"{usable_cores()} for this process, and {available_memory() / 1e9:,.1f} GB of memory")
    yield _kernel_cache()
    if not os.access(Path.cwd(), os.W_OK):
        yield Finding("folder", f"{Path.cwd()} is read-only", "Work in another, or name an output elsewhere with -o.")
    if site := libraries.of_the_site():
        yield Finding("site MPI", ", ".join(dict.fromkeys(str(mpi.library or mpi.launcher) for mpi in site)))


def _kernel_cache() -> Finding:
    move = "Set NUMBA_CACHE_DIR to a shared folder."
    if (folder := cache_folder()) is None:
        return Finding("cache", "none", f"No folder can be written, so every run compiles its kernels. {move}")
    state, fix = examine_cache(folder), None
    if state.write_error:
        fix = f"New kernels cannot be kept ({state.write_error}), so every run compiles them. {move}"
    elif folder.parent != (wanted := cache_places()[0]):
        fix = f"You can have no private folder in {wanted}, so kernels may be compiled anew. {move}"
    damaged = f", and {state.damaged} damaged, which will be compiled again" if state.damaged else ""
    return Finding("cache", f"{folder}, {state.sound} kernels{damaged}", fix)


def examine_ranks(ranks: int | None) -> Iterator[Finding]:
    """Examine the ranks that a launcher has started, or else new ones: two by default."""
    wanted = ranks or max(2, launched_ranks()[1])
    if not needs_launch(wanted if ranks is None else ranks):
        found = launcher()
        yield Finding("launcher", found.name if found else "none")
        yield from _among_ranks()
        return
    yield Finding("launcher", str(libraries.to_launch_with().launcher))
    try:
        yield from on_ranks(wanted, _among_ranks)
    except RuntimeError as error:
        fix = "Set MPI4PY_LIBMPI to another MPI library, or unset it and run `pip install --force-reinstall mpich`."
        yield Finding("ranks", str(error), fix)


def _among_ranks() -> list[Finding]:
    group = world()
    site, processors = Site.of(group), sorted(set(group.allgather(instruction_set())))
    findings = [
        Finding(
            "MPI",
            group.library,
            "The mpich wheel may not know this cluster's fast network. Load your site's MPI module."
            if site.hosts > 1 and libraries.is_bundled(libraries.load() or "")
            else None,
        ),
        Finding(
            "ranks",
            f"{group.size}, with {site.cores} cores on {site.hosts} host{'s' * (site.hosts > 1)}",
            "Ranks that share a core wait for each other. Use fewer; with modules.count set, the results stay the same."
            if site.oversubscribed
            else None,
        ),
    ]
    if len(processors) > 1:
        findings.append(Finding("hosts", " and ".join(processors), "Choose nodes of one type, as with --constraint."))
    if group.size > 1 and not site.oversubscribed:
        wire = measure_wire(group)
        fix = "That is slow. Look for other work on these cores, and use your site's MPI between hosts."
        speed = f"{wire.latency * 1e6:.3g} µs, {wire.bandwidth / 1e6:,.0f} MB/s, between the first rank and the last"
        findings.append(Finding("exchange", speed, fix if wire.latency > _SLOW_EXCHANGE else None))
    return findings
