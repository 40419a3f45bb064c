import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from mfsim.errors import InputError
from mfsim.formats import Graph, problems_of, read_graph


def entries(graph):
    return sorted(zip(graph.heads.tolist(), graph.tails.tolist(), graph.weights.tolist(), strict=True))


@pytest.mark.parametrize(
    ("content", "problem", "expected"),
    [
        ("4 3 \n1 2 5\n2 1 -1\n3 2 0\n", "maxcut", [(0, 1, 5), (1, 0, -1), (2, 1, 0)]),
        ("My graph\n4;1;\n1;2;0,5\n", "maxcut", [(0, 1, 0.5)]),
        ("4 0\n", "maxcut", []),
        (" 4 2 \n 1 1 -3 \n 1 2 2 ", "qubo", [(0, 0, -3), (0, 1, 2)]),
        ("c\np qubo 0 4 1 1\nc nodes\n0 0 -3.0\nc couplers\n0 1 4.0\n", "qubo", [(0, 0, -3), (0, 1, 4)]),
        ("c\np edge 4 4\ne 1 2\ne 2 1\ne 3 3\ne 3 3\n", "coloring", [(0, 1, 1), (2, 2, 1)]),
        ("P COL 4 1\n E\t1\t2\nE 2 1\n", "coloring", [(0, 1, 1)]),
        ("% c\n4 2\n 3\n\n% c\n4 1\n3\n\n\n", "partition", [(0, 2, 1), (2, 3, 1)]),
        ("4 1 1\n2 7\n1 7\n\n\n", "partition", [(0, 1, 7)]),
    ],
)
def test_content_alone_tells_the_problem(save, content, problem, expected):
    graph = read_graph(path := save("g05_60.0", content))
    assert problems_of(path) == graph.problems == (problem,)
    assert (graph.size, entries(graph)) == (4, expected)


def test_a_cubic_metis_graph_is_not_gset(save):
    assert problems_of(save("k4", "4 6\n2 3 4\n1 3 4\n1 2 4\n1 2 3\n")) == ("partition",)


def test_metis_vertex_weights_follow_vertex_sizes(save):
    graph = read_graph(save("g.graph", "3 1 111 1\n9 4 2 7\n9 5 1 7\n9 6\n"))
    assert (graph.vertex_weights.tolist(), entries(graph)) == ([4, 5, 6], [(0, 1, 7)])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.sparse", "2 2\n1 1 -3\n1 2 2\n"),
        ("q.qubo", "p qubo 0 2 1 1\n0 0 -3\n0 1 4\n"),
        ("q.mtx", "%%MatrixMarket matrix coordinate integer symmetric\n2 2 2\n1 1 -3\n2 1 2\n"),
        ("q.csv", "-3,4\n0,0\n"),
        ("q.edges", "0 0 -3\n0 1 4\n"),
    ],
)
def test_one_qubo_in_every_convention(save, name, content):
    graph = read_graph(save(name, content))
    assert graph.qubo_weights()[np.argsort(graph.tails)].tolist() == [-3, 4]


