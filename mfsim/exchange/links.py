"""What a link between modules does to the outputs that it carries."""

from typing import NamedTuple

from mfsim.lanes import Lanes, clip, record, rint
from mfsim.network import Outputs


@record
class Levels(NamedTuple):
    """Outputs as other modules see them: (level − zero) · unit. Where `bits` is 0, levels are the exact outputs."""

    bits: int = 0
    zero: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, outputs: Outputs, bits: int | None) -> "Levels":
        if bits is None:
            return cls()
        steps, extent = 2**bits - 1, outputs.high - outputs.low
        return cls(bits, -outputs.low * steps / extent, extent / steps)

    def nearest(self, x: Lanes) -> Lanes:
        return clip(rint(x / self.unit + self.zero), 0, (1 << self.bits) - 1)

    def output(self, level: Lanes) -> Lanes:
        return (level - self.zero) * self.unit
