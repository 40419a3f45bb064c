"""Where a run starts from: what still holds of a saved one, and the batches that are left."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mfsim.engine import checkpoint
from mfsim.engine.archive import Archive
from mfsim.engine.runner import Crew, Runner
from mfsim.exchange.deal import Deal
from mfsim.results.hdf5 import opening, read_run
from mfsim.results.run import UNFINISHED


@dataclass
class Start:
    runners: list[Runner] = field(default_factory=list)  # this team's batches under way
    taken: list[range] = field(default_factory=list)  # trials that are finished, or under way in any team
    seconds: dict[str, float] = field(default_factory=dict)  # spent by earlier attempts

    def batches(self, trials: int, size: int) -> list[range]:
        """The trials that are not taken, in batches of at most `size`."""
        batches, start = [], 0
        for other in [*sorted(self.taken, key=lambda stretch: stretch.start), range(trials, trials)]:
            batches += [range(first, min(first + size, other.start)) for first in range(start, other.start, size)]
            start = other.stop
        return batches


def resume(path: Path, crew: Crew, deal: Deal, archive: Archive) -> Start:
    """Collective. Finished trials go to the archive."""
    machine, world, collector = crew.machine, archive.world, archive.collector
    with opening(path) as file:
        saved = read_run(file, lazily=True)
        if saved.provenance["span"] != machine.plan.span:  # a lone trial sums in another order than many
            return Start()
        start = Start(seconds=saved.summary["seconds"])
        for k, group in enumerate(file.get("checkpoint", {}).values()):
            start.taken.append(checkpoint.trials_of(group))
            if k % deal.teams == world.rank // deal.team_size:
                start.runners.append(checkpoint.restore(crew, group))
        # Trials that ran into a t_max which has since grown left no state behind, so their run is redone.
        old_end = max(1, round(saved.config["run"]["t_max"] / machine.clock.tick))
        with world.agreed():
            if collector and (old_end == machine.clock.end or old_end not in saved.trials.steps[()]):
                collector.restore(saved)
    start.taken += world.from_root(lambda: _stretches(collector.columns["status"] != UNFINISHED))
    return start


def _stretches(mask: np.ndarray) -> list[range]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return [range(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]
