"""Where ranks run, and keeping spare ranks out of the way."""

import os
import socket
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from mfsim.errors import InputError
from mfsim.transport.group import Group
from mfsim.transport.launcher import usable_cores


@dataclass(frozen=True)
class Site:
    hosts: int
    cores: int  # that the ranks can use
    oversubscribed: bool  # whether some host has more ranks than cores

    @classmethod
    def of(cls, group: Group) -> Self:
        """Collective. A launcher may bind each rank to cores of its own, so a host has the union of its ranks'."""
        places = group.allgather((socket.gethostname(), own_cores()))
        ranks = Counter(host for host, _ in places)
        cores: dict[str, set[int]] = defaultdict(set)
        for host, some in places:
            cores[host] |= some
        return cls(len(ranks), sum(map(len, cores.values())), any(ranks[host] > len(cores[host]) for host in ranks))


def own_cores() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(usable_cores()))


def as_ranges(cores: set[int]) -> str:
    """Write the cores as `taskset` does, such as 0-3,8."""
    firsts, lasts = (sorted(core for core in cores if core + step not in cores) for step in (-1, 1))
    return ",".join(
        str(first) if first == last else f"{first}-{last}" for first, last in zip(firsts, lasts, strict=True)
    )


@contextmanager
def first_ranks(group: Group, count: int) -> Iterator[Group | None]:
    """Collective. A group of the first ranks. The others get None, and sleep until the first have left the block."""
    with group.split(int(group.rank >= count)) as part:
        try:
            yield part if group.rank < count else None
        except InputError:
            group.barrier()
            raise
    group.barrier()
