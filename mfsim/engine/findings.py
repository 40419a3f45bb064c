"""What a team has found, on its way from the ranks that hold it to the team's first rank."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mfsim.engine.local import LocalNetwork
from mfsim.engine.trials import READINGS, TrialRecords
from mfsim.network.rows import PADDING
from mfsim.problems import Instance
from mfsim.results.run import DIVERGED, TIMEOUT
from mfsim.transport import Group


class Ended(NamedTuple):
    """A row for each of some trials. The last three have a column for each of one rank's rows, or of the network's."""

    records: TrialRecords
    readings: np.ndarray
    answers: np.ndarray  # the best
    outputs: np.ndarray  # the last, if they are kept


class Samples(NamedTuple):
    first: int  # sample
    traced: np.ndarray  # trials
    readings: np.ndarray  # (samples, traced trials, readings)
    successes: np.ndarray


@dataclass
class Findings:
    trials: np.ndarray  # that have ended, in order
    columns: dict[str, np.ndarray]  # a row for each
    readings: np.ndarray  # the last of each
    samples: list[Samples]

    @classmethod
    def of(cls, ended: Ended, samples: list[Samples], instance: Instance, tick: float) -> "Findings":
        records, sign = ended.records, -1.0 if instance.maximize else 1.0
        diverged = records.status == DIVERGED
        solutions = instance.solutions(ended.answers.T) if len(diverged) else ended.answers
        if diverged.any():
            solutions[diverged] = np.nan if solutions.dtype.kind == "f" else -1
            ended.readings[diverged] = ended.outputs[diverged] = np.nan
        columns = {
            "success": records.success > 0,
            "status": records.status,
            "steps": records.steps,
            "t_solved": np.where(diverged, np.nan, records.solved * tick),
            "energy": ended.readings[:, READINGS.index("energy")],
            "objective": np.where(diverged | (records.score == np.inf), np.nan, sign * records.score + 0.0),
            "undecided": (records.decided == 0) & ~diverged,
            "cycling": (records.cycling > 0) & (records.status == TIMEOUT),
            "solution": solutions,
        }
        return cls(
            records.trial, columns | ({"x": ended.outputs} if ended.outputs.shape[1] else {}), ended.readings, samples
        )


class Gatherer:
    """Keeps this rank's part of what a team finds. Making it, and `gather`, are collective."""

    def __init__(
        self, local: LocalNetwork, instance: Instance, chosen: Sequence[int], traces: int, team: Group
    ) -> None:
        self.ended, self.samples, self._team = list[Ended](), list[Samples](), team
        rows = local.share.row_of[np.array(chosen, int) * local.output_count]
        held = np.flatnonzero(rows != PADDING)
        self.chosen_rows, self._instance = rows[held], instance if team.rank == 0 else None
        # Where this rank's readings go among all of them: x of every chosen neuron, then u, and so on.
        places = np.add.outer(len(chosen) * np.arange(traces), held).ravel()
        if parts := team.gather((local.share.neurons.astype(np.int32), places)):
            neurons, places = (np.concatenate(part) for part in zip(*parts, strict=True))
            live = np.flatnonzero(neurons != PADDING)
            self._neuron_order = np.zeros(local.size, np.intp)  # each one's place among the rows of all ranks
            self._neuron_order[neurons[live]] = live
            self._site_order, self._reading_order = self._neuron_order[:: local.site] // local.site, np.argsort(places)
            self._neuron_order = self._neuron_order[:: local.output_count]

    def gather(self, tick: float) -> Findings | None:
        """All since the last time, on the first rank."""
        if not (self.ended or self.samples):
            return None
        parts = self._team.gather((self.ended, self.samples))
        self.ended, self.samples = [], []
        if self._instance is None:
            return None
        ended, taken = (list(zip(*lists, strict=True)) for lists in zip(*parts, strict=True))
        samples = [ranks[0]._replace(readings=self._readings([part.readings for part in ranks])) for ranks in taken]
        if not ended:
            return Findings(np.zeros(0, int), {}, np.zeros((0, 0)), samples)
        return Findings.of(_in_order([self._joined(ranks) for ranks in ended]), samples, self._instance, tick)

    def _joined(self, ranks: Sequence[Ended]) -> Ended:
        records, readings, answers, outputs = zip(*ranks, strict=True)
        last = np.hstack(outputs)
        last = last[:, self._neuron_order] if last.shape[1] else last
        return Ended(records[0], self._readings(readings), np.hstack(answers)[:, self._site_order], last)

    def _readings(self, ranks: Sequence[np.ndarray]) -> np.ndarray:
        if not len(self._reading_order):
            return ranks[0]
        neurons = np.concatenate([readings[..., len(READINGS) :] for readings in ranks], axis=-1)
        return np.concatenate([ranks[0][..., : len(READINGS)], neurons[..., self._reading_order]], axis=-1)


def _in_order(groups: list[Ended]) -> Ended:
    order = np.argsort(np.concatenate([group.records.trial for group in groups]))

    def joined(parts: Sequence[Any]) -> Any:
        if isinstance(parts[0], tuple):
            return type(parts[0])(*map(joined, zip(*parts, strict=True)))
        return np.concatenate(parts)[order]

    return groups[0] if len(groups) == 1 and (np.diff(order) > 0).all() else joined(groups)
