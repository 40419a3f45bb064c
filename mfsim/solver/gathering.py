"""Longer and longer runs on a model of spins, whose best parts are gathered in one answer, the incumbent.

The constants were fitted on generated random graphs, unions of planar graphs and tori, of 800 to 10,000 vertices.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from mfsim.problems.spin_model import Model
from mfsim.solver.annealer import Annealer, Anneals, Tuning
from mfsim.solver.chains import is_walled
from mfsim.solver.descent import graft
from mfsim.solver.renormalization import recombined
from mfsim.solver.search import RankSearch

_FIRST_STEPS, _GROWTH = 120, 1.3
_RIVAL_EVERY = 3  # rounds
_REHEATS, _REHEAT_LENGTH = 3, 0.6  # in a round, and as a share of its steps
_REHEAT_TO = 0.08, 0.32  # of the pump's final value: the incumbent survives in outline, or nearly whole
_RECOMBINE_FROM = 5e7  # steps × couplings, from which a batch takes longer than recombining it
_RECOMBINE_LOCAL_FROM = 8e5  # on lattices, below which grafts do as well in less time
_PROBING_GRAFTS = 5
_CORE_STEPS = 400  # at most, in recombining
_OPEN_WALK = 0.02  # of the walk under penalties; for models with fields, whose penalties may be too low to notice


class Rounds:
    def __init__(self, model: Model, search: RankSearch, start: np.ndarray | None) -> None:
        self.model, self.search, self.incumbent = model, search, start
        self.annealer, self.rng = Annealer(model, search, _FIRST_STEPS, Tuning()), search.generator()
        self.landscape, self.walled, self.local = self.annealer.landscape, False, False

    def batches(self) -> Iterator[Anneals]:
        """Each round has fresh trials under the best tuning so far, now and then a random rival, and reheatings."""
        champion, length, longest = Tuning(), float(_FIRST_STEPS), max(1000, 10 * self.model.size)
        for turn in count(1):
            merits, steps = {}, round(length)
            for tuning in [champion] + [Tuning.drawn(self.rng)] * (turn % _RIVAL_EVERY == 0):
                yield (batch := self.annealer.sample(self.annealer.job(steps, tuning)))
                merits[tuning] = np.sort(self.search.sign * batch.objectives)[1 : len(batch.objectives) // 2 + 1].mean()
                trials = self._ranked(batch)
                if turn == 1:
                    self._probe(trials, batch.objectives.std())
                if turn == 1 or self.landscape.bias.any():
                    self.walled = self.walled or is_walled(self.landscape, trials[:, 0].copy())
                yield self._gather(trials, steps)
                if self.walled or self.landscape.bias.any():
                    effort = steps if self.walled else _OPEN_WALK * steps
                    yield self._gather(self.annealer.walk(trials[:, 0].copy(), effort)[:, None], steps)
            champion = min(merits, key=merits.__getitem__)
            for _ in range(0 if self.local or self.walled else _REHEATS):
                assert self.incumbent is not None
                warm = champion._replace(first_a=champion.last_a * self.rng.uniform(*_REHEAT_TO))
                job = self.annealer.job(round(_REHEAT_LENGTH * steps), warm, self.incumbent)
                yield (batch := self.annealer.sample(job))
                yield self._gather(self._ranked(batch), steps)
            length = min(length * _GROWTH, longest)

    def _ranked(self, batch: Anneals) -> np.ndarray:
        return batch.spins[:, np.argsort(self.search.sign * batch.objectives, kind="stable")]

    def _probe(self, trials: np.ndarray, spread: float) -> None:
        """Find out whether grafting pays.

        Where trials err in separate regions, as on a lattice, a few grafts gain about as much as luck does.
        """
        best = trials[:, 0].copy()
        for other in trials.T[1 : 1 + _PROBING_GRAFTS]:
            graft(self.landscape, best, other)
        before, after = self.model.objective(np.column_stack([trials[:, 0], best]))
        self.local = bool(abs(after - before) > spread / 2)

    def _gather(self, trials: np.ndarray, steps: int) -> Anneals:
        """The new incumbent, which is no worse than the old one or than these trials, of which the first is best."""
        spins = trials[:, 0].copy()
        if self.incumbent is not None:
            graft(self.landscape, spins, self.incumbent)
        large = steps * len(self.landscape.weights) >= (_RECOMBINE_LOCAL_FROM if self.local else _RECOMBINE_FROM)
        if large and trials.shape[1] > 1 and not self.search.over():
            spins = recombined(self.model, np.column_stack([spins, trials]), self.search, min(steps, _CORE_STEPS))
        elif self.local and not large:
            for other in trials.T[1:]:
                graft(self.landscape, spins, other)
        self.incumbent = spins
        return Anneals(spins[:, None], self.model.objective(spins[:, None]), None)
