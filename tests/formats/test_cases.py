"""Files as archives, libraries and spreadsheets really write them. Whatever is left out of one is remarked on."""

import itertools
from io import BytesIO

import networkx as nx
import numpy as np
import pytest
from scipy import io, sparse

from mfsim import InputError, InputWarning
from mfsim.formats import Graph, problems_of, read_array, read_graph, read_qap, read_tsp

pytestmark = pytest.mark.filterwarnings("error::mfsim.InputWarning")

BQP = "3 4\n1 1 5\n1 2 -4\n2 2 6\n3 3 2\n"


def edges(graph):
    names = graph.names or range(graph.size)
    return [(names[u], names[v], w) for u, v, w in zip(graph.heads, graph.tails, graph.weights, strict=True)]


def tsplib(kind, *points):
    rows = "".join(f"{number} {point}\n" for number, point in enumerate(points, 1))
    return f"DIMENSION: {len(points)}\nEDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n{rows}"


def test_a_dimacs_header_may_count_each_edge_twice(save):
    with pytest.warns(InputWarning, match="count each twice"):
        assert len(edges(read_graph(save("g.col", "p edge 4 8\ne 2 1\ne 3 2\ne 4 3\ne 3 1\n")))) == 4


@pytest.mark.parametrize("lines", ["e 2 1\ne 3 2\ne 4 3\n", "e 1 4\ne 4 1\ne 2 3\ne 3 2\n"])
def test_a_dimacs_file_that_is_cut_short_is_still_refused(save, lines):
    with pytest.raises(InputError, match="cut short"):
        read_graph(save("g.col", f"p edge 4 8\n{lines}"))


def test_dimacs_vertices_may_have_weights(save):
    graph = read_graph(save("g.col", "c one\np edge 3 2\nn 3 2\ne 1 2\nc not n 2 9\nn 1 5\ne 2 3\n"))
    assert (graph.vertex_weights.tolist(), edges(graph)) == ([5, 1, 2], [(0, 1, 1), (1, 2, 1)])


@pytest.mark.parametrize(("content", "number"), [(f"1\n{BQP}", None), (f" 3\n2 1\n1 1 7\n{BQP}2 1\n1 2 1", 2)])
def test_or_library_counts_entries_off_the_diagonal_twice(save, content, number):
    graph = read_graph(path := save("bqp.txt", content), number)
    assert problems_of(path) == ("qubo",)
    assert graph.qubo_weights().tolist() == [5, -8, 6, 2]


@pytest.mark.parametrize(
    ("content", "number", "message"),
    [
        (f"2\n{BQP}{BQP}", None, "holds 2 problems. Say which"),
        (f"2\n{BQP}{BQP}", 3, "holds 2 problems"),
        (f"3\n{BQP}{BQP}", 1, "expected 3 problems, found 2"),
        (BQP, 1, "not a file of OR-Library's"),
    ],
)
def test_one_of_several_problems_must_be_picked(save, content, number, message):
    with pytest.raises(InputError, match=message):
        read_graph(save("bqp.txt", content), number)


@pytest.mark.parametrize("size", [3, 4, 12])
def test_qaplib_may_state_the_optimum(save, size):
    a, b = np.random.default_rng(size).integers(0, 9, (2, size, size))
    path = save("p.dat", f"{size} 22\n\n" + "".join(" ".join(map(str, row)) + "\n" for row in [*a, [], *b]))
    assert problems_of(path) == ("qap",)
    np.testing.assert_array_equal([read_qap(path).a, read_qap(path).b], [a, b])


def test_a_full_triangle_of_three_variables_is_no_assignment(save):
    entries = "".join(f"{i} {j} 1\n" for i, j in itertools.combinations_with_replacement("123", 2))
    assert problems_of(save("q", f"3 6\n{entries}")) == ("qubo",)


def test_unsigned_integers_keep_their_values(save):
    io.mmwrite(file := BytesIO(), sparse.coo_array(np.array([[0, 4], [4, 0]], np.uint32)))
    assert edges(read_graph(save("g.mtx", file.getvalue()))) == [(0, 1, 4)]
    assert edges(Graph.from_matrix(np.array([[0, 2**63], [0, 0]], np.uint64))) == [(0, 1, 2.0**63)]


