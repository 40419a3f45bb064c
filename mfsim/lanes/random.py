"""Random numbers as a hash of (seed, trial, neuron, step), so that no layout or rank count changes them."""

import math
import zlib

import numpy as np

from mfsim.lanes.arithmetic import Lanes, as_float, sqrt
from mfsim.lanes.compiler import inline
from mfsim.lanes.functions import log, small_sin

_GOLDEN = 0x9E3779B9


def split_mix(seed: int | list[int], places: np.ndarray) -> np.ndarray:
    """64 random bits for each of these places in the sequence of the SplitMix64 generator."""
    return _split_mix(np.random.SeedSequence(seed).generate_state(1, np.uint64), places)


def trial_keys(seed: int, trials: np.ndarray) -> np.ndarray:
    """Two 32-bit words for each trial, shape (2, trials)."""
    z = split_mix(seed, trials)
    return np.array([z >> 32, z & 0xFFFFFFFF], np.uint32)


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
def _bits(keys: tuple[Lanes, Lanes], step: int, neuron: Lanes) -> Lanes:
    moment = _mix(keys[0] + step * _GOLDEN)
    return _mix(_mix(keys[1] + neuron * _GOLDEN) ^ moment)


@inline
def _fraction(bits: Lanes, model: Lanes) -> Lanes:
    return as_float(bits >> 8 | 1, model) * 2.0**-24


@inline
def uniform(keys: tuple[Lanes, Lanes], step: int, neuron: Lanes, model: Lanes) -> Lanes:
    """Uniform strictly inside (0, 1), in the precision of `model`."""
    return _fraction(_bits(keys, step, neuron), model)


@inline
def normal(keys: tuple[Lanes, Lanes], step: int, neuron: Lanes, model: Lanes) -> Lanes:
    """Standard normal, by the method of Box and Muller."""
    bits = _bits(keys, step, neuron)
    angle = math.pi * (_fraction(bits * _GOLDEN, model) - 0.5)
    return sqrt(-2 * log(_fraction(bits, model))) * small_sin(angle)
