"""Round trips through writers that share no code with the readers, and damage to what they write."""

from contextlib import suppress
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import io, sparse

from mfsim.errors import InputError
from mfsim.formats import problems_of, read_array, read_graph, read_qap, read_tsp

quick = settings(max_examples=25, derandomize=True, database=None, deadline=None)
sizes = st.integers(4, 7)
matrices = sizes.flatmap(lambda n: arrays(np.int64, (n, n), elements=st.integers(-99, 99)))
graphs = matrices.map(lambda m: np.triu(m, 1) + np.triu(m, 1).T).filter(np.any)


def lines(*rows):
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def edges(matrix, base):
    return [(i + base, j + base, matrix[i, j]) for i, j in np.argwhere(np.triu(matrix))]


def metis(matrix):
    rows = ([word for j in np.flatnonzero(row) for word in (j + 1, row[j])] for row in matrix)
    return lines((len(matrix), len(edges(matrix, 1)), 1), *rows)


def market(matrix):
    io.mmwrite(stream := BytesIO(), sparse.coo_array(matrix))
    return stream.getvalue().decode()


def tsplib(matrix):
    header = f"DIMENSION: {len(matrix)}\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\n"
    return f"{header}EDGE_WEIGHT_SECTION\n{lines(*matrix)}"


def dimacs(matrix):
    return lines(("p edge", len(matrix), np.count_nonzero(matrix)), *(("e", *e + 1) for e in np.argwhere(matrix)))


def adjacency(path):
    return read_graph(path).adjacency().toarray()


FORMATS = {
    "G1": (lambda m: lines((len(m), len(edges(m, 1))), *edges(m, 1)), adjacency),
    "g.qubo": (lambda m: lines(("p qubo 0", len(m), 0, len(edges(m, 0))), *edges(m, 0)), adjacency),
    "g.col": (dimacs, adjacency),
    "g.graph": (metis, adjacency),
    "g.mtx": (market, adjacency),
    "g.tsp": (tsplib, lambda path: read_tsp(path).distances),
    "g.dat": (lambda m: lines([len(m)], *-m, *m), lambda path: read_qap(path).b),
    "g.txt": (lambda m: lines(*m), adjacency),
}
RESAVINGS = [
    lambda text: text,
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: text.replace(" ", "\t").swapcase(),
    lambda text: text.replace("\n", "  \n") + "\n\n",
]


@pytest.mark.parametrize("name", FORMATS)
@quick
@given(graphs, st.sampled_from(RESAVINGS), st.sampled_from(["{}", "{}.gz", "no suffix"]))
def test_round_trip(save, name, matrix, resave, pattern):
    write, read = FORMATS[name]
    expected = matrix != 0 if write is dimacs else matrix
    assert np.array_equal(read(save(pattern.format(name), resave(write(matrix)))), expected)


@pytest.mark.parametrize("name", FORMATS)
@quick
@given(graphs, st.data())
def test_a_file_that_lost_its_last_lines_is_refused(save, name, matrix, data):
    write, read = FORMATS[name]
    rows = write(matrix).splitlines(keepends=True)
    kept = data.draw(st.integers(1, len(rows) - 1))
    with pytest.raises(InputError, match=name):
        read(save(name, "".join(rows[:kept])))


@pytest.mark.parametrize("name", FORMATS)
@quick
@given(graphs, st.data(), st.sampled_from(["", "\n", " ", "-", ".5", ",", '"', "x", "\0", "nan", "9" * 30]))
def test_damage_gives_finite_numbers_or_an_input_error(save, name, matrix, data, junk):
    write, read = FORMATS[name]
    text = write(matrix)
    start, length = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 3))
    path = save(name, text[:start] + junk + text[start + length :])
    with suppress(InputError):
        assert problems_of(path)
        assert np.isfinite(read(path)).all()


@pytest.mark.parametrize("compressed", [False, True])
@quick
@given(matrices, st.data())
def test_a_damaged_archive_gives_finite_numbers_or_an_input_error(save, compressed, matrix, data):
    sparse.save_npz(stream := BytesIO(), sparse.csr_array(matrix / 2), compressed=compressed)
    content = bytearray(stream.getvalue())
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    with suppress(InputError):
        assert np.isfinite(read_array(save("w.npz", bytes(content)))).all()


@quick
@given(arrays(float, (3, 4), elements=st.floats(allow_nan=False, allow_infinity=False)), st.sampled_from(" ,;\t"))
def test_tables_keep_every_bit(save, table, separator):
    assert np.array_equal(read_array(save("w.csv", lines(*table).replace(" ", separator))), table)
