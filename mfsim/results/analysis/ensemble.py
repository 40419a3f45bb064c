"""Pooling the instances of an ensemble, so that each setting of the other axes reads as one point."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from mfsim.results.analysis.points import DONE, Outline, Record, Timing
from mfsim.results.analysis.statistics import Bounded, pooled_mean, scaled
from mfsim.results.text.values import distinct

_AVERAGED = "trials", "bytes_sent", "bytes_sent_far"
_PER_SOLUTION = "exchanges_per_solution", "bytes_per_solution"


def pooled_outline(outline: Outline) -> Outline:
    """A time that runs as other steps on each instance is given as it was asked for."""
    cells, asked = outline.members(), outline.as_asked()
    names = [axis for axis in outline.axes if axis not in outline.average]

    def value(points: list[int], axis: str) -> Any:
        first = outline.values[points[0]][axis]
        return first if all(outline.values[k][axis] == first for k in points) else asked[points[0]][axis]

    values, firsts = [{axis: value(points, axis) for axis in names} for points in cells], [cell[0] for cell in cells]
    return replace(
        outline,
        axes={axis: distinct([own[axis] for own in values]) for axis in names},
        values=values,
        asked=[{a: asked[k][a] for a in names if asked[k][a] != own[a]} for k, own in zip(firsts, values, strict=True)],
        keys=[outline.keys[k] for k in firsts],
        modules=[outline.modules[k] for k in firsts],
        automatic={name: [column[k] for k in firsts] for name, column in outline.automatic.items()},
        average=[],
        cells=[],
    )


def pooled_record(records: Sequence[Record]) -> Record:
    """Pool the records that have finished, each with the same weight."""
    if not (finished := [record for record in records if record.finished]):
        return records[0]
    typical = next((record for record in finished if record.status == DONE), finished[0])
    tau_steps = fmean(record.tau_steps for record in finished)
    lengths = [scaled(r.trial_steps, tau_steps / r.tau_steps) for r in finished if r.trial_steps]
    objectives = [record.objective for record in finished if record.objective]
    workloads = sorted((record.workload for record in finished if record.workload), key=lambda load: load.compute)
    return replace(
        typical,
        summary=typical.summary | _pooled_summary([record.summary for record in finished]),
        trial_steps=_pooled_time(lengths),
        objective=pooled_mean(objectives) if objectives else None,
        tau_steps=tau_steps,
        timing=_pooled_timing([record.timing for record in finished if record.timing]),
        workload=workloads[len(workloads) // 2] if workloads else None,
    )


def _pooled_summary(summaries: list[dict[str, Any]]) -> dict[str, Any]:
    def known(name: str) -> list[Any]:
        return [summary[name] for summary in summaries if summary.get(name) is not None]

    pooled: dict[str, Any] = {name: round(fmean(known(name))) for name in _AVERAGED if known(name)}
    pooled |= {name: fmean(known(name)) for name in ("best_objective", "target") if known(name)}
    pooled["seconds"] = {name: fmean(own[name] for own in known("seconds")) for name in summaries[0]["seconds"]}
    if rates := [(own["success_rate"], *own["success_ci"]) for own in summaries if own["success_rate"] is not None]:
        pooled["success_rate"], *pooled["success_ci"] = pooled_mean(rates, (0.0, 1.0))
    for name in _PER_SOLUTION:  # an instance without a solution has an unknown total, and so leaves this unknown
        totals = [own[name] * own["success_rate"] for own in summaries if own.get(name) is not None]
        pooled[name] = fmean(totals) / pooled["success_rate"] if len(totals) == len(summaries) else None
    return pooled | {"instances": len(summaries)}


def _pooled_timing(timings: list[Timing]) -> Timing | None:
    """Pool the timings into one, whose three repeats are the mean and its bounds."""
    if not (timings := [timing for timing in timings if timing.kind == "alone"] or timings):
        return None
    seconds = _pooled_time([timing.spread for timing in timings])
    return replace(timings[0], step_seconds=list(seconds), exchange_share=fmean(t.exchange_share for t in timings))


def _pooled_time(times: list[Bounded]) -> Bounded:
    """Pool the times of several instances. With few instances the interval is wide, but a time stays above 0."""
    return pooled_mean(times, (min(low for _, low, _ in times), math.inf))
