"""The errors that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class InputError(ValueError):
    """Bad input. The message names the file, line or key, and what would be right."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence that points from a misspelt word to the right one, or lists them all."""
    names = sorted(choices)
    close = get_close_matches(word.lower(), names, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(names)}."


class Interrupted(Exception):
    """The work stopped early on request. What could be saved has been, as the message says."""

    result: Any = None  # of `sweep` and `advise`: what they had found so far
