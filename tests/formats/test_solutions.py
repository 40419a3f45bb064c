import csv

import networkx as nx
import numpy as np
import pytest

from mfsim.formats import Cities, Graph, read_array, solution_text

TOUR = "NAME : tour\nCOMMENT : Length = 7\nTYPE : TOUR\nDIMENSION : 3\nTOUR_SECTION\n3\n1\n2\n-1\nEOF\n"


@pytest.mark.parametrize(
    ("kind", "solution", "expected"),
    [
        ("partition", [2, 0, 1], "2\n0\n1\n"),
        ("ising", [-1, 1], "-1\n1\n"),
        ("qubo", [0, 1, 1], "011\n"),
        ("coloring", [2, 0, 2], "s col 2\nl 1 2\nl 2 1\nl 3 2\n"),
        ("tsp", [2, 0, 1], TOUR),
        ("qap", [2, 0, 1], "3 7\n3 1 2\n"),
    ],
)
def test_each_community_gets_its_own_form(kind, solution, expected):
    assert solution_text(None, kind, np.array(solution, np.float32), np.float64(7)) == expected


def test_a_linear_solution_reads_back_to_the_last_bit(save):
    x = np.random.default_rng(0).normal(size=5)
    assert (read_array(save("x.mtx", solution_text(None, "linear", x, 0.0))) == x).all()


def test_names_stay_text_in_a_spreadsheet():
    graph = Graph.from_networkx(nx.path_graph(["=1+1", " @a", 'Lee, "A"', -3]))
    rows = list(csv.reader(solution_text(graph, "maxcut", [0, 1, 0, 1], 3).splitlines()))
    assert rows == [["name", "value"], ["'=1+1", "0"], ["' @a", "1"], ['Lee, "A"', "0"], ["-3", "1"]]


def test_named_cities_are_listed_in_the_order_of_the_tour():
    cities = Cities(np.zeros((3, 3)), names=("a", "b", "c"))
    assert solution_text(cities, "tsp", [2, 0, 1], 0) == "name,position\nc,1\na,2\nb,3\n"
