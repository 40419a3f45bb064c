"""The shape of a run in memory: lanes, batches and frames, and whether they fit."""

import socket
from dataclasses import dataclass
from typing import Self

import numpy as np

from mfsim.engine.job.job import Job
from mfsim.exchange.decomposition import Decomposition
from mfsim.lanes import CACHE_LINE, panel_height, register_bytes
from mfsim.memory import require_memory
from mfsim.network import Dense, Outputs
from mfsim.network.terms.dense import Explicit
from mfsim.transport import Group

_BATCH_VALUES = 2**21  # neurons × trials in a batch: enough to hide the cost of a check, few enough to stay in cache
_BATCH_TRIALS = 2**12
_SPAN_BYTES = 64  # on every processor, since the span fixes the order of a lone trial's sums
_WIDE_UP_TO = 2**17  # rows, past which narrow lanes halve the memory at no cost in speed
_SINGLY = range(2**17, 5 * 2**18)  # squares in a module, of which the last cache holds one trial but no tile
_LONG_PERIOD_STEPS, _LONG_PERIOD_SECONDS = 100, 0.25
_BYTES_AN_OUTPUT_HEARD = 64  # while the traffic between modules is counted
_SECONDS_A_NUMBER = 2e-11  # a rough cost of each number that a step reads; it only spaces out pauses


