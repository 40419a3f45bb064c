"""dimod's COO text: `# vartype=SPIN` or `# vartype=BINARY`, then `i j bias` for each entry, each counting once."""

import re

import numpy as np

from mfsim.formats.graph import QuadraticModel
from mfsim.formats.models import problem_of_vartype
from mfsim.formats.table import untitled
from mfsim.formats.text import MAX_SIZE, Text, narrowed

_VARTYPE = re.compile(r'^[ \t"]*#.*?\bvartype[ \t]*[:=][ \t]*([\w.]+)', re.IGNORECASE | re.MULTILINE)


def recognise(text: Text) -> bool:
    """Whether the text has dimod's header. Without its header, such a file is an edge list like any other."""
    return text.search_head(_VARTYPE) is not None


def read(text: Text) -> QuadraticModel:
    header = text.search_head(_VARTYPE)
    assert header is not None
    line, vartype = text.line_at(header.start()), header[1].upper()
    if vartype not in ("SPIN", "BINARY"):
        raise text.error(line, f"the vartype must be SPIN or BINARY, not {header[1][:40]!r}.")
    body = untitled(text)
    body.refuse_thousands_points()
    table = body.rows(3)
    numbers, ends = np.unique(body.indices(table[:, :2], MAX_SIZE, base=0).ravel(), return_inverse=True)
    heads, tails = ends.reshape(-1, 2).T.copy()
    names, problems = tuple(numbers.tolist()), (problem_of_vartype(vartype),)
    return QuadraticModel(len(names), heads, tails, narrowed(table[:, 2]), names=names, format="coo", problems=problems)
