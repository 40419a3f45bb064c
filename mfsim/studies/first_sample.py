"""Whether this version of mfsim reads the inputs of saved work as the version that began it did.

A file can be the same to the byte and still be read otherwise, as a labelled bias that was once taken by position. The
trials of two different networks must not be mixed, so the start of the run is repeated and compared.
"""

from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from mfsim.engine.job.job import Job
from mfsim.engine.recording.session import Session
from mfsim.engine.simulation import Simulation
from mfsim.errors import InputError
from mfsim.migrations import took_labels_by_position
from mfsim.results.run import Run
from mfsim.studies.matching import has_reordered_labels, problem_has_labels
from mfsim.transport import Group

_ROUNDING = 1e-3  # of the largest value, by which versions may differ


class FirstSample(NamedTuple):
    """The traced trials at time 0. Those that had not begun have NaN."""

    objective: np.ndarray
    energy: np.ndarray

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(np.asarray(run.trace.objective[0]), np.asarray(run.trace.energy[0]))

    def check_repeated_by(self, job: Job, group: Group, version: str) -> None:
        """Collective. Refuse a job whose trials start otherwise."""
        config = job.config.changed("run", t_max=job.clock.step_time).changed("output", final_state=False)
        with ExitStack() as cleanup:
            run = Simulation(replace(job, config=config), group, Session(), cleanup).run()
        now = group.from_root(lambda: FirstSample.of(run))
        read_by_position = took_labels_by_position(version)
        if read_by_position and self.energy.size == 0 and problem_has_labels(job.config, job.instance):
            raise InputError(
                f"cannot resume: mfsim {version} ignored labels such as this problem's, and the run traced no trial "
                f"that would show whether they mattered. Finish it with {version}, or start afresh with --force."
            )
        was_misread = read_by_position and has_reordered_labels(job.config)
        if was_misread or not all(map(_agree, self, now)):
            raise InputError(
                f"cannot resume: mfsim {version} read these inputs in another way, so the trials that it ran are of "
                "another network. The changelog says how. Start afresh with --force and without --resume."
            )


def _agree(before: np.ndarray, now: np.ndarray) -> bool:
    """Whether two first samples agree.

    Only the trials that both have are compared, since their number may have grown.
    """
    differences = np.abs(before[: len(now)] - now[: len(before)])
    known = np.isfinite(differences)
    return bool((differences[known] <= _ROUNDING * np.abs(before[: len(now)][known]).max(initial=0)).all())
