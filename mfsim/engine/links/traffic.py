"""The bytes that pass between modules, counted as if each module had a rank."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from mfsim.engine.job.clock import Clock
from mfsim.engine.job.job import Job
from mfsim.engine.tables.local_network import LocalNetwork
from mfsim.exchange.halo import PooledParts, sum_type
from mfsim.exchange.links import Quantizer
from mfsim.exchange.schedule import NEVER, ExchangeSchedule
from mfsim.network.term import Matrix
from mfsim.transport import Group


class Traffic(NamedTuple):
    """The bytes that one publication takes from each module (column) to each (row), on near links and any far ones."""

    clock: Clock
    levels: list[Matrix]

    @classmethod
    def of(cls, job: Job, local: LocalNetwork, team: Group) -> "Traffic":
        """Collective. Only the team's first rank learns the levels."""
        share, clock, count, per_rack = local.share, job.clock, job.modules, job.config.modules.per_rack
        if count == 1:
            return cls(clock, [np.zeros((1, 1))] if team.rank == 0 else [])
        schedules, parts = (clock.exchange, clock.far), PooledParts.of(share)
        out_of_phase = any(len(schedule.events) > 1 for schedule in schedules)
        pooled = np.array([parts.module + share.modules.start, parts.total])[:, : None if out_of_phase else 0]
        if not (ranks := team.gather((share.outputs_heard(), pooled))):
            return cls(clock, [])
        counts, *pairs = np.hstack([[heard.data, *heard.coords] for heard, _ in ranks]).astype(np.int64)
        outputs, pooled = (
            scipy.sparse.csr_array((counts, pairs), (count, count)),
            np.hstack([some for _, some in ranks]),
        )
        members = scipy.sparse.csr_array((np.ones(pooled.shape[1]), tuple(pooled)), (count, max(share.totals, 1)))
        rack_of, levels = np.arange(count) // (per_rack or count), []
        for far, (link, schedule) in enumerate(
            zip(job.config.exchange.levels(count, per_rack), schedules, strict=False)
        ):
            if len(schedule.events) > 1:  # each part goes straight to the other modules of its group
                sums = _on_level(members @ members.T, rack_of, far)
            else:
                sums = share.totals * _reductions(rack_of, far)
            packed = _on_level(outputs, rack_of, far) * (link.bits or 8 * share.dtype.itemsize) / 8
            levels.append(packed + sums * sum_type(share, Quantizer.of(local.outputs, link.bits)).itemsize)
        return cls(clock, levels)

    def by_module(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each module has sent, and received, in trials of these lengths. The columns are near and far."""
        sent, received = np.zeros((2, self.levels[0].shape[0], 2))
        for k, (level, schedule) in enumerate(zip(self.levels, (self.clock.exchange, self.clock.far), strict=False)):
            times = publications(schedule, steps * self.clock.ticks_per_step)
            sent[:, k], received[:, k] = level.sum(axis=0) * times, level @ times
        return sent, received


def publications(schedule: ExchangeSchedule, ticks: Sequence[int] | np.ndarray) -> np.ndarray:
    """The number of publications that each module makes in all trials of these lengths."""
    if schedule.period == NEVER:
        return np.zeros(len(schedule.phases), int)
    periods, rests = np.divmod(ticks, schedule.period)
    return periods.sum() + len(rests) - np.searchsorted(np.sort(rests), schedule.phases, "right")


def _on_level(pairs: Matrix, rack_of: np.ndarray, far: int) -> Matrix:
    pairs = pairs.tocoo()
    kept = ((rack_of[pairs.row] != rack_of[pairs.col]) == far) & (pairs.row != pairs.col)
    return scipy.sparse.csr_array((pairs.data * kept, (pairs.row, pairs.col)), pairs.shape)


def _reductions(rack_of: np.ndarray, far: int) -> Matrix:
    """How often a sum passes between two modules, as it goes twice round a rack, or round the racks."""
    modules, sizes = np.arange(len(rack_of)), np.bincount(rack_of)[rack_of]
    firsts = np.searchsorted(rack_of, rack_of)
    if far:
        racks = rack_of[-1] + 1
        following = (rack_of + 1) % racks
        receivers = np.searchsorted(rack_of, following) + (modules - firsts) % np.bincount(rack_of)[following]
        shares = 2 * (racks - 1) / racks / sizes
    else:
        receivers, shares = firsts + (modules - firsts + 1) % sizes, 2 * (sizes - 1) / sizes
    return scipy.sparse.csr_array((shares, (receivers, modules)), (len(modules), len(modules)))
