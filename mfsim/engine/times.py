"""The times of a config, as they really run."""

import math

from mfsim.config import Config
from mfsim.engine.clock import MOST_STEPS, Clock


def take_turns_at_zero(config: Config) -> bool:
    """Whether T_com = 0 has the modules take turns. Otherwise it equals one step."""
    return getattr(config.dynamics, "update", None) in ("asynchronous", "delayed")


def with_times_as_run(config: Config) -> Config:
    """Each time in whole steps, so that a result records what happened. A T_com of 0 stays 0."""
    clock, t_com = Clock.of(config, config.modules.count or 1), config.exchange.t_com

    def as_run(asked: float, steps: int) -> float:
        time = steps * clock.tick
        return asked if steps >= MOST_STEPS or math.isclose(time, asked, rel_tol=1e-12) else float(f"{time:.14g}")

    interval = max(1, round(min(t_com / clock.tick, MOST_STEPS)))
    t_max, check_every = as_run(config.run.t_max, clock.end), as_run(config.run.check_every, clock.check)
    return (
        config.changed("exchange", t_com=t_com and as_run(t_com, interval))
        .changed("run", t_max=t_max, check_every=check_every)
        .changed("output", sample_every=as_run(config.output.sample_every, clock.sample))
    )
