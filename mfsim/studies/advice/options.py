"""The ways to run a config on some ranks, and what is known of each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mfsim.config.sections import Exchange
from mfsim.engine.job.clock import takes_turns
from mfsim.engine.job.job import Job
from mfsim.engine.tables.tiling import Tiling
from mfsim.results.analysis.statistics import Bounded, mean_interval, wilson_interval
from mfsim.results.analysis.unsplit import Staleness
from mfsim.results.analysis.verdict import MODEL_ERROR, Candidate, Quality, predicted_cost
from mfsim.results.costs import Prediction
from mfsim.results.sweep import finite

CONFIDENCE = 0.99  # wide, since advice is the best of many estimates

_MOST_COUNTS = 5
_LINKS: list[dict[str, Any]] = [{"phases": "even"}, {"phases": "even", "damping": 0.3}, {"damping": 0.5}]


class Division(NamedTuple):
    modules: int
    layout: Any
    link: tuple[tuple[str, Any], ...] = ()  # settings of the exchange that differ from the config's

    @property
    def layout_name(self) -> str:
        return self.layout if isinstance(self.layout, str) else "as given"


@dataclass
class Option:
    """One cut at one T_com, with the trials of its pilot runs."""

    cut: Division
    t_com: float
    ranks: int
    trials: int  # of the run that is advised on
    speed: Prediction
    place: int = 0  # among the options
    successes: list[bool] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)
    objectives: list[float] = field(default_factory=list)  # of the trials that have one

    def candidate(self, error: float = MODEL_ERROR / 2, confidence: float = 0.95) -> Candidate:
        """Allowing for this relative error of the cost model. By default its intervals are like a sweep's."""
        cut, count, total = self.cut, sum(self.successes), len(self.successes)
        objective = mean_interval(np.array(self.objectives), confidence) if self.objectives else None
        settings = {f"exchange.{name}": value for name, value in cut.link}
        return Candidate(
            point=self.place,
            modules=cut.modules,
            t_com=self.t_com,
            ranks=self.ranks,
            settings={"modules.layout": cut.layout_name} | settings if cut.modules > 1 else {},
            is_split=cut.modules > 1,
            staleness=Staleness.of(cut.modules, settings | {"exchange.t_com": self.t_com}),
            step_cost=predicted_cost([self.speed.step_seconds / self.trials] * 3, error),
            predicted=True,
            steps=mean_interval(np.array(self.steps), confidence),
            quality=Quality((count / total, *wilson_interval(count, total, confidence)), objective),
        )

    def to_solution(self) -> Bounded:
        """The time to solution in seconds, if the cost model is right."""
        return self.candidate(0, CONFIDENCE).time

    def merit(self) -> tuple[float, ...]:
        return self.candidate().merit()

    def summary(self, given: Exchange) -> dict[str, Any]:
        cautious = self.candidate(MODEL_ERROR, CONFIDENCE)
        rate, *rates = cautious.quality.success
        seconds, *bounds = map(finite, cautious.time)
        return {
            "t_com": self.t_com,
            **{"phases": given.phases, "damping": given.damping} | dict(self.cut.link),
            "modules": self.cut.modules,
            "layout": self.cut.layout_name,
            "ranks": self.ranks,
            "teams": max(1, self.ranks // self.cut.modules),
            "pilot_trials": len(self.successes),
            "success_rate": rate,
            "success_ci": rates,
            "step_seconds": self.speed.step_seconds,
            "exchange_share": self.speed.exchange_share,
            "tts_seconds": seconds,
            "tts_ci": bounds,
        }


def cuts(given: Job, ranks: int) -> list[Division]:
    """The config's own, and then others for module counts that use all the ranks. Some may not fit the network."""
    divisors = [count for count in range(2, ranks + 1) if ranks % count == 0] or [2]
    spread = sorted({divisors[round(k)] for k in np.linspace(0, len(divisors) - 1, _MOST_COUNTS)})
    own = Division(given.modules, given.config.modules.layout)
    layouts = {count: list(_layouts(given, count)) for count in spread}
    others = [Division(count, some[k]) for k in range(2) for count, some in layouts.items() if k < len(some)]
    return [own] * (own.modules > 1) + [cut for cut in others if not (isinstance(own.layout, str) and cut == own)]


def _layouts(job: Job, count: int) -> Iterator[str]:
    """The likeliest first."""
    network = job.instance.network
    if not network.board and network.adjacency() is not None:
        yield "metis"
    yield "blocks"
    if network.board:
        down = max(side for side in range(1, math.isqrt(count) + 1) if count % side == 0)
        yield f"{count // down}x{down}"


def past_the_wall(cut: Division, given: Exchange) -> list[Division]:
    """Variants of the division with phases and damping, unless the config has chosen those."""
    fixed = {name for name in ("phases", "damping") if name in given.model_fields_set}
    fixed |= {"phases"} if given.order == "sequential" else set()
    links = (tuple(item for item in link.items() if item[0] not in fixed) for link in _LINKS)
    return [cut._replace(link=link) for link in dict.fromkeys(links) if link]


def intervals(job: Job) -> list[float]:
    """T_com from every step up, in whole steps."""
    ladder = [1, 2, 3, 5, 7, *(steps * 10**power for power in range(5) for steps in (10, 15, 20, 30, 50, 70))]
    ladder = ladder if takes_turns(job.config) else ladder[1:]
    return [0.0, *(round(steps * job.clock.step_time, 12) for steps in ladder if steps <= job.clock.end / 2)]


def useful_ranks(job: Job, ranks: int) -> int:
    """The number of ranks that can be used: in whole teams, none of which is left without trials."""
    teams = max(1, ranks // job.modules)
    return min(ranks, job.modules * min(teams, -(-job.config.run.trials // Tiling.of(job, teams).batch)))
