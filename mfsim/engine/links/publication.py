"""What an exchange does to one tile: publish its outputs and refresh its θ^ex."""

from mfsim.engine.tables.module_rows import ModuleRows
from mfsim.engine.tables.state import OVERFLOW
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
    tile: int,
    first_module: int,
    end_module: int,
    tick: int,
) -> None:
    """Publish from the ring of outputs or, where the link is not plain, from the copies."""
    frame, overflow = frames[tile][(tick // ticks if ticks > 1 else tick) % len(frames[tile])], motion[tile][OVERFLOW]
    for module in range(first_module, end_module):
        overflow[0] = boundary.publish(frame, halo.tile(tile), module, overflow[0])


@kernel
def refresh(
    rows: ModuleRows,
    outer: Operator,
    bias: Table,
    boundary: Boundary,
    halo: HaloBuffers,
    ring: Table,
    tile: int,
    first_module: int,
    end_module: int,
    tick: int,
    slot: int,
) -> None:
    """θ^ex = h + Σ w x over the other modules: equation 3 of Hayakawa, Sasaki and Nakajima."""
    ghosts, theta_ex = halo.ghosts[tile], ring[tile][slot]
    for module in range(first_module, end_module):
        boundary.hear(halo.tile(tile), module)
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
    tile: int,
    first_module: int,
    end_module: int,
    begin: int,
    end: int,
    slot: int,
) -> None:
    """Add the θ^ex of the near links to that of the far ones, which gives the θ^ex in force with racks."""
    near, far = rings[0][tile][schedules[0].slot_in_force(begin)], rings[1][tile][schedules[1].slot_in_force(begin)]
    for k in range(bounds[first_module], bounds[end_module]):
        theta_ex[tile][0][rows[k]] = near[rows[k]] + far[rows[k]]
