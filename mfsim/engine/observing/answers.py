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
    """One rank's tables of answers. Making them is collective.

    Attributes:
        table: The present answer of each own site, and then those of other ranks' sites that the scorer reads.
        best: Each trial's best answer so far, for the own sites.
        earlier: The answers at the first probe for cycles.
        verdicts: Each trial's objective, and whether its answer is valid.
        halo: How the other ranks' answers reach `table`.
        counts: How the scorer's counts are added up over the team.
    """

    def __init__(self, instance: Instance, local: LocalNetwork, ranks: Decomposition, team: Group, tiles: int) -> None:
        share = local.share
        self.sites = Sites(
            numbers=local.site_numbers,
            owners=local.of_sites(share.owners),
            modules=len(share.modules),
            width=share.width,
            live=live_rows(local.site_numbers) if local.site > 1 else share.live,
        )
        self._is_judged_whole = not isinstance(instance, ScoredByParts)
        with team.agreed():
            if isinstance(instance, ScoredByParts):
                self._scoring = instance.scoring(self.sites)
            else:
                self._scoring = Scoring(Judged(), counts=1)
        # Where answers are judged whole, the team's first rank asks for all of them.
        self._judge = instance if self._is_judged_whole and team.rank == 0 else None
        self._all_rows = self.sites.rows(np.arange(local.size // local.site)) if self._judge else np.zeros(0, int)

        self.table = local.table(tiles, len(self.sites), dtype=local.answer_type)
        self.best = local.table(tiles, len(self.sites.numbers), dtype=local.answer_type)
        self.earlier = local.table(tiles, len(self.sites.numbers), dtype=local.answer_type)
        self.verdicts = local.table(tiles, 2, dtype=float)

        wanted = self.sites.ghosts.numbers
        holders = ranks.member_of(share.module_of[wanted * local.site])
        self.halo = Halo(self.table, HaloPlan.of(wanted, holders, self.sites.rows, team))
        parts = local.table(tiles, self._scoring.counts, dtype=self._scoring.count_type)
        totals = parts if team.size == 1 else local.table(tiles, self._scoring.counts, dtype=parts.dtype)
        self.counts = Reduction(parts, totals)

    def procedures(self, measurements: Measurements) -> tuple[Score, Score]:
        """One that scores this rank's parts, and one that gives the verdicts once those are added up."""
        scorer = self._scoring.scorer
        sums = measurements.sums.view(Rows)
        give_verdicts = judge.bind_as(Score, scorer, self.counts.totals, sums, SCORE, self.verdicts)
        if self._judge:
            return self._judge_in_python(self._judge, measurements), give_verdicts
        if self._is_judged_whole:
            return absent(Score), give_verdicts
        parts = measurements.parts.view(Rows)
        score = tally.bind_as(Score, scorer, self.table, self.counts.parts, parts, SCORE, self.sites.modules)
        return score, give_verdicts

    def _judge_in_python(self, instance: Instance, measurements: Measurements) -> Score:
        """The objective and the outcome become this rank's parts of the score and the count. Other ranks add zeros."""
        table = np.asarray(self.table)
        counts = np.asarray(self.counts.parts)

        def call_judge(first_tile: int, end_tile: int) -> None:
            tiles = slice(first_tile, end_tile)
            by_site = table[tiles].transpose(1, 0, 2).take(self._all_rows, axis=0)
            verdict = instance.judge(by_site.reshape(len(by_site), -1))
            outcome = np.where(verdict.valid, VALID, INVALID)
            if verdict.diverged is not None:
                outcome = np.where(verdict.diverged, RUNAWAY, outcome)
            measurements.parts[tiles, SCORE, 0] = np.reshape(verdict.objective, by_site.shape[1:])
            counts[tiles, 0] = outcome.reshape(by_site.shape[1:])

        call_judge(0, 1)  # so that whatever it compiles is compiled now
        return in_python(Score, call_judge)
