"""The compiled measurements of a batch. They write only to scratch space, so they change no result."""

from typing import NamedTuple

from mfsim.engine.kernels import Rules, State, Wiring, frames_at, rows_of
from mfsim.lanes import Table, count, each, inline, kernel, like, times, where, widen
from mfsim.network.term import Operator

# The figures of each module: three that add up over modules, and two of which the greatest counts.
STABILITY, ENERGY, MODULAR_ENERGY, WILD, MOVED = range(5)


class Gauge(NamedTuple):
    inner: Operator  # the terms that have an energy
    bias: Table
    live: Table | None
    middle: float  # χ sums the squares of (x − middle) · gain
    gain: float
    limit: float  # the greatest |u| of a trial that has not diverged


class Sheet(NamedTuple):
    figures: Table
    answers: Table


@kernel
def survey(wiring: Wiring, gauge: Gauge, rules: Rules, state: State, sheet: Sheet, step: int, slot: int) -> None:
    """Fill in the sheet; its energies too unless `slot`, that of the θ^ex in force, is negative."""
    for t in range(len(state.frames)):
        tile, figures = state.tile(t), sheet.figures[t]
        frame = frames_at(tile, step)[0]
        for module in range(len(wiring.bounds) - 1):
            own = like(wiring.index, module * count(wiring.index))
            figures[STABILITY][own] = figures[WILD][own] = 0
            stability, wild = figures[STABILITY][own], figures[WILD][own]
            for row in rows_of(wiring, module):
                i = like(wiring.index, row)
                spin = times(gauge.live, i, (frame[i] - gauge.middle) * gauge.gain)
                stability += widen(spin * spin)
                wild = where(abs(tile.variables[0][i]) <= gauge.limit, wild, 1)
            figures[STABILITY][own], figures[WILD][own], figures[MOVED][own] = (
                stability,
                wild,
                tile.moved[own],
            )
            wiring.sites.read(wiring.index, frame, sheet.answers[t], (wiring.bounds[module], wiring.bounds[module + 1]))
            if slot >= 0:
                _energies(wiring, gauge, rules, tile, figures, module, step, slot)


@inline
def _energies(
    wiring: Wiring, gauge: Gauge, rules: Rules, tile: State, figures: Table, module: int, step: int, slot: int
) -> None:
    """E_hop and E_mod: equations 4 and 5 of Hayakawa, Sasaki and Nakajima."""
    frame, spare = frames_at(tile, step)
    theta_ex, theta_true = tile.frozen[slot], tile.frozen[len(tile.frozen) - 1]
    rule, own = rules.at(max(step - 1, 0)), like(wiring.index, module * count(wiring.index))
    gauge.inner.prepare(frame, spare, theta_true, module)
    figures[ENERGY][own] = 0
    energy = modular_energy = figures[ENERGY][own]
    for row in rows_of(wiring, module):
        i = like(wiring.index, row)
        x = frame[i]
        inside = rule.potential(x, each(tile.variables, i)) - x * gauge.inner.field(frame, i, 0 * x) / 2
        inside = gauge.inner.surplus(frame, i, inside)
        energy += widen(times(gauge.live, i, inside - x * (theta_true[i] + gauge.bias[i]) / 2))
        modular_energy += widen(times(gauge.live, i, inside - x * theta_ex[i]))
    figures[ENERGY][own], figures[MODULAR_ENERGY][own] = energy, modular_energy


@kernel
def keep_where(kept: Table, answers: Table, chosen: Table) -> None:
    """Copy the answers of the chosen lanes."""
    for t in range(len(answers)):
        for row in range(len(answers[t])):
            kept[t][row] = where(chosen[t] > 0, answers[t][row], kept[t][row])
