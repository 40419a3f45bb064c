"""The random numbers that a rule asks for."""

from functools import cache
from typing import NamedTuple

from mfsim.dynamics import Dynamics
from mfsim.dynamics.rules import random_numbers
from mfsim.engine.stepping.traversal import Keys, RandomNumbers
from mfsim.engine.tables.local_network import LONGEST_STRETCH, LocalNetwork
from mfsim.lanes import Index, Lanes, Table, fraction, neuron_keys, normal, record, step_bits

_STREAMS_APART = 0x632BE5AB  # added to a trial's key for each further number of a neuron's step


@record
class Zero(NamedTuple):
    """Stands for noise of strength 0, which need not be drawn."""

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
    key: int  # tells this stream from the neuron's others
    origin: int  # the steps of earlier runs that this one goes on from
    numbers: Table  # those that have been drawn, by their place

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
    """A tuple of random numbers is a chain of these, so that the compiler knows their number."""

    first: RandomNumbers
    rest: RandomNumbers

    def draw(self, keys: Keys, step: int, i: Index, place: Index) -> None:
        self.first.draw(keys, step, i, place)
        self.rest.draw(keys, step, i, place)

    def drawn(self, place: Index) -> tuple[Lanes, ...]:
        return (self.first.drawn(place),) + self.rest.drawn(place)  # noqa: RUF005


def random_numbers_of(dynamics: Dynamics, local: LocalNetwork, origin: int) -> RandomNumbers:
    """The numbers that the dynamics' rule names, for a run that goes on from so many earlier steps."""
    keys = cache(lambda: neuron_keys(local.numbers))

    def streams(kinds: str | tuple[str, ...], number: int) -> RandomNumbers:
        if kinds == ():
            return NoMore()
        if isinstance(kinds, tuple):
            return AndThen(streams(kinds[0], number), streams(kinds[1:], number + 1))
        if kinds == "noise" and not dynamics.noise:
            return Zero()
        return RandomStream(
            distribution=Uniform() if kinds == "uniform" else Normal(),
            neurons=keys(),
            key=number * _STREAMS_APART % 2**32,
            origin=origin,
            numbers=local.table(LONGEST_STRETCH * local.tiling.span),
        )

    return streams(random_numbers(dynamics.rule(local.outputs)), 0)
