"""Measuring speed: of a job on its ranks, of one rank's part of a job, and of the wire between ranks."""

from mfsim.studies.timing.rehearsal import rehearse
from mfsim.studies.timing.site import Site, first_ranks
from mfsim.studies.timing.steps import time_job
from mfsim.studies.timing.wire import measure_wire

__all__ = ["Site", "first_ranks", "measure_wire", "rehearse", "time_job"]
