"""A list of points that any number of workers share, by claiming them one at a time."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import monotonic

from mfsim.errors import Interrupted
from mfsim.results.files.outputs import writing
from mfsim.results.storage.spool import PointResult, PointSpool
from mfsim.studies.sweeping.planning import JobBuilder, Point
from mfsim.studies.sweeping.point import attempt
from mfsim.transport import Group, world
from mfsim.transport.signals import StopRequest, stop_requests

_BUNDLE_SECONDS = 1.0  # quick points are spooled together this often, since a file costs more than one of them


@dataclass(frozen=True)
class Round:
    points: list[Point]
    spool: PointSpool
    claims: Path  # a folder with an empty file for each point that a worker has taken
    one_by_one: bool  # whether each point is spooled at once, so that a crash can be pinned on the one that caused it

    def work(self, group: Group, stop: StopRequest, tick: Callable[[], None] = lambda: None) -> None:
        """Collective. Run the points that nobody else has claimed."""
        builder, due = JobBuilder(), monotonic() + _BUNDLE_SECONDS
        entries: list[PointResult] = []
        try:
            for point in self.points:
                stop_if_asked(stop, group)
                if group.broadcast(self.one_by_one or not point.quick or monotonic() > due):
                    group.from_root(lambda: self._put(entries))
                    due = monotonic() + _BUNDLE_SECONDS
                    tick()
                if group.from_root(partial(self._claim, point)):
                    entries.append(attempt(point, self.spool, group, stop, builder))
                    if group.broadcast(not entries[-1].record.finished):
                        builder = JobBuilder()  # Its instance may be from an input file that is later put right.
            stop_if_asked(stop, group)
        finally:
            if group.rank == 0:
                self._put(entries)

    def serve(self, together: bool) -> None:
        """All that a launched rank does. The ranks run each point `together`, or each its own points."""
        group = world()
        with stop_requests() as stop:
            with group.agreed(), suppress(Interrupted):
                self.work(group if together else Group(), stop)
            stop_if_asked(stop, group)

    def _put(self, entries: list[PointResult]) -> None:
        if entries:
            self.spool.put(entries)
            entries.clear()

    def _claim(self, point: Point) -> bool:
        with writing(self.claims / point.key):
            try:
                (self.claims / point.key).touch(exist_ok=False)
            except FileExistsError:
                return False
        return True

    def leftovers(self) -> tuple[list[Point], list[Point]]:
        """The points that were lost with their worker, and those that no worker took."""
        spooled, claimed = self.spool.contents(), {claim.name for claim in self.claims.iterdir()}
        left = [point for point in self.points if point.key not in spooled]
        return [p for p in left if p.key in claimed], [p for p in left if p.key not in claimed]


def stop_if_asked(stop: StopRequest, group: Group) -> None:
    """Collective. Stop on all ranks if any was told to."""
    if any(group.allgather(bool(stop))):
        raise Interrupted("the sweep stopped early")


@contextmanager
def new_round(points: list[Point], output: Path, one_by_one: bool = False) -> Iterator[Round]:
    spool = PointSpool(output.absolute())
    with writing(spool.folder):
        spool.folder.mkdir(exist_ok=True)
        folder = tempfile.TemporaryDirectory(prefix="claims-", dir=spool.folder, ignore_cleanup_errors=True)
    with folder as claims:
        yield Round(points, spool, Path(claims), one_by_one)


def by_ranks(points: list[Point], most: int) -> tuple[list[Point], dict[int, list[Point]]]:
    """The points that can share the cores, and by rank count those that are timed alone."""
    shared: list[Point] = []
    timed: dict[int, list[Point]] = {}
    for point in points:
        (timed.setdefault(point.ranks, []) if point.ranks and point.ranks <= most else shared).append(point)
    return shared, dict(sorted(timed.items()))
