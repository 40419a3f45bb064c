"""A whole run: teams work through their batches, and all ranks meet now and then to collect, save or stop."""

import socket
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from mfsim.engine import checkpoint
from mfsim.engine.collector import Collector
from mfsim.engine.job import Job
from mfsim.engine.ledger import Outcome
from mfsim.engine.machine import Machine
from mfsim.engine.motor import Stopwatch
from mfsim.engine.plan import Plan, check_memory
from mfsim.engine.runner import Crew, Runner
from mfsim.engine.signals import StopRequest
from mfsim.exchange.deal import Deal
from mfsim.lanes import instruction_set
from mfsim.results.files import claim
from mfsim.results.hdf5 import creating, opening, read_run, write_run
from mfsim.results.run import UNFINISHED, Arrays, Run
from mfsim.transport import Group
from mfsim.version import __version__

_SHIFT = 0.5  # seconds between meetings
_SAVING_SHARE = 0.015  # of the time, at most, that goes to checkpoints


class Progress(NamedTuple):
    done: float  # trials, with each running one counted by its share of t_max
    trials: int


@dataclass
class Session:
    """What the caller wants of this attempt at a run, beyond its config."""

    output: Path | None = None
    resume: bool = False  # whether `output` holds a run to continue
    inputs: dict[str, str] = field(default_factory=dict)  # hashes of the input files
    stop: StopRequest = field(default_factory=StopRequest)
    progress: Callable[[Progress], None] | None = None
    began: float = field(default_factory=perf_counter)


class Simulation:
    """Every method is collective. It keeps no reference to the job, so ranks can free all but their share."""

    def __init__(self, job: Job, world: Group, session: Session, cleanup: ExitStack) -> None:
        self.world, self.session, self.deal = world, session, Deal(job.modules, world.size)
        plan = Plan.of(job, self.deal.teams)
        check_memory(job, plan, self.deal, world)
        self.team_index = world.rank // self.deal.team_size
        team = cleanup.enter_context(world.split(self.team_index))
        self.crew = Crew(Machine(job, plan, self.deal, team), job.instance)
        self.hosts = world.gather(socket.gethostname())
        self.collector: Any = None
        with world.agreed():
            if world.rank == 0:
                folder = session.output and session.output.parent
                self.collector = Collector(self.crew.machine, job.instance, folder, cleanup)
                self.network = Arrays(job.instance.picture(), module=job.module_of)
                if session.output:
                    claim(session.output, replace=True, size=self.collector.size())
        self.crew.warm_up(world)
        self.earlier = dict.fromkeys(("setup", "compute", "exchange", "total"), 0.0)
        self.runners: deque[Runner] = deque()
        taken = self._resume(session.output) if session.resume and session.output else []
        self.queue = deque(_batches(job.config.run.trials, taken, plan.batch)[self.team_index :: self.deal.teams])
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
                due = perf_counter() + max(every, (perf_counter() - began) / _SAVING_SHARE * (every >= 1))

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
        for some in self.world.stream(outcomes):
            for outcome in some:
                self.collector.add(outcome)
        end = self.crew.machine.clock.end
        left = sum(len(r.batch.running) * (1 - r.batch.step / end) for r in self.runners) + sum(map(len, self.queue))
        busy = bool(self.runners or self.queue)
        reports = np.array(self.world.allgather((busy, bool(self.session.stop), save, left)))
        if self.collector and self.session.progress:
            trials = self.crew.machine.config.run.trials
            self.session.progress(Progress(trials - reports[:, 3].sum() / self.deal.team_size, trials))
        return any(reports[:, 0]), any(reports[:, 1]), bool(reports[0, 2])

    def _save(self) -> Run | None:
        waits = self.world.gather(self.crew.waiting.seconds)
        run = self._result(float(np.mean(waits))) if self.collector else None
        if not self.session.output:
            return run
        snapshot = checkpoint.Snapshot(list(self.runners), self.world)
        with self.world.agreed():
            try:
                if run:
                    with creating(self.session.output, "run") as file:
                        write_run(file, run)
                        if not run.summary["complete"]:
                            snapshot.write(file.create_group("checkpoint"))
            finally:
                deque(snapshot.pieces, maxlen=0)  # every rank sends its state, even if the root cannot write it
        return run

    def _result(self, exchange: float) -> Run:
        machine, total = self.crew.machine, perf_counter() - self.session.began
        now = {
            "setup": self.setup,
            "compute": self.working.seconds - exchange,
            "exchange": exchange,
            "total": total,
        }
        summary = self.collector.summary() | {
            "ranks": self.world.size,
            "seconds": {name: seconds + self.earlier[name] for name, seconds in now.items()},
            "output": self.session.output and str(self.session.output),
        }
        provenance = {
            "mfsim_version": __version__,
            "mpi_version": self.world.library,
            "hosts": self.hosts,
            "instruction_set": instruction_set(),
            "span": machine.plan.span,
            "inputs": self.session.inputs,
        }
        trials, trace = self.collector.arrays()
        return Run(summary, machine.config.as_tables(), provenance, trials, trace, self.network, self.session.output)

    def _resume(self, path: Path) -> list[range]:
        """Take over what still holds of the saved run. Returns the trials that need no new start."""
        machine, taken = self.crew.machine, []
        with opening(path) as file:
            saved = read_run(file, lazily=True)
            if saved.provenance["span"] != machine.plan.span:  # a lone trial sums in another order than many
                return []
            self.earlier = saved.summary["seconds"]
            for k, group in enumerate(file.get("checkpoint", {}).values()):
                taken.append(checkpoint.trials_of(group))
                if k % self.deal.teams == self.team_index:
                    self.runners.append(checkpoint.restore(self.crew, group))
            # Trials that ran into a t_max which has since grown left no state behind, so their run is redone.
            old_end = max(1, round(saved.config["run"]["t_max"] / machine.clock.tick))
            if self.collector and (old_end == machine.clock.end or old_end not in saved.trials.steps[()]):
                self.collector.restore(saved)
        finished = self.world.from_root(lambda: _stretches(self.collector.columns["status"] != UNFINISHED))
        return taken + finished


def _stretches(mask: np.ndarray) -> list[range]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return [range(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def _batches(trials: int, taken: list[range], size: int) -> list[range]:
    """The trials that are not taken, in batches of at most `size`."""
    batches, start = [], 0
    for other in [*sorted(taken, key=lambda stretch: stretch.start), range(trials, trials)]:
        batches += [range(first, min(first + size, other.start)) for first in range(start, other.start, size)]
        start = other.stop
    return batches
