"""What a sweep records of its points before they run: the values that they use, and what a reader should know."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from mfsim.config import Tables, plain
from mfsim.results.analysis.points import Outline
from mfsim.results.text.values import describe, distinct, flattened, listed
from mfsim.studies.sweeping.axes import Grid, is_open

_MOST_GROUPS, _MOST_NAMED = 2, 4  # of coinciding points that a note spells out, and of the points in each


class Resolved(NamedTuple):
    """A point with no setting left open."""

    given: dict[str, Any]  # by axis
    config: Tables
    ranks: int | None
    key: str
    effect: str  # as the key, but equal for all settings that mean the same


def outline_of(base: Tables, grid: Grid, points: list[Resolved], begun_with: str) -> Outline:
    names = grid.names
    values, asked = map(list, zip(*(_axis_values(point, names) for point in points), strict=True))
    used = [dict(flattened(point.config, depth=1)) for point in points]
    axes = {name: distinct([point[name] for point in values]) for name in names}
    modules = [settings["modules.count"] for settings in used]
    follows = all(point.ranks == count for point, count in zip(points, modules, strict=True))
    swept = {".".join(name.split(".")[:2]) for name in axes}
    automatic = {
        name: [settings.get(name) for settings in used]
        for name in dict.fromkeys(name for settings in used for name in settings)
        if name not in swept and len({repr(settings[name]) for settings in used if name in settings}) > 1
    }
    keys = [point.key for point in points]
    case = follows if "ranks" in axes else None
    ensemble = grid.average, _cells(points, grid.average)
    outline = Outline(plain(base), axes, values, keys, modules, case, automatic, [], asked, begun_with, *ensemble)
    written = {name for name, value in flattened(base, depth=1) if value is not None}
    outline.notes.extend([*_on_modules(outline), *_on_values(outline, written), *_on_coincidence(outline, points)])
    return outline


def _axis_values(point: Resolved, names: list[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The axis values that run, and those that were asked for where they differ.

    What is not a number stays as written.
    """
    used = dict(flattened(point.config)) | dict(flattened(point.config, depth=1)) | {"ranks": point.ranks}
    written = {name: plain(value) for name, value in point.given.items() if name == "case" or not is_open(value)}
    asked = {name: value for name, value in written.items() if _are_other_numbers(value, used.get(name))}
    return {name: written[name] if name in written.keys() - asked else used.get(name) for name in names}, asked


def _cells(points: list[Resolved], average: list[str]) -> list[int]:
    """The pooled row of each point. It goes by the values as written, since open ones can follow the instance."""
    rows: dict[str, int] = {}
    labels = (repr({axis: plain(v) for axis, v in point.given.items() if axis not in average}) for point in points)
    return [rows.setdefault(label, len(rows)) for label in labels] if average else []


def _are_other_numbers(first: Any, second: Any) -> bool:
    return isinstance(first, int | float) and isinstance(second, int | float) and first != second


def _on_modules(outline: Outline) -> Iterator[str]:
    axes, modules = outline.axes, outline.modules
    if outline.modules_follow_ranks:
        yield "The module count follows the ranks, so the ranks change the results as well as the speed."
    elif "ranks" in axes:
        count = f"at {modules[0]}" if len(set(modules)) == 1 else "as the settings give it"
        yield f"The module count stays fixed {count}, so the ranks change only the speed."
    if "ranks" in axes and 1 not in axes["ranks"]:
        yield "No point has one rank, so there are no speed-ups."
    if max(modules) == 1 and any(name.startswith("exchange.") for name in axes):
        yield "Every point has one module, so nothing is exchanged. Set modules.count."


def _on_values(outline: Outline, written: set[str]) -> Iterator[str]:
    varying = [name for name in outline.automatic if name != "modules.count"]
    if automatic := [name for name in varying if name not in written]:
        yield f"These automatic settings vary along the sweep; set them to hold them: {', '.join(automatic)}."
    if given := [name for name in varying if name in written]:
        yield f"These settings are given once, but follow the step or t_max, and so vary: {', '.join(given)}."
    if changes := [
        (abs(values[name] - value) / (abs(value) or 1), f"{name} = {value:g} as {values[name]:g}")
        for values, asked in zip(outline.values, outline.asked, strict=True)
        for name, value in asked.items()
    ]:
        count = len({text for _, text in changes})
        which = f"{count:,} differ from those asked for, and most of all " * (count > 1)
        yield f"Times run in whole steps, and are shown as they run: {which}{max(changes)[1]}."


def _on_coincidence(outline: Outline, points: list[Resolved]) -> Iterator[str]:
    alike, asked = defaultdict(list), outline.as_asked()
    for k, point in enumerate(points):
        alike[point.effect].append(k)
    groups = [some for some in alike.values() if len(some) > 1]
    if named := [listed([f"{k} ({describe(asked[k])})" for k in some], _MOST_NAMED, " = ") for some in groups]:
        yield f"These points coincide, so their results are the same: {listed(named, _MOST_GROUPS)}."
