"""Lines of a table that start with `#` or `%`: comments, or rows with a name such as #red."""

import re
from dataclasses import dataclass, replace
from typing import Self

from mfsim.formats.text import SAMPLE, Text, is_number, remark

_MARKED = re.compile(r"^[ \t\xa0]*[#%].*", re.MULTILINE)
_TAG = re.compile(r"[#%]\w")


def marked_lines(text: Text) -> dict[int, str]:
    """The comment lines, by their numbers."""
    found, number, position = {}, text.first_line, 0
    for match in _MARKED.finditer(text.content) if "#" in text.content or "%" in text.content else ():
        number, position = number + text.content.count("\n", position, match.start()), match.start()
        if text.is_comment(line := text.trimmed(match[0]).lstrip()):
            found[number] = line
    return found


def with_tags(text: Text) -> Text:
    """The text with the lines as data that seem to start with a name, if there is a line above to be their header."""
    first = next(text.lines(), (text.last_line, ""))[0]
    tags = {number: line for number, line in marked_lines(text).items() if number > first and _TAG.match(line)}
    weighted = [number for number, line in tags.items() if line[-1].isdigit()]  # likelier to be rows than the rest
    return replace(text, kept=frozenset(weighted or tags))


@dataclass(frozen=True)
class RowShape:
    """What the rows of a table look like."""

    body: Text
    numeric: tuple[bool, ...]  # for each column

    @classmethod
    def of(cls, body: Text, width: int) -> Self:
        rows = [body.cells(line) + [""] * width for _, line in replace(body, kept=frozenset()).head(SAMPLE)]
        return cls(body, tuple(bool(rows) and all(is_number(cells[k]) for cells in rows) for k in range(width)))

    def fits(self, line: str) -> bool:
        cells, width = self.body.cells(line), len(self.numeric)
        may_be_padded = self.body.delimiter is not None and 1 < len(cells) < width
        pairs = zip(cells + [""] * width, self.numeric, strict=False)
        return (len(cells) == width or may_be_padded) and all(is_number(cell) for cell, numeric in pairs if numeric)

    def keeping_tags(self) -> Text:
        """The body, in which a line that starts with a name such as #red is a row if it fits."""
        marked = marked_lines(self.body).items()
        return replace(self.body, kept=frozenset(n for n, line in marked if _TAG.match(line) and self.fits(line)))

    def remark_on_comments(self) -> None:
        marked = marked_lines(self.body).items()
        if doubtful := [n for n, line in marked if n not in self.body.kept and self._resembles_a_row(line)]:
            which = "1 line that looks" if len(doubtful) == 1 else f"{len(doubtful):,} lines that look"
            remark(
                f"{self.body.path}: left out {which} like data, from line {doubtful[0]}: # and % start comments. "
                "To keep such a row, put its first cell in quotation marks."
            )

    def _resembles_a_row(self, line: str) -> bool:
        is_tag, is_delimited = bool(_TAG.match(line)), self.body.delimiter is not None
        if is_tag and is_delimited and len(self.body.cells(line)) > 1:  # perhaps with a value missing or mistyped
            return True
        is_telling = is_tag or is_delimited or any(self.numeric)  # any few words fit a table of names between spaces
        return is_telling and bool(rest := line.lstrip("#% ")) and self.fits(rest)
