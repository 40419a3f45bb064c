"""How strong a network's couplings are. Every default that follows the weights follows these few numbers."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np
import scipy

from mfsim.network.network import Network, Outputs
from mfsim.network.rows import PADDING, RowIndex
from mfsim.network.term import Matrix

_LANCZOS_STEPS = 24
_RADIUS = 64  # couplings, at most, from the middle of a sample to its rim
_SAMPLE = 2**14  # neurons
_TYPICAL_BIASES = 8  # times the median bias, up to which a bias counts in full however weak the couplings are
_UNLIKE = 3  # the factor by which two strengths must differ to count as unlike
_WHOLE_UP_TO = 2**15  # neurons, past which a sample stands for the network


@dataclass(frozen=True)
class Spectrum:
    """Estimates for a symmetric matrix."""

    lowest: float
    highest: float
    spread: float  # the root mean square of the eigenvalues, and of the field of random spins

    @classmethod
    def of(cls, multiply: Callable[[np.ndarray], np.ndarray], size: int) -> Self:
        """Estimate it by a fixed number of Lanczos steps, which cannot fail and are good to a few percent."""
        vector, previous = np.random.default_rng(0).normal(size=size), np.zeros(size)
        vector /= _norm(vector)
        diagonal, beside = [], [0.0]
        for _ in range(min(size, _LANCZOS_STEPS)):
            image = multiply(vector)
            diagonal.append((vector * image).sum())  # not BLAS, whose sum follows its thread count
            rest = image - diagonal[-1] * vector - beside[-1] * previous
            beside.append(_norm(rest))
            if beside[-1] <= 1e-9 * _norm(image):
                break
            vector, previous = rest / beside[-1], vector
        values = np.linalg.eigvalsh(np.diag(diagonal) + np.diag(beside[1:-1], -1))
        return cls(*map(_rounded, (values[0], values[-1], np.hypot(diagonal[0], beside[1]))))

    @classmethod
    def sampled(cls, network: Network, neurons: np.ndarray) -> Self:
        """Estimate it from these rows of W, and from the couplings among the neurons around the first few of them."""

        def rows(neurons: np.ndarray) -> Matrix:
            return reduce(operator.add, (scipy.sparse.csr_array(term.rows(neurons)) for term in network.summands))

        ball = rim = neurons[:: len(neurons) // 4]
        for _ in range(_RADIUS):
            if len(ball) < _SAMPLE and len(rim):
                rim = np.setdiff1d(rows(rim).indices, ball)[: 2 * _SAMPLE - len(ball)]
                ball = np.concatenate([ball, rim])
        entries, some = rows(ball).tocoo(), rows(neurons)
        columns = RowIndex(ball, np.arange(len(ball)))[entries.col]
        inside = columns != PADDING
        couplings = scipy.sparse.csr_array(
            (entries.data[inside], (entries.row[inside], columns[inside])), shape=(len(ball),) * 2
        )
        local, alike = cls.of(couplings.dot, len(ball)), some.data.sum() / len(neurons)  # all neurons moving alike
        spread = _norm(some.data) / np.sqrt(len(neurons))
        return cls(*map(_rounded, (min(local.lowest, alike, -spread), max(local.highest, alike), spread)))


def _norm(vector: np.ndarray) -> float:
    """Safe for numbers whose squares are not."""
    largest = float(np.abs(vector).max(initial=0)) or 1.0
    return largest * float(np.sqrt(np.square(vector / largest).sum()))


def _median(values: np.ndarray) -> float:
    """The upper one. `np.median` would import `numpy.ma`, which slows start-up."""
    middle = len(values) // 2
    return float(np.partition(values, middle)[middle])


def _rounded(estimate: float) -> float:
    """Round to fewer digits than BLAS changes from one processor to another."""
    return float(f"{estimate:.8g}")


class Scales:
    """The scales of one network, in the units of its field W x + h. Each is estimated when it is first asked for.

    Take binary neurons whose outputs follow tanh βu from the middle of their range. Undecided, they begin to decide
    at β = 1 / `growth`, and their fastest mode relaxes 1 + β `stiffness` times as fast as u alone.

    Constraints keep most such neurons on the flat part of tanh, so both numbers carry its `slope` there. A neuron whose
    output is linear in its state has no flat part. Its scales are `holding_field` and `linear_stiffness`.
    """

    def __init__(self, network: Network, spectrum: Spectrum | None = None) -> None:
        self._network, self._spectrum = network, spectrum
        whole = network.size <= _WHOLE_UP_TO
        self._sample = (
            np.arange(network.size)
            if whole
            else np.unique(np.random.default_rng(0).integers(network.size, size=_SAMPLE))
        )
        self.outputs, self.sites = network.outputs, network.size // network.site
        self._swing = 0.5 if network.outputs in (Outputs.UNIT, Outputs.POTTS) else 1.0

    @cached_property
    def spectrum(self) -> Spectrum:
        """The spectrum of W."""
        network = self._network
        if self._spectrum is None and network.size > _WHOLE_UP_TO and all(term.is_local for term in network.summands):
            return Spectrum.sampled(network, self._sample)
        return self._spectrum or Spectrum.of(network.multiply, network.size)

    @cached_property
    def field(self) -> float:
        """The root mean square of the field while the outputs are random, or 1 if there is none.

        A neuron whose bias is beyond the reach of the couplings is decided under any settings. Such a bias counts only
        up to that reach, so that a few of them do not set the scale for all other neurons.
        """
        steady_fields = np.abs(self._undecided_field)
        radius = max(self.spectrum.highest, -self.spectrum.lowest)
        reach = max(2 * self._swing * radius, _TYPICAL_BIASES * _median(steady_fields))
        if reach > 0:
            steady_fields = np.minimum(steady_fields, reach)
        steady = _rounded(_norm(steady_fields) / np.sqrt(len(self._sample)))
        return float(np.hypot(self._swing * self.spectrum.spread, steady)) or 1.0

    @property
    def growth(self) -> float:
        """The field with which undecided neurons feed their fastest growing pattern; 0 if none grows."""
        return self._swing * self.slope * max(0.0, self.spectrum.highest)

    @property
    def stiffness(self) -> float:
        """The field with which they push back their most opposed pattern."""
        return self._swing * self.slope * max(0.0, -self.spectrum.lowest)

    @property
    def linear_stiffness(self) -> float:
        """The `stiffness` of neurons whose outputs are linear in their state."""
        return self._swing * max(0.0, -self.spectrum.lowest)

    @property
    def margin(self) -> float:
        """A field that must be enough to decide a neuron. Under constraints it is far below the typical one."""
        if not self._has_growing_pattern:
            return self.field
        return min(self.field, self.growth * self.evenness)

    @cached_property
    def evenness(self) -> float:
        """The growth among the weakly coupled half of the neurons, over that among all, where it is far less; else 1.

        The slack bits of a knapsack are coupled a hundred times as strongly as its items, and a gain that suits them
        leaves the items undecided. Only networks that look like that pay for the estimate: those with biases, and with
        inhibition that is very uneven.
        """
        network = self._network
        inhibition = -self._row_sums
        typical = _median(inhibition)
        is_uneven = inhibition.min() >= 0 and inhibition.max() > _UNLIKE * typical
        has_biases = self.field > 1.01 * self._swing * self.spectrum.spread
        if not (is_uneven and has_biases and len(self._sample) == network.size):
            return 1.0
        weak = inhibition <= typical
        among_weak = Spectrum.of(lambda x: weak * network.multiply(weak * x), network.size)
        share_a_penalty = -among_weak.lowest > _UNLIKE * among_weak.highest > 0
        if share_a_penalty and _UNLIKE**2 * among_weak.highest < self.spectrum.highest:
            return among_weak.highest / self.spectrum.highest
        return 1.0

    @property
    def constrained(self) -> bool:
        """Whether stiff penalties make up most of the field of random outputs, as they do not in a spin glass."""
        return 2 * self.margin < min(self.field, self.linear_stiffness)

    @property
    def holding_field(self) -> float:
        """The field that holds a neuron once all have decided. Under constraints it is about one penalty."""
        if not self._has_growing_pattern:
            return self.field
        return min(self.field, self._swing * self.spectrum.highest * self.evenness)

    @cached_property
    def lone_field(self) -> float:
        """The median size of the field while all neurons are in the state that most of them end in.

        Under constraints it is the reward for the first neuron that leaves that state.
        """
        level = self.outputs.low if self._share_on <= 0.5 else self.outputs.high
        fields = self._network.bias[self._sample] + level * self._row_sums
        return _rounded(_median(np.abs(fields)))

    @property
    def _has_growing_pattern(self) -> bool:
        least = self.stiffness / self._network.size / 2  # without self-couplings, the growth is twice this or more
        return self.growth > max(least, 1e-6 * self.field)

    @cached_property
    def _row_sums(self) -> np.ndarray:
        return self._network.row_sums()[self._sample]

    @cached_property
    def _undecided_field(self) -> np.ndarray:
        level = 1 / self._network.site if self.outputs is Outputs.POTTS else self.outputs.middle
        return self._network.bias[self._sample] + level * self._row_sums

    @cached_property
    def slope(self) -> float:
        """The slope of tanh where undecided neurons rest, 4 p (1 − p) for a share p of them on."""
        return max(4 * self._share_on * (1 - self._share_on), 1 / self._network.size)

    @cached_property
    def _share_on(self) -> float:
        """The share at which inhibition cancels the bias. With 10 of 1,000 neurons to choose, it is far from ½."""
        if self.outputs is Outputs.POTTS:
            return 1 / self._network.site
        sums = self._row_sums
        total = np.abs(sums).sum()
        if total == 0:
            return 0.5
        held = np.clip(self._undecided_field / (2 * self._swing), sums / 2, -sums / 2)
        return float(0.5 + held[sums < 0].sum() / total)
