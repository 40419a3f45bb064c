"""Measuring a batch on every rank of a team, and piecing the parts together on its leader."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mfsim.engine.batch import lanes_of
from mfsim.engine.machine import Machine
from mfsim.engine.motor import Motor
from mfsim.engine.survey import MODULAR_ENERGY, WILD
from mfsim.network.share import PADDING


@dataclass
class View:
    """The true state of the whole network. The last axis of each array is the lanes of all tiles."""

    sums: np.ndarray  # stability and, if detailed, the two energies
    wild: np.ndarray
    moved: np.ndarray
    answers: np.ndarray  # by site
    tiled_answers: np.ndarray  # the same as the ranks hold them: (tiles, rows, width)
    neurons: np.ndarray | None  # if detailed: x, u and θ^ex of the chosen neurons


class Observer:
    """Every method is collective, and returns its result on the leader alone."""

    def __init__(self, machine: Machine) -> None:
        self.machine, self._sheet = machine, machine.new_sheet(0)
        share, chosen = machine.share, np.array(machine.config.output.neurons, int)
        held = np.flatnonzero(share.row_of[chosen] != PADDING)
        self._chosen_rows = share.row_of[chosen[held]]
        if parts := machine.team.gather((share.neurons.astype(np.int32), held)):
            neurons, holders = (np.concatenate(part) for part in zip(*parts, strict=True))
            live = np.flatnonzero(neurons != PADDING)
            self._row_of = np.zeros(machine.size, np.intp)  # among the rows of all ranks
            self._row_of[neurons[live]] = live
            self.site_rows = self._row_of[:: machine.site] // machine.site
            self._chosen_order = np.argsort(holders)

    def look(self, motor: Motor, detailed: bool) -> Any:
        machine, state, step = self.machine, motor.state, motor.batch.step
        if len(self._sheet.figures) != len(state.frames):
            self._sheet = machine.new_sheet(len(state.frames))
        slot, neurons, before = -1, None, max(step - 1, 0)
        if detailed:
            motor.sense()
            slot = (before // machine.timing.interval + 1) % (machine.timing.delay + 1)
            if machine.config.output.neurons:
                tables = state.frames[:, step % machine.plan.depth], state.variables[0], state.frozen[:, slot]
                neurons = np.stack([table[:, self._chosen_rows] for table in tables], axis=1)
        rules = machine.parameters.during(before, before + 1)
        machine.survey(machine.wiring, machine.gauge, rules, state, self._sheet, step, slot)
        parts = machine.team.gather((np.asarray(self._sheet.figures), np.asarray(self._sheet.answers), neurons))
        return self._assemble(parts) if parts else None

    def _assemble(self, parts: list[Any]) -> View:
        figures, answers, neurons = (
            pieces[0] if len(pieces) == 1 or pieces[0] is None else np.concatenate(pieces, axis=-2)
            for pieces in zip(*parts, strict=True)
        )
        lanes = len(answers) * answers.shape[-1]
        by_figure = figures.transpose(1, 0, 2, 3)
        sums = by_figure[: MODULAR_ENERGY + 1].sum(axis=2).reshape(-1, lanes)
        sums[0] /= len(self.site_rows)
        wild, moved = by_figure[WILD:].max(axis=2).reshape(-1, lanes)
        by_site = answers.transpose(1, 0, 2).take(self.site_rows, axis=0).reshape(-1, lanes)
        if neurons is not None:
            neurons = neurons[:, :, self._chosen_order].transpose(1, 2, 0, 3).reshape(-1, lanes)
        return View(sums, wild > 0, moved, by_site, answers, neurons)

    def outputs(self, motor: Motor, lanes: np.ndarray) -> Any:
        """Every output of these lanes, in the problem's order: (lanes, neurons)."""
        frame = motor.state.frames[:, motor.batch.step % self.machine.plan.depth, : len(self.machine.share.neurons)]
        parts = list(self.machine.team.stream(np.asarray(frame[lanes_of(frame, lanes)])))
        return np.hstack(parts)[:, self._row_of] if parts else None