@pytest.mark.parametrize(
    ("content", "names", "weights"),
    [
        ("10 30\n30 20\n20 -4\n", [(10, 30), (30, 20), (20, -4)], [1, 1, 1]),
        ("1 2 1\n2 3 1\n1 3 2\n", [(1, 2), (2, 3), (1, 3)], [1, 1, 2]),
        ("u,v\n1,2\n2,5\n", [(1, 2), (2, 5)], [1, 1]),
        ("From;To\nAnn;New York\n", [("Ann", "New York")], [1]),
        ("u v\nv w\n", [("u", "v"), ("v", "w")], [1, 1]),
        ("a,b\nb,1\n1,2\n", [("a", "b"), ("b", "1"), ("1", "2")], [1, 1, 1]),
        ('Friends\nwho,whom,much\n"Lee, A.",Zoë,2.5\n', [("Lee, A.", "Zoë")], [2.5]),
        ("Weight,Target,Source,Type\n2,a,b,Undirected\n", [("b", "a")], [2]),
        ("Source,Target,Id,Remarks\na,b,7,\nb,c,8,new\n", [("a", "b"), ("b", "c")], [1, 1]),
        ("target,source\na,b\n", [("b", "a")], [1]),
        ("a b {'weight': 3}\nb c {}\n", [("a", "b"), ("b", "c")], [3, 1]),
        ("9007199254740993 9007199254740992 1\n", [("9007199254740993", "9007199254740992")], [1]),
    ],
)
def test_edge_lists_keep_their_labels(save, content, names, weights):
    graph = read_graph(path := save("edges.txt", content))
    assert [(graph.names[u], graph.names[v]) for u, v in zip(graph.heads, graph.tails, strict=True)] == names
    assert graph.weights.tolist() == weights
    assert set(problems_of(path)) >= {"maxcut", "coloring"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g", "3 2\n1 2 1\n", "line 2: expected 2 entries, found 1"),
        ("g", "800 19176\n", "line 1: expected 19,176 entries"),
        ("g", "3 2\n1 2 1\n\n0 2 1\n", "line 4: index 0 is not one of 1 to 3"),
        ("g", "99999999999 1\n1 2 1\n", "line 1: the number of vertices"),
        ("g", "3 2\n1 2\n1 3\n", "line 1: this can be an edge or the header"),
        ("g", "3 3\n2 3\n1 3\n1 2\n", "line 1: this can be a METIS graph or an edge list"),
        ("g", "0 1 1\n1 0 1\n1 1 0\n", "line 1: this can be a matrix or an edge list"),
        ("g.csv", "a,b,1\nb,c\nc,d,1\n", "line 2: .* an empty cell"),
        ("g.csv", "u,v,w\na,b,n/a\nc,d,1\n", "line 2: expected a number"),
        ("g.csv", 'u,v,w\n"a\nb",c,1\n', "line 2: a quotation mark"),
        ("g.qubo", "p qubo 0 2 0 1\n0 2 1\n", "line 2: index 2 is not one of 0 to 1"),
        ("g.col", "e 1 2\n", "line 1: expected 'p edge"),
        ("g.col", "p edge 3 2\ne 1 2\n", "line 2: expected 2 edges"),
        ("g.graph", "3 1\n2\n1\n", "line 3: expected 3 lines"),
        ("g.graph", "3 1\n2\n3\n\n", "line 2: vertices 1 and 2 must list each other"),
        ("g.graph", "2 1\n% c\n2\n5\n", "line 4: neighbour 5"),
        ("g.graph", "2 1 1\n2 1\n1\n", "line 3: format 1 asks for a weight"),
        ("g.graph", "2 1 10 2\n1 1 2\n1 1 1\n", "line 1: this METIS graph has 2 weights for each vertex"),
        ("g", "2\n0 1\n1 0\n0 2\n2 0\n", "is a QAPLIB file"),
    ],
)
def test_bad_or_ambiguous_files_name_their_line(save, name, content, message):
    with pytest.raises(InputError, match=message):
        read_graph(save(name, content))


@pytest.mark.parametrize(("weight", "dtype"), [("3e9", np.int64), ("1e30", float), ("1e-40", float)])
def test_weights_are_integers_only_where_that_is_exact(save, weight, dtype):
    weights = read_graph(save("g", f"2 1\n1 2 {weight}\n")).weights
    assert (weights.dtype, weights[0]) == (dtype, float(weight))


@pytest.mark.parametrize("storage", [np.asarray, sparse.coo_matrix])
@pytest.mark.parametrize("symmetric", [False, True])
def test_a_matrix_means_its_quadratic_form(storage, symmetric):
    matrix, x = np.random.default_rng(0).integers(-3, 4, (7, 7)), np.array([1, 0, 1, 1, 0, 1, 1])
    matrix += symmetric * matrix.T
    graph = Graph.from_matrix(storage(matrix))
    assert graph.qubo_weights() @ (x[graph.heads] * x[graph.tails]) == x @ matrix @ x
    expected = matrix if symmetric else matrix + matrix.T
    assert (graph.adjacency().toarray() == expected - np.diag(np.diag(expected))).all()


def test_networkx_labels_and_parallel_edges_survive():
    source = nx.MultiGraph([((0, 1), "b", {"weight": 2}), ("b", (0, 1)), ("b", "b")])
    source.add_node(np.int64(7))
    graph = Graph.from_networkx(source)
    assert graph.names == ((0, 1), "b", 7)
    assert graph.adjacency().toarray().tolist() == [[0, 3, 0], [3, 0, 0], [0, 0, 0]]
