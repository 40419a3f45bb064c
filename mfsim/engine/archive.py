"""What a run has achieved so far: collected on rank 0, and saved with the batches under way."""

import socket
from collections import deque
from contextlib import ExitStack
from typing import Any

from mfsim.engine.checkpoint import Snapshot
from mfsim.engine.collector import Collector
from mfsim.engine.job import Job
from mfsim.engine.ledger import Outcome
from mfsim.engine.machine import Machine
from mfsim.engine.runner import Runner
from mfsim.engine.session import Session
from mfsim.lanes import instruction_set
from mfsim.results.files import claim, reserved
from mfsim.results.hdf5 import creating, write_run
from mfsim.results.run import Arrays, Run
from mfsim.transport import Group
from mfsim.version import __version__


class Archive:
    """Every method is collective. Each rank sends all that it has even if the root cannot write it, so none hangs."""

    def __init__(self, job: Job, machine: Machine, world: Group, session: Session, cleanup: ExitStack) -> None:
        self.world, self.session = world, session
        self.provenance = {
            "mfsim_version": __version__,
            "mpi_version": world.library,
            "hosts": world.gather(socket.gethostname()),
            "instruction_set": instruction_set(),
            "span": machine.plan.span,
            "inputs": session.inputs,
        }
        self.collector: Any = None
        with world.agreed():
            if world.rank == 0:
                if session.output and not session.reservation:
                    session.reservation = cleanup.enter_context(reserved(session.output, replace=True))
                self.collector = Collector(machine, job.instance, session.output, cleanup)
                self.network = Arrays(job.instance.picture(), module=job.module_of)
                if session.output:
                    claim(session.output, replace=True, size=self.collector.disk_needed())

    def collect(self, outcomes: list[Outcome]) -> None:
        arriving = self.world.stream(outcomes)
        with self.world.agreed():
            try:
                for some in arriving:
                    for outcome in some:
                        self.collector.add(outcome)
            finally:
                deque(arriving, maxlen=0)

    def save(self, runners: list[Runner], seconds: dict[str, float]) -> Run | None:
        """Returns the run on the root."""
        run = self._result(seconds) if self.collector else None
        if not self.session.output:
            return run
        snapshot = Snapshot(runners, self.world)
        with self.world.agreed():
            try:
                if run and self.session.reservation:
                    with creating(self.session.reservation, "run") as file:
                        write_run(file, run)
                        if not run.summary["complete"]:
                            snapshot.write(file.create_group("checkpoint"))
                    run.path = self.session.reservation.path
                    run.summary["output"] = str(run.path)
            finally:
                deque(snapshot.pieces, maxlen=0)
        return run

    def _result(self, seconds: dict[str, float]) -> Run:
        path = self.session.reservation.destination() if self.session.reservation else None
        summary = self.collector.summary() | {
            "ranks": self.world.size,
            "seconds": seconds,
            "output": path and str(path),
        }
        trials, trace = self.collector.arrays()
        return Run(
            summary, self.collector.machine.config.as_tables(), self.provenance, trials, trace, self.network, path
        )
