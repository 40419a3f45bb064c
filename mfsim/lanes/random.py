"""Random numbers as a hash of (seed, trial, neuron, step), so that no layout or rank count changes them."""

import math
import zlib

import numpy as np

from mfsim.lanes.arguments import Lanes
from mfsim.lanes.marks import inline
from mfsim.lanes.primitives import as_float, by_precision, polynomial, reinterpret, sqrt

_GOLDEN = 0x9E3779B9
# Good to one part in 10⁵, which 10⁹ draws could not tell from exact.
_LOG = 5.4992462, -10.6012862, 16.1023881, -15.0551586, 7.7136147, -1.6588153  # −2 ln m / (1 − m), for m in [½, 1]
_SIN = 3.14159026, -5.16740577, 2.54400022, -0.55943500  # sin πa / a, in a² up to ¼


def split_mix(seed: int | list[int], places: np.ndarray) -> np.ndarray:
    """64 random bits for each of these places in the sequence of the SplitMix64 generator."""
    return _split_mix(np.random.SeedSequence(seed).generate_state(1, np.uint64), places)


def trial_keys(seed: int, trials: np.ndarray) -> np.ndarray:
    """Two 32-bit words for each trial, shape (2, trials)."""
    z = split_mix(seed, trials)
    return np.array([z >> 32, z & 0xFFFFFFFF], np.uint32)


def neuron_keys(neurons: np.ndarray) -> np.ndarray:
    return _mix(neurons * np.uint32(_GOLDEN))


def fixed_normal(seed: int, name: str, *place: np.ndarray) -> np.ndarray:
    """A standard normal for each place in the thing of this name, the same in every trial and at every step."""
    z = np.random.SeedSequence([seed, zlib.crc32(name.encode())]).generate_state(1, np.uint64)
    for indices in place:
        z = _split_mix(z, indices)
    radius, angle = ((z >> 32) + 0.5) / 2**32, (z & 0xFFFFFFFF) / 2**32
    return np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle)


def _split_mix(state: np.ndarray, counts: np.ndarray) -> np.ndarray:
    z = state + (counts.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> 31


@inline
def _mix(h: Lanes) -> Lanes:
    """MurmurHash3's finaliser."""
    h = (h ^ h >> 16) * 0x85EBCA6B
    h = (h ^ h >> 13) * 0xC2B2AE35
    return h ^ h >> 16


@inline
def step_bits(keys: tuple[Lanes, Lanes], step: int, neuron_key: Lanes) -> Lanes:
    """The random bits of the numbers that every step draws.

    Only the last of the three mixes is made for each neuron.
    """
    return _mix((_mix(keys[0] + step * _GOLDEN) ^ neuron_key) + _mix(keys[1] + step * _GOLDEN))


@inline
def fraction(bits: Lanes, model: Lanes) -> Lanes:
    """Uniform strictly inside (0, 1), in the precision of `model`."""
    return as_float(bits >> 8 | 1, model) * 2.0**-24


@inline
def uniform(keys: tuple[Lanes, Lanes], step: int, neuron: Lanes, model: Lanes) -> Lanes:
    """A uniform random number, for what is drawn only now and then."""
    return fraction(_mix(_mix(keys[1] + neuron * _GOLDEN) ^ _mix(keys[0] + step * _GOLDEN)), model)


@inline
def normal(bits: Lanes, model: Lanes) -> Lanes:
    """Standard normal, by the method of Box and Muller. The radius comes from a uniform m · 2⁻ⁿ."""
    digits, half = by_precision(model, (23, 126), (52, 1022))
    uniform = reinterpret(as_float(bits >> 1 | 1, model))  # times 2³¹
    n = half + 31 - (uniform >> digits)
    m = reinterpret(uniform & (1 << digits) - 1 | half << digits)
    radius = sqrt(abs(as_float(n, model) * (2 * math.log(2)) + (1 - m) * polynomial(m, _LOG)))
    angle = fraction(bits * _GOLDEN, model) - 0.5
    return radius * angle * polynomial(angle * angle, _SIN)
