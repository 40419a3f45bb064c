"""The whole state of trials as they end, and putting it back for a run that goes on from there.

Outputs and the rule's variables are kept neuron by neuron, and serve any modules. The engine's other tables are kept
module by module, with each ring turned as if the trial had ended at step 0.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from mfsim.engine.job.clock import Clock
from mfsim.engine.job.earlier_run import STATE, EarlierRun
from mfsim.engine.tables.local_network import LocalNetwork
from mfsim.engine.tables.module_rows import ModuleRows
from mfsim.engine.tables.state import SavedTable, State, lanes_of, read_lanes
from mfsim.exchange.schedule import ExchangeSchedule
from mfsim.lanes import kernel
from mfsim.network.term import Operator
from mfsim.transport import Group


@kernel
def _add_up(rows: ModuleRows, inner: Operator, state: State, tiles: int) -> None:
    """The operators' sums over the first frame, from zero."""
    for t in range(tiles):
        frame = state.frames[t][0]
        for module in rows.modules():
            for row in rows.of(module):
                inner.add(frame, rows.at(row), frame[rows.at(row)])


class TrialTables(Protocol):
    """One rank's tables of its trials."""

    state: State

    def tables(self) -> dict[str, SavedTable]:
        """All that follows a trial, by name."""

    def begin(self, tiles: int) -> None:
        """Make the first exchange from the neurons' present state."""


class FinalStates:
    """`bytes_of_a_trial`, `gather` and `go_on` are collective."""

    def __init__(self, tables: TrialTables, local: LocalNetwork, team: Group) -> None:
        self._tables = tables
        self._local = local
        self._team = team
        self._ended: list[dict[str, np.ndarray]] = []

    def _by_neuron(self, frame: int) -> dict[str, np.ndarray]:
        state = self._tables.state
        return {"outputs": state.frames[:, frame]} | {f"variable_{k}": each for k, each in enumerate(state.variables)}

    def _by_module(self) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        for name, (table, rows) in self._tables.tables().items():
            if rows is not None and (name in ("frames", "theta_ex") or name.startswith(("near_", "far_"))):
                yield name, table, np.asarray(rows)

    def bytes_of_a_trial(self) -> int:
        """The size of one trial's whole state, over all ranks."""
        values = len(self._by_neuron(0)) * len(self._local.share.live)
        values += sum(table.shape[1] * len(rows) for _, table, rows in self._by_module())
        return int(self._team.total([values])[0]) * self._local.tiling.dtype.itemsize

    def keep(self, trials: np.ndarray, lanes: np.ndarray, clock: Clock, step: int) -> None:
        live, tick = self._local.share.live, step * clock.ticks_per_step
        kept = {"trial": trials, "step": np.full(len(lanes), clock.origin + step)}
        for name, table in self._by_neuron(step % self._local.tiling.depth).items():
            kept[name] = read_lanes(table, lanes)[:, live]
        for name, table, rows in self._by_module():
            schedule = clock.far if name.startswith("far_") else clock.exchange
            turn = step if name == "frames" else exchanges_before(schedule, tick)
            rings = np.roll(read_lanes(table, lanes)[:, :, rows], -turn, axis=1)
            if name == "frames":
                rings[:, 1] = 0  # the next frame, which measurements use as scratch
            kept[name] = rings.transpose(0, 2, 1).reshape(len(lanes), -1)
        self._ended.append(kept)

    def gather(self) -> dict[str, np.ndarray]:
        """Columns for the trials that have ended since the last time, in order, on the first rank."""
        if not self._ended:
            return {}
        share, order = self._local.share, np.argsort(np.concatenate([some.pop("trial") for some in self._ended]))
        own = {name: np.concatenate([some[name] for some in self._ended])[order] for name in self._ended[0]}
        steps, self._ended = own.pop("step"), []
        if not (ranks := self._team.gather((share.neurons[share.live], own))):
            return {}
        columns = {name: np.hstack([theirs[name] for _, theirs in ranks]) for name in own}
        places = np.argsort(np.concatenate([neurons for neurons, _ in ranks]))
        columns |= {name: columns[name][:, places] for name in self._by_neuron(0)}
        return {STATE + name: values for name, values in (columns | {"step": steps}).items() if values.size}

    def go_on(self, earlier: EarlierRun, trials: np.ndarray, tiles: int) -> None:
        """Put the earlier run's state in place of the start that the first lanes have been given."""
        local, state, share = self._local, self._tables.state, self._local.share
        lanes, chosen = np.arange(len(trials)), trials % len(earlier.columns["step"])
        for name, table in self._by_neuron(0).items():
            values = earlier.columns[name][np.ix_(chosen, share.neurons[share.live])]
            _write(table[:, None], lanes, share.live, values[:, :, None])
        state.frames[:, 0, len(share.neurons) :] = 0
        _add_up(local.rows, local.inner, state, tiles)
        state.frames[:tiles, 1:] = state.frames[:tiles, :1]

        tables = {name: (table, rows) for name, table, rows in self._by_module()}
        widths = self._team.allgather({name: table.shape[1] * len(rows) for name, (table, rows) in tables.items()})
        fits = earlier.same_modules and all(
            np.shape(earlier.columns.get(name, [[]]))[1] == sum(some[name] for some in widths)
            for name in (tables if earlier.same_links else ["frames"])
        )

        def slab(name: str) -> np.ndarray:
            first, (table, rows) = sum(some[name] for some in widths[: self._team.rank]), tables[name]
            values = earlier.columns[name][chosen, first : first + widths[self._team.rank][name]]
            return values.reshape(len(lanes), len(rows), table.shape[1])

        if fits:  # unless other weights have put the neurons in other rows
            rows = tables["frames"][1]
            outputs = np.flatnonzero(np.isin(rows, share.live))
            known = read_lanes(state.frames[:, 0], lanes)[:, rows[outputs]]
            moved = not np.array_equal(slab("frames")[:, outputs, 0].astype(known.dtype), known, equal_nan=True)
            fits = not self._team.total([moved])[0]
        if fits:
            _write(state.frames, lanes, tables["frames"][1], slab("frames"))
        self._tables.begin(tiles)
        for name, (table, rows) in tables.items() if fits and earlier.same_links else ():
            if name in earlier.columns:
                _write(table, lanes, rows, slab(name))


def exchanges_before(schedule: ExchangeSchedule, tick: int) -> int:
    return schedule.exchanges_up_to(tick - 1) if schedule.delay else 0


def _write(table: np.ndarray, lanes: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    """`values` are (lanes, rows, ring)."""
    whole = read_lanes(table, lanes)
    whole[:, :, rows] = values.transpose(0, 2, 1)
    np.asarray(table)[lanes_of(table, lanes)] = whole
