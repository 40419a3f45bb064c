"""A run's result: collected on rank 0, and saved together with the trials that are still running."""

import socket
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from typing import Any

import numpy as np

from mfsim.engine.job.earlier_run import names_digest
from mfsim.engine.job.job import Job
from mfsim.engine.links.traffic import Traffic
from mfsim.engine.recording.checkpoint import Snapshot
from mfsim.engine.recording.run_results import RunResults
from mfsim.engine.recording.saved_batch import SavedBatch
from mfsim.engine.recording.session import Session
from mfsim.engine.recording.summary import Execution, is_complete, summarise
from mfsim.engine.recording.team_results import EndedTrials, TeamResults
from mfsim.lanes import fuses_multiply_add, instruction_set
from mfsim.results.files.outputs import Reservation, claim, reserved
from mfsim.results.run import Arrays, Run
from mfsim.results.storage.dimensions import name_run_dimensions
from mfsim.results.storage.hdf5 import creating, write_arrays, write_run
from mfsim.transport import Group
from mfsim.transport.site import as_ranges, own_cores
from mfsim.version import __version__


class RunWriter:
    """Public methods are collective. Each rank sends all that it has even if the root cannot write, so none hangs."""

    def __init__(self, job: Job, results: TeamResults, world: Group, session: Session, cleanup: ExitStack) -> None:
        local = results.local
        self._world = world
        self._session = session
        self._team_results = results
        self._leads = results.team.rank == 0
        self._traffic = Traffic.of(job, local, results.team)
        own = socket.gethostname(), instruction_set(), fuses_multiply_add(), as_ranges(own_cores())
        hosts, processors, fused, cores = zip(*world.allgather(own), strict=True)
        self._cores = list(cores)
        self._provenance: dict[str, Any] = {
            "mfsim_version": __version__,
            "begun_with": session.begun_with,
            "mpi_version": world.library,
            "hosts": list(hosts),
            "instruction_set": ", ".join(sorted(set(processors))),
            "fused_multiply_add": all(fused),
            "span": local.tiling.span,
            "inputs": session.inputs,
            "rules": session.rules,
        }
        self.run_results: RunResults | None = None
        with world.agreed():
            if world.rank == 0:
                if session.output and not session.reservation:
                    session.reservation = cleanup.enter_context(reserved(session.output, replace=True))
                solution = results.wide.form(job.instance, local.answer_type)
                self._job = job
                if job.config.output.final_state:
                    self._provenance["names"] = names_digest(job.instance)
                self.run_results = RunResults(job, solution, results.final_state_bytes, session.output, cleanup)
                self._network = Arrays(job.instance.picture(), module=job.module_of)
                if session.output:
                    claim(session.output, replace=True, size=self.run_results.disk_needed() + local.size // 8)

    def collect(self, findings: list[EndedTrials]) -> None:
        """All that the teams have gathered."""
        arriving: Iterator[Any] = chain(
            chain.from_iterable(self._world.stream(findings)), self._team_results.stream(self._world)
        )
        with self._world.agreed():
            try:
                for one in arriving:
                    assert self.run_results is not None
                    self.run_results.add(one) if isinstance(one, EndedTrials) else self.run_results.add_block(one)
            finally:
                deque(arriving, maxlen=0)

    def save(self, batches: list[SavedBatch], seconds: dict[str, float], own: tuple[float, float]) -> Run | None:
        """Returns the run on the root. `own` are the seconds in which this rank has computed, and waited."""
        session, run_results, snapshot = self._session, self.run_results, Snapshot(batches, self._leads, self._world)
        times = np.reshape(self._world.gather(own), (-1, 2)).T.tolist()
        self._provenance["ranks"] = {"computing": times[0], "waiting": times[1], "cores": self._cores}
        run = self._result(run_results, snapshot, seconds) if run_results else None
        if not session.output:
            return run
        # The run may have moved to a new name, and the parts under the old one are then another run's.
        checkpoint = self._world.broadcast(session.reservation and session.reservation.path)
        snapshot.write_parts(checkpoint)
        with self._world.agreed():
            saved = False
            try:
                if run and run_results and (target := self._target(run.summary["complete"])):
                    with creating(target, "run") as file:
                        write_run(file, run)
                        name_run_dimensions(file)
                        if not run.summary["complete"]:
                            write_arrays(file.create_group("checkpoint"), {"sampled": run_results.sampled})
                            snapshot.write(file["checkpoint"])
                    saved, run.path = True, target.path
                    run.summary["output"] = str(run.path)
                    if target is session.replaced:
                        checkpoint.unlink(missing_ok=True)
            finally:
                snapshot.finish(checkpoint, saved=saved)
        return run

    def _target(self, complete: bool) -> Reservation | None:
        """The file that the root writes the run to. Only a finished one replaces the run that it goes on from."""
        session = self._session
        return session.replaced if complete and session.replaced else session.reservation

    def _result(self, run_results: RunResults, snapshot: Snapshot, seconds: dict[str, float]) -> Run:
        for _, step, records in snapshot.records:
            run_results.sampled[records.trial] = np.maximum(records.sampled, step // self._job.clock.sample + 1)
        sent, received = self._traffic.by_module(run_results.columns["steps"])
        self._network |= {"bytes_sent": sent, "bytes_received": received}
        target = self._target(is_complete(run_results.columns))
        path = target.destination() if target else None
        execution = Execution(self._world.size, seconds, path, self._provenance["fused_multiply_add"])
        summary = summarise(self._job, run_results.columns, sent, execution)
        return Run(summary, self._job.config.as_tables(), self._provenance, *run_results.arrays(), self._network, path)
