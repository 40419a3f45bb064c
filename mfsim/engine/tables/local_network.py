"""One rank's share of a network, split into what acts inside modules and what acts between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from mfsim.engine.tables.module_rows import ModuleRows
from mfsim.engine.tables.state import MOTION_ROWS, State
from mfsim.engine.tables.tiling import Tiling
from mfsim.exchange.decomposition import Decomposition
from mfsim.exchange.halo import HaloPlan
from mfsim.exchange.placement import place
from mfsim.lanes import Rows, Span, aligned_rows
from mfsim.network import Network, Outputs, Share
from mfsim.network.layouts import Layout
from mfsim.network.operators.outputs import ForEachOutput, OneOutput, split_for_each, with_rows_for_each
from mfsim.network.stretches import Stretches
from mfsim.network.term import Operator, summed
from mfsim.transport import Group

LONGEST_STRETCH = 64  # vectors, so that a stretch stays in the nearest cache from one pass to the next

_NEAR_BYTES = 6 * 2**20  # of frames, up to which the near caches hold them and what comes with them


@dataclass(frozen=True, kw_only=True)
class LocalNetwork:
    """One rank's share of the network.

    Where a neuron has several outputs, each has a row of its own and counts as a neuron here.
    """

    size: int  # the neurons of the whole network
    outputs: Outputs
    site: int  # neurons that give one answer
    output_count: int
    tiling: Tiling
    share: Share
    inner: Operator  # the couplings within each module
    conservative: Operator  # the part of `inner` that has an energy
    outer: Operator  # the couplings from other modules, which make θ^ex
    bias: np.ndarray
    numbers: np.ndarray  # each row's neuron as the user counts them, by which its random numbers are keyed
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
        """Collective. Split each term of the network for the modules of this rank.

        With `sequential_neurons`, neurons see the updates made earlier in the same step. With `only_signs`, every
        output is exactly ±1.
        """
        modules = ranks.modules_of(team.rank)
        neurons, owners = place(network, module_of, modules, tiling.span, any_order=not sequential_neurons)
        stretches = None
        if output_count > 1:
            neurons, owners = with_rows_for_each(neurons, owners, output_count, tiling.span)
            module_of = cast(Any, ForEachOutput(module_of, output_count))
        elif not sequential_neurons:
            stretches = _stretches(network, neurons, owners, tiling.span, team)
        share = Share(
            module_of=module_of,
            modules=modules,
            module_count=ranks.modules,
            neurons=neurons,
            owners=owners,
            dtype=tiling.dtype,
            width=tiling.width,
            span=tiling.span,
            sequential_neurons=sequential_neurons,
            only_signs=only_signs,
            stretches=stretches,
        )
        by_output = [share]
        if output_count > 1:
            by_output = [OneOutput(share, output, output_count) for output in range(output_count)]
        with team.agreed():
            inner, outer = zip(*(split_for_each(term, by_output) for term in network.terms), strict=True)
        heard = share.heard
        return cls(
            size=network.size * output_count,
            outputs=network.outputs,
            site=network.site if network.outputs is Outputs.POTTS else output_count,
            output_count=output_count,
            tiling=tiling,
            share=share,
            inner=summed(inner),
            conservative=summed([part for part, term in zip(inner, network.terms, strict=True) if term.has_energy]),
            outer=summed(outer),
            bias=by_output[0].spread(network.bias),
            numbers=(neurons // output_count).astype(np.uint32) if output_count > 1 else neurons.view(np.uint32),
            live=share.mask,
            halo=HaloPlan.of(heard, ranks.member_of(module_of[heard]), share.address, team),
            only_lists=all(term.is_local for term in network.terms) and output_count == network.site == 1,
        )

    @cached_property
    def rows(self) -> ModuleRows:
        index = Span(self.tiling.span) if self.tiling.span > 1 else 0
        return ModuleRows(self.share.bounds(self.share.owners), index)

    @property
    def outgrows_cache(self) -> bool:
        """Whether the frames of one tile are more than the near caches hold."""
        row_bytes = self.tiling.width * self.tiling.dtype.itemsize
        return len(self.share.neurons) * self.tiling.depth * row_bytes > _NEAR_BYTES

    def of_sites(self, by_row: np.ndarray) -> np.ndarray:
        """The entry of each site's first row."""
        return by_row.reshape(-1, self.site, self.tiling.span)[:, 0].ravel() if self.site > 1 else by_row

    @cached_property
    def site_numbers(self) -> np.ndarray:
        return self.of_sites(self.share.neurons) // self.site if self.site > 1 else self.share.neurons

    @cached_property
    def leading(self) -> np.ndarray | None:
        """A mask like `live`, but with 1 only for each neuron's first output."""
        if self.output_count == 1:
            return self.live
        return (self.share.neurons % self.output_count == 0).astype(self.tiling.dtype)

    @property
    def answer_type(self) -> np.dtype:
        kinds = {Outputs.REAL: self.tiling.dtype, Outputs.POTTS: np.dtype(np.uint16)}
        return kinds.get(self.outputs, np.dtype(np.uint8))

    @property
    def module_places(self) -> int:
        """The rows of a table that has a measurement for each module."""
        return len(self.share.modules) * self.tiling.span

    def table(self, *shape: int, dtype: np.typing.DTypeLike | None = None) -> Rows:
        """Zeros of this shape, with a last axis for the lanes, by default in the run's precision."""
        return aligned_rows((*shape, self.tiling.width), self.tiling.dtype if dtype is None else dtype)

    def new_state(self, tiles: int, variables: int, slots: int) -> State:
        return State(
            frames=self.table(tiles, self.tiling.depth, len(self.share.frame)),
            variables=tuple(self.table(tiles, len(self.share.neurons)) for _ in range(variables)),
            theta_ex=self.table(tiles, slots + 1, len(self.share.theta_ex)),
            motion=self.table(tiles, MOTION_ROWS, self.module_places),
            keys=self.table(tiles, 2, dtype=np.uint32),
        )


def _stretches(network: Network, neurons: np.ndarray, owners: np.ndarray, span: int, team: Group) -> Stretches | None:
    """Collective. Stretches change the order of sums, so all modules have them or none, whatever their ranks."""
    if not (network.board and network.has_lines):
        return None
    stretches = Stretches.of(neurons, owners, network.board[1])
    unsuited_ranks = team.total([not stretches.suit(owners, span)])[0]
    return None if unsuited_ranks else stretches.cut(LONGEST_STRETCH * span)
