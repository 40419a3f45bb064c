"""A whole run: teams work through their batches, and all ranks meet now and then to collect, save or stop."""

from collections import deque
from contextlib import ExitStack
from time import perf_counter
from typing import Any

from mfsim.engine.archive import Archive
from mfsim.engine.job import Job
from mfsim.engine.ledger import Outcome
from mfsim.engine.machine import Machine
from mfsim.engine.motor import Stopwatch
from mfsim.engine.plan import Plan, check_memory
from mfsim.engine.resumption import Start, resume
from mfsim.engine.runner import Crew
from mfsim.engine.session import Progress, Session
from mfsim.exchange.deal import Deal
from mfsim.results.run import Run
from mfsim.transport import Group

_SHIFT = 0.5  # seconds between meetings
_SAVING_SHARE = 0.015  # of the time, at most, that goes to checkpoints


class Simulation:
    """Every method is collective. It keeps no reference to the job, so ranks can free all but their share."""

    def __init__(self, job: Job, world: Group, session: Session, cleanup: ExitStack) -> None:
        self.world, self.session, self.deal = world, session, Deal(job.modules, world.size)
        plan = Plan.of(job, self.deal.teams)
        check_memory(job, plan, self.deal, world)
        team_index = world.rank // self.deal.team_size
        team = cleanup.enter_context(world.split(team_index))
        self.crew = Crew(Machine(job, plan, self.deal, team), job.instance)
        self.archive = Archive(job, self.crew.machine, world, session, cleanup)
        self.crew.warm_up(world)
        saved = session.output if session.resume else None
        start = resume(saved, self.crew, self.deal, self.archive) if saved else Start()
        self.runners, self.earlier = deque(start.runners), start.seconds
        self.queue = deque(start.batches(job.config.run.trials, plan.batch)[team_index :: self.deal.teams])
        self.working, self.setup = Stopwatch(), perf_counter() - session.began

    def run(self) -> Any:
        """Returns the run on rank 0. If it has an output, its large arrays last only as long as `cleanup`."""
        every = self.crew.machine.config.output.checkpoint_every
        due = perf_counter() + every
        while True:
            with self.working:
                busy, stop, save = self._meet(self._work(), perf_counter() > due)
            if stop or not busy:
                return self._save()
            if save and self.session.output:
                began = perf_counter()
                self._save()
                rest = (perf_counter() - began) / _SAVING_SHARE if every >= 1 else 0  # less is taken at its word
                due = perf_counter() + max(every, rest)

    def _work(self) -> list[Outcome]:
        """Until the next meeting."""
        team, outcomes = self.crew.machine.team, []
        until = perf_counter() + min(_SHIFT, self.crew.machine.config.output.checkpoint_every)

        def should_pause() -> bool:
            return perf_counter() > until or bool(self.session.stop)

        while self.runners or self.queue:
            if not self.runners:
                self.runners.append(self.crew.begin(self.queue.popleft()))
            self.runners[0].run(should_pause)
            if not self.runners[0].done:
                break
            if ledger := self.runners.popleft().ledger:
                outcomes.append(ledger.outcome())
            if team.broadcast(should_pause()):
                break
        return outcomes

    def _meet(self, outcomes: list[Outcome], save: bool) -> tuple[bool, bool, bool]:
        """Returns whether any team has work left, whether any rank was told to stop, and whether to save."""
        machine = self.crew.machine
        left = sum(len(r.batch.running) * (1 - r.batch.step / machine.clock.end) for r in self.runners)
        report = bool(self.runners or self.queue), bool(self.session.stop), save, len(outcomes)
        busy, stop, due, finished, all_left = self.world.total([*report, left + sum(map(len, self.queue))])
        if finished:
            self.archive.collect(outcomes)
        if self.world.rank == 0 and self.session.progress:
            trials = machine.config.run.trials
            self.session.progress(Progress(trials - all_left / self.deal.team_size, trials))
        return busy > 0, stop > 0, due > 0

    def _save(self) -> Run | None:
        exchange = self.world.total([self.crew.waiting.seconds])[0] / self.world.size
        now = {
            "setup": self.setup,
            "compute": self.working.seconds - exchange,
            "exchange": exchange,
            "total": perf_counter() - self.session.began,
        }
        return self.archive.save(list(self.runners), {name: now[name] + self.earlier.get(name, 0) for name in now})
