"""What each module measures of itself. These write only to scratch space, so they change no result."""

from typing import NamedTuple

from mfsim.engine.observing.measurements import (
    CHANGED,
    DISTANCE,
    ENERGY,
    FLIPPED,
    MODULAR_ENERGY,
    MOVED,
    OVERFLOWED,
    STABILITY,
    STALENESS,
    WILD,
)
from mfsim.engine.stepping.neuron import checked_potential
from mfsim.engine.stepping.output_rows import OutputRows
from mfsim.engine.stepping.parameters import ParameterTable
from mfsim.engine.stepping.traversal import SiteKind
from mfsim.engine.tables.module_rows import ModuleRows
from mfsim.engine.tables.state import FLIP, OVERFLOW, PATH, State
from mfsim.lanes import Table, each, inline, kernel, times, where, widen
from mfsim.network.term import Operator


class OutputRange(NamedTuple):
    live: Table | None
    middle: float  # χ sums the squares of (x − middle) · gain
    gain: float
    limit: float  # the greatest |u| of a trial that has not diverged


@kernel
def read_outputs(
    rows: ModuleRows,
    sites: SiteKind,
    scales: OutputRange,
    frames: Table,
    u: Table,
    motion: Table,
    answers: Table,
    parts: Table,
    tiles: int,
    step: int,
    checking: int,
) -> None:
    """Answers, stability, divergence and motion. A check begins the path afresh."""
    for t in range(tiles):
        frame, measured = frames[t][step % len(frames[t])], parts[t]
        for module in rows.modules():
            own = rows.own(module)
            measured[STABILITY][own] = measured[WILD][own] = 0
            stability, wild = measured[STABILITY][own], measured[WILD][own]
            for row in rows.of(module):
                i = rows.at(row)
                spin = times(scales.live, i, (frame[i] - scales.middle) * scales.gain)
                stability += widen(spin * spin)
                wild = where(abs(u[t][i]) <= scales.limit, wild, 1)
            measured[STABILITY][own], measured[WILD][own] = stability, wild
            sites.read(rows.index, frame, answers[t], rows.range_of(module))
            for source, measurement in (PATH, MOVED), (FLIP, FLIPPED), (OVERFLOW, OVERFLOWED):
                measured[measurement][own] = motion[t][source][own]
            if checking:
                motion[t][PATH][own] = 0


class EnergyTerms(NamedTuple):
    """What the energies need of a `LocalNetwork`."""

    rows: ModuleRows
    inner: Operator  # the couplings within each module that have an energy
    bias: Table
    outputs: OutputRows
    leading: Table | None
    live: Table | None


@kernel
def measure_energies(
    network: EnergyTerms,
    parameter_table: ParameterTable,
    state: State,
    parts: Table,
    first_tile: int,
    end_tile: int,
    step: int,
    slot: int,
) -> None:
    """E_hop and E_mod: equations 4 and 5 of Hayakawa, Sasaki and Nakajima. `slot` has the θ^ex in force."""
    rows, inner, bias, outputs, leading, live = network
    parameters = parameter_table.at(max(step - 1, 0))
    for tile in range(first_tile, end_tile):
        tables = state.tile(tile)
        frame, spare = tables.frames_at(step)
        theta_ex = tables.theta_ex[slot]
        theta_true = tables.theta_ex[len(tables.theta_ex) - 1]
        for module in rows.modules():
            own = rows.own(module)
            inner.prepare(frame, spare, theta_true, module)
            parts[tile][ENERGY][own] = 0
            energy = modular_energy = parts[tile][ENERGY][own]
            for row in rows.of(module):
                i = rows.at(row)
                x = frame[i]
                rule = parameters.rule(i)
                first_row = outputs.first_row(i)
                potential = rule.potential(outputs.of(frame, first_row), each(tables.variables, first_row))
                own_energy = times(leading, i, checked_potential(rule, potential, x))
                inside = inner.surplus(frame, i, own_energy - x * inner.field(frame, i, 0 * x) / 2)
                # Half of a coupling between modules is this neuron's, but all of h and the input, which count twice.
                true_field = parameters.input.added(i, parameters.input.added(i, theta_true[i]))
                energy += widen(times(live, i, inside - x * (true_field + bias[i]) / 2))
                modular_energy += widen(times(live, i, inside - x * parameters.input.added(i, theta_ex[i])))
            parts[tile][ENERGY][own] = energy
            parts[tile][MODULAR_ENERGY][own] = modular_energy


@kernel
def measure_staleness(
    rows: ModuleRows,
    live: Table | None,
    ring: Table,
    parts: Table,
    first_tile: int,
    end_tile: int,
    step: int,
    slot: int,
) -> None:
    """The squared difference between the θ^ex in force and the true one."""
    for t in range(first_tile, end_tile):
        _square_errors(rows, live, ring[t][slot], ring[t][len(ring[t]) - 1], parts[t][STALENESS])


@kernel
def measure_distance(
    rows: ModuleRows,
    live: Table | None,
    frames: Table,
    unsplit: Table,
    parts: Table,
    first_tile: int,
    end_tile: int,
    step: int,
    slot: int,
) -> None:
    for t in range(first_tile, end_tile):
        now = step % len(frames[t])
        _square_errors(rows, live, frames[t][now], unsplit[t][now], parts[t][DISTANCE])


@inline
def _square_errors(rows: ModuleRows, live: Table | None, values: Table, true: Table, sums: Table) -> None:
    for module in rows.modules():
        sums[rows.own(module)] = 0
        total = sums[rows.own(module)]
        for row in rows.of(module):
            i = rows.at(row)
            error = widen(times(live, i, values[i] - true[i]))
            total += error * error
        sums[rows.own(module)] = total


@kernel
def read_neurons(
    rows: Table,
    parameters: ParameterTable,
    state: State,
    readings: Table,
    first_tile: int,
    end_tile: int,
    step: int,
    slot: int,
) -> None:
    """x in these rows, then u, then θ^ex, then the other variables."""
    for t in range(first_tile, end_tile):
        tile, count = state.tile(t), len(rows)
        for k in range(count):
            readings[t][k] = tile.frames_at(step)[0][rows[k]]
            readings[t][2 * count + k] = parameters.at(max(step - 1, 0)).input.added(
                rows[k], tile.theta_ex[slot][rows[k]]
            )
            for kind, variable in enumerate(tile.variables):
                readings[t][(2 + kind if kind else 1) * count + k] = variable[rows[k]]


@kernel
def compare_answers(rows: Table, answers: Table, earlier: Table, parts: Table, tiles: int, first_time: int) -> None:
    """Count the answers in these rows that differ from those of the first time."""
    for t in range(tiles):
        changed = parts[t][CHANGED]
        changed[0] = 0
        for k in range(len(rows)):
            if first_time:
                earlier[t][rows[k]] = answers[t][rows[k]]
            changed[0] = where(answers[t][rows[k]] == earlier[t][rows[k]], changed[0], changed[0] + 1)


@kernel
def keep_answers(best: Table, answers: Table, chosen: Table, tile: int) -> None:
    """Make the present answers of the `chosen` lanes their best."""
    for row in range(len(best[tile])):
        best[tile][row] = where(chosen[tile] > 0, answers[tile][row], best[tile][row])
