"""Sharing out a sweep's points among the tasks of job arrays."""

from bisect import bisect_left
from dataclasses import dataclass, replace

from mfsim.exchange.decomposition import Decomposition
from mfsim.studies.slurm.settings import SlurmSettings
from mfsim.studies.sweeping import SweepPlan
from mfsim.studies.sweeping.axes import RANKS_PER_NODE


@dataclass(frozen=True)
class Array:
    name: str
    ranks: int
    ranks_per_node: int | None
    tasks: list[list[int]]  # the points that each runs, one after another

    @property
    def points(self) -> list[int]:
        return sorted(point for task in self.tasks for point in task)


def by_placement(plan: SweepPlan, finished: set[str], untimed_ranks: int, settings: SlurmSettings) -> list[Array]:
    """An array for each count and placement of ranks, of any length, with a task for each point that is left."""
    arrays: dict[tuple[int, int], Array] = {}
    seen = set(finished)
    for k, point in enumerate(plan.points):
        if point.key not in seen:
            seen.add(point.key)
            ranks = point.ranks or Decomposition(plan.outline.modules[k], untimed_ranks).ranks
            if point.ranks and ranks > (plan.timing.most_ranks or ranks):
                ranks = 1
            swept = plan.outline.values[k].get(RANKS_PER_NODE)
            name = f"ranks{ranks}" + f"-{swept}pernode" * bool(swept)
            empty = Array(name, ranks, swept or settings.ranks_per_node, [])
            arrays.setdefault((ranks, swept or 0), empty).tasks.append([k])
    return [arrays[placement] for placement in sorted(arrays)]


def arrays_of(groups: list[Array], most_tasks: int, array_size: int) -> list[Array]:
    """Form arrays with as few points to a task as `most_tasks` in all allow, and at most `array_size` tasks in each."""

    def lengths(per_task: int) -> list[int]:
        return [-(-len(group.tasks) // per_task) for group in groups]

    choices = range(1, max(lengths(1)))
    per_task = 1 + bisect_left(choices, True, key=lambda per_task: sum(lengths(per_task)) <= most_tasks)
    arrays = []
    for group, length in zip(groups, lengths(per_task), strict=True):
        points = group.points
        tasks = [points[first::length] for first in range(length)]  # neighbours, which cost alike, go apart
        for part, first in enumerate(range(0, length, array_size), 1):
            name = group.name + f"-part{part}" * (length > array_size)
            arrays.append(replace(group, name=name, tasks=tasks[first : first + array_size]))
    return arrays
