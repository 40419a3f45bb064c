"""The random numbers that a rule asks for."""

from functools import cache
from typing import Any, NamedTuple

from mfsim.dynamics import Dynamics
from mfsim.dynamics.rules import random_numbers
from mfsim.engine.stepping.sites import STRETCH
from mfsim.engine.tables.local_network import LocalNetwork
from mfsim.lanes import Index, Lanes, Table, fraction, neuron_keys, normal, record, step_bits

Keys = tuple[Lanes, Lanes]
_STREAMS_APART = 0x632BE5AB  # added to a trial's key for each further number of a neuron's step


@record
class Zero(NamedTuple):
    def draw(self, keys: Keys, step: int, i: Index, place: Index) -> None:
        pass

    def drawn(self, place: Index) -> float:
        return 0.0


@record
class Normal(NamedTuple):
    def of(self, bits: Lanes, model: Lanes) -> Lanes:
        return normal(bits, model)


@record
class Uniform(NamedTuple):
    def of(self, bits: Lanes, model: Lanes) -> Lanes:
        return fraction(bits, model)


@record
class RandomStream(NamedTuple):
    distribution: Normal | Uniform
    neurons: Table  # each row's key
    key: int
    origin: int
    numbers: Table

    def draw(self, keys: Keys, step: int, i: Index, place: Index) -> None:
        bits = step_bits((keys[0], keys[1] ^ self.key), self.origin + step, self.neurons[i])
        self.numbers[place] = self.distribution.of(bits, self.numbers[place])

    def drawn(self, place: Index) -> Lanes:
        return self.numbers[place]


@record
class NoMore(NamedTuple):
    def draw(self, keys: Keys, step: int, i: Index, place: Index) -> None:
        pass

    def drawn(self, place: Index) -> tuple[()]:
        return ()


@record
class AndThen(NamedTuple):
    first: Any
    rest: Any

    def draw(self, keys: Keys, step: int, i: Index, place: Index) -> None:
        self.first.draw(keys, step, i, place)
        self.rest.draw(keys, step, i, place)

    def drawn(self, place: Index) -> tuple[Lanes, ...]:
        return (self.first.drawn(place),) + self.rest.drawn(place)  # noqa: RUF005


def draws(dynamics: Dynamics, local: LocalNetwork, origin: int) -> Any:
    """What draws neuron i's number, or a tuple of them, and keeps it in a `place` until the rule takes it."""
    keys = cache(lambda: neuron_keys(local.numbers))

    def of(kinds: str | tuple[str, ...], stream: int) -> Any:
        if isinstance(kinds, tuple):
            return AndThen(of(kinds[0], stream), of(kinds[1:], stream + 1)) if kinds else NoMore()
        if kinds == "noise" and not dynamics.noise:
            return Zero()
        distribution, numbers = Uniform() if kinds == "uniform" else Normal(), local.table(STRETCH * local.tiling.span)
        return RandomStream(distribution, keys(), stream * _STREAMS_APART % 2**32, origin, numbers)

    return of(random_numbers(dynamics.rule(local.outputs)), 0)