@pytest.mark.parametrize("delimiter", " ,\t")
@pytest.mark.parametrize("data", [True, ["weight"]])
@pytest.mark.parametrize("graph", [nx.path_graph(5), nx.grid_2d_graph(2, 3), nx.line_graph(nx.grid_2d_graph(2, 2))])
def test_what_networkx_writes_is_read_back(save, graph, data, delimiter):
    for k, (_, _, attributes) in enumerate(graph.edges(data=True)):
        attributes.update(colour="dark red", weight=np.float64(k + 0.5), age=np.int64(3))
    nx.write_edgelist(graph, file := BytesIO(), data=data, delimiter=delimiter)
    found = [(str(u), str(v), w) for u, v, w in edges(read_graph(save("g.edges", file.getvalue())))]
    assert found == [(str(u), str(v), w) for u, v, w in graph.edges(data="weight")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("source,target,weight\n#red,blue,5\n# so\nblue,#red,1\n", [("#red", "blue", 5), ("blue", "#red", 1)]),
        ("tag\tother\tcount\n#a\t#b\t2\n%c\t#a\t3\n#end\n", [("#a", "#b", 2), ("%c", "#a", 3)]),
        ("user1 user2\n#a b\n# some\nb c\n", [("#a", "b", 1), ("b", "c", 1)]),
        ("#,source,target\n1,7,8\n2,8,9\n", [(7, 8, 1), (8, 9, 1)]),
        ("# Nodes: 3\n# From\tTo\n1\t2\n2\t5\n5\t7\n", [(1, 2, 1), (2, 5, 1), (5, 7, 1)]),
        ('"source","target"\n"",""\n"Zoe\u0308","a"\n"Zoë","b"\n', [("Zoë", "a", 1), ("Zoë", "b", 1)]),
    ],
)
def test_rows_are_told_from_comments(save, content, expected):
    assert edges(read_graph(save("g.csv", content))) == expected


@pytest.mark.parametrize(
    ("content", "count", "message"),
    [
        ("#red,blue,5\nblue,green,1\n#green,red,2\n", 1, "left out 2 lines that look like data, from line 1"),
        ("u,v,w\n1,2,1\n#2,3,1\n", 1, "left out 1 line that looks like data, from line 3"),
        ("u,v,w\na,b,1\n#c,d,n/a\n", 1, "from line 3"),
        ("1 2\n# 2 3\n3 4\n4 5\n", 3, "from line 2"),
        ("a b {'cost': 3}\n", 1, "their 'cost' is not used"),
        ("Ada,Bo\nADA,Cy\nCy,Bo\n", 3, "'Ada' and 'ADA' are taken as two"),
    ],
)
def test_what_may_be_data_is_remarked_on(save, content, count, message):
    with pytest.warns(InputWarning, match=message):
        assert len(edges(read_graph(save("g.csv", content)))) == count


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('Biases of the test network\n""\nbias\n0.5\n-2\n3\n', [0.5, -2, 3]),
        ("Biases\nbias\n0.5\n-2\n", [0.5, -2]),
        ("bias,name,note\n0.5,A,checked\n-2,B,\n", [0.5, -2]),
        (",b,a\na,1,0\nb,0,2\n", [[0, 1], [2, 0]]),
    ],
)
def test_titles_and_labels_are_no_numbers(save, content, expected):
    assert read_array(save("h.csv", content)).tolist() == expected


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_tsp, "name,x,y\nA,0,0\nB,0,3\nC,4,3\nD,4,0\nTotal,8,6\n,,\n", "line 6: the row 'Total'"),
        (read_array, '"";"a";"Sum"\n"a";"1";"1"\n"Sum";"1";"1"\n', "line 3: the row 'Sum'"),
        (read_array, "bias\n#DIV/0!\n1\n", "line 2: expected a number"),
        (read_array, "0,5;1\n1.200;2\n", "line 2: .* may mark thousands"),
        (read_graph, "3 2\n1 2 0,5\n2 3 1.200\n", "line 3: .* may mark thousands"),
        (read_graph, "a,b,NA\nb,c,1\nc,d,2\n", "line 1: expected a number"),
        (read_graph, "a b 1 a strong tie\nb c 1\nc d 2\n", "line 1: expected 3 values"),
        (read_tsp, tsplib("XRAY1", "0 0"), "'XRAY1' is not supported. These are"),
        (read_tsp, tsplib("GEO", "0 0") + "EDGE_DATA_SECTION\n1 1\n", "line 5: EDGE_DATA_SECTION is not supported"),
        (read_tsp, tsplib("GEO", "0 0") * 2, "line 7: this is a second NODE_COORD_SECTION"),
    ],
)
def test_what_would_be_misread_is_refused(save, read, content, message):
    with pytest.raises(InputError, match=message):
        read(save("t.csv", content))


@pytest.mark.parametrize(
    ("kind", "distance"), [("EUC_3D", 13), ("MAN_3D", 20), ("MAX_3D", 12), ("MAN_2D", 8), ("MAX_2D", 4)]
)
def test_the_other_metrics_of_tsplib(save, kind, distance):
    points = ("0 0 0", "3.4 -4.4 12", "0 0 0") if "3D" in kind else ("0 0", "3.4 -4.4", "0 0")
    cities = read_tsp(save("t.tsp", tsplib(kind, *points)))
    assert (cities.distances[0].tolist(), cities.coordinates.shape) == ([0, distance, 0], (3, 2))


def test_distances_that_are_rounded_away_are_remarked_on(save):
    with pytest.warns(InputWarning, match="rounds distances to whole numbers, which made 2 of 6 distances 0"):
        read_tsp(save("t.tsp", tsplib("EUC_2D", "0 0", "0.2 0", "0 0", "5 5")))
