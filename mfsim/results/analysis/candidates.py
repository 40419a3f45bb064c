"""A sweep's verdict: its points as candidates, problem by problem."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from mfsim.results.analysis.points import CASE, Outline, Record
from mfsim.results.analysis.statistics import scaled
from mfsim.results.analysis.unsplit import Staleness, is_choice, shapes_split
from mfsim.results.analysis.verdict import Candidate, Quality, Recommendation, predicted_cost, recommend
from mfsim.results.analysis.verdict_text import Wording
from mfsim.results.costs import Wire
from mfsim.results.text.numbers import counted
from mfsim.results.text.values import describe

_MOST_PROBLEMS = 6  # that are put into words
_NEAR, _FAR = "exchange.t_com", "exchange.far.t_com"


@dataclass(frozen=True)
class Comparison:
    """`cells` and `pooled` are `outline` and `records` with any ensemble pooled."""

    outline: Outline
    records: Sequence[Record]
    cells: Outline
    pooled: Sequence[Record]
    wire: Wire  # for the points without a measurement

    @property
    def recommendations(self) -> list[Recommendation]:
        return [found for _, found in self._by_problem if found]

    @cached_property
    def _by_problem(self) -> list[tuple[list[int], Recommendation | None]]:
        return [(rows, self._recommendation(rows)) for rows in self._problems]

    def _recommendation(self, rows: list[int]) -> Recommendation | None:
        if len(candidates := self._candidates(rows)) < 2:
            return None
        return recommend(candidates, self.pooled[candidates[0].point].summary["maximize"], self._where(rows))

    def text(self) -> str:
        lines = [line for found in self.recommendations[:_MOST_PROBLEMS] for line in self._lines(found)]
        if (more := len(self.recommendations) - _MOST_PROBLEMS) > 0:
            lines.append(f"And {counted(more, 'more problem')}. To pool instances, name their axes in sweep.average.")
        nothing = "No problem has results for two ways of running it, so there is nothing to choose between."
        return "\n".join([*(lines or [nothing]), *self._caveats()])

    def summaries(self) -> dict[int, dict[str, Any] | None]:
        """The verdict on each row's problem, fit for JSON."""
        summaries: dict[int, dict[str, Any] | None] = dict.fromkeys(range(len(self.pooled)))
        caveats = list(self._caveats())
        for rows, found in self._by_problem:
            if found:
                verdict = {"text": "\n".join(self._lines(found) + caveats)} | found.summary()
                fastest, tied = found.choice and found.fastest.point, {one.point for one in found.ties}
                summaries |= {row: verdict | {"fastest": row == fastest, "tied": row in tied} for row in rows}
        return summaries

    def _lines(self, found: Recommendation) -> list[str]:
        wording = self._wording(self.pooled[found.fastest.point])
        lines = [*wording.lines(found), *wording.on_other_limits(found)]
        return [f"{describe(found.where)}: {' '.join(lines)}"] if found.where else lines

    def _caveats(self) -> Iterator[str]:
        chosen = [found for found in self.recommendations if found.choice]
        lacking = sum(not record.finished for record in self.records)
        if rated := [record for record in self.records if "target" in record.summary]:
            yield self._wording(rated[0]).on_target([record.summary["target"] for record in rated])
        if any(any(limit.reference.staleness) for found in self.recommendations for limit in found.limits):
            advice = " Add one with modules.count = 1, or with every T_com at 0 and no bits, delay, damping or loss."
            yield "For want of an unsplit point, the nearest stands in for it." + advice * (not lacking)
        if any(one and one.predicted and one.is_split for found in chosen for one in (found.split, *found.ties)):
            yield f"Predictions are for a core to each rank, and {self.wire}."
        if any(found.split for found in chosen) and not self._timed:
            yield "Simulated time leaves out what exchanges cost. To compare in seconds, add an axis `ranks`."
        if any(not found.whole for found in chosen) and self._timed:
            yield "To compare with sharing out the trials, add 1 to the ranks."
        if disturbed := sum(bool(record.timing and record.timing.disturbed) for record in self.records):
            yield f"Other programs disturbed the timing of {counted(disturbed, 'point')}, so predictions stand in."
        if lacking:
            yield f"This leaves out {counted(lacking, 'point')} of {len(self.records):,}, with no result."

    def _wording(self, record: Record) -> Wording:
        t_com = "far T_com" if self._period == _FAR else "T_com"
        return Wording(record.summary["objective_name"], record.time_unit, t_com)

    @property
    def _timed(self) -> bool:
        return "ranks" in self.cells.axes

    @property
    def _period(self) -> str:
        return _FAR if _FAR in self.cells.axes and len(self.cells.axes.get(_NEAR, ())) < 2 else _NEAR

    def _sets_task(self, axis: str) -> bool:
        """The steps of one dynamics and the τ of another have no common measure but seconds."""
        return axis != CASE and (not is_choice(axis) or (axis == "dynamics.kind" and not self._timed))

    @cached_property
    def _members(self) -> list[list[int]]:
        return self.outline.members()

    @cached_property
    def _instances(self) -> list[str]:
        return self.outline.labels(lambda axis: axis != CASE and axis in self.outline.average)

    @cached_property
    def _problems(self) -> list[list[int]]:
        """The rows that run the same instances."""
        tasks, problems = self.outline.labels(self._sets_task), defaultdict(list)
        for row, points in enumerate(self._members):
            problems[frozenset(tasks[k] for k in points)].append(row)
        return list(problems.values())

    def _where(self, rows: list[int]) -> dict[str, Any]:
        if len(self._problems) == 1:
            return {}
        values = self.cells.values[rows[0]]
        varied = {axis: value for axis, value in values.items() if len(self.cells.axes[axis]) > 1}
        where = {axis: value for axis, value in varied.items() if self._sets_task(axis)}
        one_case = CASE in varied and all(self.cells.values[row][CASE] == values[CASE] for row in rows)
        return {CASE: values[CASE]} | where if one_case and (isinstance(values[CASE], str) or not where) else where

    def _candidates(self, rows: list[int]) -> list[Candidate]:
        """Points that run alike, as one module does at every T_com, count once and with their median time."""
        values = [self.cells.values[row] for row in rows]
        own = "ranks", "modules.count", self._period
        axes = [a for a in values[0] if is_choice(a) and a not in own and any(v[a] != values[0][a] for v in values)]
        alike = defaultdict(list)
        for one in filter(None, (self._candidate(row, axes) for row in rows)):
            alike[repr([one.modules, one.t_com, one.ranks, one.settings])].append(one)
        measured = ([one for one in some if not one.predicted] or some for some in alike.values())
        candidates = [sorted(some, key=Candidate.merit)[len(some) // 2] for some in measured]
        return self._with_trials_shared(candidates, max(own.get("ranks", 1) for own in values))

    def _candidate(self, row: int, axes: list[str]) -> Candidate | None:
        record, modules, values = self.pooled[row], self.cells.modules[row], self.cells.values[row]
        if record.summary.get("success_rate") is None or record.trial_steps is None:
            return None
        measured = record.timing.spread if record.timing and record.timing.kind == "alone" else None
        if not self._timed:
            cost = (1 / record.tau_steps,) * 3
        elif measured:
            cost = scaled(measured, 1 / record.summary["trials"])
        elif record.workload:
            cost = predicted_cost([record.workload.on(self.wire).step_seconds / record.summary["trials"]] * 3)
        else:
            return None
        staleness = Staleness.of(modules, self.cells.settings(row))
        members = [k for k in self._members[row] if self.records[k].summary.get("success_rate") is not None]
        return Candidate(
            point=row,
            modules=modules,
            t_com=staleness.far_t_com if self._period == _FAR else staleness.t_com,
            ranks=values.get("ranks"),
            settings={axis: values[axis] for axis in axes if modules > 1 or not shapes_split(axis)},
            is_split=modules > 1,
            staleness=staleness,
            step_cost=cost,
            predicted=self._timed and not measured,
            steps=record.trial_steps,
            quality=_quality(record),
            instances={self._instances[k]: _quality(self.records[k]) for k in members},
        )

    def _with_trials_shared(self, candidates: list[Candidate], ranks: int) -> list[Candidate]:
        """What ran on fewer than the most ranks could run in several teams, each with a share of the trials.

        A split is taken so only where the whole network would leave ranks idle. If no point has one module, several
        on one rank stand for the whole network.
        """
        widest = {one.modules: one.ranks for one in sorted(candidates, key=lambda one: one.ranks or 1)}

        def shared(one: Candidate) -> Candidate:
            record = self.pooled[one.point]
            tiles = math.ceil(record.summary["trials"] / record.tile_width)
            if one.ranks == 1 and 1 not in widest:
                return _in_teams(replace(one, is_split=False), tiles, ranks)
            is_open = one.ranks == one.modules == widest[one.modules] and (one.modules == 1 or tiles < ranks)
            return _in_teams(one, tiles, ranks) if is_open else one

        return list(map(shared, candidates)) if ranks > 1 else candidates


def _in_teams(one: Candidate, tiles: int, ranks: int) -> Candidate:
    """A team takes whole tiles of trials, since part of one takes as long."""
    team = one.ranks or 1
    if (each := math.ceil(tiles / (ranks // team))) == tiles:
        return one
    cost = scaled(one.step_cost if one.predicted else predicted_cost(one.step_cost), each / tiles)
    return replace(one, ranks=team * math.ceil(tiles / each), step_cost=cost, predicted=True)


def _quality(record: Record) -> Quality:
    low, high = record.summary["success_ci"]
    return Quality((record.summary["success_rate"], low, high), record.objective)
