"""A column that a user's function of each run adds to a sweep's table."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from mfsim.errors import InputError
from mfsim.results.analysis.statistics import Bounded, mean_interval, pooled_mean, wilson_interval
from mfsim.results.run import Run

_UNKNOWN = (math.nan,) * 3


class AddedColumn(NamedTuple):
    figures: list[Bounded]
    is_rate: bool

    @classmethod
    def of(cls, name: str, function: Callable[[Run], Any], runs: Sequence[Run | None]) -> Self:
        results = {k: _checked(name, k, function(run)) for k, run in enumerate(runs) if run}
        figures = [_figure(results[k]) if k in results else _UNKNOWN for k in range(len(runs))]
        return cls(figures, all(values.dtype == bool for values in results.values()))

    def pooled(self, members: list[list[int]]) -> Self:
        known = ([self.figures[k] for k in points if not math.isnan(self.figures[k][0])] for points in members)
        limits = (0.0, 1.0) if self.is_rate else (-math.inf, math.inf)
        return self._replace(figures=[pooled_mean(some, limits) if some else _UNKNOWN for some in known])


def _checked(name: str, point: int, result: Any) -> np.ndarray:
    values = np.asarray(math.nan if result is None else result)
    if values.dtype.kind not in "biuf" or values.ndim > 1:
        raise InputError(
            f"the function for the column '{name}' should give a number, or one for each trial, "
            f"but at point {point} it gave {values.dtype.name} of shape {values.shape}"
        )
    return values


def _figure(values: np.ndarray) -> Bounded:
    if not len(known := values[np.isfinite(values)]):
        return _UNKNOWN
    if values.dtype == bool and values.ndim:
        return float(known.mean()), *wilson_interval(int(known.sum()), len(known))
    return mean_interval(known.astype(float))
