"""Finding the best option within a time limit: climb T_com, race the leaders, test the limit, and confirm the winner.

Each cut climbs with the links of the config, and the best go on past the wall with phases and damping.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import zip_longest
from time import monotonic
from typing import Any

import numpy as np

from mfsim.config import Tables, read_tables
from mfsim.engine.job.earlier_run import STATE
from mfsim.engine.job.job import Job
from mfsim.engine.recording.session import Session
from mfsim.engine.simulation import Simulation
from mfsim.errors import InputError, Interrupted
from mfsim.results.analysis.unsplit import target_of
from mfsim.results.analysis.verdict import Candidate, Recommendation, choose, recommend
from mfsim.results.costs import Wire
from mfsim.results.loading import load
from mfsim.results.run import Arrays, Run
from mfsim.studies.advice.options import (
    Division,
    Option,
    cuts,
    intervals,
    past_the_wall,
    useful_ranks,
)
from mfsim.studies.sweeping.planning import JobBuilder
from mfsim.studies.timing import profile_rank
from mfsim.transport import Group
from mfsim.transport.signals import StopRequest

_FIRST_TRIALS = 32
_MOST_TRIALS = 4096
_CONFIRMING_TRIALS = 512
_SHARES = 0.55, 0.7, 0.83, 0.9, 1.0  # of the time limit, by which the five stages end
_PAST_THE_WALL = 2  # cuts that go on with phases and damping
_HOPELESS = 2.0  # times the best time to solution of its cut, at which a climb ends


class OutOfTime(Exception):
    pass


class Deadline(StopRequest):
    def __init__(self, when: float, stop: StopRequest, tick: Callable[[], None]) -> None:
        self.when, self._stop, self._tick = when, stop, tick

    def __bool__(self) -> bool:
        self._tick()
        return bool(self._stop) or monotonic() > self.when


class OptionSearch:
    def __init__(self, tables: Tables, ranks: int, wire: Wire) -> None:
        self.tables, self.ranks, self.wire = tables, ranks, wire
        self.options: list[Option] = []
        self.target: float | None = None  # chosen here, where the problem has no success of its own
        self.cut_short = False  # whether time ran out before every cut had been tried
        self._builder = JobBuilder()
        self.given = self._builder.job(tables, None, Group())
        self._last: tuple[Division, Job] | None = None

    def run(self, began: float, seconds: float, stop: StopRequest, tick: Callable[[], None]) -> Option:
        deadlines = (Deadline(began + share * seconds, stop, tick) for share in _SHARES)
        climbing, passing, racing, testing, confirming = deadlines
        try:
            self._try_whole(confirming)
        except OutOfTime:
            if stop:
                raise Interrupted("stopped before the first pilot run had ended") from None
            raise InputError(
                f"one pilot run takes more than {seconds:g} s. Raise --time-limit, or lower run.t_max."
            ) from None
        self._in_step(self._climb(cut, climbing) for cut in cuts(self.given, self.ranks))
        leaders: dict[int, Option] = {}
        for option in sorted(self.options[1:], key=Option.merit):
            leaders.setdefault(id(option.cut), option)
        self._in_step(
            self._go_on(cut, leader, passing)
            for leader in list(leaders.values())[:_PAST_THE_WALL]
            for cut in past_the_wall(leader.cut, self.given.config.exchange)
        )
        with suppress(OutOfTime):
            self._race(racing)
        with suppress(OutOfTime):
            self._test_the_limit(testing)
        confirmed: dict[int, Option] = {}
        while (place := choose([option.candidate() for option in self.options]).point) not in confirmed:
            confirmed[place] = self._confirmed(self.options[place], confirming)  # new trials can change the choice
        return confirmed[place]

    def recommendation(self) -> Recommendation:
        return recommend([option.candidate() for option in self.options], self.given.instance.maximize)

    def _test_the_limit(self, deadline: Deadline) -> None:
        """A T_com can seem to keep the unsplit quality only because one of the two has had few trials."""
        while not deadline and (found := self.recommendation()).choice and found.limits and found.limits[0].longest:
            pair = (self.options[one.point] for one in (found.limits[0].reference, found.limits[0].longest))
            if len((option := min(pair, key=lambda option: len(option.successes))).successes) >= _CONFIRMING_TRIALS:
                return
            self._extend(option, len(option.successes), deadline)

    def _in_step(self, climbs: Iterable[Iterator[None]]) -> None:
        try:
            for _ in zip_longest(*climbs):
                pass
        except OutOfTime:
            self.cut_short = True

    def overrides(self, cut: Division, t_com: float) -> dict[str, Any]:
        settings = {"modules.count": cut.modules, "modules.layout": cut.layout, "exchange.t_com": t_com}
        settings |= {f"exchange.{name}": value for name, value in cut.link}
        return settings if self.target is None else settings | {"problem.target": self.target}

    def _job(self, cut: Division, t_com: float) -> Job:
        if self._last is None or self._last[0] is not cut:
            self._last = cut, self._builder.job(read_tables(self.tables, self.overrides(cut, 0)), None, Group())
        return replace(self._last[1], config=self._last[1].config.changed("exchange", t_com=t_com))

    def _try_whole(self, deadline: Deadline) -> None:
        whole, instance = Division(1, "blocks"), self.given.instance
        if not instance.defines_success and self.given.config.problem.target is None:
            objectives = _pilot(self._job(whole, 0), 2 * _FIRST_TRIALS, 0, deadline).objective
            if np.isnan(objectives).all():
                raise InputError("no pilot trial found a valid answer, so there is nothing to go by. Try `mfsim run`.")
            self.target = target_of(objectives, instance.maximize)
            self._last = None
        self._try(whole, 0.0, deadline)

    def _try(self, cut: Division, t_com: float, deadline: Deadline) -> Option:
        job = self._job(cut, t_com)
        ranks = useful_ranks(job, self.ranks)
        speed = profile_rank(job, ranks, seconds=0.01).on(self.wire)
        option = Option(cut, t_com, ranks, job.config.run.trials, speed, len(self.options))
        self._extend(option, _FIRST_TRIALS, deadline)
        self.options.append(option)
        return option

    def _climb(self, cut: Division, deadline: Deadline) -> Iterator[None]:
        """Raise T_com in long strides until success fails, and then try the rungs between, as it can change sharply."""
        try:
            ladder, tried = intervals(self._job(cut, 0)), {}
        except InputError:  # the network cannot be cut this way
            return

        def attempt(rung: int) -> bool:
            if deadline:
                raise OutOfTime
            tried[rung] = self._try(cut, ladder[rung], deadline)
            best = min(option.to_solution()[0] for option in tried.values())
            return tried[rung].to_solution()[1] < _HOPELESS * best

        for rung in range(0, len(ladder), 2):
            hopeful = attempt(rung)
            yield
            if not hopeful or (rung > 4 and not any(any(option.successes) for option in tried.values())):
                break
        best = min(tried, key=lambda rung: tried[rung].merit())
        for rung in sorted(range(1, max(tried), 2), key=lambda rung: abs(rung - best)):
            leading = min(option.to_solution()[0] for option in self.options)
            if abs(rung - best) > 1 and tried[best].to_solution()[0] > _HOPELESS * leading:
                break
            attempt(rung)
            yield

    def _go_on(self, cut: Division, leader: Option, deadline: Deadline) -> Iterator[None]:
        """Try the ladder from the leader's T_com to its end, since success can fail near τ and come back beyond it."""
        ladder = intervals(self._job(cut, 0)) if any(leader.successes) else []
        for t_com in [t_com for t_com in ladder if t_com > leader.t_com][1::2]:
            if deadline:
                raise OutOfTime
            self._try(cut, t_com, deadline)
            yield

    def _race(self, deadline: Deadline) -> None:
        """Give more trials to the options that could yet be chosen, the k-th of them 1/k as many as the leader."""
        retimed: list[Option] = []
        while not deadline:
            candidates = [option.candidate() for option in self.options]
            leader = min(candidates, key=Candidate.merit)
            bar = leader.time[0]
            rivals = [
                self.options[one.point]
                for one in candidates
                if one.time[1] < bar or (one.modules < leader.modules and not one.is_surely_slower(leader))
            ]
            if math.isinf(bar):  # no success yet, so look for the first where it is likeliest
                rivals = self.options[:1]
            elif len(rivals) == 1:
                return
            if not (rivals := [option for option in rivals if len(option.successes) < _MOST_TRIALS]):
                return
            places = enumerate(sorted(rivals, key=Option.merit), start=1)
            option = min(places, key=lambda pair: pair[0] * len(pair[1].successes))[1]
            self._extend(option, len(option.successes), deadline)
            if len(option.successes) > 2 * _FIRST_TRIALS and option not in retimed:
                retimed.append(option)
                self._retime(option)

    def _retime(self, option: Option) -> None:
        option.speed = profile_rank(self._job(option.cut, option.t_com), option.ranks).on(self.wire)

    def _confirmed(self, winner: Option, deadline: Deadline) -> Option:
        """The winner with figures from new trials, since it was probably lucky in the race. They join its old ones."""
        fresh = replace(winner, successes=[], steps=[], objectives=[])
        with suppress(OutOfTime):
            while len(fresh.successes) < _CONFIRMING_TRIALS and not deadline:
                self._extend(fresh, max(_FIRST_TRIALS, len(fresh.successes)), deadline, _MOST_TRIALS)
        if not deadline:
            self._retime(fresh)
        winner.speed = fresh.speed
        winner.successes += fresh.successes
        winner.steps += fresh.steps
        winner.objectives += fresh.objectives
        return fresh if any(fresh.successes) else winner

    def _extend(self, option: Option, trials: int, deadline: Deadline, offset: int = 0) -> None:
        """Options share their seeds, which sharpens comparisons."""
        found = _pilot(self._job(option.cut, option.t_com), trials, offset + len(option.successes) + 1, deadline)
        option.successes += found.success.tolist()
        option.steps += found.steps.tolist()
        option.objectives += found.objective[np.isfinite(found.objective)].tolist()


def _starts(job: Job, first: int, count: int) -> Any:
    """The `run.initial` of `count` pilot trials, which take the starts of the config's own trials in turn."""
    initial = job.config.run.initial
    trials = np.arange(first, first + count) % job.config.run.trials
    if job.earlier:
        earlier = initial if isinstance(initial, Run) else load(initial)
        rows = trials % earlier.summary["trials"]
        states = Arrays({name: earlier.trials[name][rows] for name in earlier.trials if name.startswith(STATE)})
        return replace(earlier, summary=earlier.summary | {"trials": count}, trials=states)
    if isinstance(job.initial, tuple):
        return initial
    return job.initial[trials % len(job.initial)]


def _pilot(job: Job, trials: int, seed: int, deadline: Deadline) -> Any:
    run = job.config.run
    initial = _starts(job, first=seed, count=trials)
    config = job.config.changed("run", trials=trials, seed=run.seed + seed, initial=initial)
    config = config.changed("output", traced_trials=0, neurons=(), final_state=False, distance=False)
    with ExitStack() as cleanup:
        result = Simulation(replace(job, config=config), Group(), Session(stop=deadline), cleanup).run()
    if not result.summary["complete"]:  # the trials that ended first are no fair sample
        raise OutOfTime
    return result.trials
