"""How a long call stands, as a bar in a notebook."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import wraps
from html import escape
from threading import Event, RLock, Thread
from time import monotonic
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

Reporter = Callable[[Any], None]
Describer = Callable[[Any], tuple[float, str]]  # from a report to the share that is done, and the same in words

QUIET_START = 1.0  # seconds before a bar appears
_RENEW_EVERY = 0.25  # seconds

# A sweep forks its workers, which must not inherit a lock that the drawing thread happens to hold.
_between_forks = RLock()
os.register_at_fork(before=_between_forks.acquire, after_in_parent=_between_forks.release)
os.register_at_fork(after_in_child=_between_forks.release)


def counting(unit: str) -> Describer:
    """A describer for reports of the form (done, total)."""

    def describe(report: tuple[float, int]) -> tuple[float, str]:
        done, total = report
        share = min(1.0, done / total) if total else 1.0
        return share, f"{share:.0%} of {total:,} {unit}"

    return describe


def shown_in_notebooks(describe: Describer) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Give a function's keyword `progress` a default that draws a bar, where a Jupyter kernel calls it."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> T:
            if kwargs.get("progress") or not _in_kernel():
                return function(*args, **kwargs)
            with _bar(f"mfsim.{function.__name__}", describe) as kwargs["progress"]:
                return function(*args, **kwargs)

        return call

    return decorate


def _in_kernel() -> bool:
    """A process that the kernel has forked has no way to the notebook."""
    if "ipykernel" not in sys.modules:
        return False
    from multiprocessing import parent_process

    from IPython import get_ipython

    return hasattr(get_ipython(), "kernel") and parent_process() is None


@contextmanager
def _bar(title: str, describe: Describer) -> Iterator[Reporter]:
    """It is drawn by the clock, since no report comes while an instance is read or a kernel compiles."""
    from IPython.display import display

    began, latest, handle = monotonic(), None, None

    def note(report: Any) -> None:
        nonlocal latest
        latest = report

    def draw() -> None:
        nonlocal handle
        if (seconds := monotonic() - began) < QUIET_START:
            return
        share, words = (None, "setting up") if latest is None else describe(latest)
        text, value = f"{title}: {words}, {seconds:.0f} s", "" if share is None else f' value="{share:.3f}"'
        forms = {"text/plain": text, "text/html": f"<progress{value}></progress> {escape(text)}"}
        if handle:
            handle.update(forms, raw=True)
        else:
            handle = display(forms, raw=True, display_id=True)

    try:
        with repeating(draw):
            yield note
    finally:
        if handle:
            handle.update({"text/plain": "", "text/html": ""}, raw=True)


@contextmanager
def repeating(function: Callable[[], None]) -> Iterator[None]:
    """Call the function again and again in a thread, until the block ends."""
    ended = Event()

    def repeat() -> None:
        while not ended.wait(_RENEW_EVERY):
            with _between_forks:
                function()

    thread = Thread(target=copy_context().run, args=[repeat], daemon=True)  # the context tells a kernel the cell
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
