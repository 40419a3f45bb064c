"""How the rows of a run's input fall on its steps."""

from typing import Literal, NamedTuple, Self

import numpy as np
import scipy

from mfsim.engine.job.clock import MOST_STEPS
from mfsim.network.term import Matrix

_ROUNDING = 1e-6  # of a step, by which a row may seem to begin beside the start of one


class InputSegments(NamedTuple):
    """Runs of steps that get the same input. Each lies within one row, or is one step that spans several rows.

    The last segment begins when the input has ended, and has no share of any row.
    """

    starts: np.ndarray  # the first step of each segment
    shares: Matrix  # (segments, rows): the share of a segment's time for which each row is held

    @classmethod
    def of(cls, rows: int, steps_a_row: float, sampling: Literal["mean", "start"]) -> Self:
        edges = np.minimum(steps_a_row * np.arange(rows + 1), MOST_STEPS + 1)
        nearest = np.rint(edges)
        edges = np.where(np.abs(edges - nearest) < _ROUNDING * min(1, steps_a_row), nearest, edges)
        if sampling == "start":
            edges = np.ceil(edges)
        starts = np.union1d(np.floor(edges), np.ceil(edges))
        # Between two cuts, neither the row nor the segment changes.
        cuts = np.union1d(edges, starts)
        cuts = cuts[cuts <= edges[-1]]
        segment = np.searchsorted(starts, cuts[:-1], side="right") - 1
        row = np.searchsorted(edges, cuts[:-1], side="right") - 1
        share = np.diff(cuts) / np.diff(starts)[segment]
        shares = scipy.sparse.csr_array((share, (segment, row)), shape=(len(starts), rows))
        return cls(starts.astype(np.int64), shares)
