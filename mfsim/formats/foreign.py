"""Formats that mfsim does not read. They are refused by name, since some of them would pass for a table."""

import re
from pathlib import Path
from typing import NamedTuple

from mfsim.errors import InputError
from mfsim.formats.text import BLOCK, Text, opened, suffix_of

_AS_QUBO = "Convert it to a QUBO first."
_BY_DIMOD = "Convert it to a QUBO first, as with dimod.cqm_to_bqm(dimod.lp.load(path))."
_BY_NETWORKX = "Read it with NetworkX, and pass the graph or save it with networkx.write_weighted_edgelist."


class ForeignFormat(NamedTuple):
    title: str
    suffixes: tuple[str, ...]
    beginning: str  # a pattern for the start of such a file, with any comments
    advice: str


_DIMACS = r"(?:c\b.*\n\s*)*+p[ \t]+"
_COMMENTS = r"(?:c\b.*\s*)*+"
_CLAUSE = r"(?:h|\d+)(?:[ \t]+-?[1-9]\d*)+[ \t]+0[ \t]*(?:\n\s*|\Z)"
# Since 2022 a WCNF file has no `p` line. A comment or a hard clause tells it from a table whose last column is 0.
_BARE_WCNF = (
    rf"(?={_COMMENTS}(?:{_CLAUSE}{_COMMENTS}){{1,40}}+(?:\Z|{_CLAUSE}))"  # the first lines are all clauses
    r"(?:c\s|(?:.*\n)*?h[ \t])"
)
_DIMOD_FILES = {
    b"DIMODBQM": "BinaryQuadraticModel",
    b"DIMODCQM": "ConstrainedQuadraticModel",
    b"DIMODDQM": "DiscreteQuadraticModel",
    b"DIMODQM": "QuadraticModel",
}

FOREIGN_FORMATS = (
    ForeignFormat("a DIMACS CNF formula", (".cnf",), _DIMACS + r"cnf[ \t]+\d+[ \t]+\d", _AS_QUBO),
    ForeignFormat("a weighted CNF formula", (".wcnf",), _DIMACS + r"wcnf[ \t]+\d+[ \t]+\d", _AS_QUBO),
    ForeignFormat("a weighted CNF formula", (), _BARE_WCNF, _AS_QUBO),
    ForeignFormat(
        "a DIMACS network of arcs",
        (),
        _DIMACS + r"(?:sp|max|min|asn)[ \t]+\d+[ \t]+\d",
        "Save its arcs as an edge list.",
    ),
    ForeignFormat(
        "an LP model",
        (".lp",),
        r"(?:\\.*\n\s*)*+(?:minimi[sz]e|maximi[sz]e)\s+(?:\w+[ \t]*:|(?s:.*?)\n\s*subject to\b)",
        _BY_DIMOD,
    ),
    ForeignFormat("an MPS model", (".mps", ".qps"), r"(?:\*.*\n\s*)*+NAME\b(?:.*\n){1,4}ROWS[ \t]*\n", _AS_QUBO),
    ForeignFormat("a pseudo-Boolean OPB model", (".opb", ".wbo"), r"\*[ \t]*#variable=", _AS_QUBO),
    ForeignFormat("a QPLIB model", (".qplib",), r"QPLIB_\d+\s", _AS_QUBO),
    ForeignFormat("a GML graph", (".gml",), r"(?:Creator.*\n\s*)?(?:Version.*\n\s*)?graph\s*\[", _BY_NETWORKX),
    ForeignFormat("an XML graph", (".graphml", ".gexf"), r"<(?:\?xml|graphml|gexf)\b", _BY_NETWORKX),
    ForeignFormat("a Pajek graph", (), r"(?:[%*].*\n\s*)*?\*vertices[ \t]+\d", _BY_NETWORKX),
    ForeignFormat("a Graphviz graph", (".dot", ".gv"), r"(?:strict\s+)?(?:di)?graph\b.*\{[ \t]*\n", _BY_NETWORKX),
    ForeignFormat("JSON", (".json",), r'\{\s*"[^"\n]*"\s*:', "Load it in Python, and pass the model or the matrix."),
)


def _refuse_dimod_file(path: Path) -> None:
    with opened(path) as stream:
        beginning = stream.read(8)
    for magic, model in _DIMOD_FILES.items():
        if beginning.startswith(magic):
            raise InputError(
                f"{path}: is a {model} in dimod's binary form, a format that mfsim does not read. "
                f"Load it in Python with dimod.{model}.from_file, and pass the model."
            )


def read_text(path: Path) -> Text:
    """The text of an instance or an array, unless it is in one of these formats."""
    _refuse_dimod_file(path)
    text = Text.read(path)
    head = text.content[:BLOCK].lstrip()
    for each in FOREIGN_FORMATS:
        if suffix_of(path) in each.suffixes or re.match(each.beginning, head, re.IGNORECASE):
            raise InputError(f"{path}: is {each.title}, a format that mfsim does not read. {each.advice}")
    return text
