"""Measuring a batch on every rank of a team, and piecing the parts together on its leader."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mfsim.engine.batch import lanes_of
from mfsim.engine.machine import Machine
from mfsim.engine.motor import Motor
from mfsim.engine.survey import MODULAR_ENERGY, WILD
from mfsim.exchange.courier import to_leader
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
        self._others = machine.team.gather((self._sheet.figures.shape[2], self._sheet.answers.shape[1]))[1:]
        if parts := machine.team.gather((share.neurons.astype(np.int32), held)):
            neurons, holders = (np.concatenate(part) for part in zip(*parts, strict=True))
            live = np.flatnonzero(neurons != PADDING)
            self._row_of = np.zeros(machine.size, np.intp)  # among the rows of all ranks
            self._row_of[neurons[live]] = live
            self.site_rows = self._row_of[:: machine.site] // machine.site
            self._chosen_order = np.argsort(holders)

    def look(self, motor: Motor, detailed: np.ndarray) -> Any:
        """Energies and chosen neurons are measured in the tiles up to that of the last `detailed` lane."""
        machine, state, step = self.machine, motor.state, motor.batch.step
        if len(self._sheet.figures) != len(state.frames):
            self._sheet = machine.new_sheet(len(state.frames))
        before, neurons = max(step - 1, 0), None
        rules = machine.parameters.during(before, before + 1)
        tiles = int(detailed[-1]) // machine.plan.width + 1 if len(detailed) else 0
        if tiles < len(state.frames):
            machine.survey(machine.wiring, machine.gauge, rules, state, self._sheet, step, -1)
        if tiles:
            motor.sense(tiles)
            slot = (before // machine.timing.interval + 1) % (machine.timing.delay + 1)
            machine.survey(machine.wiring, machine.gauge, rules, motor.first_tiles(tiles), self._sheet, step, slot)
            if machine.config.output.neurons:
                tables = state.frames[:, step % machine.plan.depth], state.variables[0], state.frozen[:, slot]
                neurons = np.stack([table[:, self._chosen_rows] for table in tables], axis=1)
        figures, answers = np.asarray(self._sheet.figures), np.asarray(self._sheet.answers)
        if machine.team.size > 1:
            figures, answers = self._gather(figures, answers)
            if neurons is not None and (parts := machine.team.gather(neurons)):
                neurons = np.concatenate(parts, axis=-2)
        return self._assemble(figures, answers, neurons) if machine.team.rank == 0 else None

    def _gather(self, figures: np.ndarray, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Binary answers travel eight to a byte."""
        team, binary = self.machine.team, answers.dtype == np.uint8
        if team.rank > 0:
            packed = np.packbits(answers) if binary else answers
            to_leader(team, np.concatenate([part.ravel().view(np.uint8) for part in (figures, packed)]), ())
            return figures, answers
        tiles, _, width = answers.shape
        cuts = [figures.nbytes // figures.shape[2] * columns for columns, _ in self._others]
        counts = [tiles * rows * width for _, rows in self._others]
        sizes = [cut + (-(-n // 8) if binary else n * answers.itemsize) for cut, n in zip(cuts, counts, strict=True)]
        all_figures, all_answers = [figures], [answers]
        for report, cut, count in zip(to_leader(team, None, sizes), cuts, counts, strict=True):
            all_figures.append(report[:cut].view(float).reshape(*figures.shape[:2], -1, width))
            rest = np.unpackbits(report[cut:], count=count) if binary else report[cut:].view(answers.dtype)
            all_answers.append(rest.reshape(tiles, -1, width))
        return np.concatenate(all_figures, axis=2), np.concatenate(all_answers, axis=1)

    def _assemble(self, figures: np.ndarray, answers: np.ndarray, neurons: np.ndarray | None) -> View:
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
