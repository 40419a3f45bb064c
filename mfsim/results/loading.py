"""Opening result files of any kind."""

from pathlib import Path
from typing import Any

from mfsim.results.hdf5 import opening, read_run
from mfsim.results.sweep_file import read_sweep


def load(path: str | Path) -> Any:
    """The `Run` or `Sweep` in a result file, finished or not."""
    with opening(Path(path)) as file:
        return read_run(file) if file.attrs["kind"] == "run" else read_sweep(file)
