"""The random numbers that a rule asks for."""

from typing import Any, NamedTuple

from mfsim.dynamics import Dynamics
from mfsim.dynamics.rules import random_numbers
from mfsim.lanes import Index, Lanes, Table, normal, record, uniform
from mfsim.network import Outputs

Keys = tuple[Lanes, Lanes]
_STREAMS_APART = 0x632BE5AB  # added to a trial's key for each further number of a neuron's step


@record
class Zero(NamedTuple):
    def draw(self, keys: Keys, step: int, i: Index, model: Lanes) -> float:
        return 0.0


@record
class Normal(NamedTuple):
    neurons: Table
    stream: int
    origin: int

    def draw(self, keys: Keys, step: int, i: Index, model: Lanes) -> Lanes:
        return normal((keys[0], keys[1] ^ self.stream), self.origin + step, self.neurons[i], model)


@record
class Uniform(NamedTuple):
    neurons: Table
    stream: int
    origin: int

    def draw(self, keys: Keys, step: int, i: Index, model: Lanes) -> Lanes:
        return uniform((keys[0], keys[1] ^ self.stream), self.origin + step, self.neurons[i], model)


@record
class NoMore(NamedTuple):
    def draw(self, keys: Keys, step: int, i: Index, model: Lanes) -> tuple[()]:
        return ()


@record
class AndThen(NamedTuple):
    first: Any
    rest: Any

    def draw(self, keys: Keys, step: int, i: Index, model: Lanes) -> tuple[Lanes, ...]:
        return (self.first.draw(keys, step, i, model),) + self.rest.draw(keys, step, i, model)  # noqa: RUF005


def draws(dynamics: Dynamics, outputs: Outputs, neurons: Table, origin: int) -> Any:
    """What draws one number, or a tuple of them. The compiler drops any that the rule does not use."""

    def of(kinds: str | tuple[str, ...], place: int) -> Any:
        if isinstance(kinds, tuple):
            return AndThen(of(kinds[0], place), of(kinds[1:], place + 1)) if kinds else NoMore()
        if kinds == "noise" and not dynamics.noise:
            return Zero()
        return (Uniform if kinds == "uniform" else Normal)(neurons, place * _STREAMS_APART % 2**32, origin)

    return of(random_numbers(dynamics.rule(outputs)), 0)
