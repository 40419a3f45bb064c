"""Which of a sweep's points are nearest to the unsplit network, and the target that they set where there is none."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from mfsim.results.analysis.points import CASE, DONE, Outline, Record
from mfsim.results.analysis.statistics import wilson_interval

_OF_THE_TASK = "run.seed", "run.initial", "run.input", "device.seed"


def shapes_split(axis: str) -> bool:
    return axis.startswith(("exchange.", "modules.", "slurm.", "ranks"))


def shapes_instance(axis: str) -> bool:
    return axis.startswith("problem.") and axis != "problem.coupling"


def is_choice(axis: str) -> bool:
    """Whether its values are rival ways to do one task. Nobody chooses an easier instance, or a luckier seed."""
    return not (shapes_instance(axis) or axis.startswith(_OF_THE_TASK) or axis == CASE)


class Staleness(NamedTuple):
    """All that keeps modules from knowing each other's outputs, the gravest first. The unsplit network has none."""

    t_com: float = 0.0
    far_t_com: float = 0.0
    delay: float = 0.0
    distortion: float = 0.0

    @classmethod
    def of(cls, modules: int, settings: Mapping[str, Any]) -> Self:
        """Work it out from settings with dotted names."""
        if modules == 1:
            return cls()

        def given(name: str) -> list[Any]:
            return list(filter(None, (settings.get(f"exchange.{level}{name}") for level in ("", "far."))))

        rules = [v for name, v in settings.items() if name.startswith(("exchange.rule", "exchange.far.rule"))]
        in_turn = str(settings.get("exchange.order")).lower() == "sequential"
        rounding = sum(2.0 ** -int(bits) for bits in given("bits"))
        distortion = sum(map(float, given("damping") + given("loss"))) + rounding + any(rules) + in_turn
        t_com, far = settings.get("exchange.t_com") or 0.0, settings.get("exchange.far.t_com")
        return cls(float(t_com), float(t_com if far is None else far), sum(map(float, given("delay"))), distortion)


def target_of(objectives: np.ndarray, maximize: bool) -> float:
    """What the best quarter of these trials reach: hard enough to tell settings apart, and common enough to count."""
    return float(np.nanquantile(objectives, 0.75 if maximize else 0.25, method="nearest"))


def with_targets(
    outline: Outline, records: Sequence[Record], objectives_of: Callable[[Iterable[int]], Mapping[int, np.ndarray]]
) -> list[Record]:
    """An instance that has no success of its own, and is run in several ways, gets a target from its unsplit runs."""
    runs = (k for k, record in enumerate(records) if record.finished and "instances" not in record.summary)
    unrated = [k for k in runs if records[k].summary["success_rate"] is None]
    ways = outline.labels(lambda axis: is_choice(axis) and axis not in outline.average)
    groups = [
        points
        for points in outline.grouped(unrated, shapes_instance)
        if len({ways[k] for k in points}) > 1 and any(records[k].objective for k in points)
    ]
    rated, objectives = list(records), objectives_of(k for points in groups for k in points)
    for points in groups:
        usable = (k for k in points if records[k].status == DONE and records[k].objective)
        staleness = {k: Staleness.of(outline.modules[k], outline.settings(k)) for k in usable}
        least, maximize = min(staleness.values()), records[points[0]].summary["maximize"]
        target = target_of(np.concatenate([objectives[k] for k in staleness if staleness[k] == least]), maximize)
        for k in points:
            rated[k] = _rated(records[k], objectives[k], target)
    return rated


def _rated(record: Record, objectives: np.ndarray, target: float) -> Record:
    shortfalls = target - objectives if record.summary["maximize"] else objectives - target
    successes, trials = int(np.count_nonzero(shortfalls <= 1e-12 * abs(target))), len(objectives)
    rates = {"success_rate": successes / trials, "success_ci": list(wilson_interval(successes, trials))}
    traffic = {"bytes_per_solution": record.summary["bytes_sent"] / successes if successes else None}
    return replace(record, summary=record.summary | rates | traffic | {"target": target})
