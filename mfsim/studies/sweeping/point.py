"""Running one point, into a folder of its own in the sweep's spool."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mfsim.config.files import InputWatch, input_files
from mfsim.engine.job.job import Job
from mfsim.engine.recording.session import Session
from mfsim.engine.simulation import Simulation
from mfsim.engine.tables.tiling import Tiling
from mfsim.errors import InputError, Interrupted
from mfsim.results.analysis.points import DIVERGED, DONE, FAILED, Record
from mfsim.results.analysis.statistics import mean_interval
from mfsim.results.files.outputs import CannotWrite
from mfsim.results.run import Run
from mfsim.results.storage.hdf5 import Damaged
from mfsim.results.storage.spool import PointResult, PointSpool
from mfsim.studies.sweeping.planning import JobBuilder, Point, identify
from mfsim.studies.timing import Site, first_ranks, measure_wire, profile_rank, time_job
from mfsim.transport import Group
from mfsim.transport.signals import StopRequest


def run_point(point: Point, output: Path, group: Group, stop: StopRequest) -> Record:
    """Collective. Run the point's trials, continuing from its checkpoint, and time it if `group` has its ranks.

    A failure is recorded and returned. If it strikes one rank of several, it is recorded and the job ends.

    Raises:
        Interrupted: `stop` came true, and a long point has saved a checkpoint.
        CannotWrite: The disk does not take the point's result. That is no failure of the point, and is not recorded.
    """
    spool = PointSpool(output)
    entry = attempt(point, spool, group, stop, JobBuilder())
    group.from_root(lambda: spool.put([entry]))
    return group.broadcast(entry.record)


def attempt(point: Point, spool: PointSpool, group: Group, stop: StopRequest, builder: JobBuilder) -> PointResult:
    """Run a point as `run_point` does, but leave it to the root to spool the result."""
    with group.together():
        try:
            return _run_despite_damage(point, spool, group, stop, builder)
        except (Interrupted, CannotWrite):
            raise
        except InputError as error:
            return PointResult(point.key, Record(FAILED, str(error)))
        except Exception as error:
            failure = PointResult(point.key, Record(FAILED, f"{type(error).__name__}: {error}"))
            if group.size == 1:
                return failure
            spool.put([failure])
            raise


def _run_despite_damage(
    point: Point, spool: PointSpool, group: Group, stop: StopRequest, builder: JobBuilder
) -> PointResult:
    """A point whose checkpoint is damaged starts again, since it would otherwise fail at every attempt."""
    output = None if point.quick else spool.run_file(point.key)
    try:
        return _run(point, Session(output, stop=stop), group, builder)
    except Damaged as damage:
        group.from_root(partial(spool.set_aside, damage))
    return _run(point, Session(output, stop=stop), group, builder)


def _run(point: Point, session: Session, group: Group, builder: JobBuilder) -> PointResult:
    session.resume = group.broadcast(bool(session.output and session.output.exists()))
    job = builder.job(point.tables, point.ranks, group, resumed=session.output if session.resume else None)
    session.watch = InputWatch(input_files(job.config))  # It notices any change after the comparison below.
    session.inputs = group.from_root(job.config.fingerprints)
    if identify(job.config.as_tables(), session.inputs, point.ranks) != point.digest:
        raise InputError("an input file or a default has changed since the sweep was planned")
    site, record = Site.of(group), Record()
    # Results are the same on any ranks, and more ranks than cores would only wait for each other.
    usable = min(site.cores, job.modules, group.size) if site.oversubscribed else group.size
    with group.agreed(), first_ranks(group, usable) as team, ExitStack() as cleanup:
        run = Simulation(job, team, session, cleanup).run() if team else None
        if run and run.summary["complete"]:
            record = record_of(run, job)
    if group.broadcast(not record.finished):
        raise Interrupted("the sweep stopped early")
    if point.ranks:
        record = _with_speed(record, point, job, group, site)
    return PointResult(point.key, record, run if point.quick else None)


def _with_speed(record: Record, point: Point, job: Job, group: Group, site: Site) -> Record:
    with group.agreed(), first_ranks(group, 1 if site.oversubscribed else group.size) as busy:
        if busy:
            record = replace(record, workload=profile_rank(job, point.ranks or 1, busy))
    if point.ranks != group.size:
        return record
    window = job.config.exchange.transport == "shared"
    wire = measure_wire(group, window) if group.size > 1 and not site.oversubscribed else None
    timing = time_job(job, group, site, point.timing.steps, point.timing.repeats)
    return replace(record, timing=timing, wire=None if wire and wire.disturbed else wire)


def record_of(run: Run, job: Job) -> Record:
    summary = run.summary
    diverged = summary["statuses"].keys() == {"diverged"}
    objectives = run.trials.objective[np.isfinite(run.trials.objective)]
    return Record(
        DIVERGED if diverged else DONE,
        f"every trial diverged: {summary['divergence']}" if diverged else "",
        dict(summary),
        mean_interval(np.asarray(run.trials.steps)),
        mean_interval(objectives) if len(objectives) else None,
        _steps_in_tau(job),
        tile_width=Tiling.of(job, 1).width,
    )


def _steps_in_tau(job: Job) -> float:
    """The number of steps in one τ. Where neurons differ, τ is their mean, and under a schedule its last value."""
    dynamics, end = job.config.dynamics, np.array([job.config.run.t_max])
    if dynamics.discrete:
        return 1.0
    return (
        float(dynamics.values("tau", end)[0] if hasattr(dynamics, "tau") else dynamics.rest_time())
        / job.clock.step_time
    )
