"""For problems whose constraints an anneal seldom meets exactly at its last step."""

from abc import abstractmethod
from typing import NamedTuple, Self

from mfsim.network import Network
from mfsim.problems.base import Instance, Problem


class Overtime(NamedTuple):
    """The problem's settings of these names."""

    settle_after: float | None
    penalty_growth: float | None
    multiplier_rate: float | None

    @classmethod
    def of(cls, problem: Problem) -> Self:
        return cls(**problem.model_dump(include=set(cls._fields)))


class WithOvertime(Instance):
    """An instance whose trials go on after their anneal, under a rising penalty, until their answer is valid.

    Its problem has the settings of `Overtime`. Their defaults follow the run's step and length, so they come last.
    Until then, its default `multiplier_rate` is that for a step of 1.
    """

    @property
    @abstractmethod
    def has_overtime_by_default(self) -> bool: ...

    @property
    @abstractmethod
    def last_penalty(self) -> float:
        """How high the penalty rises by default, by the end of the run."""

    @abstractmethod
    def network_with(self, overtime: Overtime, step: float, origin: int) -> Network:
        """The network under the final settings, in a run that goes on from `origin` steps of earlier runs."""
