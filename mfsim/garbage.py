"""Imports and compiling make millions of objects that last, through which Python would search again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS = 200_000  # between two searches for garbage, in place of 700


@contextmanager
def rare_collections() -> Iterator[None]:
    usual = gc.get_threshold()
    gc.set_threshold(max(_OBJECTS, usual[0]))
    try:
        yield
    finally:
        gc.set_threshold(*usual)
