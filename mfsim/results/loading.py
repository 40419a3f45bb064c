"""Opening result files of any kind."""

from functools import partial
from pathlib import Path
from typing import Any

from mfsim.results.files.outputs import read_unchanged
from mfsim.results.storage.hdf5 import opening, read_run
from mfsim.results.sweep import Sweep
from mfsim.results.sweep_file import read_sweep


def load(path: str | Path) -> Any:
    """The `Run` or `Sweep` in a result file, finished or not."""
    path = Path(path)
    with opening(path) as file:
        if file.attrs["kind"] == "run":
            return read_run(file)
    return read_unchanged(path, partial(_load_sweep, path))  # a sweep has several files, and may be under way


def _load_sweep(path: Path) -> Sweep:
    with opening(path) as file:
        return read_sweep(file)
