"""One rank's share of a network, split into what acts inside modules and what acts between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from mfsim.engine.state import State
from mfsim.engine.tiling import Tiling
from mfsim.engine.traversal import Competing, ModuleRows, Single
from mfsim.exchange.decomposition import Decomposition
from mfsim.exchange.halo import HaloPlan
from mfsim.exchange.placement import place
from mfsim.lanes import Rows, Span, aligned_rows
from mfsim.network import Network, Outputs, Share
from mfsim.network.rows import PADDING
from mfsim.network.term import Operator, summed
from mfsim.transport import Group


@dataclass(frozen=True)
class LocalNetwork:
    size: int  # of the whole network
    outputs: Outputs
    site: int  # neurons that give one answer
    tiling: Tiling
    share: Share
    inner: Operator
    conservative: Operator  # the part of `inner` that has an energy
    outer: Operator
    bias: np.ndarray
    numbers: np.ndarray  # each row's neuron, by which its random numbers are keyed
    live: np.ndarray | None  # where rows are padded, 1 for each neuron and 0 for the rest
    halo: HaloPlan

    @classmethod
    def of(
        cls, network: Network, module_of: np.ndarray, ranks: Decomposition, team: Group, tiling: Tiling, in_turn: bool
    ) -> Self:
        """Collective. With `in_turn`, neurons see the updates made earlier in the same step."""
        modules = ranks.modules_of(team.rank)
        neurons, owners = place(network, module_of, modules, tiling.span, any_order=not in_turn)
        share = Share(
            module_of, modules, ranks.modules, neurons, owners, tiling.dtype, tiling.width, tiling.span, in_turn
        )
        with team.agreed():
            inner, outer = zip(*(term.split(share) for term in network.terms), strict=True)
        heard = share.heard
        return cls(
            network.size,
            network.outputs,
            network.site if network.outputs is Outputs.POTTS else 1,
            tiling,
            share,
            summed(inner),
            summed([part for part, term in zip(inner, network.terms, strict=True) if term.has_energy]),
            summed(outer),
            share.spread(network.bias),
            np.maximum(neurons, 0).astype(np.uint32),
            (neurons != PADDING).astype(tiling.dtype) if tiling.span > 1 else None,
            HaloPlan.of(heard, ranks.member_of(module_of[heard]), share.address, team),
        )

    @cached_property
    def rows(self) -> ModuleRows:
        return ModuleRows(self.share.bounds(self.share.owners), Span(self.tiling.span) if self.tiling.span > 1 else 0)

    @property
    def sites(self) -> Any:
        if self.outputs is Outputs.POTTS:
            return Competing(self.site)
        return Single(np.nan if self.outputs is Outputs.REAL else self.outputs.middle)

    @property
    def answer_type(self) -> np.dtype:
        kinds = {Outputs.REAL: self.tiling.dtype, Outputs.POTTS: np.dtype(np.uint16)}
        return kinds.get(self.outputs, np.dtype(np.uint8))

    @property
    def figure_rows(self) -> int:
        """In a table with a figure for each module."""
        return len(self.share.modules) * self.tiling.span

    def table(self, *shape: int, dtype: np.typing.DTypeLike | None = None) -> Rows:
        return aligned_rows((*shape, self.tiling.width), self.tiling.dtype if dtype is None else dtype)

    def new_state(self, tiles: int, variables: int, slots: int) -> State:
        return State(
            self.table(tiles, self.tiling.depth, len(self.share.frame)),
            tuple(self.table(tiles, len(self.share.neurons)) for _ in range(variables)),
            self.table(tiles, slots + 1, len(self.share.theta_ex)),
            self.table(tiles, 3, self.figure_rows),
            self.table(tiles, 2, dtype=np.uint32),
        )
