"""The answers that a rank holds, and how its team scores them."""

from typing import NamedTuple

import numpy as np

from mfsim.engine.observing.measurements import SCORE, Measurements
from mfsim.engine.tables.local_network import LocalNetwork
from mfsim.exchange.decomposition import Decomposition
from mfsim.exchange.halo import HaloPlan
from mfsim.exchange.routes import Halo, Reduction
from mfsim.lanes import Lanes, Rows, Table, absent, in_python, record
from mfsim.network.share import live_rows
from mfsim.problems import Instance, ScoredByParts
from mfsim.problems.scoring import INVALID, RUNAWAY, VALID, Score, Scoring, Sites, judge, tally
from mfsim.transport import Group


@record
class Judged(NamedTuple):
    """The verdict of an instance's own `judge`, which the team's first rank calls with all the answers."""

    def verdict(self, score: Lanes, counts: Table) -> tuple[Lanes, Lanes]:
        return score, counts[0]


class Answers:
    """Making them is collective."""

    def __init__(self, instance: Instance, local: LocalNetwork, ranks: Decomposition, team: Group, tiles: int) -> None:
        share, site = local.share, local.site
        numbers = local.site_numbers
        live = live_rows(numbers) if site > 1 else share.live
        self.sites = sites = Sites(numbers, local.of_sites(share.owners), len(share.modules), share.width, live)
        with team.agreed():
            scoring = instance.scoring(sites) if isinstance(instance, ScoredByParts) else None
        self._judging = instance if scoring is None and team.rank == 0 else None
        self._all_rows = sites.rows(np.arange(local.size // site)) if self._judging else np.zeros(0, int)
        self._scoring, self._in_python = scoring or Scoring(Judged(), 1), scoring is None
        self.table = local.table(tiles, len(sites), dtype=local.answer_type)
        self.best, self.earlier = (local.table(tiles, len(sites.numbers), dtype=local.answer_type) for _ in range(2))
        self.verdicts = local.table(tiles, 2, dtype=float)

        wanted = sites.ghosts.numbers
        self.halo = Halo(
            self.table, HaloPlan.of(wanted, ranks.member_of(share.module_of[wanted * site]), sites.rows, team)
        )
        counts = local.table(tiles, self._scoring.counts, dtype=self._scoring.count_type)
        self.counts = Reduction(
            counts, counts if team.size == 1 else local.table(*counts.shape[:2], dtype=counts.dtype)
        )

    def procedures(self, measurements: Measurements) -> tuple[Score, Score]:
        """One that scores this rank's parts, and one that gives the verdicts once they are added up."""
        scorer, parts = self._scoring.scorer, measurements.parts.view(Rows)
        verdicts = judge.bind_as(Score, scorer, self.counts.totals, measurements.sums.view(Rows), SCORE, self.verdicts)
        if not self._in_python:
            return tally.bind_as(
                Score, scorer, self.table, self.counts.parts, parts, SCORE, self.sites.modules
            ), verdicts
        if (instance := self._judging) is None:
            return absent(Score), verdicts
        table, rows, scores, counts = (
            np.asarray(self.table),
            self._all_rows,
            measurements.parts,
            np.asarray(self.counts.parts),
        )

        def call_judge(first_tile: int, tiles: int) -> None:
            """All tiles are judged together, so the first is 0."""
            verdict = instance.judge(table[:tiles].transpose(1, 0, 2).take(rows, axis=0).reshape(len(rows), -1))
            outcome = np.where(verdict.valid, VALID, INVALID)
            outcome = outcome if verdict.diverged is None else np.where(verdict.diverged, RUNAWAY, outcome)
            scores[:tiles, SCORE, 0], counts[:tiles, 0] = (
                np.reshape(verdict.objective, (tiles, -1)),
                outcome.reshape(tiles, -1),
            )

        call_judge(0, 1)  # so that whatever it compiles is compiled now
        return in_python(Score, call_judge), verdicts
