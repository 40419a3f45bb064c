"""A sweep as Slurm jobs: arrays whose tasks run the points, and one job that merges what they leave."""

import json
import pickle
from bisect import bisect_left
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from mfsim.errors import InputError
from mfsim.results.files.outputs import atomically, reserved
from mfsim.results.sweep import Sweep
from mfsim.studies.slurm import commands
from mfsim.studies.slurm.arrays import Array, arrays_of, by_placement
from mfsim.studies.slurm.scripts import Script, array_script, merge_script
from mfsim.studies.slurm.settings import SlurmSettings
from mfsim.studies.slurm.tasks import Orders, forget_progress, orders_file
from mfsim.studies.slurm_queue import folder_of, jobs_file, queued_tasks, refuse_while_queued
from mfsim.studies.sweeping import SweepPlan, open_output
from mfsim.studies.sweeping.store import read_so_far


@dataclass(frozen=True)
class Submission:
    plan: SweepPlan
    output: Path
    settings: SlurmSettings
    arrays: list[Array]
    scripts: dict[str, Script]  # by name; the last one merges

    @classmethod
    def of(
        cls, plan: SweepPlan, section: Any, output: Path, *, resume: bool, ranks: int | None, csv: Path | None = None
    ) -> Self:
        """Writes nothing. Points that are not timed get `ranks` ranks each; `section` is [slurm]."""
        settings = SlurmSettings.of(section)
        if ranks is not None and ranks < 1:
            raise InputError(f"the number of ranks should be 1 or more, not {ranks}")
        groups = by_placement(plan, _finished(output) if resume and output.exists() else set(), ranks or 1, settings)
        size = commands.largest_array()
        arrays = arrays_of(groups, _room(groups, size, output, settings) - 1, size) if groups else []
        if settings.max_jobs and len(arrays) >= settings.max_jobs:
            raise InputError(
                f"slurm.max_jobs is {settings.max_jobs}, but the sweep needs {len(arrays) + 1}: "
                "one for each count and placement of ranks, and one that merges"
            )
        scripts = {array.name: array_script(array, output, settings) for array in arrays}
        return cls(plan, output, settings, arrays, scripts | {"merge": merge_script(output, settings, csv)})

    def submit(self, *, resume: bool, force: bool) -> dict[str, str]:
        """All of the jobs or none. Returns their numbers by name."""
        refuse_while_queued(self.output)
        with reserved(self.output, replace=resume or force):
            for script in self.scripts.values():
                commands.check(script)
            open_output(self.plan, self.output, resume=resume, force=force)
            self._write_files()
            jobs: dict[str, str] = {}
            try:
                for name, script in self.scripts.items():
                    in_turn = name == "merge" or self.settings.max_running  # Slurm throttles each array by itself
                    jobs[name] = commands.submit(script, list(jobs.values()) if in_turn else [])
                points = {jobs[array.name]: array.tasks for array in self.arrays}
                points[jobs["merge"]] = []
                _write(jobs_file(self.output), json.dumps(points).encode())
            except BaseException:
                if jobs:
                    commands.cancel(list(jobs.values()))
                raise
        return jobs

    def _write_files(self) -> None:
        forget_progress(self.output)
        for name, script in self.scripts.items():
            _write(folder_of(self.output) / f"{name}.sbatch", str(script).encode())
        for array in self.arrays:
            tasks = [[self.plan.points[k] for k in task] for task in array.tasks]
            orders = Orders(tasks, array.ranks, self.settings.requeues)
            _write(orders_file(self.output, array.name), pickle.dumps(orders))


def status(output: Path) -> tuple[Sweep, list[str]]:
    """The sweep so far, and each point's status, or its job's state if it is unfinished and in the queue."""
    tasks = queued_tasks(output)  # first, so that a point which ends meanwhile is not taken for missing
    sweep = read_so_far(output)
    keys = sweep.outline.keys
    states = {keys[point]: task.state for task in tasks for point in task.points}
    pairs = zip(keys, sweep.records, strict=True)
    return sweep, [record.status if record.finished else states.get(key, record.status) for key, record in pairs]


def _room(groups: list[Array], array_size: int, output: Path, settings: SlurmSettings) -> int:
    """How many jobs to submit at most. Slurm counts each task of an array, and can vouch for only one array."""
    wanted = min(sum(len(group.tasks) for group in groups) + 1, settings.max_jobs or array_size)
    script, asked = array_script(groups[0], output, settings), min(wanted, array_size)
    whatever_its_size = commands.objection(script, tasks=1)  # as while the nodes are drained

    def is_too_large(tasks: int) -> bool:
        return commands.objection(script, tasks) not in (None, whatever_its_size)

    return bisect_left(range(1, asked), True, key=is_too_large) if is_too_large(asked) else wanted


def _finished(output: Path) -> set[str]:
    sweep = read_so_far(output)
    return {key for key, record in zip(sweep.outline.keys, sweep.records, strict=True) if record.finished}


def _write(path: Path, content: bytes) -> None:
    with atomically(path) as temporary:
        temporary.write_bytes(content)
