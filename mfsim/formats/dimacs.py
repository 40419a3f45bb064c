"""DIMACS graphs: `c` comments, `p edge n m`, then `e u v` for each edge and `n v w` for a weight, counted from 1."""

import re
from dataclasses import replace

import numpy as np

from mfsim.formats.graph import Graph
from mfsim.formats.text import SAMPLE, Text, narrowed, remark
from mfsim.streams import MAX_BYTES

COMMENTS = ("c", "C", "#", "%")
_NODE = re.compile(r"^[ \t]*[nN][ \t](.*)", re.MULTILINE)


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
    body, vertex_weights = _take_vertex_weights(body, size)
    # Without its `e`, an edge is a row of numbers. Plain replacement is much the quicker for the usual form.
    content = re.sub(r"\n[ \t]*[eE][ \t]", "\n", f"\n{body.content}".replace("\ne ", "\n"))
    body = replace(body, content=content[1:])
    ends = body.indices(body.rows(2), size, base=1)
    keys = np.sort(np.minimum(*ends.T) * size + np.maximum(*ends.T))
    edges = keys[np.diff(keys, prepend=-1) > 0]
    if count == 2 * len(edges) == 2 * len(ends) > 0 and ends.max() == size - 1:  # as in the DSJC and DSJR graphs
        remark(f"{text.path}: lists {len(edges):,} edges, so its header's {count:,} is taken to count each twice.")
    elif count != len(edges):  # files that list both directions count either the edges or the lines
        text.expect(count, len(ends), "edges")
    heads, tails = np.divmod(edges, size)
    return Graph(size, heads, tails, np.ones_like(heads), vertex_weights, format="dimacs", problems=("coloring",))


def _take_vertex_weights(body: Text, size: int) -> tuple[Text, np.ndarray | None]:
    """The text with its `n` lines blank, and their weights. A vertex that has no such line weighs 1."""
    if "n" not in body.content.lower() or not _NODE.search(body.content):
        return body, None
    nodes = replace(body, content=re.sub(rf"(?m){_NODE.pattern}|^.+", r"\1", body.content))
    table, weights = nodes.rows(2), np.ones(size)
    if (negative := table[:, 1] < 0).any():
        raise body.error(nodes.line_of(int(negative.argmax())), "a vertex weight cannot be negative.")
    weights[nodes.indices(table[:, :1], size, base=1)[:, 0]] = table[:, 1]
    return replace(body, content=_NODE.sub("", body.content)), narrowed(weights)