@dataclass(frozen=True)
class Tiling:
    """How trials and neurons fill the vectors.

    Only the span changes any bit of a result, and it follows from the config alone.
    """

    dtype: np.dtype
    width: int  # trials in a tile
    span: int  # neurons taken at once
    depth: int  # frames of history
    batch: int  # trials that advance together
    step_seconds: float  # for one trial of the whole network, roughly

    @classmethod
    def of(cls, job: Job, teams: int, world: Group | None = None, span: int | None = None) -> Self:
        """Collective. Tiles suit the narrowest processor. Trials that are under way keep their `span`."""
        network, trials, dtype = job.network, job.config.run.trials, np.dtype(job.config.run.precision)
        register = min((world or Group()).allgather(register_bytes())) // dtype.itemsize
        sites = int(job.module_of.sizes.max()) // (network.site if network.outputs is Outputs.POTTS else 1)
        depth = 1 + (sites if job.config.dynamics.traversal() == "delayed" else 1)
        rows = network.size * depth // 2
        span = span or (_SPAN_BYTES // dtype.itemsize if _across_neurons(job) else 1)
        widest = max(register, CACHE_LINE // dtype.itemsize) if rows > _WIDE_UP_TO else 2 * register
        width = 1 if trials == 1 or span > 1 else register if trials <= register else widest
        most = min(_BATCH_TRIALS, max(_tiles_to_stagger(job, rows) * width, _BATCH_VALUES // rows))
        batches = teams * -(-trials // (most * teams))
        numbers = 8 * network.size + sum(term.footprint() for term in network.terms)
        return cls(dtype, width, span, depth, -(-trials // (batches * width)) * width, numbers * _SECONDS_A_NUMBER)

    def tiles(self, trials: int) -> int:
        return -(-trials // self.width)


def _across_neurons(job: Job) -> bool:
    """Whether vectors are filled with one trial's neurons, and not with trials."""
    network, dynamics = job.network, job.config.dynamics
    if dynamics.traversal() != "synchronous" or network.outputs is Outputs.POTTS:
        return False
    if dynamics.varied() and not dynamics.rule(network.outputs).__module__.startswith("mfsim."):
        return False  # a plugin's rule may branch on a parameter
    return job.config.run.trials == 1 or (network.has_lines and int(job.module_of.sizes.max()) in _SINGLY)


def _tiles_to_stagger(job: Job, rows: int) -> int:
    """The number of tiles that lets transfers overlap with computing, or 1 if that is not wanted.

    With one tile, no rank could compute while trials are in transit, or while another rank has its turn.
    """
    exchange = job.config.exchange
    wanted = rows <= _WIDE_UP_TO if exchange.stagger is None else exchange.stagger
    return min(job.modules, 8 if job.clock.exchange.sequential_modules else 2) if wanted else 1


def has_long_periods(job: Job, tiling: Tiling) -> bool:
    """Whether the modules take turns for so many steps that a signal could not wait for the end of the period."""
    steps = job.clock.grain
    return steps >= _LONG_PERIOD_STEPS and steps * tiling.step_seconds * tiling.batch > _LONG_PERIOD_SECONDS


def _module_weights(job: Job, tiling: Tiling, modules: int) -> int:
    """The extra bytes that a dense W takes for this many modules.

    Under a dense W, each module has a list of all other neurons, and a panel of weights however small it is.
    """
    if job.modules == 1 or not any(isinstance(term, Dense | Explicit) for term in job.network.terms):
        return 0
    panel = panel_height(tiling.width, tiling.dtype) * tiling.dtype.itemsize
    return modules * job.network.size * (2 * panel + _BYTES_AN_OUTPUT_HEARD)


def _link_tables(job: Job) -> int:
    """The rings of θ^ex and, where a link is not plain, about three more for its copies."""
    links = job.config.exchange.levels(job.modules, job.config.modules.per_rack)
    return sum(
        schedule.slots() + 3 * any([link.bits, link.damping, link.loss, link.rule, link.phases != "common"])
        for link, schedule in zip(links, (job.clock.exchange, job.clock.far), strict=False)
    )


def rank_memory(job: Job, tiling: Tiling, ranks: Decomposition, member: int) -> dict[str, float]:
    """About how many bytes a team's member needs, by what they hold."""
    config, network, modules = job.config, job.network, ranks.modules_of(member)
    neurons = int(job.module_of.sizes[modules.start : modules.stop].sum())
    table = neurons * config.dynamics.output_count * tiling.batch * tiling.dtype.itemsize
    weights = sum(term.footprint() for term in network.terms) * neurons / network.size
    columns = 5 + len(job.neuron_traces) * len(job.traced_neurons)
    samples = min(job.clock.end // job.clock.sample, job.clock.end if config.run.stop == "never" else 10**4)
    copies = 2 if has_long_periods(job, tiling) else 1  # such a period keeps the state that it began with
    return {
        "history": copies * table * (tiling.depth - 2),
        "modules": _module_weights(job, tiling, len(modules)),
        "state": copies * table * (6 + _link_tables(job) + 7 * config.output.distance)
        + neurons * (24 + 3 * tiling.batch),
        "weights": 2.2 * weights * tiling.dtype.itemsize,
        "traces": (member == 0) * samples * (200 + 28 * columns * min(config.output.traced_trials, config.run.trials)),
        "trials": (member == 0) * 80 * config.run.trials / ranks.teams,
    }


_ADVICE = {
    "history": "The delayed update keeps the square of a module's size for each trial: "
    "cut the network into more modules with modules.count.",
    "state": "Use more hosts, a smaller network or a shorter exchange.delay.",
    "weights": "Use more hosts, or a structured or sparse coupling.",
    "modules": "Under a dense W every module hears every neuron. Use fewer modules, or more hosts.",
    "traces": "Raise output.sample_every, or trace fewer trials and neurons.",
    "trials": "Run fewer trials.",
}


def check_memory(job: Job, tiling: Tiling, ranks: Decomposition, world: Group) -> None:
    """Refuse a run that the ranks of some host cannot hold together."""
    host, needs = socket.gethostname(), rank_memory(job, tiling, ranks, world.rank % ranks.team_size)
    neighbours = [size for name, size in world.allgather((host, sum(needs.values()))) if name == host]
    with world.agreed():
        what = f"this run of {job.network.size:,} neurons"
        require_memory(sum(neighbours), what, _ADVICE[max(needs, key=needs.__getitem__)], len(neighbours))
