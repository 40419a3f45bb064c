"""One rank's share of a network, split into what acts inside modules and what acts between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from mfsim.engine.stepping.sites import STRETCH, Competing, InStretches, MultiOutput, Single, output_rows
from mfsim.engine.stepping.traversal import ModuleRows
from mfsim.engine.tables.state import State
from mfsim.engine.tables.tiling import Tiling
from mfsim.exchange.decomposition import Decomposition
from mfsim.exchange.halo import HaloPlan
from mfsim.exchange.placement import place
from mfsim.lanes import Rows, Span, aligned_rows
from mfsim.network import Network, Outputs, Share
from mfsim.network.layouts import Layout
from mfsim.network.outputs import ForEachOutput, OneOutput, split_for_each, with_rows_for_each
from mfsim.network.stretches import Stretches
from mfsim.network.term import Operator, summed
from mfsim.transport import Group

_NEAR_BYTES = 6 * 2**20  # of frames, up to which the near caches hold them and what comes with them


@dataclass(frozen=True)
class LocalNetwork:
    size: int  # of the whole network, with a neuron for each output
    outputs: Outputs
    site: int  # neurons that give one answer
    output_count: int
    tiling: Tiling
    share: Share
    inner: Operator
    conservative: Operator  # the part of `inner` that has an energy
    outer: Operator
    bias: np.ndarray
    numbers: np.ndarray  # each row's neuron, by which its random numbers are keyed
    live: np.ndarray | None  # where rows are padded, 1 for each neuron and 0 for the rest
    halo: HaloPlan
    only_lists: bool  # whether each neuron reads a few others, and no sums

    @classmethod
    def of(
        cls,
        network: Network,
        module_of: Layout,
        ranks: Decomposition,
        team: Group,
        tiling: Tiling,
        sequential_neurons: bool,
        output_count: int = 1,
        only_signs: bool = False,
    ) -> Self:
        """Collective. With `sequential_neurons`, neurons see the updates made earlier in the same step."""
        modules = ranks.modules_of(team.rank)
        neurons, owners = place(network, module_of, modules, tiling.span, any_order=not sequential_neurons)
        if output_count > 1:
            neurons, owners = with_rows_for_each(neurons, owners, output_count, tiling.span)
            module_of = cast(Any, ForEachOutput(module_of, output_count))
        stretches = (
            None if sequential_neurons or output_count > 1 else _stretches(network, neurons, owners, tiling.span, team)
        )
        shape = tiling.dtype, tiling.width, tiling.span
        share = Share(
            module_of, modules, ranks.modules, neurons, owners, *shape, sequential_neurons, only_signs, stretches
        )
        views: list[Share] = [OneOutput(share, k, output_count) for k in range(output_count) if output_count > 1] or [
            share
        ]
        with team.agreed():
            inner, outer = zip(*(split_for_each(term, views) for term in network.terms), strict=True)
        heard = share.heard
        return cls(
            network.size * output_count,
            network.outputs,
            network.site if network.outputs is Outputs.POTTS else output_count,
            output_count,
            tiling,
            share,
            summed(inner),
            summed([part for part, term in zip(inner, network.terms, strict=True) if term.has_energy]),
            summed(outer),
            views[0].spread(network.bias),
            (neurons // output_count).astype(np.uint32) if output_count > 1 else neurons.view(np.uint32),
            share.mask,
            HaloPlan.of(heard, ranks.member_of(module_of[heard]), share.address, team),
            all(term.is_local for term in network.terms) and output_count == network.site == 1,
        )

    @cached_property
    def rows(self) -> ModuleRows:
        return ModuleRows(self.share.bounds(self.share.owners), Span(self.tiling.span) if self.tiling.span > 1 else 0)

    @property
    def outgrows_cache(self) -> bool:
        return (
            len(self.share.neurons) * self.tiling.depth * self.tiling.width * self.tiling.dtype.itemsize > _NEAR_BYTES
        )

    @property
    def sites(self) -> Any:
        if self.outputs is Outputs.POTTS:
            return Competing(self.site)
        threshold = np.nan if self.outputs is Outputs.REAL else self.outputs.middle
        if stretches := self.share.stretches:
            span, bounds = self.tiling.span, self.share.bounds(self.share.owners[stretches.rows])
            live = np.repeat(np.array([1, 0], self.tiling.dtype), span) if span > 1 else None
            return InStretches(Single(threshold), bounds, stretches.rows, stretches.rows + stretches.lengths, live)
        return Single(threshold) if self.output_count == 1 else MultiOutput(threshold, self.output_rows)

    def of_sites(self, by_row: np.ndarray) -> np.ndarray:
        """The entry of each site's first row."""
        return by_row.reshape(-1, self.site, self.tiling.span)[:, 0].ravel() if self.site > 1 else by_row

    @cached_property
    def site_numbers(self) -> np.ndarray:
        return self.of_sites(self.share.neurons) // self.site if self.site > 1 else self.share.neurons

    @property
    def output_rows(self) -> Any:
        return output_rows(self.output_count)

    @cached_property
    def leading(self) -> np.ndarray | None:
        """As `live`, but 1 for each neuron's first output alone."""
        if self.output_count == 1:
            return self.live
        return (self.share.neurons % self.output_count == 0).astype(self.tiling.dtype)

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


def _stretches(network: Network, neurons: np.ndarray, owners: np.ndarray, span: int, team: Group) -> Stretches | None:
    """They change the order of sums, so all modules have them or none, whatever their ranks."""
    if not (network.board and network.has_lines):
        return None
    stretches = Stretches.of(neurons, owners, network.board[1])
    return None if team.total([not stretches.suit(owners, span)])[0] else stretches.cut(STRETCH * span)
