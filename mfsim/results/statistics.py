"""Intervals and times to solution."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np


def _quantile(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)


def wilson_interval(successes: int, trials: int, confidence: float = 0.95) -> tuple[float, float]:
    """The Wilson score interval of a success rate."""
    z = _quantile(confidence)
    centre = (successes + z**2 / 2) / (trials + z**2)
    reach = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4) / (trials + z**2)
    return (centre - reach if successes else 0.0), (centre + reach if successes < trials else 1.0)


def time_to_solution(time: float, success_rate: float) -> float:
    """TTS99: how long attempts of this length must be repeated to succeed with probability 0.99."""
    if success_rate <= 0:
        return math.inf
    return time if success_rate >= 0.99 else time * math.log(0.01) / math.log1p(-success_rate)


def mean_interval(values: np.ndarray, confidence: float = 0.95) -> tuple[float, float, float]:
    """The mean, and its interval by the normal approximation, kept within the range of the values."""
    mean = float(values.mean())
    reach = _quantile(confidence) * float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else 0.0
    return mean, max(mean - reach, float(values.min())), min(mean + reach, float(values.max()))


Bounded = tuple[float, float, float]  # an estimate, and its lower and upper bounds


def bounded_time_to_solution(step_cost: Sequence[float], steps: Sequence[float], rate: Sequence[float]) -> Bounded:
    """From what a step costs, a trial's steps and the success rate, each as an estimate with its bounds."""
    cases = zip(step_cost, steps, (rate[0], rate[2], rate[1]), strict=True)
    estimate, low, high = (time_to_solution(cost * length, chance) for cost, length, chance in cases)
    return estimate, low, high
