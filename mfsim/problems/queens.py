"""N-Queens: a neuron for each square, and a group for each row, column and diagonal."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from pydantic import Field

from mfsim.lanes import Lanes, Table, maximum, record, widen
from mfsim.network import Diagonal, Network, Outputs
from mfsim.network.computed import Computed
from mfsim.network.scales import Scales
from mfsim.network.stretches import Stretches
from mfsim.network.terms.lines import Lines
from mfsim.problems.base import Defaults, Instance, Problem, ScoredByParts, Trait, Use, check_limit
from mfsim.problems.scoring import Scoring, Sites, with_validity
from mfsim.problems.tuning import in_unit, schedule, unit_of

_WEIGHTS = "line_penalty", "diagonal_penalty", "self_coupling", "bias", "bias_spread"
_SKIPPED = 64  # random numbers between two that are wanted, past which the generator jumps
_DIFFUSION_BIAS = 3.2  # for nodes between rails; see `_diffusion`
_LARGEST_DIFFUSED = 40  # the side past which such nodes need millions of steps for a solution
_SAMPLED_SIDE = 128  # of the board whose spectrum stands for those of larger ones

# ID parameters, found by a search at each of these n and interpolated in log n. Small boards need a strong drive
# to leave near-solutions. Large ones need a gain that grows with n, or they rest with every output near 1/n, and an
# uneven bias, or the four corners of a rectangle can blink in step for ever.
_ID_NAMES = "beta", "alpha", "tau_x", "diagonal_penalty", "self_coupling", "bias", "bias_spread"
_ID_BY_SIZE = {
    9: (57, 1.79, 0.007, 0.88, -1.62, 2.82, 0),
    16: (54, 1.71, 0.009, 0.93, -1.14, 2.58, 0),
    32: (16, 1.77, 0.009, 0.74, -0.676, 2.42, 0),
    64: (70, 1.32, 0.014, 0.88, -0.47, 2.06, 0.03),
    128: (130, 1.32, 0.013, 0.9, -0.48, 2.05, 0.03),
    256: (300, 1.33, 0.012, 0.94, -0.5, 2.04, 0.03),
}


class Queens(Problem):
    """E = A Σ (Σx − 1)²/2 over rows and columns + B Σ x x over diagonal pairs, with a self-coupling s."""

    kind: str = "queens"
    n: int = Field(8, ge=1, description="The side of the board.")
    line_penalty: float | None = Field(
        None, description="A: the weight of the row and column constraints, and the unit of the other defaults."
    )
    diagonal_penalty: float | None = Field(None, description="B: the weight of two queens on one diagonal.")
    self_coupling: float | None = Field(None, description="s: added to w_ii = −2A.")
    bias: float | None = Field(
        None, description="h. If you set s and not h, it is 2A − s/2, which leaves the corners' energies alone."
    )
    bias_spread: float | None = Field(
        None, ge=0, description="Each square's h is off by up to this, in a fixed pattern. 0 if you set s or h."
    )

    default_dynamics = "id"

    def build(self, use: Use) -> Instance:
        n = self.n
        check_limit(n * n, f"problem.n = {n}")
        tuned = self._tuned(use)
        return Board(self.network(n, tuned, use), n, tuned, lambda side: self.network(side, tuned, use))

    @staticmethod
    def network(n: int, tuned: Defaults, use: Use) -> Network:
        a, b, s, h, spread = (tuned["problem"][name] for name in _WEIGHTS)
        bias = h + spread * Computed(n * n, _pattern) if spread else Computed.full(n * n, float(h))
        terms = (
            Lines.of(n, 1, 0, weight=-a),
            Lines.of(n, 0, 1, weight=-a),
            Lines.of(n, 1, 1, weight=-b),
            Lines.of(n, -1, 1, weight=-b),
            Diagonal(Computed.full(n * n, 2.0 * b + s)),  # a queen does not attack herself along her diagonals
        )
        return use.binary(Network(terms, bias, Outputs.UNIT, board=(n, n)))

    def _tuned(self, use: Use) -> Defaults:
        tuned = _searched(use, self.n)
        unit = abs(self.line_penalty or 0) or unit_of(tuned, self, "diagonal_penalty")
        tuned = in_unit(tuned, self, unit)
        if _diffuses(use, self.n):
            tuned |= _diffusion(self.n, unit)
        used = tuned["problem"]
        if self.self_coupling is not None and self.bias is None:
            used["bias"] = 2 * used["line_penalty"] - self.self_coupling / 2
        if self.bias_spread is None and (self.self_coupling is not None or self.bias is not None):
            used["bias_spread"] = 0.0
        return tuned


def _pattern(squares: np.ndarray) -> np.ndarray:
    """These places of one fixed sequence, uniform between −1 and 1."""
    order, values = np.argsort(squares, kind="stable"), np.empty(len(squares))
    for some in np.split(order, 1 + np.flatnonzero(np.diff(squares[order]) > _SKIPPED)) if len(order) else ():
        first, generator = int(squares[some[0]]), np.random.default_rng(0)
        generator.bit_generator.advance(first)  # type: ignore[attr-defined]
        values[some] = generator.uniform(-1, 1, squares[some[-1]] + 1 - first)[squares[some] - first]
    return values


def _diffuses(use: Use, n: int) -> bool:
    return Trait.RAILS in use.traits and n <= _LARGEST_DIFFUSED


def _diffusion(n: int, unit: float) -> Defaults:
    """Settings for nodes that diffuse between rails, with penalties of this unit.

    Noise lifts every empty square a little off its rail, and together they inhibit the queens. A high bias makes up for
    that, but only within a narrow range of temperatures, which moves with the step. So the run cools slowly through the
    range for any step. Colder boards take on too many queens, so a trial stops at its first solution.
    """
    coupling = 170 / max(n, 8)  # so that the step is near the longest that the board bears
    hottest = 0.17 * (10 / max(n, 8)) ** 0.65
    first_noise = (2 * coupling * hottest) ** 0.5
    return {
        "dynamics": {"coupling": coupling / unit, "noise": schedule(first_noise, 0.66 * first_noise)},
        "run": {"dt": 0.01, "t_max": max(600, 4 * n * n), "check_every": 0.5, "stop": "solved"},
    }


def _searched(use: Use, n: int) -> Defaults:
    weights = dict(zip(_WEIGHTS, (1.0, 1.0, 0.0, 2.0, 0.0), strict=True))
    if _diffuses(use, n):
        return {"problem": weights | {"bias": _DIFFUSION_BIAS}}
    if Trait.SIGMOID not in use.traits:
        return {"problem": weights}
    start = {"initial": [min(0.001, 0.2 / n), min(2 / n, 0.999)]}
    if Trait.NEGATIVE_RESISTANCE not in use.traits:
        # Only with s above 0 are a solution's queens and its empty squares both stable. The gain must follow n, and
        # s falls as it rises, or boards that lack a queen or two become stable too.
        own = min(0.5, 20 / n)
        weights |= {"self_coupling": own, "bias": 2 - own / 2}
        return {"dynamics": {"beta": max(30.0, 0.6 * n)}, "problem": weights, "run": start}
    columns = np.transpose(list(_ID_BY_SIZE.values()))
    values = [float(np.interp(np.log(n), np.log(list(_ID_BY_SIZE)), column).round(4)) for column in columns]
    values[0] *= max(1, n / max(_ID_BY_SIZE))
    named = list(zip(_ID_NAMES, values, strict=True))
    return {"dynamics": dict(named[:3]), "problem": weights | dict(named[3:]), "run": start | {"t_max": 400}}


@dataclass
class Board(ScoredByParts):
    network: Network
    n: int
    tuned: Defaults
    of_side: Callable[[int], Network]  # with the same weights
    objective_name: str = "conflicts"

    def scoring(self, sites: Sites) -> Scoring:
        rows, lengths = Stretches.of(sites.numbers, sites.owners, self.n)
        stretches = rows, *np.divmod(sites.numbers[rows], self.n), lengths
        return Scoring(Conflicts(self.n, np.column_stack(stretches)), 6 * self.n, np.min_scalar_type(self.n))

    def solutions(self, answers: np.ndarray) -> np.ndarray:
        """The column of each row's first queen, or −1 where it has none."""
        board = answers.reshape(-1, self.n, answers.shape[1])
        from_right = np.arange(self.n, 0, -1, dtype=np.int16)[:, None]
        distance = (board * from_right).max(axis=1).T
        return np.where(distance, self.n - distance, -1).astype(np.int32)

    @property
    def answers_an_entry(self) -> int:
        return self.n

    def estimate_scales(self) -> Scales:
        """On a larger board, the stiffest pattern and the variance of the field grow with the length of the lines."""
        if self.n <= _SAMPLED_SIDE:
            return super().estimate_scales()
        small, ratio = Scales(self.of_side(_SAMPLED_SIDE)).spectrum, self.n / _SAMPLED_SIDE
        return Scales(self.network, replace(small, lowest=small.lowest * ratio, spread=small.spread * ratio**0.5))

    def defaults(self) -> Defaults:
        return self.tuned


@record
class Conflicts(NamedTuple):
    """The pairs of queens that attack each other, plus the queens missing from n. It counts those on each line."""

    n: int
    stretches: Table  # of squares along a row: their first answer, their row, their first column and their length

    def part(self, answers: Table, counts: Table, module: int, total: Lanes) -> Lanes:
        n = self.n
        for k in range(len(self.stretches) if module == 0 else 0):  # counts need not be kept apart by module
            first, row, left, length = (
                self.stretches[k][0],
                self.stretches[k][1],
                self.stretches[k][2],
                self.stretches[k][3],
            )
            in_row = counts[row]
            for column in range(left, left + length):
                queen = answers[first + column - left]
                in_row += queen
                for line in n + column, 2 * n + row + column, 5 * n - 1 - row + column:
                    counts[line] += queen
            counts[row] = in_row
        return total

    def verdict(self, score: Lanes, counts: Table) -> tuple[Lanes, Lanes]:
        queens = pairs = score
        for row in range(self.n):
            queens += counts[row]
        for line in range(len(counts)):
            pairs += widen(counts[line]) * (counts[line] - 1)
        return with_validity(pairs / 2 + maximum(self.n - queens, 0))
