"""Parsing a text file once for all the ranks of a job."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeAlias, TypeVar, cast

from mfsim.formats import numpy_files
from mfsim.streams import input_path

Reader = TypeVar("Reader", bound=Callable[..., Any])
Parsed: TypeAlias = dict[tuple[Any, ...], bytes]  # pickled, by the reader and its arguments

_parsed: ContextVar[Parsed | None] = ContextVar("parsed", default=None)


@contextmanager
def parsing_once(parsed: Parsed | None = None) -> Iterator[Parsed]:
    """Within the block, readers take what is in `parsed`, and add the other text files that they read."""
    parsed = {} if parsed is None else parsed
    token = _parsed.set(parsed)
    try:
        yield parsed
    finally:
        _parsed.reset(token)


def parsed_once(read: Reader) -> Reader:
    """NumPy's files need no parsing, and are mapped by each rank."""

    @wraps(read)
    def reader(path: Any, *options: Any, **named: Any) -> Any:
        if (parsed := _parsed.get()) is None:
            return read(path, *options, **named)
        if (key := (read.__name__, str(path), *options, *named.items())) in parsed:
            return pickle.loads(parsed[key])
        content = read(path, *options, **named)
        if not numpy_files.recognise(input_path(path)):
            parsed[key] = pickle.dumps(content)
        return content

    return cast(Reader, reader)
