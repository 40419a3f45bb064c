"""Running one point, into a folder of its own on the sweep's shelf."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from mfsim.engine.job import Job
from mfsim.engine.session import Session
from mfsim.engine.simulation import Simulation
from mfsim.errors import InputError, Interrupted
from mfsim.results.points import DIVERGED, DONE, FAILED, Record, Shelf
from mfsim.results.run import Run
from mfsim.results.statistics import mean_interval
from mfsim.studies.sweeping.planning import Builder, Point, identify
from mfsim.studies.timing import Site, first_ranks, measure_wire, rehearse, time_job
from mfsim.transport import Group
from mfsim.transport.signals import StopRequest


def run_point(point: Point, output: Path, group: Group, stop: StopRequest, builder: Builder | None = None) -> Record:
    """Collective. Run the point's trials, continuing from its checkpoint, and time it if `group` has its ranks.

    A failure is recorded and returned. If it strikes one rank of several, it is recorded and the job ends.

    Raises:
        Interrupted: `stop` came true, and the point has saved a checkpoint.
    """
    shelf = Shelf(output)
    with group.together():
        try:
            record = _run(point, shelf.run_file(point.key), group, stop, builder or Builder())
        except Interrupted:
            raise
        except InputError as error:
            record = Record(FAILED, str(error))
        except Exception as error:
            record = Record(FAILED, f"{type(error).__name__}: {error}")
            if group.size > 1:
                shelf.put(point.key, record)
                raise
        group.from_root(lambda: shelf.put(point.key, record))
    return group.broadcast(record)


def _run(point: Point, path: Path, group: Group, stop: StopRequest, builder: Builder) -> Record:
    """The record is whole on the root alone."""
    session = Session(path, stop=stop)
    job = builder.job(point.tables, point.ranks, group)
    session.resume, session.inputs = group.from_root(lambda: (path.exists(), job.config.fingerprints()))
    if identify(job.config.as_tables(), session.inputs, point.ranks) != point.key:
        raise InputError("an input file or a default has changed since the sweep was planned")
    site, record = Site.of(group), Record()
    # Results are the same on any ranks, and more ranks than cores would only wait for each other.
    usable = group.size if not site.oversubscribed else min(site.cores, job.modules)
    with group.agreed(), first_ranks(group, usable) as team:
        if team:
            record = _statistics(job, team, session)
    if group.broadcast(not record.finished):
        raise Interrupted("the sweep stopped early")
    if point.ranks is None:
        return record
    with group.agreed(), first_ranks(group, 1) as root:
        if root:
            record = replace(record, workload=rehearse(job, point.ranks))
    if point.ranks != group.size:
        return record
    wire = measure_wire(group) if group.size > 1 and not site.oversubscribed else None
    return replace(record, timing=time_job(job, group, site, point.timing.steps, point.timing.repeats), wire=wire)


def _statistics(job: Job, group: Group, session: Session) -> Record:
    with ExitStack() as cleanup:
        run = Simulation(job, group, session, cleanup).run()
        return record_of(run, job) if run and run.summary["complete"] else Record()


def record_of(run: Run, job: Job) -> Record:
    summary, dynamics = run.summary, job.config.dynamics
    diverged = summary["statuses"].keys() == {"diverged"}
    objectives = run.trials.objective[np.isfinite(run.trials.objective)]
    return Record(
        DIVERGED if diverged else DONE,
        f"every trial diverged: {summary['divergence']}" if diverged else "",
        summary,
        mean_interval(np.asarray(run.trials.steps)),
        mean_interval(objectives) if len(objectives) else None,
        1.0 if dynamics.discrete else dynamics.rest_time() / job.clock.tick,
    )
