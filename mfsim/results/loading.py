"""Opening result files of any kind."""

from pathlib import Path
from typing import Any

from mfsim.results.hdf5 import opening, read_run


def load(path: str | Path) -> Any:
    """The run in a result file, finished or not."""
    with opening(Path(path)) as file:
        return read_run(file)
