"""Cutting a batch into *chunks* of tiles, so that one chunk computes while another is in transit."""

import math
from collections import defaultdict
from typing import NamedTuple

from mfsim.exchange.schedule import ExchangeSchedule
from mfsim.transport import Group

# In seconds of computation between two exchanges:
_WORTH_A_CHUNK = 4e-5  # below which extra messages cost more than they can hide
_WORTH_A_TURN = 1e-5  # likewise, where a chunk puts an idle rank to work

_MOST_CHUNKS = 16
_TRIES = 2  # of each chunking


class Chunking(NamedTuple):
    passes: int
    chunks: int  # in each pass


def chunkings(
    tiles: int, tile_seconds: float, schedule: ExchangeSchedule, ranks: int, stagger: bool | None, *, cheaply: bool
) -> tuple[Chunking, ...]:
    """The ways of dividing the tiles into chunks that may be best.

    A tick of one tile takes `tile_seconds`, and ranks may meet `cheaply` in the window.
    """
    if ranks == 1:
        return (Chunking(tiles, 1),)
    if stagger is False:
        return (Chunking(1, 1),)
    period = math.inf if stagger or cheaply else tiles * tile_seconds * schedule.period / len(schedule.events)
    if schedule.sequential_modules:
        wanted = max(min(ranks, period / _WORTH_A_TURN), min(8 * ranks, period / _WORTH_A_CHUNK / 6))
        return (Chunking(1, max(1, min(tiles, int(wanted)))),)
    if cheaply:  # with two chunks, neither rank feels the other's small delays
        return (Chunking(max(1, tiles // 2), 2),)
    most = max(1, int(min(tiles, _MOST_CHUNKS, period / _WORTH_A_CHUNK)))
    return tuple(Chunking(1, count) for count in ((most,) if stagger or most == 1 else (most, 2, 1)))


class ChunkTuner:
    """Whether chunks pay depends on the wire, so a team times each chunking a few times and keeps the fastest."""

    def __init__(self, team: Group) -> None:
        self._team, self._tries = team, 0
        self._best: dict[int, float] = defaultdict(lambda: math.inf)
        self._winner: int | None = None

    def is_trying(self, options: tuple[Chunking, ...]) -> bool:
        return self._winner is None and len(options) > 1

    def choose(self, options: tuple[Chunking, ...]) -> Chunking:
        return options[(self._tries if self._winner is None else self._winner) % len(options)]

    def note(self, options: tuple[Chunking, ...], seconds: float) -> None:
        """Collective. What a step of a tile took with the chunking that was chosen last."""
        if self.is_trying(options):
            place = self._tries % len(options)
            self._best[place] = min(self._best[place], seconds)
            self._tries += 1
            if self._tries == _TRIES * len(options):
                totals = self._team.total(list(self._best.values()))
                self._winner = self._team.broadcast(totals.index(min(totals)))
