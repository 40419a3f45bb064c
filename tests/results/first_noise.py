"""The noise that version 0.1.0 drew, with which its noisy runs go on as they would have."""

import math
from typing import NamedTuple

from mfsim.lanes import inline, log, record, sin, sqrt
from mfsim.lanes.random import _GOLDEN, _mix, fraction


@inline
def _normal(bits, model):
    return sqrt(-2 * log(fraction(bits, model))) * sin(math.pi * (fraction(bits * _GOLDEN, model) - 0.5))


@record
class FirstNoise(NamedTuple):
    neurons: object
    numbers: object

    def draw(self, keys, step, i, place):
        bits = _mix(_mix(keys[1] + self.neurons[i] * _GOLDEN) ^ _mix(keys[0] + step * _GOLDEN))
        self.numbers[place] = _normal(bits, self.numbers[place])

    def drawn(self, place):
        return self.numbers[place]


def draws(dynamics, local, origin):
    return FirstNoise(local.numbers, local.table(1024))
