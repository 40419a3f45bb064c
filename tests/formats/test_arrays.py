from io import BytesIO

import numpy as np
import pytest
from scipy import io, sparse

from mfsim import streams
from mfsim.errors import InputError
from mfsim.formats import check_finite, read_array, read_matrix

MATRIX = np.array([[0, 1.5, 0], [-2, 0, 0.1], [0, 0, 7]])
MARKET = "%%MatrixMarket matrix coordinate real general\n"


def saved(writer, *arrays, **options):
    writer(stream := BytesIO(), *arrays, **options)
    return stream.getvalue()


def is_mapped(array):
    return array is not None and (isinstance(array, np.memmap) or is_mapped(getattr(array, "base", None)))


@pytest.mark.parametrize("order", "CF")
def test_npy_is_mapped_read_only(save, order, monkeypatch):
    monkeypatch.setattr("mfsim.formats.numpy_files.MAPPED_FROM", 0)
    matrix = read_matrix(save("w.npy", saved(np.save, np.asarray(MATRIX, order=order))))
    assert is_mapped(matrix) and not matrix.flags.writeable
    assert (matrix == MATRIX).all()


def test_uncompressed_csr_is_mapped_member_by_member(save, monkeypatch):
    monkeypatch.setattr("mfsim.formats.numpy_files.MAPPED_FROM", 0)
    matrix = read_matrix(save("w.npz", saved(sparse.save_npz, sparse.csr_array(MATRIX), compressed=False)))
    assert all(map(is_mapped, (matrix.data, matrix.indices, matrix.indptr)))
    assert (matrix[1:].toarray() == MATRIX[1:]).all()


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
@pytest.mark.parametrize(("name", "compressed"), [("w.npz", True), ("w.npz", False), ("w.npz.gz", False)])
def test_every_sparse_layout_comes_back_as_csr(save, layout, name, compressed):
    stored = sparse.csr_matrix(MATRIX).asformat(layout)
    matrix = read_matrix(save(name, saved(sparse.save_npz, stored, compressed=compressed)))
    assert isinstance(matrix, sparse.csr_array)
    assert (matrix.toarray() == MATRIX).all()


@pytest.mark.parametrize("matrix", [MATRIX, MATRIX + MATRIX.T, MATRIX - MATRIX.T])
@pytest.mark.parametrize("storage", [np.asarray, sparse.coo_array])
def test_matrix_market_round_trip(save, matrix, storage):
    assert (read_array(save("w.mtx.gz", saved(io.mmwrite, storage(matrix)))) == matrix).all()


@pytest.mark.parametrize(
    "content",
    [
        "0 1.5 0\n-2 0 .1\n0 0 7",
        "\ufeffWeights of run 3\r\n\r\na,b,c\r\n0,1.5,0\r\n,,\r\n-2,0,0.1,\r\n0,0,7\r\n",
        "0;1,5;0\n−2;0;0,1\n# a comment\n0;0;7\n",
        ",0,1,2\n0,0,1.5,0\n1,-2,0,0.1\n2,0,0,7\n",
        '"0"\t"1.5"\t"0"\n"-2"\t"0"\t"1E-1"\n"0"\t"0"\t"7"\n',
        "%%MATRIXMARKET Matrix Coordinate Real General\n3 3 4\n1 2 1,5\n% why\n2 1 -2\n\n2 3 .1\n3 3 +7",
    ],
)
def test_text_as_people_save_it(save, content):
    assert (read_array(save("w.txt", content)) == MATRIX).all()


@pytest.mark.parametrize("content", ["1,2,3", "bias\n1\n2\n3\n", saved(np.savez, h=np.c_[[1, 2, 3]])])
def test_a_single_row_or_column_is_a_vector(save, content):
    assert read_array(save("h", content)).tolist() == [1, 2, 3]


def csr_with(**changes):
    members = {"format": "csr", "shape": (2, 2), "data": [1.0], "indices": [0], "indptr": [0, 1, 1]}
    return saved(np.savez, **members | changes)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no data"),
        ("1 2\n3\n5 6\n", "line 2: expected 2 values"),
        ("a,b\nn/a,2\n3,4\n", "line 2: expected a number"),
        ("a,b\n,2\n3,4\n", "line 2: .* an empty cell"),
        ("1,2\n#DIV/0!,2\n3,4\n", "line 2: expected a number"),
        ("1.o 2\n3 4\n", "line 1: expected a number"),
        ("1 2\n\n3 nan\n", "line 3: 'nan' is not a finite"),
        ("1;2\n3;1,234\n", "line 2: .* decimals or thousands"),
        ("1 2\n".encode("utf-16"), "UTF-8"),
        (MARKET + "9999999999999 2 1\n1 1 1\n", "line 2: the number of rows"),
        (MARKET + "9 9 2000000000\n1 1 1\n", "line 3: expected 2,000,000,000 entries"),
        (MARKET + "2 2 2\n1 1 1\n3 1 1\n", "line 4: index 3"),
        (MARKET + "2 2 1\n1 1 1 5\n", "line 3: expected 3 values"),
        (MARKET + "2 2 1\n1 1 1.2.3\n", "line 3: expected a number"),
        (MARKET + "2 2 1\n1 1 1-2\n", "line 3: expected a number"),
        (MARKET.replace("real", "complex") + "1 1 1\n1 1 1 1\n", "complex"),
        (MARKET.replace("general", "symmetric") + "2 2 2\n1 2 1\n2 1 1\n", "each pair once"),
        (saved(np.save, np.array([[1, np.inf], [0, 0]], order="F")), r"entry \[0, 1\] is inf"),
        (saved(np.save, MATRIX * 1j), "complex"),
        (saved(np.save, np.array([[{}]])), "pickled"),
        (saved(np.save, MATRIX)[:-1], "cut short"),
        (saved(np.save, MATRIX[0]), "expected a matrix"),
        (saved(np.savez, a=MATRIX, b=MATRIX), "just one"),
        (csr_with(indices=[2]), "indices do not fit"),
        (csr_with(indptr=[0, 5, 1]), "indices do not fit"),
        (csr_with(data=[np.nan], indices=[1]), r"entry \[0, 1\] is nan"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "binary",
)
def test_bad_files_are_refused_with_the_cause(save, content, message):
    with pytest.raises(InputError, match=f"bad.*{message}"):
        read_matrix(save("bad", content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.npy: cannot be read"):
        read_matrix(tmp_path / "gone.npy")


def test_unpacking_stops_at_the_limit(save, monkeypatch):
    monkeypatch.setattr(streams, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="holds more than"):
        read_array(save("h.txt.gz", "0\n" * 51))


def test_line_numbers_carry_across_blocks(save):
    with pytest.raises(InputError, match="line 100001:"):
        read_array(save("h.txt", "1.5 2\n" * 100_000 + "3 x\n"))


def test_arrays_from_python_are_checked_too():
    late = np.zeros((2, 2**20), np.float32)
    late[1, 5] = np.nan
    for values in late, sparse.csc_array(late):
        with pytest.raises(InputError, match=r"weights: entry \[1, 5\] is nan"):
            check_finite(values, "weights")
