"""What is known of the trial in each lane, and the rules that end it. Every rank of a team knows the same."""

import math
from typing import NamedTuple

import numpy as np

from mfsim.engine.job.clock import Clock
from mfsim.engine.job.job import Job
from mfsim.engine.observing.measurements import CHANGED, FLIPPED, MOVED, OVERFLOWED, STABILITY, WILD
from mfsim.engine.tables.state import STILL
from mfsim.lanes import Table, record
from mfsim.network import Outputs
from mfsim.problems.overtime import Overtime, WithOvertime
from mfsim.problems.scoring import RUNAWAY, VALID
from mfsim.results.schema import DIVERGED, SETTLED, SOLVED, TIMEOUT, UNFINISHED

UNDECIDED = 0.25  # the stability of outputs that are half way from the middle of their range to its ends

IDLE, OUT_OF_RANGE = -1, -2  # statuses of lanes that no result has

# A reading of one trial is a row of these, followed by x, u and θ^ex of the chosen neurons.
READINGS = "stability", "energy", "modular_energy", "objective", "staleness", "distance"
OBJECTIVE = READINGS.index("objective")


class StopRule(NamedTuple):
    when_solved: bool
    when_settled: bool
    rest: int  # steps
    halt: float  # the stability past which an answer that stays the same is settled, even while outputs move
    sign: float  # that makes less better
    target: float  # times the sign; infinite if any valid answer is a success, and NaN if none is
    constrained: bool
    sites: int
    decided: float  # the stability past which outputs have left the middle
    # From this step, a valid answer of decided outputs is settled even while it changes. Where there is such a step,
    # an invalid answer is never settled, since the forces against it are still growing.
    settle_after: float
    input_ends: float  # no trial is settled before this step

    @classmethod
    def of(cls, job: Job, sites: int, history: int) -> "StopRule":
        """The delayed update must stand still for as many steps as its `history` has."""
        instance, stop, outputs, target = (
            job.instance,
            job.config.run.stop,
            job.network.outputs,
            job.config.problem.target,
        )
        sign, even = -1.0 if instance.maximize else 1.0, sites / job.network.size if outputs is Outputs.POTTS else 0
        return cls(
            stop == "solved",
            stop == "settled",
            max(job.clock.rest, history),
            math.inf if outputs is Outputs.REAL else float(job.config.dynamics.halting_stability()),
            sign,
            (math.inf if instance.defines_success else math.nan) if target is None else sign * target,
            instance.constrained,
            sites,
            -1.0 if outputs is Outputs.REAL or even == 1 else even + UNDECIDED * (1 - even),
            _settle_after(job),
            job.config.run.input.duration / job.clock.step_time if job.config.run.input else 0.0,
        )


def _settle_after(job: Job) -> float:
    time = Overtime.of(job.config.problem).settle_after if isinstance(job.instance, WithOvertime) else None
    return math.inf if time is None else time / job.clock.step_time


@record
class TrialRecords(NamedTuple):
    """An entry for each lane, counted through all tiles. A checkpoint keeps them all."""

    trial: Table
    status: Table
    steps: Table  # when it ended
    solved: Table  # the step of the first check that found a solution
    score: Table  # the best objective, with the sign that makes less better
    path: Table  # how far it has moved since the step `anchor`
    anchor: Table
    decided: Table  # whether its outputs have left the middle
    away: Table  # the most answers that have differed from those of the first probe
    cycling: Table  # whether they have come back to those since
    sampled: Table  # how many of its samples an earlier attempt has counted
    success: Table  # whether it is on a solution now

    @classmethod
    def of(cls, lanes: int) -> "TrialRecords":
        return cls(*(np.full(lanes, value) for value in FRESH))

    def note_probe(self, lane: int, changed: float, sites: int, first_time: bool) -> None:
        """A cycle takes many answers away, and then brings most of them back."""
        if first_time:
            self.away[lane] = self.cycling[lane] = 0
        elif self.away[lane] >= min(sites, max(4, sites // 100)) and changed <= self.away[lane] / 4:
            self.cycling[lane] = 1
        self.away[lane] = max(self.away[lane], changed)

    def is_settled(self, lane: int, rule: StopRule, clock: Clock, step: int, peaks: Table, at: int, firm: bool) -> bool:
        """`peaks[figure][at]` are this lane's. With `firm`, its answer is acceptable and stable enough to halt."""
        self.path[lane] += peaks[MOVED][at]
        if not self.path[lane] < STILL:
            self.path[lane], self.anchor[lane] = 0, step
        at_rest = step - self.anchor[lane] >= rule.rest and step >= clock.scheduled
        return at_rest or (firm and peaks[FLIPPED][at] == 0)


FRESH = TrialRecords(
    trial=0,
    status=np.int8(IDLE),
    steps=0,
    solved=math.nan,
    score=math.inf,
    path=0.0,
    anchor=0,
    decided=np.uint8(0),
    away=0,
    cycling=np.uint8(0),
    sampled=0,
    success=np.uint8(0),
)


@record
class Trials(NamedTuple):
    rule: StopRule
    records: TrialRecords
    readings: Table  # the latest of each lane
    better: Table  # whether each lane's answer at this check is its best so far
    traced: int  # trials

    def note(
        self, lane: int, clock: Clock, step: int, sums: Table, peaks: Table, verdicts: Table, at: int, scored: bool
    ) -> None:
        """Take in what has been observed of a running trial. The three tables are its tile's, and `at` its place."""
        rule, records = self.rule, self.records
        if clock.is_probe(step):
            records.note_probe(lane, sums[CHANGED][at], rule.sites, step == clock.first_probe)
        if not scored:
            return
        objective, valid = verdicts[0][at], verdicts[1][at] == VALID
        wild, score = peaks[WILD][at] > 0 or verdicts[1][at] == RUNAWAY, rule.sign * objective
        reached = rule.target == math.inf or score - rule.target <= 1e-12 * abs(rule.target)
        records.success[lane] = success = valid and reached and not wild
        self.readings[lane][STABILITY] = stability = sums[STABILITY][at] / rule.sites
        self.readings[lane][OBJECTIVE] = objective
        if not clock.is_check(step):
            return
        acceptable, status = valid or not rule.constrained, TIMEOUT if step == clock.end else UNFINISHED
        records.decided[lane] |= stability > rule.decided
        if success and not records.solved[lane] <= step:
            records.solved[lane] = step
        improved = acceptable and score < records.score[lane]
        self.better[lane] = improved or records.score[lane] == math.inf
        if improved:
            records.score[lane] = score
        if rule.when_solved and success:
            status = SOLVED
        firm = acceptable and stability > rule.halt
        if rule.when_settled:
            settled = records.is_settled(lane, rule, clock, step, peaks, at, firm)
            if rule.settle_after < math.inf:
                settled = valid and (settled or (step >= rule.settle_after and stability > rule.decided))
            status = SETTLED if settled and step >= rule.input_ends else status
        records.status[lane] = DIVERGED if wild else OUT_OF_RANGE if peaks[OVERFLOWED][at] > 0 else status
        records.steps[lane] = step
