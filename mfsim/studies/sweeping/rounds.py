"""A list of points that any number of workers share, by claiming them one at a time."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mfsim.errors import Interrupted
from mfsim.results.points import Shelf
from mfsim.studies.sweeping.planning import Builder, Point
from mfsim.studies.sweeping.point import run_point
from mfsim.transport import Group, world
from mfsim.transport.signals import StopRequest, stop_requests


@dataclass(frozen=True)
class Round:
    points: list[Point]
    output: Path
    claims: Path  # making a folder is atomic on every file system, so a claim is a folder in this one

    def work(self, group: Group, stop: StopRequest, parent: int | None = None) -> Iterator[Point]:
        """Collective. Run the points that nobody else has claimed, for as long as the process `parent` lives."""
        builder = Builder()
        for point in self.points:
            if any(group.allgather(bool(stop) or parent not in (None, os.getppid()))):
                raise Interrupted("the sweep stopped early")
            if group.broadcast(group.rank == 0 and self._claim(point)):
                run_point(point, self.output, group, stop, builder)
                yield point

    def serve(self, together: bool, parent: int | None = None) -> None:
        """All that a worker does. Launched ranks run each point `together`, or each its own points."""
        with stop_requests() as stop:
            for _ in self.work(world() if together else Group(), stop, parent):
                pass

    def _claim(self, point: Point) -> bool:
        try:
            (self.claims / point.key).mkdir()
        except FileExistsError:
            return False
        return True

    def unclaimed(self) -> list[Point]:
        return [point for point in self.points if not (self.claims / point.key).exists()]

    def unrecorded(self) -> list[Point]:
        shelf = Shelf(self.output)
        return [point for point in self.points if not shelf.record_file(point.key).exists()]


@contextmanager
def new_round(points: list[Point], output: Path) -> Iterator[Round]:
    folder = Shelf(output).folder
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="claims-", dir=folder, ignore_cleanup_errors=True) as claims:
        yield Round(points, output.absolute(), Path(claims).absolute())


def by_ranks(points: list[Point], most: int) -> tuple[list[Point], dict[int, list[Point]]]:
    """The points that can share the cores, and by rank count those that are timed alone."""
    shared: list[Point] = []
    timed: dict[int, list[Point]] = {}
    for point in points:
        (timed.setdefault(point.ranks, []) if point.ranks and point.ranks <= most else shared).append(point)
    return shared, dict(sorted(timed.items()))
