"""Weights in the user's own unit, which may be far from 1: joules, say, or cents."""

from collections.abc import Iterable
from math import frexp

import numpy as np

from mfsim.errors import InputError
from mfsim.network.computed import ByNeuron, slabs
from mfsim.problems.base import Defaults

# Bounds on the largest weight or bias.
_NEAR_ONE = 2.0**-30, 2.0**30
_FLOAT32_BY_DEFAULT = 1e-15, 1e15
_HELD_BY = {"float32": (1e-30, 1e25), "float64": (1e-290, 1e140)}  # with room for sums, and for smaller weights


class WeightsAsGiven:
    """An instance whose network has the user's weights, so that its precision has to suit them."""

    largest_weight: float  # in magnitude, of W and h

    def precision_defaults(self) -> Defaults:
        return {} if _lies_within(self.largest_weight, _FLOAT32_BY_DEFAULT) else {"run": {"precision": "float64"}}

    def check_precision(self, precision: str) -> None:
        if _lies_within(self.largest_weight, _HELD_BY[precision]):
            return
        low, high = _HELD_BY[precision]
        fits_float64 = _lies_within(self.largest_weight, _HELD_BY["float64"])
        raise InputError(
            f"the largest weight or bias is {self.largest_weight:.3g}, but run.precision = '{precision}' needs one "
            f"between {low:g} and {high:g}. {'Use float64.' if fits_float64 else 'Give them in another unit.'}"
        )


def _lies_within(largest: float, bounds: tuple[float, float]) -> bool:
    return largest == 0 or bounds[0] < largest < bounds[1]


def largest_of(weights: Iterable[np.ndarray], bias: ByNeuron) -> float:
    """The greatest magnitude among some arrays of weights, and the biases."""
    constant = getattr(bias, "constant", None)
    biases = [constant] if constant is not None else (bias[slab] for slab in slabs(len(bias)))
    return max(float(np.abs(values).max(initial=0)) for group in (weights, biases) for values in group)


def normalizing_exponent(largest: float) -> int:
    """The power of two that brings extreme weights near 1 when they are divided by it, and 0 for ordinary ones."""
    return 0 if _lies_within(largest, _NEAR_ONE) else frexp(largest)[1]
