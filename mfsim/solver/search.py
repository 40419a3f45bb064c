"""One rank's part of a search: its clock, its trial numbers and the best answer so far."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, NamedTuple, Protocol

import numpy as np
from pydantic import Field

from mfsim.lanes import compiling_seconds, kernel
from mfsim.settings import Section
from mfsim.solver.shared_best import SharedBest
from mfsim.transport import Group
from mfsim.transport.signals import StopRequest

DEFAULT_SECONDS = 5.0
_EARLIEST = 0.08  # the share of the limit by which a search may stop ahead of it
_SHARE_EVERY = 0.005  # seconds
_TRIALS_A_RANK = 2**40


class Limits(Section):
    time_limit: float | None = Field(None, gt=0, description="Seconds of searching.")
    target: float | None = Field(None, description="An objective that is good enough to stop at.")
    seed: int = Field(0, ge=0, description="Fixes the trials' random numbers, but not their lengths.")
    keep: int = Field(1, ge=1, le=100_000, description="How many of the best distinct answers to return.")


class Goal(Protocol):
    """What a search must know of its problem."""

    objective_name: str
    maximize: bool
    target: float | None

    def canonical(self, solution: np.ndarray) -> np.ndarray: ...


class SearchProgress(NamedTuple):
    """How a search stands, over all ranks."""

    objective_name: str
    best: float | None
    trials: int
    seconds: float
    time_limit: float


@dataclass
class Tally:
    """All that one rank has found and done. Scores are objectives with the sign that makes less better."""

    score: float = np.inf
    solution: np.ndarray | None = None
    details: dict[str, Any] = field(default_factory=dict)
    found_after: float = 0.0
    answers: dict[bytes, tuple[float, np.ndarray]] = field(default_factory=dict)  # if several are kept; the best first
    last_kept: float = np.inf  # the score that an answer must beat to be kept
    proof: str | None = None  # that the best is optimal
    bare_score: float | None = None  # the best before any final descent, if there was one
    trials: int = 0
    successes: int = 0
    dynamics: str | None = None
    compute: float = 0.0
    neuron_steps: int = 0

    def add(self, dynamics: str, seconds: float, neuron_steps: int) -> None:
        self.dynamics = dynamics
        self.compute += seconds
        self.neuron_steps += neuron_steps


def best_distinct(answers: list[tuple[bytes, tuple[float, np.ndarray]]], count: int) -> dict[bytes, Any]:
    """The best `count` answers with distinct keys. Of equal scores and of equal keys, the earlier comes first."""
    distinct: dict[bytes, Any] = {}
    for key, answer in sorted(answers, key=lambda item: item[1][0]):
        if len(distinct) < count:
            distinct.setdefault(key, answer)
    return distinct


class RankSearch:
    """What a strategy works with."""

    def __init__(
        self,
        goal: Goal,
        limits: Limits,
        world: Group,
        stop: StopRequest | None = None,
        progress: Callable[[SearchProgress], None] | None = None,
    ) -> None:
        self.goal, self.limits, self.stop, self._progress = goal, limits, stop, progress
        self.rank, self.ranks, self.shared_best, self.tally = world.rank, world.size, SharedBest(world), Tally()
        self.sign = -1.0 if goal.maximize else 1.0
        self.target = goal.target if limits.target is None else limits.target
        self.time_limit = self._deadline = limits.time_limit or DEFAULT_SECONDS
        self._sharing_due, self._next_trial = 0.0, world.rank * _TRIALS_A_RANK
        self._enough = -np.inf if self.target is None else self.sign * self.target + 1e-12 * abs(self.target)
        self._bound = -np.inf
        _load_compiler()
        self._origin = perf_counter() - compiling_seconds()

    def seconds(self) -> float:
        """The search's clock, which stands still while kernels compile and while it is `setting_up`."""
        return perf_counter() - compiling_seconds() - self._origin

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        """Around work without which the search cannot begin."""
        before = self.seconds()
        yield
        self._origin += self.seconds() - before

    def generator(self) -> np.random.Generator:
        """Fresh random numbers for the strategy's own use, which follow from the seed and the rank."""
        return np.random.default_rng([self.limits.seed, self.fresh_trials(1).start])

    def fresh_trials(self, count: int) -> range:
        """They start at a multiple of their count, which lines them up with the rows of `run.initial`."""
        first = self._next_trial + -self._next_trial % count
        self._next_trial = first + count
        return range(first, first + count)

    def offer(self, solutions: Any, objectives: Any, bare: Any = None, **details: Any) -> None:
        """Count some finished trials, and keep the best if it beats all before it.

        Args:
            solutions: A row for each trial, in the user's terms; or one solution alone.
            objectives: Their exact values, or NaN for a trial with no answer.
            bare: The values before a final descent, if there was one.
            details: Entries for the summary, should one of these solutions be the last word.
        """
        tally, scores = self.tally, self.sign * np.atleast_1d(objectives)
        tally.trials += len(scores)
        tally.successes += int(np.count_nonzero(scores <= self._enough))
        if bare is not None:
            before = np.inf if tally.bare_score is None else tally.bare_score
            tally.bare_score = float(np.fmin.reduce(self.sign * np.atleast_1d(bare), initial=before))
        self.keep(solutions, objectives, **details)

    def keep(self, solutions: Any, objectives: Any, **details: Any) -> None:
        """Consider answers as `offer` does, where they are not the end of a trial."""
        tally, scores, solutions = self.tally, self.sign * np.atleast_1d(objectives), np.atleast_2d(solutions)
        if (scores < tally.score).any():
            best = np.nanargmin(scores)
            tally.score, tally.solution = float(scores[best]), solutions[best].copy()
            tally.details, tally.found_after = details, self.seconds()
        elif tally.solution is None:
            tally.details = details
        if self.limits.keep == 1:
            tally.last_kept = tally.score
        elif "divergence" not in details and len(better := np.flatnonzero(scores < tally.last_kept)):
            keys = (self.goal.canonical(solutions[k]).astype(np.int32).tobytes() for k in better)
            new = [(key, (float(scores[k]), solutions[k].copy())) for key, k in zip(keys, better, strict=True)]
            tally.answers = best_distinct([*tally.answers.items(), *new], self.limits.keep)
            if len(tally.answers) == self.limits.keep:
                tally.last_kept = next(reversed(tally.answers.values()))[0]

    def offer_all(self, solutions: np.ndarray, objectives: np.ndarray) -> None:
        """Every answer there is, or all that could be among the best; none more than twice."""
        best = np.argsort(self.sign * objectives, kind="stable")[: 2 * self.limits.keep]
        self.offer(solutions[best[0]], objectives[best[0]])
        self.keep(solutions[best], objectives[best])
        self.prove("enumeration")

    def prove(self, proof: str) -> None:
        """Say that no answer is better than the best. The search is then over once all that it keeps are as good."""
        if self.tally.solution is not None:
            self.tally.proof, self._bound = proof, self.tally.score

    @property
    def best(self) -> float | None:
        """The best objective of this rank."""
        return None if self.tally.solution is None else self.sign * self.tally.score

    @property
    def reached(self) -> bool:
        """Whether all the answers that are asked for meet the target."""
        return self.tally.last_kept <= self._enough

    def remaining(self) -> float:
        """Seconds until the deadline."""
        return max(0.0, self._deadline - self.seconds())

    def over(self, winding_up: float = 0.0) -> bool:
        """Whether to stop now, if stopping takes `winding_up` seconds.

        Cheap; ask often, since it also shares the best score with the other ranks and the user.
        """
        now = self.seconds()
        if now + min(winding_up, _EARLIEST * self.time_limit) > self._deadline:
            self._deadline = min(self._deadline, now)
        if now >= self._sharing_due:
            self._sharing_due = now + _SHARE_EVERY
            self.shared_best.update(self.tally.score, self.tally.trials)
            if self._progress and self.rank == 0:
                best = self.sign * self.shared_best.score + 0.0 if self.shared_best.score < np.inf else None
                self._progress(
                    SearchProgress(self.goal.objective_name, best, self.shared_best.trials, now, self.time_limit)
                )
        done = self.reached or self.tally.last_kept <= self._bound
        return now >= self._deadline or done or self.shared_best.any_done or bool(self.stop)


@kernel
def _load_compiler() -> None:
    """A process's first kernel takes some tenths of a second to load, whichever it is."""
