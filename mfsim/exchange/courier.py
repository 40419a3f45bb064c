"""What passes between a team's leader and its other ranks at a check: one plain message each way."""

from collections.abc import Sequence
from typing import Any

import numpy as np

TAG = 1  # links use the higher ones


def to_leader(team: Any, report: np.ndarray | None, sizes: Sequence[int]) -> list[np.ndarray]:
    """The leader gives no report, but the size in bytes of each other rank's, and gets those reports."""
    if report is not None:
        _transfer(team, [(0, report)], sending=True)
        return []
    reports = [np.zeros(size, np.uint8) for size in sizes]
    _transfer(team, list(enumerate(reports, start=1)), sending=False)
    return reports


def from_leader(team: Any, ending: np.ndarray, pause: bool, lanes: int) -> tuple[np.ndarray, bool]:
    """The leader's word on which of the lanes end now, and on whether to pause."""
    if team.size == 1:
        return ending, pause
    flags = np.zeros(lanes + 1, bool)
    flags[ending], flags[-1] = True, pause
    leads = team.rank == 0
    _transfer(team, [(rank, flags) for rank in (range(1, team.size) if leads else [0])], sending=leads)
    return flags[:-1].nonzero()[0], bool(flags[-1])


def _transfer(team: Any, buffers: list[tuple[int, np.ndarray]], *, sending: bool) -> None:
    messages = team.messages(buffers, TAG, sending=sending)
    messages.start()
    messages.wait()
    messages.free()
