"""What an exchange does to one tile: publish its outputs and refresh its θ^ex."""

from mfsim.engine.state import OVERFLOW
from mfsim.engine.traversal import ModuleRows
from mfsim.exchange.halo import Boundary, HaloBuffers
from mfsim.exchange.schedule import ExchangeSchedule
from mfsim.lanes import Table, kernel
from mfsim.network.term import Operator


@kernel
def publish(
    boundary: Boundary,
    halo: HaloBuffers,
    frames: Table,
    motion: Table,
    ticks: int,
    t: int,
    first_module: int,
    end_module: int,
    tick: int,
) -> None:
    """From the ring of outputs or, where the link is not plain, from the copies."""
    frame, overflow = frames[t][(tick // ticks if ticks > 1 else tick) % len(frames[t])], motion[t][OVERFLOW]
    for module in range(first_module, end_module):
        overflow[0] = boundary.publish(frame, halo.tile(t), module, overflow[0])


@kernel
def refresh(
    rows: ModuleRows,
    outer: Operator,
    bias: Table,
    boundary: Boundary,
    halo: HaloBuffers,
    ring: Table,
    t: int,
    first_module: int,
    end_module: int,
    tick: int,
    slot: int,
) -> None:
    """θ^ex = h + Σ w x over the other modules: equation 3 of Hayakawa, Sasaki and Nakajima."""
    ghosts, theta_ex = halo.ghosts[t], ring[t][slot]
    for module in range(first_module, end_module):
        boundary.hear(halo.tile(t), module)
        outer.prepare(ghosts, ghosts, theta_ex, module)
        for row in rows.of(module):
            i = rows.at(row)
            theta_ex[i] = bias[i]
            theta_ex[i] = outer.field(ghosts, i, theta_ex[i])


@kernel
def add_levels(
    rings: tuple[Table, Table],
    schedules: tuple[ExchangeSchedule, ExchangeSchedule],
    rows: Table,
    bounds: Table,
    theta_ex: Table,
    t: int,
    first_module: int,
    end_module: int,
    tick: int,
) -> None:
    """With racks, the θ^ex in force is that of the near level plus that of the far one."""
    near, far = rings[0][t][schedules[0].slot_in_force(tick)], rings[1][t][schedules[1].slot_in_force(tick)]
    for k in range(bounds[first_module], bounds[end_module]):
        theta_ex[t][0][rows[k]] = near[rows[k]] + far[rows[k]]
