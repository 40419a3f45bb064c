"""Measuring speed: of a job on its ranks, of one rank's part of a job, and of the wire between ranks."""

from mfsim.studies.timing.profile import profile_rank
from mfsim.studies.timing.steps import time_job
from mfsim.studies.timing.wire import measure_wire
from mfsim.transport.site import Site, first_ranks

__all__ = ["Site", "first_ranks", "measure_wire", "profile_rank", "time_job"]
