"""Binding the kernels of an observation to one rank's tables."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mfsim.engine.job.job import Job
from mfsim.engine.observing import measuring
from mfsim.engine.observing.answers import Answers
from mfsim.engine.observing.measurements import Measurements
from mfsim.engine.observing.observation import Observer
from mfsim.engine.observing.samples import SampleBuffer
from mfsim.engine.observing.trials import READINGS, Trials
from mfsim.engine.signatures import CompareAnswers, KeepAnswers, Measure, ReadOutputs
from mfsim.engine.stepping.output_rows import output_rows
from mfsim.engine.stepping.parameters import ParameterTable
from mfsim.engine.stepping.sites import site_kind
from mfsim.engine.tables.local_network import LocalNetwork
from mfsim.engine.tables.state import State
from mfsim.exchange.connection import Link
from mfsim.exchange.transfer import Transfer
from mfsim.lanes import Rows, absent, in_order
from mfsim.network import Outputs

_DIVERGED_FROM = {"float32": 1e30, "float64": 1e150}  # |u|


@dataclass(frozen=True, kw_only=True)
class Observed:
    """The tables of one rank that observations read and write."""

    local: LocalNetwork
    state: State
    unsplit_state: State | None  # of the same trials with no T_com, if the run is compared with those
    answers: Answers
    measurements: Measurements
    spent: np.ndarray  # of one entry: the nanoseconds that observations have taken

    def observer(
        self,
        job: Job,
        *,
        parameters: ParameterTable | None,
        trials: Trials,
        samples: SampleBuffer,
        traced_rows: np.ndarray,
        exact_link: Link,
        transfer: Callable[[str], Transfer],
    ) -> Observer:
        """Bind the procedures of an observation.

        Without `parameters`, no energy is measured. `transfer` gives the transfer of a route by its name.
        """
        answers = self.answers
        tiles = len(self.state.frames)
        measurements = self.measurements.connected(transfer)
        tally, judge = answers.procedures(measurements)
        neurons = self.local.table(tiles, trials.readings.shape[1] - len(READINGS), dtype=float)
        better = trials.better.reshape(tiles, -1).view(Rows)
        return Observer(
            read_outputs=self._read_outputs(job),
            compare_answers=self._compare_answers() if job.modules > 1 else absent(CompareAnswers),
            answers=transfer("answers"),
            tally=tally,
            counts=transfer("counts"),
            exact=exact_link,
            measure=in_order(Measure, self._details(job, parameters, traced_rows, neurons)),
            judge=judge,
            keep_answers=measuring.keep_answers.bind_as(KeepAnswers, answers.best, answers.table, better),
            size=self.local.size,
            measurements=measurements,
            verdicts=np.asarray(answers.verdicts),
            neurons=np.asarray(neurons),
            samples=samples,
            eager=job.config.output.final_state,
            spent=self.spent,
        )

    @property
    def _parts(self) -> Rows:
        return self.measurements.parts.view(Rows)

    def _read_outputs(self, job: Job) -> ReadOutputs:
        local = self.local
        state = self.state
        run = job.config.run
        must_diverge = job.config.dynamics.instability(run.dt)
        is_unit = local.outputs is Outputs.UNIT
        output_range = measuring.OutputRange(
            live=local.leading,
            middle=0.5 if is_unit else 0.0,
            gain=2.0 if is_unit else 1.0,
            limit=-1.0 if must_diverge else _DIVERGED_FROM[run.precision],
        )
        u = state.variables[0]
        tables = (state.frames, u, state.motion, self.answers.table, self._parts)
        return measuring.read_outputs.bind_as(ReadOutputs, local.rows, site_kind(local), output_range, *tables)

    def _compare_answers(self) -> CompareAnswers:
        answers = self.answers
        tables = (answers.sites.live, answers.table, answers.earlier, self._parts)
        return measuring.compare_answers.bind_as(CompareAnswers, *tables)

    def _details(
        self, job: Job, parameters: ParameterTable | None, traced_rows: np.ndarray, neurons: Rows
    ) -> list[Measure]:
        """The measurements that are made only of trials that are traced, or that end."""
        local = self.local
        state = self.state
        details = []
        if parameters is not None:
            network = measuring.EnergyTerms(
                rows=local.rows,
                inner=local.conservative,
                bias=local.bias,
                outputs=output_rows(local.output_count),
                leading=local.leading,
                live=local.live,
            )
            details.append(measuring.measure_energies.bind_as(Measure, network, parameters, state, self._parts))
        if parameters is not None and job.modules > 1:
            tables = (state.theta_ex, self._parts)
            details.append(measuring.measure_staleness.bind_as(Measure, local.rows, local.live, *tables))
        if self.unsplit_state is not None:
            frames = (state.frames, self.unsplit_state.frames)
            details.append(measuring.measure_distance.bind_as(Measure, local.rows, local.live, *frames, self._parts))
        if parameters is not None and len(traced_rows):
            details.append(measuring.read_neurons.bind_as(Measure, traced_rows, parameters, state, neurons))
        return details
