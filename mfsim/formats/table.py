"""Tables as people type them and spreadsheets save them: any usual separator, a title, a header."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np

from mfsim.formats.text import Text, is_number

SAMPLE = 40  # lines from which the separator and the width are judged


def delimited(text: Text) -> Text:
    """The text, set to split at the separator that most of its first lines have."""
    lines = [re.sub(r'"[^"]*"', "q", line) for _, line in text.head(SAMPLE)]
    data = [line for line in lines if re.search(r"\d", line)] or lines
    for mark in ";\t,":
        if 2 * sum(mark in line.lstrip() for line in data) > len(data):
            # Tabs that merely align numbers are white space; names between tabs may hold spaces.
            aligned = mark == "\t" and all(map(is_number, data[-1].split()))
            return replace(text, delimiter=None if aligned else mark)
    return text


def is_word(cell: str) -> bool:
    """Whether a cell is text, as opposed to a number or a mistyped one."""
    return not (is_number(cell) or re.match(r"[-+−]?\.?\d", cell))


def untitled(text: Text) -> Text:
    """The text from its first line that starts with a number, set to its separator."""
    text = delimited(text)
    start = next((n for n, line in text.head(SAMPLE) if not is_word(text.cells(line.lstrip())[0])), None)
    return text if start is None else text.after(start - 1)


def _is_header(cells: tuple[str, ...], above_numbers: bool) -> bool:
    """Words above numbers, the ends of an edge by name, or the column numbers that pandas writes."""
    counting = [tuple(map(str, range(start, start + len(cells) - 1))) for start in (0, 1)]
    if all(map(is_word, cells)):
        return above_numbers or {"source", "target"} <= set(cells) or {"from", "to"} <= set(cells)
    return not cells[0] and cells[1:] in counting


@dataclass(frozen=True)
class Table:
    """Rows of one width, below an optional title and header."""

    body: Text
    width: int
    header: tuple[str, ...] = ()  # in lower case

    @classmethod
    def of(cls, text: Text) -> Self:
        text = delimited(text)
        sample = [(number, text.cells(line)) for number, line in text.head(SAMPLE)]
        if not sample:
            raise text.error(text.last_line, "the file holds no data.")
        has_numbers = not all(map(is_word, sample[-1][1]))
        rows = [cells for _, cells in sample if not (has_numbers and all(map(is_word, cells)))]
        width = Counter(len(cells) for cells in reversed(rows)).most_common(1)[0][0]
        named = any(map(is_word, rows[-1][:2]))
        for number, cells in sample:
            fits = len(cells) == width or (len(cells) > width and text.delimiter is not None)
            titles = tuple(cell.lower() for cell in cells)
            if fits and _is_header(titles, has_numbers):
                return cls(text.after(number), len(titles), titles)
            wordy = len(cells) == 1 or (len(cells) > width and is_word(cells[-1]))
            is_title = len(cells) != width and is_word(cells[0]) and (wordy or not named)
            if not is_title:
                break
        return cls(text.after(number - 1), width)

    def __post_init__(self) -> None:
        if not self.body.head(1):
            raise self.body.error(self.body.first_line - 1, "found a header but no data.")

    def has_numbers(self, column: int) -> bool:
        """Whether any of the first rows has a number in this column."""
        return not all(is_word(cells[column]) for _, cells in islice(self.body.records(self.width), SAMPLE))

    @property
    def first_row(self) -> list[str]:
        return next(self.body.records(self.width))[1]

    @property
    def is_indexed(self) -> bool:
        """Whether the first column only labels the rows, as pandas and R write it."""
        return self.header[:1] == ("",)

    @property
    def is_square(self) -> bool:
        """Whether the rows are as many as the numbers in the first."""
        size = sum(map(is_number, self.first_row[self.is_indexed :]))
        return size >= self.width - 1 and size == len(self.body.head(size + 1))

    def column(self, *titles: str) -> int | None:
        """The column that has one of these titles."""
        return next((index for index, title in enumerate(self.header) if title in titles), None)

    def numbers(self, columns: list[int]) -> np.ndarray:
        """Some columns as a float64 table; the others may hold anything."""
        if len(columns) == self.width:
            return self.body.rows(self.width)[:, columns]
        records = self.body.records(self.width)
        values = (self.body.number(line, cells[column]) for line, cells in records for column in columns)
        return np.fromiter(values, np.float64).reshape(-1, len(columns))


def read(text: Text) -> np.ndarray:
    """A table of numbers, without the labels of its rows and columns."""
    table = Table.of(text)
    if table.width > 1 and (table.is_indexed or (table.header and not table.has_numbers(0))):
        return table.numbers(list(range(1, table.width)))
    return table.body.rows(table.width)
