"""How strong a network's couplings are. Every default that follows the weights follows these few numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from mfsim.network.network import Network, Outputs

_LANCZOS_STEPS = 24


@dataclass(frozen=True)
class Spectrum:
    """Estimates for a symmetric matrix."""

    lowest: float
    highest: float
    spread: float  # the root mean square of the eigenvalues, and of the field of random spins

    @classmethod
    def of(cls, multiply: Callable[[np.ndarray], np.ndarray], size: int) -> Self:
        """By a fixed number of Lanczos steps, which cannot fail to converge and are good to a few percent."""
        vector, previous = np.random.default_rng(0).normal(size=size), np.zeros(size)
        vector /= linalg.norm(vector)
        diagonal, beside = [], [0.0]
        for _ in range(min(size, _LANCZOS_STEPS)):
            image = multiply(vector)
            diagonal.append((vector * image).sum())  # not BLAS, whose sum follows its thread count
            rest = image - diagonal[-1] * vector - beside[-1] * previous
            beside.append(linalg.norm(rest))
            if beside[-1] <= 1e-9 * linalg.norm(image):
                break
            vector, previous = rest / beside[-1], vector
        values = linalg.eigvalsh_tridiagonal(diagonal, beside[1:-1])
        return cls(float(values[0]), float(values[-1]), float(np.hypot(diagonal[0], beside[1])))


class Scales:
    """Of one network, in the units of its field W x + h. Each is estimated when it is first asked for.

    Take binary neurons whose outputs follow tanh βu from the middle of their range. Undecided, they begin to decide
    at β = 1 / `growth`, and their fastest mode relaxes 1 + β `stiffness` times as fast as u alone.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self.outputs, self.sites = network.outputs, network.size // network.site
        self._swing = 0.5 if network.outputs in (Outputs.UNIT, Outputs.POTTS) else 1.0

    @cached_property
    def spectrum(self) -> Spectrum:
        """Of W."""
        return Spectrum.of(self._network.multiply, self._network.size)

    @cached_property
    def field(self) -> float:
        """The root mean square of the field while the outputs are random, or 1 if there is none."""
        steady = linalg.norm(self._undecided_field) / np.sqrt(self._network.size)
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
    def margin(self) -> float:
        """A field that must be enough to decide a neuron. Under constraints it is far below the typical one."""
        least = self.stiffness / self._network.size / 2  # without self-couplings, the growth is twice this or more
        return min(self.field, self.growth) if self.growth > max(least, 1e-6 * self.field) else self.field

    @cached_property
    def _row_sums(self) -> np.ndarray:
        return self._network.multiply(np.ones(self._network.size))

    @cached_property
    def _undecided_field(self) -> np.ndarray:
        level = 1 / self._network.site if self.outputs is Outputs.POTTS else self.outputs.middle
        return self._network.bias + level * self._row_sums

    @cached_property
    def slope(self) -> float:
        """That of tanh where undecided neurons rest, 4 p (1 − p) for a share p of them on.

        Inhibition holds p where it cancels the bias. With 10 of 1,000 neurons to choose, that is far from ½.
        """
        sums, size = self._row_sums, self._network.size
        if self.outputs is Outputs.POTTS:
            share = 1 / self._network.site
        elif (total := np.abs(sums).sum()) > 0:
            held = np.clip(self._undecided_field / (2 * self._swing), sums / 2, -sums / 2)
            share = 0.5 + held[sums < 0].sum() / total
        else:
            share = 0.5
        return max(4 * float(share * (1 - share)), 1 / size)
