"""The engine's loop: a team takes one batch of trials from their start to their end."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mfsim.engine.batch import Batch
from mfsim.engine.ledger import Ledger
from mfsim.engine.machine import Machine
from mfsim.engine.motor import Motor, Stopwatch, TeamMotor
from mfsim.engine.observer import Observer
from mfsim.engine.waves import Tryout
from mfsim.exchange.courier import from_leader
from mfsim.lanes import start_compiler
from mfsim.problems import Instance
from mfsim.transport import Group

_PAUSE_SECONDS = 0.25  # between chances to stop, where checks and samples are further apart
_PAUSE_STEPS = 2**16


class Runner:
    """Every rank of the team runs this in step. Only the leader has the instance, and so a ledger."""

    def __init__(self, crew: "Crew", trials: range, batch: Batch) -> None:
        self.crew, self.trials, self.batch = crew, trials, batch
        self.ledger = crew.instance and Ledger(crew.machine, crew.instance, crew.observer.site_rows, trials)
        self.motor = crew.motor_for(batch)
        self.done = False

    def run(self, should_pause: Callable[[], bool], patience: float = _PAUSE_SECONDS) -> None:
        """Until every trial has ended, or the leader's `should_pause`, asked at least this often, says so."""
        machine, pause = self.crew.machine, False
        longest = int(min(_PAUSE_STEPS, patience / (machine.plan.step_seconds * len(self.trials))))
        while not (self.done or pause):
            self.motor.advance(machine.clock.next_stop(self.batch.step, longest * machine.team.size))
            with self.crew.observing:
                pause = self.observe(should_pause)

    def observe(self, should_pause: Callable[[], bool]) -> bool:
        """Check and sample the trials if it is time to, and end those that the leader says have ended."""
        machine, batch, ledger, step = self.crew.machine, self.batch, self.ledger, self.batch.step
        checking, sampling = machine.clock.is_check(step), machine.clock.is_sample(step)
        lanes = batch.running
        trials, ending = batch.trial_of[lanes], lanes[:0]
        traced = machine.config.output.traced_trials * sampling
        detailed = lanes if step == machine.clock.end else lanes[trials < traced]
        if checking or sampling:
            view = self.crew.observer.look(self.motor, detailed)
            if ledger:
                ending = lanes[ledger.note(view, lanes, trials, step)]
                if len(detailed):
                    ledger.note_details(view, detailed, batch.trial_of[detailed])
        if checking:
            batch.state.moved.fill(0)
        ended, pause = from_leader(machine.team, ending, bool(ledger and should_pause()), len(batch.trial_of))
        if len(ended):
            self._end(ended, measured=len(detailed) == len(lanes))
        if ledger and (sampling or self.done):
            ledger.sample()
        return pause

    def _end(self, lanes: np.ndarray, measured: bool) -> None:
        observer, batch, ledger = self.crew.observer, self.batch, self.ledger
        trials = batch.trial_of[lanes]
        view = None if measured else observer.look(self.motor, detailed=lanes)
        outputs = observer.outputs(self.motor, lanes) if self.crew.machine.config.output.final_state else None
        if ledger:
            if view:
                ledger.note_details(view, lanes, trials)
            ledger.close(lanes, trials, batch.step, outputs)
        repack = batch.drop(lanes)
        self.done = not len(batch.running)
        if repack or self.done:
            self.motor.close()
        if repack:
            self.motor = self.crew.motor_for(batch)
            if ledger:
                ledger.best = repack(ledger.best)


class Crew:
    """What the ranks of a team keep from one batch to the next."""

    def __init__(self, machine: Machine, instance: Instance) -> None:
        self.machine, self.observer = machine, Observer(machine)
        self.waiting, self.observing, self._tryout = Stopwatch(), Stopwatch(), Tryout(machine)
        self.instance: Any = instance if machine.team.rank == 0 else None

    def warm_up(self, world: Group) -> None:
        """Compile on one rank while the others wait, so that they all find the cache full."""

        def compile_all() -> None:
            self.machine.compile()
            if self.instance:
                shape = self.machine.size // self.machine.site, self.machine.plan.width
                self.instance.judge(np.zeros(shape, self.machine.answer_type))

        start_compiler()
        world.root_first(compile_all)

    def motor_for(self, batch: Batch) -> Motor:
        if self.machine.team.size == 1:
            return Motor(self.machine, batch)
        return TeamMotor(self.machine, batch, self.waiting, self._tryout)

    def begin(self, trials: range) -> Runner:
        batch = Batch(self.machine, np.arange(trials.start, trials.stop), step=0)
        batch.begin()
        runner = Runner(self, trials, batch)
        runner.motor.prime()
        runner.observe(lambda: False)
        return runner
