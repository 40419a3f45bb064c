"""The kernel that integrates the modules of one tile, and the choice of its parts."""

from mfsim.engine.job.job import Job
from mfsim.engine.signatures import Integrate
from mfsim.engine.stepping.draws import random_numbers_of
from mfsim.engine.stepping.motion import watch_for
from mfsim.engine.stepping.parameters import ParameterTable
from mfsim.engine.stepping.prefetch import NoPrefetch, Prefetch
from mfsim.engine.stepping.runs import Runs, RunsOfSites, WholeSweeps
from mfsim.engine.stepping.sites import site_kind
from mfsim.engine.stepping.traversal import Motion, Traversal, context_at
from mfsim.engine.stepping.update_orders import UPDATE_ORDERS
from mfsim.engine.stepping.wavefront import Wavefront, integrate_in_waves
from mfsim.engine.tables.local_network import LONGEST_STRETCH, LocalNetwork
from mfsim.engine.tables.state import PATH, State
from mfsim.lanes import kernel


def integration(
    job: Job, local: LocalNetwork, state: State, parameters: ParameterTable, wavefront: Wavefront | None
) -> Integrate:
    """Compile the job's step for this rank's tables. With a `wavefront`, it takes several steps at a time."""
    dynamics = job.config.dynamics
    stays_in_cache = wavefront is not None and local.tiling.span > 1  # a lone trial's wave does
    traversal = Traversal(
        rows=local.rows,
        inner=local.inner,
        order=UPDATE_ORDERS[dynamics.traversal()],
        sites=site_kind(local),
        random=random_numbers_of(dynamics, local, job.clock.origin),
        watch=watch_for(job),
        prefetch=Prefetch(LONGEST_STRETCH) if local.outgrows_cache and not stays_in_cache else NoPrefetch(),
    )
    if wavefront:
        return integrate_in_waves.bind_as(Integrate, traversal, wavefront, parameters, state)
    ticks = job.clock.ticks_per_step
    runs: Runs = RunsOfSites(ticks, local.site) if ticks > 1 else WholeSweeps()
    return integrate.bind_as(Integrate, traversal, runs, parameters, state)


@kernel
def integrate(
    traversal: Traversal,
    runs: Runs,
    parameters: ParameterTable,
    state: State,
    tile: int,
    first_module: int,
    end_module: int,
    begin: int,
    end: int,
    slot: int,
) -> None:
    """Take each module through the ticks from `begin` to `end`, with the θ^ex in `slot` held fixed."""
    tables = state.tile(tile)
    for module in range(first_module, end_module):
        rows = traversal.rows.range_of(module)
        own = traversal.rows.own(module)
        for tick in range(begin, end):
            part = runs.of(tick, rows)
            context = context_at(tables, parameters, module, part.step, slot)
            if part.begins_step:
                traversal.inner.prepare(context.latest, context.target, context.theta_ex, module)
            still = 0 * tables.motion[PATH][own]
            motion = traversal.sites.update(traversal, context, part.rows, Motion(still, still))
            traversal.watch.note_step(motion, tables.motion, own)
