"""For problems whose constraints an anneal seldom meets exactly at its last step."""

from abc import abstractmethod
from typing import NamedTuple, Self

from mfsim.network import Network
from mfsim.problems.base import Instance, Problem


class Overtime(NamedTuple):
    """The problem's settings of these names."""

    settle_after: float | None
    penalty_growth: float | None

    @classmethod
    def of(cls, problem: Problem) -> Self:
        return cls(**problem.model_dump(include=set(cls._fields)))


class WithOvertime(Instance):
    """An instance whose trials go on after their anneal, under a rising penalty, until their answer is valid.

    Its problem has the settings of `Overtime`. Their defaults follow the length of the run, so they are found last.
    """

    @property
    @abstractmethod
    def has_overtime_by_default(self) -> bool: ...

    @property
    @abstractmethod
    def last_penalty(self) -> float:
        """How high the penalty rises by default, by the end of the run."""

    @abstractmethod
    def with_rising_penalty(self, start: float, growth: float) -> Network:
        """The network, with a penalty on invalid answers that rises from the time `start` by `growth` a unit."""
