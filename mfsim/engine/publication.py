"""What an exchange does to one tile: publish its outputs and refresh its θ^ex."""

from mfsim.engine.state import OVERFLOW, State
from mfsim.engine.traversal import ModuleRows
from mfsim.exchange.halo import Boundary, HaloBuffers
from mfsim.exchange.links import Levels
from mfsim.lanes import Table, kernel
from mfsim.network.term import Operator


@kernel
def round_outputs(
    rows: ModuleRows,
    inner: Operator,
    levels: Levels,
    state: State,
    t: int,
    first_module: int,
    end_module: int,
    step: int,
) -> None:
    """Put the outputs' levels, and the sums of those, in the spare frame."""
    tile = state.tile(t)
    frame, spare = tile.frames_at(step)
    for module in range(first_module, end_module):
        inner.prepare(frame, spare, tile.theta_ex[0], module)
        for row in rows.of(module):
            i = rows.at(row)
            spare[i] = levels.nearest(frame[i])
            inner.add(spare, i, spare[i])


@kernel
def publish(
    boundary: Boundary,
    halo: HaloBuffers,
    frames: Table,
    motion: Table,
    t: int,
    first_module: int,
    end_module: int,
    step: int,
) -> None:
    frame, overflow = frames[t][(step + (boundary.levels.bits > 0)) % len(frames[t])], motion[t][OVERFLOW]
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
