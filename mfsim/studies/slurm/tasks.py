"""What the jobs of a sweep do. Each function returns its job's exit status."""

import os
import pickle
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mfsim.errors import Interrupted
from mfsim.results.analysis.points import FAILED, Record
from mfsim.results.files.outputs import writing
from mfsim.results.storage.spool import PointResult, PointSpool
from mfsim.studies.slurm.commands import requeue_this_task
from mfsim.studies.slurm_queue import folder_of
from mfsim.studies.sweeping import Point, merge, run_point
from mfsim.studies.sweeping.rounds import stop_if_asked
from mfsim.transport import world
from mfsim.transport.signals import stop_requests
from mfsim.transport.spawn import on_ranks


@dataclass(frozen=True)
class Orders:
    """What the tasks of one array are to do."""

    tasks: list[list[Point]]
    ranks: int
    requeues: int


def orders_file(output: Path, array: str) -> Path:
    return folder_of(output) / f"{array}.pickle"


def forget_progress(output: Path) -> None:
    for file in folder_of(output).glob("*.progress"):
        file.unlink()


@dataclass(frozen=True)
class TaskLog:
    """A line for each point of a task that has ended, so that the task goes on after a requeue or a crash."""

    file: Path

    def outcomes(self) -> list[bool]:
        """Whether each has finished, or else failed."""
        return [line != FAILED for line in self.file.read_text().split()] if self.file.exists() else []

    def add(self, record: Record) -> None:
        with writing(self.file), self.file.open("a") as file:
            print(record.status, file=file)
        print(f"mfsim: {record.status}", *filter(None, [record.reason]), sep=": ", file=sys.stderr, flush=True)


def run_task(output: Path, array: str) -> int:
    orders, task = pickle.loads(orders_file(output, array).read_bytes()), int(os.environ["SLURM_ARRAY_TASK_ID"])
    points, log = orders.tasks[task], TaskLog(folder_of(output) / f"{array}-{task}.progress")
    try:
        while left := points[len(log.outcomes()) :]:
            if orders.ranks == 1:
                _run(left, output, log)
                continue
            try:
                on_ranks(orders.ranks, _run, left, output, log)
            except RuntimeError as error:
                _blame(points[len(log.outcomes()) :], error, output, log)
    except Interrupted:
        print("mfsim: stopped early and saved", file=sys.stderr, flush=True)
        if int(os.environ.get("SLURM_RESTART_COUNT", 0)) < orders.requeues * len(points):
            requeue_this_task()
        return os.EX_TEMPFAIL
    return int(not all(log.outcomes()))


def _run(points: list[Point], output: Path, log: TaskLog) -> None:
    with stop_requests() as stop:
        group = world()
        for point in points:
            stop_if_asked(stop, group)
            record = run_point(point, output, group, stop)
            group.from_root(partial(log.add, record))


def _blame(left: list[Point], error: RuntimeError, output: Path, log: TaskLog) -> None:
    """The ranks have died, during the first of the points that are `left`."""
    if left:
        spool, record = PointSpool(output), Record(FAILED, f"{error}, in the log in {folder_of(output)}")
        if left[0].key not in spool.contents():
            spool.put([PointResult(left[0].key, record)])
        log.add(record)


def merge_all(output: Path, csv: str | None = None) -> int:
    PointSpool(output).tidy()  # Every task has ended by now.
    sweep = merge(output)
    if csv:
        sweep.to_csv(csv, force=True)
    finished = sum(record.finished for record in sweep.records)
    print(f"mfsim: {output} holds {finished} of {len(sweep)} points", file=sys.stderr)
    return int(not sweep.complete)
