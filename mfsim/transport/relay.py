"""Reports of progress, on their way from launched ranks back to the caller."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from mfsim.progress import Reporter, repeating
from mfsim.transport.spawn import on_ranks, shared_folder

T = TypeVar("T")


def reporting_on_ranks(
    ranks: Any, function: Callable[..., T], *args: Any, progress: Reporter | None, **kwargs: Any
) -> T:
    """Call a function on new ranks as `on_ranks` does, and relay its progress.

    What the function tells its keyword `progress` waits in a file, and the latest is passed on.
    """
    if progress is None:
        return on_ranks(ranks, function, *args, **kwargs)
    with shared_folder() as folder:
        file = folder / "report"

        def pass_on() -> None:
            if file.exists():
                progress(pickle.loads(file.replace(folder / "taken").read_bytes()))

        with repeating(pass_on):
            answer = on_ranks(ranks, function, *args, progress=partial(_leave, file), **kwargs)
        pass_on()
    return answer


def _leave(file: Path, report: Any) -> None:
    with suppress(OSError):  # a full disk may cost the report, but not the work
        (draft := file.with_name("draft")).write_bytes(pickle.dumps(report))
        draft.replace(file)
