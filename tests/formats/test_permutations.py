import numpy as np
import pytest

from mfsim.errors import InputError
from mfsim.formats import problems_of, read_qap, read_tsp

DISTANCES = [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]


def tsplib(kind, data, size=2):
    return f"NAME : t\nTYPE: TSP (by hand)\nDIMENSION: {size}\nEDGE_WEIGHT_TYPE : {kind}\n{data}\n EOF \n\n"


@pytest.mark.parametrize(
    ("kind", "point", "distance"),
    [
        ("EUC_2D", "2.5 0", 3),  # halves round up, not to even
        ("EUC_2D", "1 1", 1),
        ("CEIL_2D", "1 1", 2),
        ("ATT", "10 0", 4),
        ("ATT", "30 10", 10),
        ("GEO", "0 1.30", 167),  # a degree and a half is 166.98 km
        ("GEO", "-1.59 0", 221),  # 1° 59' south is 220.79 km
    ],
)
def test_tsplib_distances(save, kind, point, distance):
    path = save("t", tsplib(kind, f"NODE_COORD_SECTION\n2 {point}\n1 0 0"))
    assert problems_of(path) == ("tsp",)
    assert read_tsp(path).distances.tolist() == [[0, distance], [distance, 0]]


@pytest.mark.parametrize(
    ("forms", "values"),
    [
        ("FULL_MATRIX", "9999 1 2 3 1 0\n4 5 2 4 0 6 3 5 6 0"),
        ("UPPER_ROW LOWER_COL", "1 2\n3 4 5 6"),
        ("LOWER_ROW UPPER_COL", "1 2 4 3 5 6"),
        ("UPPER_DIAG_ROW LOWER_DIAG_COL", "0 1 2 3 0 4 5 0 6 0"),
        ("LOWER_DIAG_ROW UPPER_DIAG_COL", "0 1 0 2 4 0 3 5 6 0"),
    ],
)
def test_explicit_forms(save, forms, values):
    drawing = "DISPLAY_DATA_SECTION\n1 0 0\n2 0 9\n3 9 9\n4 9 0"
    for form in forms.split():
        data = f"EDGE_WEIGHT_FORMAT: {form}\nEDGE_WEIGHT_SECTION\n{values}\n{drawing}"
        cities = read_tsp(save("t.tsp", tsplib("EXPLICIT", data, size=4)))
        assert (cities.distances.tolist(), cities.coordinates[1].tolist()) == (DISTANCES, [0, 9])


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("0 0\n1.5 2\n9 9\n", None),
        ("1 0 0\n2 1.5 2\n3 9 9\n", ("1", "2", "3")),
        ("Ulm,0,0\nLe Mans,1.5,2\nÅre,9,9\n", ("Ulm", "Le Mans", "Åre")),
        ("Tour\nY;X;People;Town\n0;0;7;Ulm\n2;1,5;8;Le Mans\n9;9;9;Åre\n", ("Ulm", "Le Mans", "Åre")),
    ],
)
def test_tables_of_coordinates(save, content, names):
    cities = read_tsp(path := save("t.csv", content))
    assert (cities.distances[0, 1], cities.coordinates[1].tolist(), cities.names) == (2.5, [1.5, 2], names)
    assert "tsp" in problems_of(path)


def test_latitude_and_longitude_lie_on_a_sphere(save):
    cities = read_tsp(path := save("t.csv", "lat,lon\n60,-90\n60,90\n"))
    assert cities.distances[0, 1] == pytest.approx(6371 * np.pi / 3, rel=1e-5)  # over the pole
    assert problems_of(path) == ("tsp",)


def test_qaplib_keeps_asymmetry_and_diagonals(save):
    instance = read_qap(path := save("p.dat", " 2\n\n1 2\n3 4\n\n\n5 6 7\n8\n"))
    assert (instance.a.tolist(), instance.b.tolist()) == ([[1, 2], [3, 4]], [[5, 6], [7, 8]])
    assert problems_of(path) == ("qap",)


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_tsp, tsplib("EUC_2D", "NODE_COORD_SECTION\n1 0 0"), "line 6: expected 2 cities"),
        (read_tsp, tsplib("EUC_2D", "NODE_COORD_SECTION\n1 0 0\n1 2 2"), "line 7: city 1 is listed twice"),
        (read_tsp, tsplib("EUC2D", ""), "line 4: .*These are: EUC_2D, EUC_3D, "),
        (read_tsp, tsplib("GEO", "", size=10**9), "line 3: the number of cities"),
        (read_tsp, tsplib("GEO", "").replace("TSP", "CVRP"), "line 2: TYPE"),
        (read_tsp, "5 1 2\n3 4 4\n", "line 1: cannot tell which columns"),
        (read_tsp, "1 2\n" * 10_001, "1 to 10,000 cities"),
        (read_qap, "2\n1 2\n3 4\n5 6\n", "line 4: expected 8 values"),
        (read_qap, "2\n1 2\n3 x\n5 6\n7 8\n", "line 3: expected a number"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else None,
)
def test_bad_files_name_their_line(save, read, content, message):
    with pytest.raises(InputError, match=message):
        read(save("bad", content))
