"""What a caller wants of one attempt at a run, beyond its config."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from mfsim.config.files import InputWatch
from mfsim.results.files.outputs import Reservation
from mfsim.transport.signals import StopRequest
from mfsim.version import __version__


class Progress(NamedTuple):
    done: float  # trials, with each running one counted by its share of t_max
    trials: int


@dataclass
class Session:
    output: Path | None = None
    resume: bool = False  # whether `output` holds a run to continue
    begun_with: str = __version__  # the version of mfsim that began that run
    inputs: dict[str, str] = field(default_factory=dict)  # hashes of the input files
    rules: dict[str, str] = field(default_factory=dict)  # a hash of any plugin's rules, by the Python that made it
    watch: InputWatch | None = None  # of those files, if it was begun before they were read
    stop: StopRequest = field(default_factory=StopRequest)
    progress: Callable[[Progress], None] | None = None
    began: float = field(default_factory=perf_counter)
    reservation: Reservation | None = None  # of `output`, on rank 0
    replaced: Reservation | None = None  # on rank 0, another file that the finished run is to take the place of
