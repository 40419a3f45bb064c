"""A run's result: collected on rank 0, and saved together with the trials that are still running."""

import socket
from collections import deque
from contextlib import ExitStack
from itertools import chain

import numpy as np

from mfsim.engine.checkpoint import Snapshot
from mfsim.engine.collector import Collector
from mfsim.engine.findings import Findings
from mfsim.engine.job import Job
from mfsim.engine.session import Session
from mfsim.engine.summary import summarise
from mfsim.engine.team import SavedBatch, Team
from mfsim.engine.traffic import Traffic
from mfsim.lanes import instruction_set
from mfsim.results.files import claim, reserved
from mfsim.results.hdf5 import creating, write_arrays, write_run
from mfsim.results.run import Arrays, Run
from mfsim.transport import Group
from mfsim.version import __version__


class RunWriter:
    """Every method is collective. Each rank sends all that it has even if the root cannot write it, so none hangs."""

    def __init__(self, job: Job, team: Team, world: Group, session: Session, cleanup: ExitStack) -> None:
        self._world, self._session, self._leads, local = world, session, team.group.rank == 0, team.local
        self._traffic = Traffic.of(job, local, team.group)
        self._provenance = {
            "mfsim_version": __version__,
            "begun_with": session.begun_with,
            "mpi_version": world.library,
            "hosts": world.gather(socket.gethostname()),
            "instruction_set": instruction_set(),
            "span": team.tiling.span,
            "inputs": session.inputs,
        }
        self.collector: Collector | None = None
        with world.agreed():
            if world.rank == 0:
                if session.output and not session.reservation:
                    session.reservation = cleanup.enter_context(reserved(session.output, replace=True))
                (solution,) = job.instance.solutions(np.zeros((local.size // local.site, 1), local.answer_type))
                self._job, self.collector = job, Collector(job, solution, session.output, cleanup)
                self._network = Arrays(job.instance.picture(), module=job.module_of)
                if session.output:
                    claim(session.output, replace=True, size=self.collector.disk_needed() + 4 * local.size)

    def collect(self, findings: list[Findings]) -> None:
        arriving = self._world.stream(findings)
        with self._world.agreed():
            try:
                for one in chain.from_iterable(arriving):
                    assert self.collector is not None
                    self.collector.add(one)
            finally:
                deque(arriving, maxlen=0)

    def save(self, batches: list[SavedBatch], seconds: dict[str, float]) -> Run | None:
        """Returns the run on the root."""
        session, collector = self._session, self.collector
        snapshot = Snapshot(batches, self._leads, self._world)
        run = self._result(collector, snapshot, seconds) if collector else None
        if not session.output:
            return run
        with self._world.agreed():
            try:
                if run and collector and session.reservation:
                    with creating(session.reservation, "run") as file:
                        write_run(file, run)
                        if not run.summary["complete"]:
                            write_arrays(file.create_group("checkpoint"), {"sampled": collector.sampled})
                            snapshot.write(file["checkpoint"])
                    run.path = session.reservation.path
                    run.summary["output"] = str(run.path)
            finally:
                deque(snapshot.pieces, maxlen=0)
        return run

    def _result(self, collector: Collector, snapshot: Snapshot, seconds: dict[str, float]) -> Run:
        for _, step, records in snapshot.records:
            collector.sampled[records.trial] = np.maximum(records.sampled, step // self._job.clock.sample + 1)
        path = self._session.reservation.destination() if self._session.reservation else None
        sent, received = self._traffic.by_module(collector.columns["steps"])
        self._network |= {"bytes_sent": sent, "bytes_received": received}
        summary = summarise(self._job, collector.columns, sent)
        summary |= {"ranks": self._world.size, "seconds": seconds, "output": path and str(path)}
        return Run(summary, self._job.config.as_tables(), self._provenance, *collector.arrays(), self._network, path)
