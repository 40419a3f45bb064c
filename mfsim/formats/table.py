"""Tables as people type them and spreadsheets save them: any usual separator, a title, a header."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise
from operator import eq
from typing import Self

import numpy as np

from mfsim.errors import InputError
from mfsim.formats.comments import RowShape, with_tags
from mfsim.formats.labels import Labelled, Labels, are_whole_numbers, parsed_labels, yields_to_names
from mfsim.formats.text import BLOCK, PADDING, SAMPLE, Text, as_float, is_number

_MISSING = re.compile(r"n/?a|null|none|[-?]|#(n/a|\S+[!?])")  # in place of a number, and so no title of a column
_LETTER = re.compile(r"[^\W\d](?<![\d.][eE])")  # other than that of an exponent
_TOTAL = re.compile(r"(?i)((grand )?totale?s?|sum|summe|somme|suma|gesamt|average|mean|合計|合计):?")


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


def _keeping_blank_cells(text: Text) -> Text:
    """The text, set to split at tabs if its lines have equally many of them, but not equally many values."""
    lines = [line for _, line in text.head(SAMPLE)]
    tab_counts = {line.count("\t") for line in lines}
    value_counts = {len(line.split()) for line in lines}
    if text.delimiter is None and len(tab_counts) == 1 and tab_counts != {0} and len(value_counts) > 1:
        return replace(text, delimiter="\t")
    return text


def is_word(cell: str) -> bool:
    """Whether a cell is text, as opposed to a number or a mistyped one."""
    return not (is_number(cell) or re.match(r"[-+−]?\.?\d", cell))


def _is_name(cell: str) -> bool:
    """Whether a cell is text that does not stand for a missing number."""
    return bool(cell) and is_word(cell) and not _MISSING.fullmatch(cell.lower())


def _can_be_labels(cells: list[str]) -> bool:
    """Whether the cells all differ, and each is a name or a whole number."""
    numbers = [cell for cell in cells if not _is_name(cell)]
    return len(set(cells)) == len(cells) and are_whole_numbers(parsed_labels(numbers))


def untitled(text: Text) -> Text:
    """The text from its first line that starts with a number, set to its separator."""
    text = delimited(text)
    start = next((n for n, line in text.head(SAMPLE) if not is_word(text.cells(line.lstrip())[0])), None)
    return text if start is None else text.after(start - 1)


def _is_header(cells: tuple[str, ...], above_numbers: bool) -> bool:
    """Words above numbers, the ends of an edge by name, or the column numbers that pandas writes."""
    counting = [set(map(str, range(start, start + len(cells) - 1))) for start in (0, 1)]
    if all(map(is_word, cells)):
        return _names_columns(cells) or (above_numbers and not _MISSING.fullmatch(cells[-1]))
    return not cells[0] and set(cells[1:]) in counting


def _heads_a_matrix(cells: list[str], body: Text) -> bool:
    """Whether the cells after the corner are the labels that also begin the rows below, which may be numbers."""
    corner, *titles = cells
    may_be_an_edge = len(cells) <= 3 and corner != "id"
    if corner and (may_be_an_edge or not _is_name(corner)):
        return False
    rows = [body.cells(line) for _, line in body.head(len(cells))]
    labels = [row[0] for row in rows]
    if sorted(labels) != sorted(titles) or not _can_be_labels(labels):
        return False
    may_lack_a_number = not corner and labels == titles and all(map(is_number, labels))  # as a symmetric matrix may
    if may_lack_a_number and not _stand_out_as_ids(labels, rows):
        message = "the cell is empty. Write its number or, if this row and this column hold labels, the title id."
        raise body.error(body.first_line - 1, message, 0)
    return True


def _stand_out_as_ids(labels: list[str], rows: list[list[str]]) -> bool:
    """Whether these whole numbers are evenly spaced, or all larger than the entries beside them."""
    ids = np.sort(np.array(labels, float))
    if len(ids) > 2 and len(set(np.diff(ids))) == 1:
        return True
    entries = {cell for row in rows for cell in row[1:] if is_number(cell)}
    return all(abs(as_float(entry)) < ids[0] for entry in entries)


def _names_columns(cells: tuple[str, ...]) -> bool:
    return {"source", "target"} <= set(cells) or {"from", "to"} <= set(cells)


def _is_title(cells: list[str], row: list[str]) -> bool:
    """Whether a first line is neither a header nor a row like this one, with perhaps a note after it."""
    if len(cells) == len(row) or not is_word(cells[0]):
        return False
    if len(cells) > len(row) and any(map(is_number, row)) and all(map(eq, map(is_word, cells), map(is_word, row))):
        return False
    return len(cells) == 1 or (len(cells) > len(row) and is_word(cells[-1])) or not any(map(is_word, row[:2]))


@dataclass(frozen=True)
class InputTable:
    """Rows of one width, below an optional title and header."""

    body: Text
    width: int
    titles: tuple[str, ...] = ()  # as the header spells them

    @cached_property
    def header(self) -> tuple[str, ...]:
        """The titles in lower case."""
        return tuple(title.lower() for title in self.titles)

    @classmethod
    def of(cls, text: Text) -> Self:
        if (tagged := with_tags(text)).kept:  # perhaps every row starts with a name such as #red
            with suppress(InputError):
                if (table := cls._laid_out(tagged)).header:
                    return cls.below(table.titles, table.body)
        table = cls._laid_out(text)
        return cls.below(table.titles, table.body) if table.header else table

    @classmethod
    def below(cls, header: tuple[str, ...], body: Text) -> Self:
        """Below a header, a line that fits it is a row, even if it starts like a comment."""
        return cls(RowShape.of(body, len(header)).keeping_tags(), len(header), header)

    @classmethod
    def _laid_out(cls, text: Text) -> Self:
        text = _keeping_blank_cells(delimited(text))
        sample = [(number, text.cells(line)) for number, line in text.head(SAMPLE)]
        if not sample:
            raise text.error(text.last_line, "the file holds no data.")
        has_numbers = not all(map(is_word, sample[-1][1]))
        rows = [cells for _, cells in sample if not (has_numbers and all(map(is_word, cells)))]
        width = Counter(len(cells) for cells in reversed(rows)).most_common(1)[0][0]
        row, start = next(cells for cells in reversed(rows) if len(cells) == width), text.first_line - 1
        for (number, cells), (_, below) in pairwise([*sample, (0, row)]):
            fits = len(cells) == width or (len(cells) > width and text.delimiter is not None)
            titles = tuple(cell.lower() for cell in cells)
            above_header = width == 1 and has_numbers and all(map(is_word, cells + below))
            if fits and _is_header(titles, has_numbers) and not above_header:
                return cls(text.after(number), len(cells), tuple(cells))
            if fits and not is_number(cells[0]) and _heads_a_matrix(cells, text.after(number)):
                return cls(text.after(number), len(cells), ("", *cells[1:]))
            if not (above_header or _is_title(cells, row)):
                break
            start = number
        return cls(text.after(start), width)

    def check(self) -> None:
        """Refuse what would be misread, such as a last row of totals, and remark on comments that look like rows."""
        body = self.body
        body.refuse_thousands_points()
        RowShape.of(body, self.width).remark_on_comments()
        line = body.trimmed(body.content[-BLOCK:].rstrip(PADDING + '\n"').rpartition("\n")[2])
        label, *rest = [cell.strip('"') for cell in body.cells(line) if cell] or [""]
        if _TOTAL.fullmatch(label) and rest and all(map(is_number, rest)):
            number = body.first_line + body.content.count("\n", 0, body.content.rindex(line))
            raise body.error(number, f"the row {label!r} seems to sum up the others. Remove it, or rename it.")

    def __post_init__(self) -> None:
        if not self.body.head(1):
            raise self.body.error(self.body.first_line - 1, "found a header but no data.")

    def has_numbers(self, column: int) -> bool:
        """Whether any of the first rows has a number in this column."""
        return not all(is_word(cells[column]) for _, cells in islice(self.body.records(self.width), SAMPLE))

    def cells_of(self, column: int) -> list[str]:
        return [cells[column] for _, cells in self.body.records(self.width)]

    @property
    def first_row(self) -> list[str]:
        return next(self.body.records(self.width))[1]

    @property
    def is_indexed(self) -> bool:
        """Whether the first column only labels the rows, as pandas, R and spreadsheets write it."""
        return self.header[:1] in (("",), ("#",))

    @property
    def is_square(self) -> bool:
        """Whether the rows are as many as the numbers in the first, where an empty cell above numbers counts as one."""
        cells = list(enumerate(self.first_row))[self.is_indexed :]
        size = sum(is_number(cell) or (not cell and self.has_numbers(column)) for column, cell in cells)
        return size >= self.width - 1 and size == len(self.body.head(size + 1))

    def titles_of_rows(self) -> set[str]:
        """The titles that also label rows, if they are enough to make the table a matrix, and otherwise none."""
        if not self.header or len(self.body.head(2 * self.width)) == 2 * self.width:
            return set()
        label_column = next((k for k in range(self.width) if not self.has_numbers(k)), None)
        rows = [cells for _, cells in self.body.records(self.width)]
        if label_column is None or (self.is_indexed and not _is_name(rows[0][label_column])):
            label_column = 0
        labels = {cells[label_column].lower() for cells in rows}
        titles = {title for k, title in enumerate(self.header) if k != label_column}
        if self.has_numbers(label_column):  # a few numbers can match by chance
            return titles if labels == titles and len(rows) == len(titles) else set()
        above_numbers = {title for title in labels & titles if self.has_numbers(self.header.index(title))}
        return labels & titles if len(above_numbers) >= max(2, len(labels) / 2) else set()

    def refuse_empty_last_column(self) -> None:
        """Empty cells at the ends of rows are taken for padding, but here they leave a square matrix one short."""
        body, rows = self.body, self.body.head(self.width + 2)
        if self.header or body.delimiter is None or len(rows) != self.width + 1:
            return
        line = rows[0][0]
        untrimmed = body.after(line - 1).before(line + 1).content.rstrip("\n")
        if len(body.cells(untrimmed)) > self.width:
            message = (
                f"the cell is empty, like all below it. A matrix of {len(rows)} rows needs numbers there; "
                "name a list of edges .edges."
            )
            raise body.error(line, message, self.width)

    def column(self, *titles: str) -> int | None:
        """The column that has one of these titles."""
        return next((index for index, title in enumerate(self.header) if title in titles), None)

    def numbers(self, columns: list[int]) -> np.ndarray:
        """Some columns as a float64 table; the others may hold anything."""
        if len(columns) == self.width:
            rows = self.body.rows(self.width)
            return rows if columns == sorted(columns) else rows[:, columns]
        records = self.body.records(self.width)
        values = (self.body.number(line, cells[column], column) for line, cells in records for column in columns)
        return np.fromiter(values, np.float64).reshape(-1, len(columns))


def read(text: Text) -> Labelled:
    """A table of numbers, with the titles of its columns. Its first column of text labels the rows."""
    table = InputTable.of(text)
    table.check()
    label_columns = _label_columns(table)
    columns = [k for k in range(table.width) if k not in label_columns]
    if not columns:
        raise table.body.error(table.body.first_line, "found no column of numbers.")
    titles = parsed_labels([table.titles[k] for k in columns]) if table.titles else None
    return Labelled(table.numbers(columns), _row_labels(table, label_columns, titles or ()), titles)


def _row_labels(table: InputTable, label_columns: list[int], titles: Labels) -> Labels | None:
    """The first of these columns, unless it is an index that numbers the rows beside their names."""
    if not label_columns:
        return None
    first = table.cells_of(label_columns[0])
    if len(label_columns) > 1 and all(map(is_number, first)):
        second = table.cells_of(label_columns[1])
        if any(map(_is_name, second)) and yields_to_names(tuple(map(as_float, first)), titles):
            return parsed_labels(second)
    return parsed_labels(first)


def _has_mixed_names(table: InputTable) -> bool:
    """Whether the table is of names and values, where some of the names are numbers."""
    first = int(table.is_indexed)
    if table.width != first + 2 or not table.has_numbers(first + 1):
        return False
    if not _LETTER.search(table.body.content):  # which spares a long table of numbers the walk through its cells
        return False
    cells = table.cells_of(first)
    return not all(map(is_number, cells)) and _can_be_labels(cells)


def _label_columns(table: InputTable) -> list[int]:
    if table.width == 1:
        return []
    if _has_mixed_names(table):
        return list(range(table.width - 1))
    if table.header:
        texts = [k for k in range(table.width) if (k == 0 and table.is_indexed) or not table.has_numbers(k)]
        of_matrix = table.titles_of_rows() if len(texts) > 1 else set()  # such a column lacks its numbers
        return texts[:1] + [k for k in texts[1:] if table.header[k] not in of_matrix]
    is_name_and_value = table.width == 2 and table.first_row[0] and not table.has_numbers(0)
    return [0] if is_name_and_value and not _MISSING.fullmatch(table.first_row[0].lower()) else []
