"""DIMACS graphs: `c` comments, `p edge n m`, then `e u v` for each edge, counted from 1."""

import re
from dataclasses import replace

import numpy as np

from mfsim.formats.graph import Graph
from mfsim.formats.table import SAMPLE
from mfsim.formats.text import Text
from mfsim.streams import MAX_BYTES

COMMENTS = ("c", "C", "#", "%")


def announces(text: Text, kind: str) -> bool:
    """Whether a `p` line of this kind is among the first lines."""
    head = replace(text, comments=COMMENTS).head(SAMPLE)
    return any(re.match(rf"\s*p\s+({kind})\s+\S+\s+\d", line, re.IGNORECASE) for _, line in head)


def problem_line(text: Text, form: str) -> tuple[int, list[str], Text]:
    """The `p` line's number and words, and the text below it. Only a title may stand above it."""
    text = replace(text, comments=COMMENTS)
    for number, line in text.head(SAMPLE):
        words = line.lower().split()
        if words[0] == "p" and len(words) == len(form.split()):
            return number, words, text.after(number)
        if words[0] in ("p", "e") or words[0].isdigit():
            raise text.error(number, f"expected '{form}', found {line[:60]!r}.")
    raise text.error(text.last_line, f"found no line '{form}'.")


def recognise(text: Text) -> bool:
    return announces(text, "edges?|col")


def read(text: Text) -> Graph:
    line, words, body = problem_line(text, "p edge vertices edges")
    size, count = text.count(line, words[2], "vertices"), text.count(line, words[3], "edges", MAX_BYTES)
    # Without its `e`, an edge is a row of numbers. Plain replacement is much the quicker for the usual form.
    content = re.sub(r"\n[ \t]*[eE][ \t]", "\n", f"\n{body.content}".replace("\ne ", "\n"))
    body = replace(body, content=content[1:])
    ends = body.indices(body.rows(2), size, base=1)
    keys = np.sort(np.minimum(*ends.T) * size + np.maximum(*ends.T))
    edges = keys[np.diff(keys, prepend=-1) > 0]
    if count != len(edges):  # files that list both directions count either the edges or the lines
        text.expect(count, len(ends), "edges")
    heads, tails = np.divmod(edges, size)
    return Graph(size, heads, tails, np.ones_like(heads), format="dimacs", problems=("coloring",))
