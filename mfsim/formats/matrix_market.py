"""Matrix Market (Boisvert, Pozo and Remington, "The Matrix Market Exchange Formats: Initial Design")."""

import re
from io import BytesIO
from typing import Any

import numpy as np

from mfsim.formats.checks import check_finite
from mfsim.formats.graph import Graph
from mfsim.formats.text import Text
from mfsim.streams import MAX_BYTES

BANNER = re.compile(
    r"\s*%%?matrixmarket\s+matrix\s+(coordinate|array)\s+(real|double|(?:unsigned-)?integer|pattern|complex)\s+"
    r"(general|symmetric|skew-symmetric|hermitian)",
    re.IGNORECASE,
)
INDEX = r"[0-9]++"
VALUE = r"-?+(?:[0-9]++\.?+|\.[0-9])[0-9]*+(?:[eE][-+]?+[0-9]++)?+"


def recognise(text: Text) -> bool:
    return bool(re.match(r"\s*%%?matrixmarket", text.content, re.IGNORECASE))


def _banner(text: Text) -> list[str]:
    """The layout, field and symmetry."""
    if not (match := BANNER.match(text.content)):
        raise text.error(1, "expected a banner such as '%%MatrixMarket matrix coordinate real general'.")
    if match[2].lower() == "complex":
        raise text.error(1, "the matrix is complex; real numbers are needed.")
    return [word.lower() for word in match.groups()]


def read(text: Text) -> Any:
    """A dense array or a csr_array, as the file stores it."""
    from scipy.io import mmread

    layout, field, symmetry = _banner(text)
    line, sizes, entries = _header(text, layout, symmetry)
    body = text.after(line)
    width = 1 if layout == "array" else 2 if field == "pattern" else 3
    data = body.content.strip() + "\n"
    if not _is_plain(data, width, entries):
        # SciPy reads "1,5" as 1 and overlooks surplus columns, so it gets only what has been checked.
        table = _checked(body, width, entries, sizes)
        data = "".join(" ".join(f"{value:.17g}" for value in row) + "\n" for row in table.tolist())
    if not entries and layout == "array":
        return np.zeros(sizes)
    kind = f"{layout} {'pattern' if field == 'pattern' else 'real'} {symmetry}"
    header = f"%%MatrixMarket matrix {kind}\n{sizes[0]} {sizes[1]} {entries if layout == 'coordinate' else ''}\n"
    try:
        stored = mmread(BytesIO((header + data).encode()), spmatrix=False)
    except (ValueError, OverflowError) as error:
        _checked(body, width, entries, sizes)
        raise text.error(line, f"the entries do not fit this header: {error}") from None
    matrix = stored if layout == "array" else stored.tocsr()
    if layout == "coordinate" and symmetry != "general" and matrix.nnz < stored.nnz:
        raise text.error(1, f"a {symmetry} file lists each pair once, but this one repeats some. Say 'general'.")
    check_finite(matrix, str(text.path))
    return matrix


def read_graph(text: Text) -> Graph:
    return Graph.from_matrix(read(text), str(text.path), "matrix_market")


def _header(text: Text, layout: str, symmetry: str) -> tuple[int, tuple[int, int], int]:
    """The line of sizes, the shape, and the number of entries that follow."""
    form = "rows columns" if layout == "array" else "rows columns entries"
    line, words = text.header(form, len(form.split()))
    rows, columns = text.count(line, words[0], "rows"), text.count(line, words[1], "columns")
    if symmetry != "general" and rows != columns:
        raise text.error(line, f"a {symmetry} matrix must be square, not {rows} × {columns}.")
    if layout == "coordinate":
        return line, (rows, columns), text.count(line, words[2], "entries", MAX_BYTES)
    triangle = rows * (rows - 1 if symmetry == "skew-symmetric" else rows + 1) // 2
    return line, (rows, columns), rows * columns if symmetry == "general" else triangle


def _is_plain(content: str, width: int, entries: int) -> bool:
    """Whether the content is just so many lines of well-formed numbers."""
    line = r"[ \t]++".join([VALUE] if width == 1 else [INDEX, INDEX, VALUE][:width])
    lines = re.compile(rf"(?:[ \t]*+{line}[ \t]*+\n)*+")
    return content.count("\n") == entries and lines.fullmatch(content) is not None


def _checked(body: Text, width: int, entries: int, sizes: tuple[int, int]) -> np.ndarray:
    table = body.rows(width)
    body.expect(entries, len(table), "entries")
    for axis, size in enumerate(sizes if width > 1 else ()):
        body.indices(table[:, [axis]], size, base=1)
    return table
