"""qbsolv's .qubo: `p qubo 0 n diagonals couplers`, then `i j q` for each entry, counted from 0."""

from mfsim.formats.dimacs import announces, problem_line
from mfsim.formats.graph import Graph
from mfsim.formats.text import Text, narrowed
from mfsim.streams import MAX_BYTES


def recognise(text: Text) -> bool:
    return announces(text, "qubo")


def read(text: Text) -> Graph:
    line, words, body = problem_line(text, "p qubo topology variables diagonals couplers")
    size = text.count(line, words[3], "variables")
    count = sum(text.count(line, word, "entries", MAX_BYTES) for word in words[4:])
    table = body.rows(3)
    text.expect(count, len(table), "entries")
    heads, tails = body.indices(table[:, :2], size, base=0).T.copy()
    return Graph(size, heads, tails, narrowed(table[:, 2]), format="qbsolv", problems=("qubo",))
