"""Scoring answers by parts: each module scores its own sites against the instance, and the team adds the parts up.

A *scorer* is a `@record` with two methods on lanes, which read a table with a row for each site's answer:

- `part(answers, counts, module, total)` adds the module's part of a score to `total`, which is 0 in float64, and
  may add to the integer `counts`;
- `verdict(score, counts)` takes the totals, and returns the objective and VALID, INVALID or RUNAWAY.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from mfsim.lanes import Lanes, Signature, Table, aligned_rows, inline, kernel, where
from mfsim.network.rows import PADDING, ROW, Ghosts, RowIndex
from mfsim.network.share import module_bounds

VALID, INVALID, RUNAWAY = 0.0, 1.0, 2.0

_WIDTH = 16


class Scoring(NamedTuple):
    scorer: Any
    counts: int = 0  # rows
    count_type: Any = np.int32


@dataclass(eq=False)
class Sites:
    """The sites whose answers a rank holds, and those of others that its scorer asks for."""

    numbers: np.ndarray  # the site in each row, module by module, or PADDING
    owners: np.ndarray  # each row's module, counted from this rank's first
    modules: int
    width: int  # trials in a row
    live: np.ndarray  # the rows that hold a site

    def __post_init__(self) -> None:
        self.own, self.ghosts = (
            self.numbers if len(self.live) == len(self.numbers) else self.numbers[self.live],
            Ghosts(),
        )

    @cached_property
    def _row_of(self) -> RowIndex:
        return RowIndex(self.own, self.live)

    @classmethod
    def whole(cls, size: int, width: int) -> Self:
        return cls(rows := np.arange(size, dtype=np.int32), np.zeros(size, np.int32), 1, width, rows)

    def __len__(self) -> int:
        return len(self.numbers) + len(self.ghosts.numbers)

    def is_whole(self, size: int) -> bool:
        """Whether the rank holds all of this many sites, in their order."""
        return len(self.own) == size and bool((self.own[1:] > self.own[:-1]).all())

    @property
    def bounds(self) -> np.ndarray:
        """The positions in `own` at which each module's sites start and end."""
        return np.searchsorted(self.live, module_bounds(self.owners, self.modules).astype(self.live.dtype))

    def select(self, sites: np.ndarray) -> tuple[np.ndarray | slice, np.ndarray]:
        """Which of these sites are this rank's, module by module, and where each module's start and end."""
        rows = self._row_of[sites]
        chosen = np.flatnonzero(rows != PADDING)
        if self.modules == 1:
            return slice(None) if len(chosen) == len(sites) else chosen, np.array([0, len(chosen)])
        owners = self.owners[rows[chosen]]
        order = np.argsort(owners, kind="stable")
        return chosen[order], np.searchsorted(owners[order], np.arange(self.modules + 1))

    def rows(self, sites: np.ndarray) -> np.ndarray:
        """The rows that will hold these sites' answers."""
        rows = self._row_of[sites]
        if (foreign := rows == PADDING).any():
            self.ghosts.add(self.ghosts.missing(sites[foreign]), len(self))
            rows[foreign] = self.ghosts.row_of[sites[foreign]]
        return rows.view(ROW)


@inline
def always_valid(objective: Lanes) -> tuple[Lanes, Lanes]:
    return objective, where(objective > 0, VALID, VALID)


@inline
def with_validity(faults: Lanes) -> tuple[Lanes, Lanes]:
    """The verdict where the objective counts faults."""
    return faults, where(faults > 0, INVALID, VALID)


class Score(Signature):
    def __call__(self, first_tile: int, end_tile: int) -> None:
        """Do one stage of scoring for a range of tiles."""


@kernel
def tally(
    scorer: Any, answers: Table, counts: Table, parts: Table, figure: int, modules: int, first_tile: int, end_tile: int
) -> None:
    """Each module's part goes to `parts[tile][figure][module]`."""
    for tile in range(first_tile, end_tile):
        scores = parts[tile][figure]
        for row in range(len(counts[tile])):
            counts[tile][row] = 0
        for module in range(modules):
            scores[module] = 0
            scores[module] = scorer.part(answers[tile], counts[tile], module, scores[module])


@kernel
def judge(
    scorer: Any, counts: Table, sums: Table, figure: int, verdicts: Table, first_tile: int, end_tile: int
) -> None:
    for tile in range(first_tile, end_tile):
        verdicts[tile][0], verdicts[tile][1] = scorer.verdict(sums[tile][figure], counts[tile])


class WholeScorer:
    """Scores answers that are all at hand, as a team of one rank with one module would."""

    def __init__(self, scoring: Callable[[Sites], Scoring], sites: int) -> None:
        self._for_width = cache(lambda width: scoring(Sites.whole(sites, width)))

    def __call__(self, answers: np.ndarray) -> np.ndarray:
        """The objective of each column, and whether it is VALID, INVALID or a RUNAWAY."""
        sites, trials = answers.shape
        width = 1 if trials == 1 else _WIDTH
        scorer, rows, count_type = self._for_width(width)
        tiles = -(-trials // width)
        tiled, counts = (
            aligned_rows((tiles, sites, width), answers.dtype),
            aligned_rows((tiles, rows, width), count_type),
        )
        for tile, start in zip(tiled, range(0, trials, width), strict=True):
            tile[:, : trials - start] = answers[:, start : start + width]
        scores, verdicts = aligned_rows((tiles, 1, 1, width), float), aligned_rows((tiles, 2, width), float)
        tally.bind(scorer, tiled, counts, scores, 0, 1)(0, tiles)
        judge.bind(scorer, counts, scores[:, 0], 0, verdicts)(0, tiles)
        return np.asarray(verdicts).transpose(1, 0, 2).reshape(2, -1)[:, :trials]
