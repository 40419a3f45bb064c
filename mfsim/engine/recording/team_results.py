"""What a team has found, on its way from the ranks that hold it to the team's first rank."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mfsim.engine.job.job import Job
from mfsim.engine.observing.trials import READINGS, TrialRecords
from mfsim.engine.recording.wide_columns import Block, Held, WideColumns
from mfsim.engine.tables.local_network import LocalNetwork
from mfsim.network.rows import PADDING
from mfsim.results.schema import DIVERGED, TIMEOUT, TrialColumns
from mfsim.transport import Group


class Ended(NamedTuple):
    """A row for each of some trials. The last three have one rank's columns."""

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
class EndedTrials:
    trials: np.ndarray  # that have ended, in order
    columns: dict[str, np.ndarray]  # a row for each
    readings: np.ndarray  # the last of each
    samples: list[Samples]

    @classmethod
    def of(
        cls, records: TrialRecords, readings: np.ndarray, samples: list[Samples], maximize: bool, step_time: float
    ) -> "EndedTrials":
        """Turn the records of ended trials into their columns, except the wide ones."""
        sign, diverged = -1.0 if maximize else 1.0, records.status == DIVERGED
        readings[diverged] = np.nan
        columns = TrialColumns(
            success=records.success > 0,
            undecided=(records.decided == 0) & ~diverged,
            cycling=(records.cycling > 0) & (records.status == TIMEOUT),
            status=records.status,
            steps=records.steps,
            t_solved=np.where(diverged, np.nan, records.solved * step_time),
            energy=readings[:, READINGS.index("energy")],
            objective=np.where(diverged | (records.score == np.inf), np.nan, sign * records.score + 0.0),
        )
        return cls(records.trial, columns._asdict(), readings, samples)


class TeamResults:
    """Keeps this rank's part of what a team finds. Making it, and its methods, are collective."""

    def __init__(self, local: LocalNetwork, job: Job, team: Group, final_state_bytes: int) -> None:
        """`final_state_bytes` is the size of one trial's whole state, if that is kept, and else 0."""
        self.local = local
        self.team = team
        self.final_state_bytes = final_state_bytes
        self.ended: list[Ended] = []
        self.samples: list[Samples] = []
        self._held: list[Held] = []
        instance, chosen = job.instance, np.array(job.traced_neurons, int)
        rows = local.share.row_of[chosen * local.output_count] if len(chosen) else chosen
        held = np.flatnonzero(rows != PADDING)
        self.chosen_rows, self._maximize = rows[held], instance.maximize
        self._tracing_neurons = len(chosen) > 0
        self._instance = instance if team.rank == 0 else None
        entry = instance.answers_an_entry or local.size // local.site
        self.wide = WideColumns(
            local.share.neurons,
            local.site_numbers,
            local.size,
            local.site,
            entry,
            job.config.output.final_state,
            local.output_count,
        )
        # Where this rank's readings go among all of them: x of every chosen neuron, then u, and so on.
        places = np.add.outer(len(chosen) * np.arange(len(job.neuron_traces)), held).ravel()
        self._reading_order = np.argsort(np.concatenate([places[:0], *team.gather(places)])) if len(chosen) else chosen

    def gather(self, step_time: float) -> EndedTrials | None:
        """All since the last time, on the team's first rank. The wide columns stay behind, for `stream`."""
        if not (self.ended or self.samples):
            return None
        ended = _in_order(self.ended) if self.ended else None
        if ended:
            self._held.append(Held(ended.records.trial, ended.records.status == DIVERGED, ended.answers, ended.outputs))
        own = ended and ended.readings, self.samples
        parts = self.team.gather(own) if self._tracing_neurons else [own]
        self.ended, self.samples = [], []
        if self.team.rank > 0:
            return None
        readings, taken = zip(*parts, strict=True)
        samples = [
            ranks[0]._replace(readings=self._readings([one.readings for one in ranks]))
            for ranks in zip(*taken, strict=True)
        ]
        if not ended:
            return EndedTrials(np.zeros(0, int), {}, np.zeros((0, 0)), samples)
        return EndedTrials.of(ended.records, self._readings(readings), samples, self._maximize, step_time)

    def stream(self, group: Group) -> Iterator[Block]:
        """The wide columns of all that has been gathered, to the root of the team or of a group of teams."""
        held, self._held = self._held, []
        return self.wide.stream(held, self._instance, group)

    def gather_whole(self, step_time: float) -> EndedTrials | None:
        """Gather as `gather` does, but with the wide columns too."""
        findings, blocks = self.gather(step_time), list(self.stream(self.team))
        for name in dict.fromkeys(block.column for block in blocks):
            assert findings is not None
            findings.columns[name] = np.hstack([block.values for block in blocks if block.column == name])
        return findings

    def _readings(self, ranks: Sequence[np.ndarray]) -> np.ndarray:
        if not self._tracing_neurons:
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
