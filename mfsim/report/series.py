"""Taking a sweep's table apart into panels and curves, whatever its axes."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from mfsim.errors import InputError, nearest
from mfsim.report.look import FEW, NothingToDraw
from mfsim.report.words import CASE, RANKS, T_COM, plain
from mfsim.results.sweep import Sweep

Where: TypeAlias = Mapping[str, Any] | None  # the one value to keep of some axes


def as_drawn(sweep: Sweep, where: Where, x: str | None = None) -> Sweep:
    """The sweep with its ensemble pooled, unless the caller names one of the averaged axes."""
    return sweep if {x, *(where or ())} & {*sweep.average} else sweep.pooled


def column(table: np.ndarray, name: str) -> np.ndarray:
    if name not in (names := table.dtype.names or ()):
        raise InputError(f"the sweep has no axis or column '{name}'. {nearest(name, names)}")
    return table[name]


def keys_of(table: np.ndarray, axes: Sequence[str]) -> list[tuple[str, ...]]:
    """Each row's values as text, so that one that is missing equals another that is."""
    columns = [map(plain, column(table, axis).tolist()) for axis in axes]
    return list(zip(*columns, strict=True)) if axes else [()] * len(table)


def chosen(sweep: Sweep, table: np.ndarray, where: Where) -> np.ndarray:
    """A value picks the rows that ran with it or, if there are none, those that asked for it."""
    for axis, value in where.items() if where and len(table) else ():
        points = [k for k, key in enumerate(keys_of(sweep.table, [axis])) if key == (plain(value),)]
        asked = [k for k, own in enumerate(sweep.outline.asked) if axis in own and plain(own[axis]) == plain(value)]
        table = table[np.isin(table["point"], points or asked)]
    return table


def predictions_for(sweep: Sweep, table: np.ndarray, figure: str, network: str) -> np.ndarray:
    """The predicted figure for each row, or NaN."""
    predictions, values = sweep.predict(network), np.full(len(sweep), np.nan)
    if len(predictions):
        values[predictions["point"]] = predictions[figure]
    return values[table["point"]]


def split(table: np.ndarray, axes: Sequence[str]) -> list[tuple[dict[str, Any], np.ndarray]]:
    """The values and the rows of each combination of these axes, in the sweep's order."""
    groups: dict[tuple[str, ...], list[int]] = {}
    for row, key in enumerate(keys_of(table, axes)):
        groups.setdefault(key, []).append(row)
    return [({axis: table[axis][rows[0]].item() for axis in axes}, table[rows]) for rows in groups.values()]


def free_axes(sweep: Sweep, table: np.ndarray, given: Sequence[str] = ()) -> list[str]:
    """The axes that tell apart rows which agree in the given axes. Of a paired case, its name or first setting does."""
    named = CASE in sweep.axes and sweep.table[CASE].dtype.kind in "Uf"
    kept = list(given)
    for axis in sorted(sweep.axes, key=lambda axis: (axis == CASE) * (-1 if named else 1) - (axis == RANKS) / 2):
        if len(set(keys_of(table, [*kept, axis]))) > len(set(keys_of(table, kept))):
            kept.append(axis)
    return sorted(kept[len(given) :], key=lambda axis: axis in (RANKS, T_COM))


def abscissa(sweep: Sweep, table: np.ndarray, taken: Sequence[str] = ()) -> str:
    """T_com if it varies, else the numeric setting with the most values, else any."""
    axes = free_axes(sweep, table, taken)
    if not axes:
        raise NothingToDraw("no setting varies between the points that have this figure")
    return max(axes, key=lambda a: (a == T_COM, a != RANKS, is_numeric(table[a]), len(set(keys_of(table, [a])))))


def panels(sweep: Sweep, table: np.ndarray, plotted: Sequence[str], curves: bool) -> list[dict[str, Any]]:
    """A `where` for each panel that it takes to show all rows, with or without several curves in one."""
    inner, outer = free_axes(sweep, table, plotted), []
    while inner and (not curves or (len(inner) > 1 and len(set(keys_of(table, inner))) > FEW)):
        outer.append(inner.pop(0))
    return [values for values, _ in split(table, outer)]


def is_numeric(values: np.ndarray) -> bool:
    return values.dtype.kind in "iuf" and not np.isnan(values).any()


def levels(table: np.ndarray, axis: str) -> tuple[list[str], np.ndarray]:
    """The distinct values of an axis as text, with numbers in order, and each row's index among them."""
    values = column(table, axis)
    names = list(dict.fromkeys(map(plain, (np.sort(values) if is_numeric(values) else values).tolist())))
    index = {name: k for k, name in enumerate(names)}
    return names, np.array([index[plain(value)] for value in values.tolist()], int)
