"""Ejection chains, which move along the constraints that a model holds as penalties.

Under a penalty every single flip of a good answer is dear, and the objective is a ripple between high walls that no
dynamics feels. A chain flips one spin, and then the cheapest other spin again and again until the penalty is paid
back: it swaps two of the chosen k, moves a one-hot choice, rotates an assignment, or refills a slack. Its cost is then
a difference of the objective alone, whatever the penalty.

After Glover, "Ejection chains, reference structures and alternating path methods for traveling salesman problems".
"""

from collections.abc import Callable
from math import exp, inf
from typing import NamedTuple, Self

import numpy as np

from mfsim.lanes import Table, kernel, record
from mfsim.solver.descent import Landscape

_LONGEST = 24  # flips in a chain
_PROBES = 16
_WALLED = 0.25  # a chain's cost over its first flip's: from a half up on generated glasses, and near 0 under penalties
_UPHILL = 0.15, 0.002  # the share of chains that are taken uphill, at the start of a walk and at its end
_GAIN = 0.05  # by which each of those lowers the logarithm of the temperature


@record
class Walker(NamedTuple):
    """One answer, and what it takes to try a chain on it and take that back."""

    landscape: Landscape
    spins: Table
    fields: Table
    barred: Table  # infinity for the spins of the chain, and else 0
    chain: Table

    @classmethod
    def at(cls, landscape: Landscape, spins: np.ndarray) -> Self:
        size, values = len(spins), spins.astype(float)
        return cls(landscape, values, landscape.fields(values), np.zeros(size), np.zeros(_LONGEST, np.int64))

    def flip(self, i: int) -> None:
        starts, sources, weights, _ = self.landscape
        self.spins[i] = spin = -self.spins[i]
        for k in range(starts[i], starts[i + 1]):
            self.fields[sources[k]] += 2 * spin * weights[k]

    def cost(self, i: int) -> float:
        return 2 * self.spins[i] * self.fields[i] + self.barred[i]

    def cheapest(self, length: int) -> int:
        """Find the cheapest spin among the neighbours of the chain, or among all spins if that is quicker."""
        starts, sources = self.landscape.starts, self.landscape.sources
        choice, least, neighbours = self.chain[0], inf, 0
        for link in range(length):
            neighbours += starts[self.chain[link] + 1] - starts[self.chain[link]]
        if 2 * neighbours > len(self.spins):
            for j in range(len(self.spins)):
                if self.cost(j) < least:
                    choice, least = j, self.cost(j)
            return choice
        for link in range(length):
            for k in range(starts[self.chain[link]], starts[self.chain[link] + 1]):
                if self.cost(sources[k]) < least:
                    choice, least = sources[k], self.cost(sources[k])
        return choice

    def extend(self, i: int, allowed: float) -> tuple[int, float]:
        """Flip a chain from spin i, until it costs no more than `allowed` or stands before another wall."""
        total = 0.0
        for link in range(_LONGEST):
            total += self.cost(i)
            self.flip(i)
            self.chain[link], self.barred[i] = i, inf
            i = self.cheapest(link + 1)
            if self.cost(i) >= (max(total / 2, 0.0) if total > allowed else 0.0):
                return link + 1, total
        return _LONGEST, total

    def release(self, length: int, undo: bool) -> None:
        for link in range(length):
            self.barred[self.chain[link]] = 0
            if undo:
                self.flip(self.chain[link])


class Walk:
    """Chains that are taken or refused by Metropolis's rule.

    The scale of the objective is unknown, so the temperature is steered by the share of chains that are taken uphill.
    """

    def __init__(self, landscape: Landscape, rng: np.random.Generator) -> None:
        self._landscape, self._rng = landscape, rng
        self._temperature = np.array([np.abs(landscape.weights).max(initial=0)])
        size = len(landscape.bias)
        self.piece = max(1, 2**19 * size // (size + len(landscape.weights)))  # chains that take some milliseconds

    def best_of(self, spins: np.ndarray, chains: int, late: Callable[[], bool]) -> np.ndarray:
        """The best answer on a walk from `spins`."""
        walker, best, heights = Walker.at(self._landscape, spins), spins.copy(), np.zeros(1)
        for done in range(0, chains, self.piece):
            count = min(self.piece, chains - done)
            shares = _UPHILL[0] * (_UPHILL[1] / _UPHILL[0]) ** (np.arange(done, done + count) / chains)
            firsts, luck = self._rng.integers(len(spins), size=count), self._rng.standard_exponential(count)
            _walk(walker, firsts, luck, shares, self._temperature, heights, best)
            if late():
                break
        return best


@kernel
def _walk(
    walker: Walker, firsts: Table, luck: Table, shares: Table, temperature: Table, height: Table, best: Table
) -> None:
    """`height` is the walker's energy above that of `best`."""
    for turn in range(len(firsts)):
        allowed = temperature[0] * luck[turn]
        length, cost = walker.extend(firsts[turn], allowed)
        walker.release(length, cost > allowed)
        if cost > allowed:
            temperature[0] *= exp(_GAIN * shares[turn])
            continue
        if cost > 1e-6 * temperature[0]:
            temperature[0] *= exp(_GAIN * (shares[turn] - 1))
        height[0] += cost
        if height[0] < 0:
            height[0] = 0
            for i in range(len(best)):
                best[i] = walker.spins[i]


def is_walled(landscape: Landscape, spins: np.ndarray) -> bool:
    """Whether chains from this local minimum are much cheaper than their first flips, as under a penalty."""
    walker, firsts = Walker.at(landscape, spins), np.arange(_PROBES) * len(spins) // _PROBES
    flips, costs = 2 * (walker.spins * walker.fields)[firsts], _tried(walker, firsts)[0]
    return bool(np.minimum(costs, flips).sum() < _WALLED * flips.sum())


def neighbours(landscape: Landscape, spins: np.ndarray, count: int) -> np.ndarray:
    """The answers, a column for each, that the `count` cheapest flips and the `count` cheapest chains lead to."""
    walker = Walker.at(landscape, spins)
    costs, chains = _tried(walker, np.arange(len(spins)))
    flips = np.argsort(walker.spins * walker.fields)[:count, None]
    moves = [*flips, *(chain[chain >= 0] for chain in chains[np.argsort(costs)[:count]])]
    answers = np.repeat(spins[:, None], len(moves), axis=1)
    for column, move in enumerate(moves):
        answers[move, column] *= -1
    return answers


def _tried(walker: Walker, firsts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cost of the chain from each of these spins, and its spins followed by −1s."""
    costs, chains = np.zeros(len(firsts)), np.full((len(firsts), _LONGEST), -1, np.int32)
    _try(walker, firsts, costs, chains)
    return costs, chains


@kernel
def _try(walker: Walker, firsts: Table, costs: Table, chains: Table) -> None:
    for turn in range(len(firsts)):
        length, costs[turn] = walker.extend(firsts[turn], 0.0)
        for link in range(length):
            chains[turn][link] = walker.chain[link]
        walker.release(length, True)
