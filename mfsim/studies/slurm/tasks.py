"""What the jobs of a sweep do. Each function returns its job's exit status."""

import os
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path

from mfsim.errors import Interrupted
from mfsim.results.points import FAILED, Record
from mfsim.results.shelf import Entry, Shelf
from mfsim.studies.slurm.commands import requeue_this_task
from mfsim.studies.slurm.scripts import folder_of
from mfsim.studies.sweeping import Point, merge, run_point
from mfsim.transport import world
from mfsim.transport.signals import stop_requests
from mfsim.transport.spawn import on_ranks


@dataclass(frozen=True)
class Orders:
    """For the tasks of one array."""

    points: list[Point]
    ranks: int
    requeues: int


def orders_file(output: Path, array: str) -> Path:
    return folder_of(output) / f"{array}.pickle"


def run_task(output: Path, array: str) -> int:
    orders = pickle.loads(orders_file(output, array).read_bytes())
    point, shelf = orders.points[int(os.environ["SLURM_ARRAY_TASK_ID"])], Shelf(output)
    try:
        record = on_ranks(orders.ranks, _run, point, output) if orders.ranks > 1 else _run(point, output)
    except Interrupted:
        print("mfsim: stopped early and saved", file=sys.stderr, flush=True)
        if int(os.environ.get("SLURM_RESTART_COUNT", 0)) < orders.requeues:
            requeue_this_task()
        return os.EX_TEMPFAIL
    except RuntimeError as error:
        record = Record(FAILED, f"{error}, in the log in {folder_of(output)}")
        if point.key not in shelf.contents():
            shelf.put([Entry(point.key, record)])
    print(f"mfsim: {record.status}", *filter(None, [record.reason]), sep=": ", file=sys.stderr)
    return int(not record.finished)


def _run(point: Point, output: Path) -> Record:
    with stop_requests() as stop:
        return run_point(point, output, world(), stop)


def merge_all(output: Path, csv: str | None = None) -> int:
    sweep = merge(output)
    if csv:
        sweep.to_csv(csv, force=True)
    finished = sum(record.finished for record in sweep.records)
    print(f"mfsim: {output} holds {finished} of {len(sweep)} points", file=sys.stderr)
    return int(not sweep.complete)
