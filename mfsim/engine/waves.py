"""Cutting a batch into *waves* of tiles, so that one wave computes while another is in transit."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from mfsim.engine.batch import map_tables
from mfsim.engine.kernels import State
from mfsim.engine.machine import Machine
from mfsim.exchange.link import Link

# In seconds of computation:
NUDGE_EVERY = 1e-4  # between calls that let MPI progress
_WORTH_A_WAVE = 4e-5  # between exchanges, below which extra messages cost more than they can hide
_WORTH_A_TURN = 1e-5  # likewise, where a wave puts an idle rank to work

_MOST_WAVES = 16
_TRIES = 2  # of each count


@dataclass
class Wave:
    state: State
    pieces: list[State]  # of a few tiles each, between which MPI gets its chance
    link: Link


def tiles_of(tables: Any, first: int, end: int) -> Any:
    return map_tables(lambda table: table[first:end], tables)


def tile_seconds(machine: Machine) -> float:
    """For one step on one rank, roughly."""
    return machine.plan.step_seconds * machine.plan.width / machine.team.size


def cut_into_waves(machine: Machine, state: State, count: int) -> list[Wave]:
    team: Any = machine.team
    size, waves = max(1, int(NUDGE_EVERY / (tile_seconds(machine) * machine.timing.interval))), []
    for tag, (first, end) in enumerate(pairwise(len(state.frames) * k // count for k in range(count + 1)), start=1):
        whole = tiles_of(state, first, end)
        pieces = [tiles_of(state, tile, min(tile + size, end)) for tile in range(first, end, size)]
        waves.append(
            Wave(whole, pieces, Link(team, machine.route, whole.box, machine.heard.post.levels, machine.bits, tag))
        )
    return waves


def wave_counts(machine: Machine, tiles: int, stagger: bool | None) -> tuple[int, ...]:
    """The counts that may be best, from the most to the fewest."""
    ranks = machine.team.size
    if stagger is False or ranks == 1:
        return (1,)
    stretch = math.inf if stagger else tiles * tile_seconds(machine) * machine.timing.interval
    if machine.timing.sequential:
        wanted = max(min(ranks, stretch / _WORTH_A_TURN), min(8 * ranks, stretch / _WORTH_A_WAVE / 6))
        return (max(1, min(tiles, int(wanted))),)
    most = max(1, int(min(tiles, _MOST_WAVES, stretch / _WORTH_A_WAVE)))
    return (most,) if stagger or most == 1 else (most, 2, 1)


class Tryout:
    """Whether waves pay depends on the wire, so a team times each count a few times and keeps the fastest."""

    def __init__(self, machine: Machine) -> None:
        self._team, self._tries = machine.team, 0
        self._best: dict[int, float] = defaultdict(lambda: math.inf)
        self._winner: int | None = None

    def choose(self, counts: tuple[int, ...]) -> int:
        return counts[(self._tries if self._winner is None else self._winner) % len(counts)]

    def note(self, counts: tuple[int, ...], seconds: float) -> None:
        """Collective. What a step of a tile took with the count that was chosen last."""
        if self._winner is None and len(counts) > 1:
            place = self._tries % len(counts)
            self._best[place] = min(self._best[place], seconds)
            self._tries += 1
            if self._tries == _TRIES * len(counts):
                totals = self._team.total(list(self._best.values()))
                self._winner = self._team.broadcast(totals.index(min(totals)))
