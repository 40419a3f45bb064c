"""A whole run: teams work through their batches, and all ranks meet now and then to collect, save or stop."""

from collections import deque
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from mfsim.config.files import InputWatch, input_files
from mfsim.engine.job.job import Job
from mfsim.engine.recording import resumption
from mfsim.engine.recording.checkpoint import share_of
from mfsim.engine.recording.saved_batch import SavedBatch
from mfsim.engine.recording.session import Progress, Session
from mfsim.engine.recording.team_results import EndedTrials
from mfsim.engine.recording.writer import RunWriter
from mfsim.engine.tables.tiling import Tiling, check_memory
from mfsim.engine.team import Team
from mfsim.exchange.decomposition import Decomposition
from mfsim.results.hdf5 import opening, read_run
from mfsim.results.run import Run
from mfsim.transport import Group

_MEET_EVERY, _LOOK_EVERY = 0.5, 0.05  # seconds
_SAVING_SHARE = 0.015  # of the time, at most, that goes to checkpoints


class Simulation:
    """Every method is collective. Only rank 0 keeps the job, so that the others can free all but their share."""

    def __init__(self, job: Job, world: Group, session: Session, cleanup: ExitStack) -> None:
        self.world, self.session, self.ranks = world, session, Decomposition(job.modules, world.size)
        self._paused, self._earlier = deque[SavedBatch](), dict[str, float]()  # from earlier attempts
        self._watch = session.watch or InputWatch(input_files(job.config))
        with ExitStack() as reading:
            file = reading.enter_context(opening(session.output)) if session.output and session.resume else None
            saved, running = (
                (read_run(file, lazily=True), resumption.saved_batches(file, Path(file.filename), reading))
                if file
                else (None, [])
            )
            tiling = Tiling.of(job, self.ranks.teams, world, saved.provenance["span"] if saved and running else None)
            size, most = tiling.batch, max((len(batch.records.trial) for batch in running), default=0)
            tiling = replace(tiling, batch=max(size, tiling.tiles(most) * tiling.width))
            check_memory(job, tiling, self.ranks, world)
            index, trials = world.rank // self.ranks.team_size, job.config.run.trials
            group = cleanup.enter_context(world.split(index))
            self.team = Team(job, tiling, group, world, cleanup, should_stop=lambda: bool(session.stop))
            self.writer = RunWriter(job, self.team.results, world, session, cleanup)
            batches: list[Any] = [(range(first, min(first + size, trials)), 0) for first in range(0, trials, size)]
            if saved:
                batches = world.from_root(lambda: self._take_over(file, job, running, size))
                self._earlier = saved.summary["seconds"]
            self._waiting = deque(batches[index :: self.ranks.teams])
            for k, batch in enumerate(running[index :: self.ranks.teams]):
                self._paused.append(share_of(batch, self.team.saved(), group, lazily=k == 0))
            if self._paused:
                self.team.restore(self._paused.popleft())
        self._working, self._in_team, self._setup = 0.0, 0.0, perf_counter() - session.began

    def _take_over(self, file: Any, job: Job, running: list[SavedBatch], size: int) -> list[Any]:
        assert self.writer.run_results is not None
        resumption.take_over(file, self.writer.run_results, job)
        return list(resumption.batches_left(self.writer.run_results, running, size))

    def run(self) -> Any:
        """Returns the run on rank 0. If it has an output, its large arrays last only as long as `cleanup`."""
        every = self.team.config.output.checkpoint_every
        due = perf_counter() + every
        while True:
            began = perf_counter()
            with self.world.agreed():
                findings = self._work(min(_MEET_EVERY, every))
                self._in_team += perf_counter() - began
                self._watch.check_mapped()
            busy, stop, save = self._meet(findings, perf_counter() > due)
            self._working += perf_counter() - began
            if stop or not busy:
                return self._save()
            if save and self.session.output:
                began = perf_counter()
                self._save()
                rest = (perf_counter() - began) / _SAVING_SHARE if every >= 1 else 0  # less is taken at its word
                due = perf_counter() + max(every, rest)

    def _work(self, seconds: float) -> list[EndedTrials]:
        team, findings, until = self.team, [], perf_counter() + seconds

        def should_pause() -> bool:
            return perf_counter() > until or bool(self.session.stop)

        while team.tiles or self._paused or self._waiting:
            if not team.tiles and self._paused:
                team.restore(self._paused.popleft())
            elif not team.tiles:
                trials, sampled = self._waiting.popleft()
                team.start(np.arange(trials.start, trials.stop) if isinstance(trials, range) else trials, sampled)
            team.run(should_pause, min(_LOOK_EVERY, seconds))
            findings.append(team.findings(wide=False))
            if team.tiles or team.group.total([should_pause()])[0]:
                break
        return list(filter(None, findings))

    def _meet(self, findings: list[EndedTrials], save: bool) -> tuple[bool, bool, bool]:
        """Returns whether any team has work left, whether any rank was told to stop, and whether to save."""
        team, end = self.team, self.team.clock.end
        running = [(len(team.running), team.step), *((len(batch.records.trial), batch.step) for batch in self._paused)]
        left = sum(count * (1 - step / end) for count, step in running) + sum(
            len(trials) for trials, _ in self._waiting
        )
        left, stop, due, found = self.world.total([left, bool(self.session.stop), save, len(findings)])
        if found:
            self.writer.collect(findings)
        if self.world.rank == 0 and self.session.progress:
            self.session.progress(
                Progress(team.config.run.trials - left / self.ranks.team_size, team.config.run.trials)
            )
        return left > 0, stop > 0, due > 0

    def _save(self) -> Run | None:
        waited = float(self.team.binding.connections.waited[0]) / 1e9
        exchange = self.world.total([waited])[0] / self.world.size
        total = perf_counter() - self.session.began
        now = {"setup": self._setup, "compute": self._working - exchange, "exchange": exchange, "total": total}
        batches = [self.team.saved(), *self._paused] if self.team.tiles else list(self._paused)
        own = self._in_team - waited, self._working - self._in_team + waited
        return self.writer.save(batches, {name: now[name] + self._earlier.get(name, 0) for name in now}, own)
