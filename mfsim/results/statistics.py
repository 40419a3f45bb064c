"""Intervals and times to solution."""

import math

import numpy as np

_Z = 1.959963984540054  # the normal quantile of a 95% interval


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a success rate."""
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return (centre - reach if successes else 0.0), (centre + reach if successes < trials else 1.0)


def time_to_solution(time: float, success_rate: float) -> float:
    """TTS99: how long attempts of this length must be repeated to succeed with probability 0.99."""
    if success_rate <= 0:
        return math.inf
    return time if success_rate >= 0.99 else time * math.log(0.01) / math.log1p(-success_rate)


def mean_interval(values: np.ndarray) -> tuple[float, float, float]:
    """The mean, and its 95% interval by the normal approximation, kept within the range of the values."""
    mean = float(values.mean())
    reach = _Z * float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else 0.0
    return mean, max(mean - reach, float(values.min())), min(mean + reach, float(values.max()))
