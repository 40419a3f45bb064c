"""Elementary functions on lanes, good to a few units in the last place of either precision."""

import math

from mfsim.lanes.arguments import Lanes
from mfsim.lanes.marks import inline
from mfsim.lanes.primitives import as_float, by_precision, maximum, minimum, polynomial, reinterpret, rint, sqrt, where

_LN2 = math.log(2)
# π as the nearest number of each precision, and what that leaves.
_PI_32, _PI_64 = (3.1415927410125732, -8.742278000372485e-08), (math.pi, 1.2246467991473532e-16)


def _pade(degree: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The even and odd coefficients of the P for which eʳ ≈ P(r) / P(−r)."""
    terms = [math.comb(degree, k) / math.perm(2 * degree, k) for k in range(degree + 1)]
    return tuple(terms[::2]), tuple(terms[1::2])


# Each series is as long as its precision needs. The last two are atanh(s)/s and sin(s)/s, in s².
(_EVEN_32, _ODD_32), (_EVEN_64, _ODD_64) = _pade(3), _pade(6)
_ATANH_32, _ATANH_64 = (tuple(1 / (2 * k + 1) for k in range(terms)) for terms in (5, 11))
_SIN_32, _SIN_64 = (tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(terms)) for terms in (6, 11))


@inline
def clip(x: Lanes, low: float, high: float) -> Lanes:
    return minimum(maximum(x, low), high)


@inline
def sign(x: Lanes) -> Lanes:
    """−1 below zero, else +1."""
    return where(x < 0, -1.0, 0 * x + 1)


@inline
def _exp_parts(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """(2ⁿ, e, o) with eˣ = 2ⁿ (e + o) / (e − o), for x clipped to where the result is a normal number.

    As a ratio, it shares its one division with the sigmoid or tanh around it.
    """
    limit = by_precision(x, 80.0, 700.0)
    x = clip(x, -limit, limit)
    # Adding this rounds to a whole number, and leaves n plus the exponent's bias in the lowest bits.
    rounder = by_precision(x, 1.5 * 2**23 + 127, 1.5 * 2**52 + 1023)
    shifted = x * (1 / _LN2) + rounder
    r = x - (shifted - rounder) * _LN2
    power = reinterpret(reinterpret(shifted) << by_precision(x, 23, 52))
    even = polynomial(r * r, by_precision(x, _EVEN_32, _EVEN_64))
    return power, even, r * polynomial(r * r, by_precision(x, _ODD_32, _ODD_64))


@inline
def exp(x: Lanes) -> Lanes:
    power, even, odd = _exp_parts(x)
    return power * (even + odd) / (even - odd)


@inline
def sigmoid(x: Lanes) -> Lanes:
    """1 / (1 + e⁻ˣ), which is (tanh(x/2) + 1) / 2."""
    power, even, odd = _exp_parts(-x)
    return (even - odd) / (power * (even + odd) + (even - odd))


@inline
def tanh(x: Lanes) -> Lanes:
    """Keeps its relative precision near zero, where an annealed network chooses its way."""
    power, even, odd = _exp_parts(2 * x)
    return ((power - 1) * even + (power + 1) * odd) / ((power + 1) * even + (power - 1) * odd)


@inline
def log(x: Lanes) -> Lanes:
    """The natural logarithm; zero and below count as a tiny positive number."""
    bits = reinterpret(maximum(x, by_precision(x, 1e-37, 1e-307)))
    fraction_bits = by_precision(x, 23, 52)
    exponent = (bits - by_precision(x, 0x3F3504F3, 0x3FE6A09E667F3BCD)) >> fraction_bits  # the bits of √½
    mantissa = reinterpret(bits - (exponent << fraction_bits))
    s = (mantissa - 1) / (mantissa + 1)
    return as_float(exponent, x) * _LN2 + 2 * s * polynomial(s * s, by_precision(x, _ATANH_32, _ATANH_64))


@inline
def small_sin(x: Lanes) -> Lanes:
    """The sine of x, which is right only for |x| ≤ π/2."""
    return x * polynomial(x * x, by_precision(x, _SIN_32, _SIN_64))


@inline
def _sin_beyond(x: Lanes, half_turns: Lanes, flips: Lanes) -> Lanes:
    """(−1) to the `flips`, times sin(x − π `half_turns`). It stays within ±1 where x is too large to have a phase."""
    high, low = by_precision(x, _PI_32, _PI_64)
    parity = 1 - 4 * abs(flips / 2 - rint(flips / 2))
    return minimum(1, maximum(-1, parity * small_sin(x - half_turns * high - half_turns * low)))


@inline
def sin(x: Lanes) -> Lanes:
    n = rint(x * (1 / math.pi))
    return _sin_beyond(x, n, n)


@inline
def cos(x: Lanes) -> Lanes:
    n = rint(x * (1 / math.pi) + 0.5)
    return _sin_beyond(x, n - 0.5, n)


@inline
def arccos(x: Lanes) -> Lanes:
    """The arc cosine, by Newton's method on the sine of half the angle, which is never flat."""
    half = sine = sqrt((1 - abs(x)) / 2)
    for _ in range(4):
        half -= (small_sin(half) - sine) / cos(half)
    return where(x < 0, math.pi - 2 * half, 2 * half)


@inline
def whole_power(x: Lanes, n: int) -> Lanes:
    result, square, left = where(x < 0, 1, 1), x, abs(n)
    while left:
        result, square, left = result * square if left & 1 else result, square * square, left >> 1
    return 1 / result if n < 0 else result


@inline
def real_power(x: Lanes, y: Lanes) -> Lanes:
    ones = where(x + y < 0, 1, 1)
    x, y = x * ones, y * ones
    size = where(x == 0, where(y > 0, 0, where(y < 0, math.inf, 1)), exp(y * log(abs(x))))
    return where(x >= 0, size, where(y == rint(y), size * (1 - 4 * abs(y / 2 - rint(y / 2))), math.nan))


@inline
def logit(x: Lanes) -> Lanes:
    """The inverse of `sigmoid`."""
    return log(x / (1 - x))


@inline
def entropy(p: Lanes) -> Lanes:
    """The entropy in nats of a coin that shows heads with probability p."""
    return -(p * log(p) + (1 - p) * log(1 - p))
