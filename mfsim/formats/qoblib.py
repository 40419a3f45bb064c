"""QOBLIB's .qs: Biq Mac's layout for one triangle of a symmetric Q, with a constant in `# ObjectiveOffset c`."""

import re

from mfsim.formats import gset
from mfsim.formats.graph import QuadraticModel
from mfsim.formats.text import PADDING, Text

_OFFSET = re.compile(r'^[ \t"]*#[ \t,;"]*ObjectiveOffset\b(.*)', re.IGNORECASE | re.MULTILINE)


def recognise(text: Text) -> bool:
    return text.search_head(_OFFSET) is not None


def read(text: Text) -> QuadraticModel:
    offsets = list(_OFFSET.finditer(text.content))
    if len(offsets) > 1:
        raise text.error(text.line_at(offsets[1].start()), "this is a second ObjectiveOffset. Keep one.")
    offset = 0.0
    if offsets:
        offset = text.number(text.line_at(offsets[0].start()), offsets[0][1].strip(PADDING + ':="'))
    return QuadraticModel.of(gset.read(text), format="qoblib", problems=("qubo",), offset=offset)
