"""A link rule: send an output only once it has moved by more than a threshold. See docs/exchange.md."""

from typing import NamedTuple

from pydantic import Field

import mfsim
from mfsim.exchange.links import LinkRule
from mfsim.lanes import record, where


@record
class OnChangeRule(NamedTuple):
    threshold: float

    def start(self, x):
        return x, ()

    def renew(self, x, published, state, chance):
        return where(abs(x - published) >= self.threshold, x, published), ()


@mfsim.register
class OnChange(LinkRule):
    kind: str = "on_change"
    threshold: float = Field(0.05, ge=0)

    def rule(self):
        return OnChangeRule
