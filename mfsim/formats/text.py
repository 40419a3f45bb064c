"""What the text formats share: opening files, walking lines, and parsing millions of numbers.

NumPy parses a block of lines at a time. Only a block that it rejects is read line by line,
which either copes with it or names the bad line.
"""

import bz2
import csv
import gzip
import lzma
import math
import re
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from mfsim.errors import InputError
from mfsim.streams import InputWarning, pieces

MAX_SIZE = 10**8  # vertices, or rows and columns
BLOCK = 2**18  # characters parsed at a time
SAMPLE = 40  # lines from which a format, a separator or a width is judged
PADDING = " \t,;\xa0"  # what spreadsheets fill short and empty rows with
EMPTY_CELLS = re.compile(r'(?:^""|[ \t,;]"")(?:[ \t,;]"")*+$')  # the same, where every cell is quoted
NO_COMMENT = re.compile(r"#(N/A|[A-Z/0]+[!?]|[,;]\w)")  # a spreadsheet's #DIV/0!, or its title for row numbers
_UNPACKERS: dict[str, Callable[[Any], Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


def remark(message: str) -> None:
    """Python shows each message once, however often the file is read."""
    warnings.warn(message, InputWarning, stacklevel=1)


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The file's bytes as a stream, unpacked if its suffix says that it is compressed."""
    unpack = _UNPACKERS.get(path.suffix.lower(), nullcontext)
    try:
        with path.open("rb") as file, unpack(file) as stream:
            yield stream
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text. Save it with the UTF-8 encoding.") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _UNPACKERS


def suffix_of(path: Path) -> str:
    """The suffix that tells the format: `.col` for `Queens.COL.gz`."""
    return Path(path.stem if is_compressed(path) else path.name).suffix.lower()


def as_float(word: str) -> float:
    """A number that may have a decimal comma or a typeset minus sign."""
    return float(word.replace(",", ".").replace("−", "-"))


def is_number(word: str) -> bool:
    with suppress(ValueError):
        as_float(word)
        return True
    return False


def narrowed(values: np.ndarray) -> np.ndarray:
    """The values as int64 if they are whole and no sum of them can overflow, else as float64."""
    floats = np.asarray(values, np.float64)
    exact = np.abs(floats).max(initial=0) < 2**61 and np.abs(floats).sum() < 2**61
    return np.asarray(values, np.int64) if exact and (floats == np.rint(floats)).all() else floats


@dataclass(frozen=True)
class Text:
    """A run of whole lines of a file, which knows its line numbers."""

    path: Path
    content: str
    first_line: int = 1
    comments: tuple[str, ...] = ("#", "%")
    delimiter: str | None = None  # None: any white space
    kept: frozenset[int] = frozenset()  # the lines that are data though they start like comments

    @classmethod
    def read(cls, path: Path) -> Self:
        with opened(path) as stream, TextIOWrapper(stream, encoding="utf-8-sig") as decoded:
            return cls(path, "".join(pieces(decoded, path)))

    def error(self, line: int, message: str, column: int | None = None) -> InputError:
        """The `column` is an index into the line's cells. The message counts from 1."""
        return InputError(f"{self.path}, line {line}: {'' if column is None else f'in column {column + 1}, '}{message}")

    def search_head(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Search the part of the text in which a header can be."""
        return pattern.search(self.content, 0, BLOCK)

    def line_at(self, position: int) -> int:
        return self.first_line + self.content.count("\n", 0, position)

    @property
    def last_line(self) -> int:
        return self.first_line + self.content.rstrip().count("\n")

    def blocks(self) -> Iterator[Self]:
        start, line = 0, self.first_line
        while start < len(self.content):
            end = self.content.find("\n", start + BLOCK) + 1 or len(self.content)
            block = self.content[start:end]
            yield replace(self, content=block, first_line=line)
            start, line = end, line + block.count("\n")

    def lines(self, *, blank: bool = False) -> Iterator[tuple[int, str]]:
        """The number and text of each line that is no comment and, by default, not blank."""
        for block in self.blocks():
            for number, raw in enumerate(block.content.removesuffix("\n").split("\n"), block.first_line):
                line = self.trimmed(raw)
                if (line or blank) and (not self.is_comment(line) or number in self.kept):
                    yield number, line

    @staticmethod
    def trimmed(line: str) -> str:
        line = line.rstrip(PADDING).lstrip(" \xa0")
        return EMPTY_CELLS.sub("", line) if line.endswith('""') else line

    def is_comment(self, line: str) -> bool:
        return line.lstrip().startswith(self.comments) and not NO_COMMENT.match(line)

    def head(self, count: int) -> list[tuple[int, str]]:
        return list(islice(self.lines(), count))

    def header(self, form: str, fewest: int, most: int = 0) -> tuple[int, list[str]]:
        """The number and cells of the first line."""
        number, line = next(self.lines(), (self.last_line, ""))
        if not fewest <= len(cells := self.cells(line)) <= max(fewest, most):
            raise self.error(number, f"expected the header '{form}', found {line[:60]!r}.")
        return number, cells

    def line_of(self, row: int) -> int:
        """The line that holds a row of `rows`."""
        return next(islice(self.lines(), int(row), None))[0]

    def after(self, line: int) -> Self:
        return replace(self, content=self.content[self._start_of(line + 1) :], first_line=line + 1)

    def before(self, line: int) -> Self:
        return replace(self, content=self.content[: self._start_of(line)])

    def _start_of(self, line: int) -> int:
        start = 0
        for _ in range(line - self.first_line):
            start = self.content.find("\n", start) + 1 or len(self.content)
        return start

    def cells(self, line: str) -> list[str]:
        if '"' not in line and self.delimiter is None:
            return line.split()
        if '"' in line:
            with suppress(csv.Error):
                quoted = csv.reader([line], delimiter=self.delimiter or " ", skipinitialspace=True)
                return [cell.strip() for cell in next(quoted)]
        return [cell.strip() for cell in line.split(self.delimiter)]

    def number(self, line: int, word: str, column: int | None = None) -> float:
        if not word:
            raise self.error(line, "expected a number, found an empty cell.", column)
        try:
            value = float(word)
        except ValueError:
            value = self._spreadsheet_number(line, word)
        if not math.isfinite(value):
            raise self.error(line, f"{word[:40]!r} is not a finite number.")
        return value

    def _spreadsheet_number(self, line: int, word: str) -> float:
        if re.fullmatch(r"[-+−]?[1-9]\d{0,2},\d{3}", word):
            raise self.error(line, f"the comma in {word!r} may mark decimals or thousands. Write 1234.5.")
        if not is_number(word):
            raise self.error(line, f"expected a number, found {word[:40]!r}.")
        return as_float(word)

    def refuse_thousands_points(self) -> None:
        """Refuse a point that may mark thousands. Beside decimal commas, 1.200 may well be twelve hundred."""
        comma = r'"[-−]?\d+,\d+"' if self.delimiter == "," else r"(?m)^(?![#%]).*\d,\d"
        if "," in self.content and "." in self.content and re.search(comma, self.content):
            for number, line in self.lines():
                for cell in self.cells(line):
                    if re.fullmatch(r"[-+−]?[1-9]\d{0,2}\.\d{3}", cell):
                        message = f"beside decimal commas, the point in {cell!r} may mark thousands. Write 1234,5."
                        raise self.error(number, message)

    def count(self, line: int, word: str, what: str, limit: int = MAX_SIZE) -> int:
        """A size from a header, checked before anything is allocated for it."""
        value = self.number(line, word)
        if not (value.is_integer() and 0 <= value <= limit):
            raise self.error(line, f"the number of {what} must be whole, from 0 to {limit:,}, not {word[:40]}.")
        return int(value)

    def records(self, width: int) -> Iterator[tuple[int, list[str]]]:
        """The number and cells of each line, all of one width."""
        for number, line in self.lines():
            cells = self.cells(line)
            if line.count('"') % 2:
                raise self.error(number, "a quotation mark is not closed on this line.")
            if self.delimiter:
                cells += [""] * (width - len(cells))
            if len(cells) != width:
                raise self.error(number, f"expected {width} values, found {len(cells)}: {line[:60]!r}.")
            yield number, cells

    def rows(self, width: int) -> np.ndarray:
        """The lines as a float64 table."""
        return np.concatenate([np.empty((0, width)), *(block._rows(width) for block in self.blocks())])

    def _rows(self, width: int) -> np.ndarray:
        if self.content.strip():
            with suppress(ValueError):
                table = np.loadtxt(self.content.split("\n"), delimiter=self.delimiter, comments=None, ndmin=2)
                if table.shape[1] == width and np.isfinite(table).all():
                    return table
        values = [self.number(line, cell, k) for line, cells in self.records(width) for k, cell in enumerate(cells)]
        return np.reshape(values, (-1, width))

    def ragged(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """All numbers in order; then, for each line, blank ones too, its number and how many it holds."""
        empty = (np.empty(0), np.empty(0, np.int64), np.empty(0, np.int64))
        values, lines, counts = zip(empty, *(block._ragged() for block in self.blocks()), strict=True)
        return np.concatenate(values), np.concatenate(lines), np.concatenate(counts)

    def _ragged(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = {number: self.cells(line) if line else [] for number, line in self.lines(blank=True)}
        values = np.array([np.nan])
        with suppress(ValueError):
            values = np.array([word for words in rows.values() for word in words], np.float64)
        if not np.isfinite(values).all():
            values = np.array([self.number(line, word) for line, words in rows.items() for word in words])
        return values, np.fromiter(rows, np.int64), np.fromiter(map(len, rows.values()), np.int64)

    def expect(self, promised: int, found: int, what: str) -> None:
        """Refuse a file that holds more or less than its header says."""
        if found != promised:
            cause = "Is the file cut short?" if found < promised else "Correct the header."
            raise self.error(self.last_line, f"expected {promised:,} {what}, found {found:,}. {cause}")

    def indices(self, table: np.ndarray, size: int, base: int) -> np.ndarray:
        """Columns of `rows` that count vertices from `base`, as 0-based integers."""
        bad = (table < base) | (table >= size + base) | (table != np.rint(table))
        if bad.any():
            row, column = np.argwhere(bad)[0]
            message = f"index {table[row, column]:.15g} is not one of {base} to {size + base - 1}."
            raise self.error(self.line_of(row), message)
        return table.astype(np.int64) - base
