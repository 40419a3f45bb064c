"""Getting points run: by workers that this process starts, or on ranks that a launcher has started."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from mfsim.errors import InputError, Interrupted
from mfsim.memory import available_memory
from mfsim.results.analysis.points import FAILED, Record
from mfsim.results.storage.spool import PointResult
from mfsim.studies.sweeping.planning import Point
from mfsim.studies.sweeping.rounds import Round, by_ranks, new_round, stop_if_asked
from mfsim.studies.timing import first_ranks
from mfsim.transport import Group, usable_cores
from mfsim.transport.signals import StopRequest, stop_requests
from mfsim.transport.spawn import on_ranks

_TICK = 0.1  # seconds between looks at the workers


def run_here(points: list[Point], output: Path, workers: int | None, tick: Callable[[], None]) -> None:
    """A worker that dies takes only its own point with it."""
    cores = available_cores()
    shared, timed = by_ranks(points, points[0].timing.most_ranks or max(8, 2 * cores))
    fitting = int(available_memory() // max(point.memory for point in points))
    with stop_requests() as stop:
        for ranks, some in [(None, shared), *timed.items()]:
            count = ranks or min(workers or cores, len(some))
            if _allocation_is_elsewhere() or (ranks and ranks > 1):
                start = partial(_launch, count, ranks is not None)
            elif multiprocessing.current_process().daemon:  # as in a Pool, whose workers may start no others
                start = partial(_work_here, stop, tick)
            else:
                start = partial(_fork, max(1, min(count, fitting)), stop, tick)
            _until_done(some, output, start, stop)
            tick()


def run_on(group: Group, points: list[Point], output: Path, tick: Callable[[], None]) -> None:
    """Collective. Each rank takes points for itself; then the first ranks time the others while the rest sleep."""
    shared, timed = by_ranks(points, min(group.size, points[0].timing.most_ranks or group.size))
    with stop_requests() as stop:
        for ranks, some in [(None, shared), *timed.items()]:
            with ExitStack() as cleanup:
                current = group.from_root(partial(cleanup.enter_context, new_round(some, output)))
                with group.agreed(), first_ranks(group, ranks or group.size) as team, suppress(Interrupted):
                    if team:
                        current.work(team if ranks else Group(), stop, tick)
            stop_if_asked(stop, group)


def available_cores() -> int:
    """Inside a Slurm allocation, its tasks."""
    return int(os.environ.get("SLURM_NTASKS", 0)) if _allocation_is_elsewhere() else usable_cores()


def _allocation_is_elsewhere() -> bool:
    """Whether Slurm has given us other hosts than this one, which `salloc` does not even run on."""
    several = int(os.environ.get("SLURM_JOB_NUM_NODES", 1)) > 1
    return "SLURM_NTASKS" in os.environ and (several or "SLURMD_NODENAME" not in os.environ)


def _until_done(points: list[Point], output: Path, start: Callable[[Round], str], stop: StopRequest) -> None:
    """`start` runs a round, and says how its workers ended."""
    one_by_one = False
    while points:
        stop_if_asked(stop, Group())
        with new_round(points, output, one_by_one) as current:
            ending = start(current)
            lost, untaken = current.leftovers()
        if len(untaken) == len(points):  # workers that could not begin will not next time
            lost, untaken, one_by_one = untaken, [], True
        if lost and one_by_one:
            current.spool.put([PointResult(point.key, Record(FAILED, ending)) for point in lost])
        points, one_by_one = untaken if one_by_one else lost + untaken, True


def _work_here(stop: StopRequest, tick: Callable[[], None], current: Round) -> str:
    current.work(Group(), stop, tick)
    return "it left no result"


def _fork(count: int, stop: StopRequest, tick: Callable[[], None], current: Round) -> str:
    """Forked workers have nothing to import, and know the problems and dynamics registered here."""
    context = multiprocessing.get_context("fork")
    errors, error_sink = context.Pipe(duplex=False)  # A message this short is written in one piece.
    error: InputError | None = None  # the first that kept a worker from saving its points
    workers = [context.Process(target=_serve, args=(current, error_sink)) for _ in range(count)]
    try:
        for worker in workers:
            worker.start()
        while running := [worker for worker in workers if worker.is_alive()]:
            if stop or error:
                for worker in running:
                    worker.terminate()  # a request to save and stop
            wait([worker.sentinel for worker in running], _TICK)
            error = _first_error(error, errors)
            tick()
    finally:  # after a second Ctrl-C
        for worker in filter(context.Process.is_alive, workers):
            worker.kill()
            worker.join()
    if error := _first_error(error, errors):
        raise error
    codes = [worker.exitcode for worker in workers if worker.exitcode]
    if stop or os.EX_TEMPFAIL in codes:
        raise Interrupted("the sweep stopped early")
    endings = {signal.strsignal(-code) if code < 0 else f"status {code}" for code in codes}
    return f"its process ended: {', '.join(map(str, endings))}"


def _first_error(known: InputError | None, errors: Connection) -> InputError | None:
    """The later ones are read too, so that no worker waits for room in the pipe."""
    while errors.poll():
        received = errors.recv()
        known = known or received
    return known


def _serve(current: Round, errors: Connection) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        with stop_requests() as stop:
            current.work(Group(), stop)
    except (Interrupted, KeyboardInterrupt):
        raise SystemExit(os.EX_TEMPFAIL) from None
    except InputError as error:  # the spool cannot be written
        errors.send(error)


def _end_with_parent() -> None:
    parent: Any = multiprocessing.parent_process()
    parent.join()
    os._exit(1)


def _launch(ranks: int, together: bool, current: Round) -> str:
    try:
        on_ranks(ranks, current.serve, together)
    except RuntimeError as error:
        return str(error)
    return "its ranks left no result"
