"""Intervals and times to solution."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

Bounded = tuple[float, float, float]  # an estimate, and its lower and upper bounds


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


def mean_interval(values: np.ndarray, confidence: float = 0.95) -> Bounded:
    """The mean, and its interval by the normal approximation, kept within the range of the values."""
    mean = float(values.mean())
    reach = _quantile(confidence) * float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else 0.0
    return mean, max(mean - reach, float(values.min())), min(mean + reach, float(values.max()))


def scaled(figure: Bounded, factor: float) -> Bounded:
    return figure[0] * factor, figure[1] * factor, figure[2] * factor


def difference(first: Bounded, second: Bounded) -> Bounded:
    """The difference of independent estimates, with Newcombe's bounds, which suit lopsided intervals."""
    (a, a_low, a_high), (b, b_low, b_high) = first, second
    return a - b, a - b - math.hypot(a - a_low, b_high - b), a - b + math.hypot(a_high - a, b - b_low)


def pooled_mean(figures: Sequence[Bounded], limits: tuple[float, float] = (-math.inf, math.inf)) -> Bounded:
    """The mean over instances of a figure with a 95% interval, kept within `limits`.

    The interval is Student's over the instances, whose spread includes each one's own error. Where they agree more
    closely than those errors allow, it is that of the errors alone.
    """
    if (count := len(figures)) == 1:
        return figures[0]
    from scipy.special import stdtrit

    values, lows, highs = np.transpose(figures)
    mean, between = float(values.mean()), float(stdtrit(count - 1, 0.975) * values.std(ddof=1)) / math.sqrt(count)
    below, above = (max(between, float(np.linalg.norm(values - bounds)) / count) for bounds in (lows, highs))
    return mean, max(mean - below, limits[0]), min(mean + above, limits[1])


def bounded_time_to_solution(step_cost: Sequence[float], steps: Sequence[float], rate: Sequence[float]) -> Bounded:
    """The time to solution, from estimates and bounds of a step's cost, a trial's steps and the success rate."""
    cases = zip(step_cost, steps, (rate[0], rate[2], rate[1]), strict=True)
    estimate, low, high = (time_to_solution(cost * length, chance) for cost, length, chance in cases)
    return estimate, low, high
