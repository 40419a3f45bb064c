"""The state of some trials that advance together, on one rank."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mfsim.engine.kernels import State
from mfsim.engine.machine import Machine
from mfsim.lanes import trial_keys

IDLE = -1


def map_tables(function: Callable[[Any], Any], tables: Any) -> Any:
    """A record of the same form, with `function` applied to each table."""
    if not isinstance(tables, tuple):
        return function(tables)
    mapped = [map_tables(function, table) for table in tables]
    return type(tables)(*mapped) if hasattr(tables, "_fields") else tuple(mapped)


def lanes_of(table: np.ndarray, lanes: np.ndarray) -> tuple[Any, ...]:
    """The index that picks these lanes from a table of tiles, and puts them on the first axis."""
    tiles, within = np.divmod(lanes, table.shape[-1])
    return tiles, ..., within


def move_lanes(table: Any, sources: np.ndarray, targets: np.ndarray, tiles: int) -> Any:
    table[lanes_of(table, targets)] = table[lanes_of(table, sources)]
    return table[:tiles]


class Batch:
    """Each lane holds one trial, or idles. No lane affects another, so trials can move between them."""

    def __init__(self, machine: Machine, trials: np.ndarray, step: int) -> None:
        self.machine, self.step = machine, step
        width = machine.plan.width
        self.trial_of = np.concatenate([trials, np.full(-len(trials) % width, IDLE)])
        self.state: State = machine.new_state(len(self.trial_of) // width)
        keys = trial_keys(machine.config.run.seed, np.maximum(self.trial_of, 0))
        self.state.keys[:] = keys.reshape(2, -1, width).transpose(1, 0, 2)

    @property
    def running(self) -> np.ndarray:
        """The lanes that hold a trial."""
        return (self.trial_of != IDLE).nonzero()[0]

    def begin(self) -> None:
        """Set every neuron at rest at its starting output, and fill the history with copies."""
        machine, frames = self.machine, self.state.frames
        if isinstance(machine.initial, np.ndarray):
            share, trials = machine.share, np.maximum(self.trial_of, 0) % len(machine.initial)
            outputs = machine.initial[np.ix_(trials, share.neurons[share.live])]
            frames[:, 0, share.live] = outputs.reshape(len(frames), machine.plan.width, -1).transpose(0, 2, 1)
        machine.start(machine.wiring, machine.parameters.during(0, 1), self.state, machine.beginning)
        for tile in frames if machine.plan.depth > 2 else ():
            tile[1:] = tile[0]

    def drop(self, lanes: np.ndarray) -> Callable[[Any], Any] | None:
        """End these trials. If that frees a tile, pack the rest together, and return how tables are repacked."""
        self.trial_of[lanes] = IDLE
        running, width = self.running, self.machine.plan.width
        tiles = -(-len(running) // width)
        if tiles in (0, len(self.state.frames)):
            return None
        sources = running[running >= tiles * width]
        targets = np.flatnonzero(self.trial_of == IDLE)[: len(sources)]
        self.trial_of[targets] = self.trial_of[sources]
        self.trial_of = self.trial_of[: tiles * width]

        def repack(table: Any) -> Any:
            return move_lanes(table, sources, targets, tiles)

        self.state = map_tables(repack, self.state)
        return repack

    def lasting_tables(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """What a checkpoint keeps: each table as (tiles, ring, rows, lanes), and its rows module by module."""
        share, state = self.machine.share, self.state

        def by_module(owners: np.ndarray) -> np.ndarray:
            order = np.argsort(owners, kind="stable")
            return order[owners[order] >= 0]

        tables = {
            "frames": (state.frames, by_module(share.frame.owners)),
            "frozen": (state.frozen[:, :-1], by_module(share.frozen.owners)),
            "moved": (state.moved[:, None], np.arange(state.moved.shape[1])),
        }
        variables = zip(self.machine.parameters.model.variables, state.variables, strict=True)
        return tables | {f"state_{name}": (table[:, None], np.arange(len(share.neurons))) for name, table in variables}
