"""A sweep as Slurm jobs: arrays with a task for each point, and one job that merges what they leave."""

import json
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from mfsim.errors import InputError
from mfsim.exchange.deal import Deal
from mfsim.results.files import atomically, reserved
from mfsim.results.sweep import Sweep
from mfsim.studies.slurm import commands
from mfsim.studies.slurm.scripts import Array, array_script, folder_of, merge_script
from mfsim.studies.slurm.settings import SlurmSettings
from mfsim.studies.slurm.tasks import Orders, orders_file
from mfsim.studies.sweeping import Plan, open_output
from mfsim.studies.sweeping.store import read


@dataclass(frozen=True)
class Submission:
    plan: Plan
    output: Path
    settings: SlurmSettings
    arrays: list[Array]
    scripts: dict[str, str]  # by name; the last one merges

    @classmethod
    def of(
        cls, plan: Plan, section: Any, output: Path, *, resume: bool, ranks: int | None, csv: Path | None = None
    ) -> Self:
        """Writes nothing. Points that are not timed get `ranks` ranks each; `section` is [slurm]."""
        settings = SlurmSettings.of(section)
        if ranks is not None and ranks < 1:
            raise InputError(f"the number of ranks should be 1 or more, not {ranks}")
        arrays = _arrays(plan, _finished(output) if resume and output.exists() else set(), ranks or 1)
        scripts = {array.name: array_script(array, output, settings) for array in arrays}
        return cls(plan, output, settings, arrays, scripts | {"merge": merge_script(output, settings, csv)})

    def submit(self, *, resume: bool, force: bool) -> dict[str, str]:
        """All of the jobs or none. Returns their numbers by name."""
        if waiting := " ".join(sorted({job for job, _, _ in _in_queue(self.output)})):
            raise InputError(f"jobs of {self.output} are still in the queue. Wait, or run `scancel {waiting}`.")
        with reserved(self.output, replace=resume or force):
            for script in self.scripts.values():
                commands.check(script)
            open_output(self.plan, self.output, resume=resume, force=force)
            self._write_files()
            jobs: dict[str, str] = {}
            try:
                for name, script in self.scripts.items():
                    jobs[name] = commands.submit(script, list(jobs.values()) if name == "merge" else None)
                points = {jobs[array.name]: array.points for array in self.arrays}
                points[jobs["merge"]] = []
                _write(_jobs_file(self.output), json.dumps(points).encode())
            except BaseException:
                if jobs:
                    commands.cancel(list(jobs.values()))
                raise
        return jobs

    def _write_files(self) -> None:
        for name, script in self.scripts.items():
            _write(folder_of(self.output) / f"{name}.sbatch", script.encode())
        for array in self.arrays:
            orders = Orders([self.plan.points[k] for k in array.points], array.ranks, self.settings.requeues)
            _write(orders_file(self.output, array.name), pickle.dumps(orders))


def status(output: Path) -> tuple[Sweep, list[str]]:
    """The sweep so far, and each point's status, or its job's state if it is unfinished and in the queue."""
    tasks = _in_queue(output)  # first, so that a point which ends meanwhile is not taken for missing
    sweep = read(output)
    keys = sweep.outline.keys
    states = {keys[point]: state for _, point, state in tasks if point is not None}
    pairs = zip(keys, sweep.records, strict=True)
    return sweep, [record.status if record.finished else states.get(key, record.status) for key, record in pairs]


def _arrays(plan: Plan, finished: set[str], untimed_ranks: int) -> list[Array]:
    by_ranks: dict[int, list[int]] = {}
    seen = set(finished)
    for k, point in enumerate(plan.points):
        if point.key not in seen:
            seen.add(point.key)
            ranks = point.ranks or Deal(plan.outline.modules[k], untimed_ranks).ranks
            by_ranks.setdefault(1 if point.ranks and ranks > (plan.timing.most_ranks or ranks) else ranks, []).append(k)
    size = commands.largest_array()
    return [
        Array(f"ranks{ranks}" + f"-part{first // size + 1}" * (len(points) > size), ranks, points[first : first + size])
        for ranks, points in sorted(by_ranks.items())
        for first in range(0, len(points), size)
    ]


def _finished(output: Path) -> set[str]:
    sweep = read(output)
    return {key for key, record in zip(sweep.outline.keys, sweep.records, strict=True) if record.finished}


def _in_queue(output: Path) -> list[tuple[str, int | None, str]]:
    """The job, point and state of what Slurm still holds of the last submission."""
    if not _jobs_file(output).exists():
        return []
    points = json.loads(_jobs_file(output).read_bytes())
    ours = (task for task in commands.queue() if task[0] in points)
    return [(job, points[job][int(index)] if index.isdigit() else None, state) for job, index, state in ours]


def _jobs_file(output: Path) -> Path:
    return folder_of(output) / "jobs.json"


def _write(path: Path, content: bytes) -> None:
    with atomically(path) as temporary:
        temporary.write_bytes(content)
