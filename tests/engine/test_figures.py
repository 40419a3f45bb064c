import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mfsim.engine.observing.measurements import ENERGY, Measurements
from mfsim.lanes import kernel

combine = kernel(Measurements.combine)


def total(parts):
    figures = Measurements.of(1, len(parts), 1, len(parts), alone=True)
    figures.parts[0, ENERGY, :, 0] = parts
    combine.bind(figures)(0, 1, 1)
    return figures.sums[0, ENERGY, 0]


@given(st.integers(1, 300), st.integers(-290, 300), st.integers(0, 99))
def test_a_sum_has_the_same_bits_in_any_order_and_is_as_good_as_exact(count, scale, seed):
    rng = np.random.default_rng(seed)
    parts = rng.normal(size=count) * 10.0 ** (scale + rng.uniform(-6, 0, count))
    assert total(parts) == total(rng.permutation(parts))
    assert abs(total(parts) - math.fsum(parts)) <= 2**-52 * abs(parts).max() * count**0.5


def test_whole_numbers_add_up_exactly_and_infinities_stay():
    assert total([2.0**52 + 1, 3, -(2.0**51), 5]) == 2**51 + 9
    assert total([1, -math.inf]) == -math.inf
    assert math.isnan(total([1, math.nan, 2]))
