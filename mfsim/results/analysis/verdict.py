"""The rule by which a sweep and the advice both choose among ways to run one problem."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from mfsim.results.analysis.statistics import Bounded, bounded_time_to_solution, difference, pooled_mean
from mfsim.results.analysis.unsplit import Staleness, shapes_split

MODEL_ERROR = 0.2  # of a predicted step's time. Two predictions err alike in part, so each is allowed half of it.


def predicted_cost(cost: Sequence[float], error: float = MODEL_ERROR / 2) -> Bounded:
    return cost[0], cost[1] * (1 - error), cost[2] * (1 + error)


class Quality(NamedTuple):
    success: Bounded
    objective: Bounded | None  # the mean, if any trial has one


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate:
    """One way to run the problem."""

    point: int  # its row in the pooled table, or its place among the advice's options
    modules: int
    t_com: float
    ranks: int | None  # None where only simulated time is known
    settings: dict[str, Any]  # the others that tell it from its rivals
    is_split: bool  # or else each rank has the whole network, and trials of its own
    staleness: Staleness
    step_cost: Bounded  # of one trial, in seconds, or in τ without ranks
    predicted: bool  # whether that cost is
    steps: Bounded  # of a trial
    quality: Quality
    instances: Mapping[Hashable, Quality] = field(default_factory=dict)  # of an ensemble

    @cached_property
    def time(self) -> Bounded:
        """The time to solution."""
        return bounded_time_to_solution(self.step_cost, self.steps, self.quality.success)

    @property
    def succeeded(self) -> bool:
        return self.quality.success[0] > 0

    def is_surely_slower(self, other: "Candidate") -> bool:
        """Whether it is slower even if the costs of both steps are at their least favourable for that.

        The errors of their trials add as random ones do.
        """
        if not (self.succeeded and other.succeeded):
            return self.time[1] > other.time[2]
        return difference(self._log_steps, other._log_steps)[1] > math.log(other.step_cost[2] / self.step_cost[1])

    @cached_property
    def _log_steps(self) -> Bounded:
        """The logarithm of the steps to solution."""
        estimate, low, high = map(math.log, bounded_time_to_solution([1] * 3, self.steps, self.quality.success))
        return estimate, low, high

    def merit(self) -> tuple[float, ...]:
        """Less is better. Among candidates that never succeeded, the plainest."""
        return self.time[0], self.modules, len(self.settings), self.t_com

    def summary(self) -> dict[str, Any]:
        names = "point", "modules", "t_com", "ranks", "settings", "predicted"
        return {name: getattr(self, name) for name in names} | {"tts": self.time[0] if self.succeeded else None}

    def gain_over(self, other: "Candidate", figure: str) -> Bounded | None:
        """Its gain over another in one figure of quality.

        It is found for each instance, since those can differ far more. Instance by instance, since those can differ far
        more than the two do.
        """
        pairs = [(own, other.instances[key]) for key, own in self.instances.items() if key in other.instances]
        figures = [[getattr(quality, figure) for quality in pair] for pair in pairs or [(self.quality, other.quality)]]
        gains = [difference(*pair) for pair in figures if all(pair)]
        return pooled_mean(gains) if gains else None

    def is_surely_worse(self, other: "Candidate", maximize: bool) -> bool:
        """Whether it is surely worse in success or in the mean objective, whatever the speed."""
        success, objective = self.gain_over(other, "success"), self.gain_over(other, "objective")
        if (success and success[2] < 0) or (other.succeeded and not self.succeeded):
            return True
        return bool(objective and (-objective[2] if maximize else objective[1]) > 1e-9 * abs(objective[0]))


class Limit(NamedTuple):
    """How far T_com can rise, for candidates that agree in all else."""

    reference: Candidate  # the unsplit network, or else what comes nearest
    tried: list[Candidate]  # by rising T_com
    worse: list[Candidate]  # those of them that lose quality

    @property
    def longest(self) -> Candidate | None:
        """The last one tried that is no worse.

        That may lie past a loss, since success can fail near τ and come back.
        """
        return next((one for one in reversed(self.tried) if one not in self.worse), None)


@dataclass(frozen=True)
class Recommendation:
    """The recommendation for one problem."""

    choice: Candidate | None  # what to run, if any trial succeeded: one of the next two
    split: Candidate | None  # the fastest
    whole: Candidate | None  # likewise
    ties: list[Candidate]  # of the same kind as `fastest`, which cannot be told from it
    limits: list[Limit]  # that of `fastest` first
    where: dict[str, Any]  # the settings that tell the problem from a sweep's others

    @property
    def fastest(self) -> Candidate:
        fastest = self.split or self.whole
        assert fastest is not None
        return fastest

    @property
    def longest_t_com(self) -> float | None:
        """The longest T_com that keeps the unsplit quality, for the modules and links of `fastest`."""
        return longest.t_com if self.limits and (longest := self.limits[0].longest) else None

    def summary(self) -> dict[str, Any]:
        """Fit for JSON."""
        named = {"choice": self.choice, "split": self.split, "whole": self.whole}
        figures = {name: one.summary() if one else None for name, one in named.items()}
        return {"where": self.where, **figures, "longest_t_com": self.longest_t_com}


def choose(candidates: Sequence[Candidate]) -> Candidate:
    """Choose the best with the fewest modules and ranks, among those that may be as fast as the fastest.

    A split must also surely beat sharing out the trials.
    """
    fastest, whole = min(candidates, key=Candidate.merit), _best(candidates, split=False)
    peers = [one for one in candidates if one.is_split and one.succeeded and not one.is_surely_slower(fastest)]
    if whole and whole.succeeded:
        peers = [one for one in peers if whole.is_surely_slower(one)]  # the fastest may only be the least tried
        if not peers:
            return whole
    return min(peers, key=lambda one: (one.modules, one.ranks or 1, one.merit()), default=fastest)


def recommend(candidates: Sequence[Candidate], maximize: bool, where: dict[str, Any] | None = None) -> Recommendation:
    choice = choose(candidates)
    split, whole = (choice if choice.is_split == kind else _best(candidates, split=kind) for kind in (True, False))
    fastest = split or choice
    alike = (one for one in candidates if one is not fastest and one.is_split == fastest.is_split and one.succeeded)
    ties = sorted((one for one in alike if not one.is_surely_slower(fastest)), key=Candidate.merit)
    limits = sorted(_limits(candidates, maximize), key=lambda limit: _curve(limit.tried[0]) != _curve(fastest))
    return Recommendation(choice if choice.succeeded else None, split, whole, ties, limits, where or {})


def _best(candidates: Sequence[Candidate], *, split: bool) -> Candidate | None:
    return min((one for one in candidates if one.is_split == split), key=Candidate.merit, default=None)


def _limits(candidates: Sequence[Candidate], maximize: bool) -> Iterator[Limit]:
    references: dict[str, Candidate] = {}
    curves: dict[str, dict[float, Candidate]] = defaultdict(dict)
    for one in sorted(candidates, key=lambda one: (one.staleness, one.modules)):
        references.setdefault(_model(one), one)
        if any(one.staleness):
            curves[_curve(one)].setdefault(one.t_com, one)  # the ranks change no result
    for curve in curves.values():
        reference = references[_model(next(iter(curve.values())))]
        if tried := [curve[t_com] for t_com in sorted(curve) if curve[t_com] is not reference]:
            yield Limit(reference, tried, [one for one in tried if one.is_surely_worse(reference, maximize)])


def _model(candidate: Candidate) -> str:
    """What is the same however the network is split, such as the dynamics and the device."""
    return repr({name: value for name, value in candidate.settings.items() if not shapes_split(name)})


def _curve(candidate: Candidate) -> str:
    return repr([candidate.modules, *(pair for pair in candidate.settings.items() if not pair[0].startswith("slurm."))])
