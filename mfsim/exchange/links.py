"""What a link between modules does to the outputs that it carries.

Other modules know only a module's *published* copy of its outputs. A link rule says how that is renewed. Like a
dynamics it is a section of settings and a `@record`, whose fields are floats named after those settings, whose class
attribute `variables` names anything it remembers of each neuron, and which has two methods on lanes:

- `start(x)` returns the first copy of an output x, and the state;
- `renew(x, published, state, chance)` returns the next copy and state. `chance` is uniform in (0, 1), and is drawn once
  for each publication of a module.

A link applies its rules in order, and each is given as x what the one before it returns.
"""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple, TypeAlias

from mfsim.lanes import Lanes, clip, record, rint, where
from mfsim.network import Outputs
from mfsim.settings import Registry, Section

State: TypeAlias = tuple[Lanes, ...]


class LinkRule(Section):
    kind: str

    catches_up: ClassVar[bool] = False  # whether its copy comes to equal a steady x, so that `settled` waits for that

    @abstractmethod
    def rule(self) -> Any:
        """The class of the record."""

    def filled(self) -> Any:
        return self.rule()(*(float(getattr(self, name)) for name in self.rule()._fields))


LINK_RULES = Registry[LinkRule]("exchange.rule", __name__)


@record
class Damping(NamedTuple):
    damping: float

    variables = ("damped",)  # type: ignore[misc]

    def start(self, x: Lanes) -> tuple[Lanes, State]:
        return x, (x,)

    def renew(self, x: Lanes, published: Lanes, state: State, chance: Lanes) -> tuple[Lanes, State]:
        damped = state[0] + (1 - self.damping) * (x - state[0])
        return damped, (damped,)


@record
class Loss(NamedTuple):
    loss: float

    def start(self, x: Lanes) -> tuple[Lanes, State]:
        return x, ()

    def renew(self, x: Lanes, published: Lanes, state: State, chance: Lanes) -> tuple[Lanes, State]:
        return where(chance < self.loss, published, x), ()


@record
class Quantizer(NamedTuple):
    """Outputs as they travel, (level − zero) · unit, and the rule that rounds them so. With 0 `bits` they are exact."""

    bits: int = 0
    zero: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, outputs: Outputs, bits: int | None) -> "Quantizer":
        if bits is None:
            return cls()
        steps, extent = 2**bits - 1, outputs.high - outputs.low
        return cls(bits, -outputs.low * steps / extent, extent / steps)

    def nearest(self, x: Lanes) -> Lanes:
        return clip(rint(x / self.unit + self.zero), 0, (1 << self.bits) - 1)

    def output(self, level: Lanes) -> Lanes:
        return (level - self.zero) * self.unit

    def start(self, x: Lanes) -> tuple[Lanes, State]:
        return self.output(self.nearest(x)), ()

    def renew(self, x: Lanes, published: Lanes, state: State, chance: Lanes) -> tuple[Lanes, State]:
        return self.start(x)
