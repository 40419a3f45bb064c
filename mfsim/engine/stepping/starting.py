"""Setting each neuron at rest at its starting output."""

from typing import NamedTuple

from mfsim.engine.job.job import Job
from mfsim.engine.stepping.neuron import checked_start
from mfsim.engine.stepping.output_rows import OutputRows, output_rows
from mfsim.engine.stepping.parameters import ParameterTable
from mfsim.engine.tables.local_network import LocalNetwork
from mfsim.engine.tables.module_rows import ModuleRows
from mfsim.engine.tables.state import State
from mfsim.lanes import Index, Lanes, Procedure, Table, assign, clip, each, kernel, record, times, uniform
from mfsim.network.term import Operator

_MARGIN = 1e-6  # how far inside its range a starting output is kept
_BEFORE_ANY_STEP = -1  # the step by which the starting outputs' random numbers are keyed


@record
class StartingOutputs(NamedTuple):
    """Each is what the first frame holds, plus a draw between `low` and `high`."""

    neurons: Table  # each row's number
    live: Table | None  # 0 in padding, which rests in the middle
    middle: float
    low: float
    high: float
    lowest: float
    highest: float

    def of(self, frame: Table, keys: tuple[Lanes, Lanes], i: Index) -> Lanes:
        fraction = uniform(keys, _BEFORE_ANY_STEP, self.neurons[i], frame[i])
        drawn = self.low + (self.high - self.low) * fraction
        in_padding = self.middle - times(self.live, i, self.middle)
        return clip(times(self.live, i, frame[i] + drawn) + in_padding, self.lowest, self.highest)


def starting(job: Job, local: LocalNetwork, state: State, parameters: ParameterTable) -> Procedure:
    """What starts the trials of the first so many tiles. Outputs that the user gave must be in the first frame."""
    low, high = job.initial if isinstance(job.initial, tuple) else (0.0, 0.0)
    outputs = StartingOutputs(
        neurons=local.numbers,
        live=local.live,
        middle=local.outputs.middle,
        low=low,
        high=high,
        lowest=local.outputs.low + _MARGIN,
        highest=local.outputs.high - _MARGIN,
    )
    return _start.bind(local.rows, local.inner, parameters, outputs, output_rows(local.output_count), state)


@kernel
def _start(
    rows: ModuleRows,
    inner: Operator,
    parameters: ParameterTable,
    starting_outputs: StartingOutputs,
    outputs: OutputRows,
    state: State,
    tiles: int,
) -> None:
    for tile in range(tiles):
        tables = state.tile(tile)
        frame = tables.frames[0]
        keys = (tables.keys[0], tables.keys[1])
        for module in rows.modules():
            for row in rows.of(module):
                i = rows.at(row)
                x = starting_outputs.of(frame, keys, i)
                rule = parameters.at(0).rule(i)
                form = (outputs.of(frame, outputs.first_row(i)), each(tables.variables, i))
                begun, variables = checked_start(rule, rule.start(x), form)
                frame[i] = outputs.in_row(begun, i)
                assign(tables.variables, i, variables)
                inner.add(frame, i, frame[i])
