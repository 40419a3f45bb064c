"""Which mail rows cross between which ranks: planned once, from what the terms listen to."""

from dataclasses import dataclass

import numpy as np

from mfsim.exchange.deal import Deal
from mfsim.network import Share
from mfsim.network.share import PADDING
from mfsim.transport import Group


@dataclass(frozen=True)
class Route:
    incoming: dict[int, np.ndarray]  # for each rank that this one hears from, the mail rows that it fills
    outgoing: dict[int, np.ndarray]
    totals: int  # sums that all ranks reduce
    outputs_heard: int  # in one exchange, over all modules of the network

    @classmethod
    def plan(cls, share: Share, deal: Deal, team: Group) -> "Route":
        wanted = np.flatnonzero(share.mail_row_of != PADDING)
        holder = deal.member_of(share.module_of[wanted])
        order = np.argsort(holder, kind="stable")
        requests = np.split(wanted[order], np.searchsorted(holder[order], np.arange(1, team.size)))
        requests[team.rank] = wanted[:0]

        def rows(lists: list[np.ndarray]) -> dict[int, np.ndarray]:
            return {rank: share.address(neurons) for rank, neurons in enumerate(lists) if len(neurons)}

        totals = sum(sums.totals for sums in share.pooled)
        return cls(rows(requests), rows(team.alltoall(requests)), totals, sum(team.allgather(share.outputs_heard())))

    def bytes_between_modules(self, modules: int, output_bits: int, sum_bytes: int) -> float:
        """For one trial and one exchange. A reduction moves each sum 2(M − 1) times, in and back out."""
        return self.outputs_heard * output_bits / 8 + 2 * (modules - 1) * self.totals * sum_bytes
