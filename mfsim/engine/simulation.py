"""A whole run: teams work through their batches, and all ranks meet now and then to collect, save or stop."""

from collections import deque
from contextlib import ExitStack
from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple

from mfsim.config.files import InputWatch, input_files
from mfsim.engine.job.job import Job
from mfsim.engine.recording.checkpoint import share_of
from mfsim.engine.recording.resumption import SavedRun, WaitingBatch, all_batches
from mfsim.engine.recording.saved_batch import SavedBatch
from mfsim.engine.recording.session import Progress, Session
from mfsim.engine.recording.team_results import EndedTrials
from mfsim.engine.recording.writer import RunWriter
from mfsim.engine.tables.tiling import Tiling, check_memory
from mfsim.engine.team import Team
from mfsim.exchange.decomposition import Decomposition
from mfsim.results.run import Run
from mfsim.transport import Group

_MEET_EVERY = 0.5  # seconds
_LOOK_EVERY = 0.05  # seconds
_SAVING_SHARE = 0.015  # of the time, at most, that goes to checkpoints


class Decision(NamedTuple):
    """What all ranks agree on when they meet."""

    work_is_left: bool
    stop: bool
    save: bool


class Simulation:
    """Every method is collective. Only rank 0 keeps the job, so that the others can free all but their share."""

    def __init__(self, job: Job, world: Group, session: Session, cleanup: ExitStack) -> None:
        self.world = world
        self.session = session
        self.ranks = Decomposition(job.modules, world.size)
        self._watch = session.watch or InputWatch(input_files(job.config))
        self._team_number = world.rank // self.ranks.team_size
        self._paused = deque[SavedBatch]()  # this team's batches that an earlier attempt left running
        self._earlier_seconds: dict[str, float] = {}
        with ExitStack() as reading:
            saved = SavedRun(session.output, reading) if session.output and session.resume else None
            tiling = Tiling.of(job, self.ranks.teams, world, span=saved.span if saved else None)
            batch = tiling.batch
            if saved:  # its running batches may be larger than those of this attempt
                tiling = replace(tiling, batch=max(batch, tiling.tiles(saved.largest_batch) * tiling.width))
            check_memory(job, tiling, self.ranks, world)
            group = cleanup.enter_context(world.split(self._team_number))
            self.team = Team(job, tiling, group, world, cleanup, should_stop=lambda: bool(session.stop))
            self.writer = RunWriter(job, self.team.results, world, session, cleanup)
            waiting = self._resume(saved, job, batch) if saved else all_batches(job.config.run.trials, batch)
            self._waiting = deque(waiting[self._team_number :: self.ranks.teams])
        self._setup_seconds = perf_counter() - session.began
        self._working_seconds = 0.0  # in the team and at meetings
        self._team_seconds = 0.0

    def _resume(self, saved: SavedRun, job: Job, batch: int) -> list[WaitingBatch]:
        """Take over what has ended and this team's running batches. Returns the batches that have yet to start."""

        def take_over() -> list[WaitingBatch]:
            assert self.writer.run_results is not None
            return saved.hand_over(self.writer.run_results, job, batch)

        waiting = self.world.from_root(take_over)
        self._earlier_seconds = saved.run.summary["seconds"]
        for number, running in enumerate(saved.running[self._team_number :: self.ranks.teams]):
            # The first is restored at once, and the others must outlast the file.
            self._paused.append(share_of(running, self.team.saved(), self.team.group, lazily=number == 0))
        if self._paused:
            self.team.restore(self._paused.popleft())
        return waiting

    def run(self) -> Any:
        """Returns the run on rank 0. If it has an output, its large arrays last only as long as `cleanup`."""
        every = self.team.config.output.checkpoint_every
        due = perf_counter() + every
        while True:
            began = perf_counter()
            with self.world.agreed():
                ended = self._work(min(_MEET_EVERY, every))
                self._team_seconds += perf_counter() - began
                self._watch.check_mapped()
            decision = self._meet(ended, checkpoint_is_due=perf_counter() > due)
            self._working_seconds += perf_counter() - began
            if decision.stop or not decision.work_is_left:
                return self._save()
            if decision.save and self.session.output:
                began = perf_counter()
                self._save()
                rest = (perf_counter() - began) / _SAVING_SHARE if every >= 1 else 0  # less is taken at its word
                due = perf_counter() + max(every, rest)

    def _work(self, seconds: float) -> list[EndedTrials]:
        """Run this team's batches for about so long. Its first rank gets what they have found."""
        team = self.team
        until = perf_counter() + seconds

        def should_pause() -> bool:
            return perf_counter() > until or bool(self.session.stop)

        found = []
        while team.tiles or self._take_next_batch():
            team.run(should_pause, every=min(_LOOK_EVERY, seconds))
            if ended := team.findings(wide=False):
                found.append(ended)
            if team.tiles or team.group.total([should_pause()])[0]:
                break
        return found

    def _take_next_batch(self) -> bool:
        """Returns whether there was one."""
        if self._paused:
            self.team.restore(self._paused.popleft())
        elif self._waiting:
            batch = self._waiting.popleft()
            self.team.start(batch.numbers(), batch.sampled)
        else:
            return False
        return True

    def _meet(self, ended: list[EndedTrials], checkpoint_is_due: bool) -> Decision:
        """Bring the teams' results to rank 0, report the progress, and agree on what to do next."""
        own = [self._trials_left(), bool(self.session.stop), checkpoint_is_due, len(ended)]
        left, stop_requests, due, found = self.world.total(own)
        if found:
            self.writer.collect(ended)
        if self.world.rank == 0 and self.session.progress:
            trials = self.team.config.run.trials
            self.session.progress(Progress(done=trials - left / self.ranks.team_size, trials=trials))
        return Decision(work_is_left=left > 0, stop=stop_requests > 0, save=due > 0)

    def _trials_left(self) -> float:
        """This team's trials, with each running one counted by the share of t_max that it has before it."""
        end = self.team.clock.end
        running = len(self.team.running) * (1 - self.team.step / end)
        paused = sum(len(batch.records.trial) * (1 - batch.step / end) for batch in self._paused)
        return running + paused + sum(len(batch.trials) for batch in self._waiting)

    def _save(self) -> Run | None:
        waited = self.team.waiting_seconds
        mean_wait = self.world.total([waited])[0] / self.world.size
        seconds = {
            "setup": self._setup_seconds,
            "compute": self._working_seconds - mean_wait,
            "exchange": mean_wait,
            "total": perf_counter() - self.session.began,
        }
        seconds = {name: now + self._earlier_seconds.get(name, 0) for name, now in seconds.items()}
        batches = [self.team.saved(), *self._paused] if self.team.tiles else list(self._paused)
        computing = self._team_seconds - waited
        return self.writer.save(batches, seconds, own=(computing, self._working_seconds - computing))
