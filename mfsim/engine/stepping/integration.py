"""What the loop does to the neurons of one tile: start them and integrate them."""

from typing import Any, NamedTuple

from mfsim.engine.stepping.motion import Motion
from mfsim.engine.stepping.parameters import ParameterTable
from mfsim.engine.stepping.traversal import ModuleRows, Traversal, context_at, started
from mfsim.engine.tables.state import PATH, State
from mfsim.lanes import Table, assign, clip, each, kernel, times, uniform
from mfsim.network.term import Operator


@kernel
def integrate(
    traversal: Traversal,
    runs: Any,
    rules: ParameterTable,
    state: State,
    tile: int,
    first_module: int,
    end_module: int,
    begin: int,
    end: int,
    slot: int,
) -> None:
    """The ticks from `begin` to `end`, with the θ^ex in `slot` held fixed."""
    tables = state.tile(tile)
    for module in range(first_module, end_module):
        rows, own = (traversal.rows.bounds[module], traversal.rows.bounds[module + 1]), traversal.rows.own(module)
        for tick in range(begin, end):
            step, beginning, some = runs.of(tick, rows)
            context = context_at(tables, rules, module, step, slot)
            if beginning:
                traversal.inner.prepare(context.latest, context.target, context.theta_ex, module)
            still = 0 * tables.motion[PATH][own]
            motion = traversal.sites.update(traversal, context, some, Motion(still, still))
            traversal.watch.note_step(motion, tables.motion, own)


class Beginning(NamedTuple):
    """Starting outputs are what the first frame holds plus a draw from (low, high), kept within `inside`."""

    neurons: Table
    outputs: Any
    live: Table | None  # 0 in padding, which rests in the middle
    middle: float
    inside: tuple[float, float]
    low: float = 0.0
    high: float = 0.0


@kernel
def start(
    rows: ModuleRows, inner: Operator, rules: ParameterTable, beginning: Beginning, state: State, tiles: int
) -> None:
    """Set every neuron at rest at its starting output."""
    for t in range(tiles):
        tile = state.tile(t)
        frame, keys, middle = tile.frames[0], (tile.keys[0], tile.keys[1]), beginning.middle
        for module in rows.modules():
            for row in rows.of(module):
                i = rows.at(row)
                fraction = uniform(keys, -1, beginning.neurons[i], frame[i])
                drawn = beginning.low + (beginning.high - beginning.low) * fraction
                x = times(beginning.live, i, frame[i] + drawn) + (middle - times(beginning.live, i, middle))
                rule, outputs = rules.at(0).rule(i), beginning.outputs
                model = outputs.of(frame, outputs.first_row(i)), each(tile.variables, i)
                begun, variables = started(rule, rule.start(clip(x, beginning.inside[0], beginning.inside[1])), model)
                frame[i] = outputs.in_row(begun, i)
                assign(tile.variables, i, variables)
                inner.add(frame, i, frame[i])
