"""The best score over all ranks of a search, which they share without waiting until its end."""

import numpy as np

from mfsim.transport import Group
from mfsim.transport.group import Requests

_SCORE, _TRIALS, _DONE = range(3)


class SharedBest:
    """One reduction is always under way, in which each rank fills a row of its own."""

    def __init__(self, world: Group) -> None:
        self._world = world
        self._mine, self._all = np.zeros((2, world.size, 3))
        self._round: Requests | None = None
        self.score, self.trials, self.any_done = np.inf, 0, False

    def update(self, score: float, trials: int) -> None:
        """Take in the others' scores if they have come, and send this rank's."""
        if self._world.size == 1:
            self.score, self.trials = score, trials
        elif self._round is None or self._round.progress():
            if self._round:
                self.score, self.trials = self._all[:, _SCORE].min(), int(self._all[:, _TRIALS].sum())
                self.any_done = bool(self._all[:, _DONE].any())
            self._send(score, trials, done=False)

    def close(self) -> None:
        """Tell the others to stop. All see the same rounds, so all leave at the first in which all are done."""
        while self._world.size > 1:
            if self._round:
                self._round.wait()
            if self._all[:, _DONE].all():
                return
            self._send(np.inf, 0, done=True)

    def _send(self, score: float, trials: int, done: bool) -> None:
        self._mine[self._world.rank] = score, trials, done
        self._round = self._world.start_reducing(self._mine, self._all)
