"""Files that state their own problem, files in formats that are not read, and matrices with a cell missing."""

import bz2
import gzip
import lzma
from io import BytesIO
from pathlib import Path

import dimod
import numpy as np
import pytest
from dimod.serialization import coo

import mfsim
from mfsim.formats import read_graph, read_matrix
from tests.support import mfsim_json

pytestmark = pytest.mark.filterwarnings("error::mfsim.InputWarning")

PACKERS = {"": bytes, ".gz": gzip.compress, ".xz": lzma.compress, ".BZ2": bz2.compress}
WITH_OFFSET = "# ObjectiveOffset 12\n# Vars Non-zeros\n3 5\n1 1 -4\n2 2 -4\n3 3 -1\n1 2 3\n2 3 -1\n"
NO_DIAGONAL = "3 2\n1 2 3\n2 3 -1\n"


def written(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize(
    ("name", "content", "least"),
    [
        ("offset.qs", WITH_OFFSET, 5),
        ("offset.txt", WITH_OFFSET, 5),
        ("no_diagonal.qs", NO_DIAGONAL, -2),
        ("no_diagonal", f"# ObjectiveOffset 0\n{NO_DIAGONAL}", -2),
    ],
)
def test_qoblib_is_a_qubo_with_a_constant_however_it_is_packed(name, content, least, packing):
    solution = mfsim.solve(written(name + packing, PACKERS[packing](content.encode())))
    assert (solution.summary["problem"], solution.objective) == ("qubo", least)


def test_a_run_adds_its_own_offset_to_the_files_and_repeats():
    run = mfsim.run(problem={"kind": "qubo", "file": written("q.qs", WITH_OFFSET), "offset": 100})
    assert run.summary["best_objective"] == mfsim.run(run.config).summary["best_objective"] == 105


@pytest.mark.parametrize("packing", [".xz", ".BZ2"])
def test_a_packed_array_is_unpacked_and_a_damaged_one_refused(packing):
    np.save(file := BytesIO(), matrix := np.arange(400.0).reshape(20, 20))
    packed = PACKERS[packing](file.getvalue())
    np.testing.assert_array_equal(read_matrix(written(f"w.npy{packing}", packed)), matrix)
    for damaged in packed[:-20], b"3 2\n1 2 3\n2 3 -1\n":
        with pytest.raises(mfsim.InputError, match="cannot be read"):
            read_matrix(written(f"bad.npy{packing}", damaged))


@pytest.mark.parametrize("name", ["model.coo", "model.edges"])
@pytest.mark.parametrize(("vartype", "contradiction"), [("SPIN", "qubo"), ("BINARY", "ising"), ("SPIN", "maxcut")])
def test_dimods_coo_is_the_model_that_dimod_reads(vartype, contradiction, name):
    model = dimod.BQM({7: 1, 0: -2, 3: 0.5}, {(7, 0): 2, (0, 3): -1, (3, 12): 1.5, (7, 12): 1}, 0, vartype)
    solution = mfsim.solve(written(name, coo.dumps(model, vartype_header=True)))
    assert solution.objective == model.energy(solution.by_name) == dimod.ExactSolver().sample(model).first.energy
    with pytest.raises(mfsim.InputError, match=f"cannot be run as '{contradiction}'"):
        mfsim.solve(name, contradiction)
    with pytest.raises(mfsim.InputError, match=f"cannot be run as '{contradiction}'"):
        mfsim.run(problem={"kind": contradiction, "file": name})


def test_or_librarys_problems_are_maximised_unless_the_user_says_otherwise():
    name = written("bqp.txt", "1\n3 4\n1 1 5\n1 2 -9\n2 2 6\n3 3 2\n")
    assert mfsim.solve(name).objective == 8
    assert mfsim_json("solve", name, "--minimize")["best_objective"] == -7
    run = mfsim.run(problem={"kind": "qubo", "file": name})
    assert (run.summary["best_objective"], run.config["problem"]["maximize"]) == (8, True)
    assert mfsim.run(run.config, {"problem.maximize": False}).summary["best_objective"] == -7


FOREIGN = {
    "CNF formula": (".cnf", "c 2-SAT\np cnf 4 3\n1 -2 0\n-1 3 0\n2 4 0\n"),
    "weighted CNF": (".wcnf", "p wcnf 2 2 9\n9 1 0\n3 -2 0\n"),
    "LP model": (".lp", "\\ a note\nMinimize\n obj: - 4 x0 + [ 16 x1 * x0 ]/2\nSubject To\nBinary\n x0 x1\nEnd\n"),
    "MPS model": (".mps", "NAME test\nROWS\n N cost\nCOLUMNS\n x cost 1\n y cost 2\n z cost 3\nENDATA\n"),
    "OPB model": (".opb", "* #variable= 2 #constraint= 1\nmin: 1 x1 ;\n1 x1 1 x2 >= 1 ;\n"),
    "network of arcs": (".gr", "p sp 3 2\na 1 2 5\na 2 3 1\n"),
    "GML graph": (".gml", "graph [\n  node [\n    id 0\n  ]\n]\n"),
    "XML graph": (".graphml", "<?xml version='1.0'?>\n<graphml>\n</graphml>\n"),
    "Pajek graph": (".net", "*vertices 2\n1 a\n2 b\n*edges\n1 2\n"),
    "Graphviz graph": (".dot", "graph G {\na -- b\n}\n"),
    "JSON": (".json", '{"linear": [1, 2]}\n'),
}


@pytest.mark.parametrize("title", FOREIGN)
@pytest.mark.parametrize("problem", [None, "maxcut", "linear", "tsp", "qap"])
def test_a_format_that_is_not_read_is_named_whatever_the_file_is_called(title, problem):
    suffix, content = FOREIGN[title]
    for name in f"instance{suffix}", "instance.txt":
        with pytest.raises(mfsim.InputError, match=f"{title}.* that mfsim does not read"):
            mfsim.solve(written(name, content), problem)


@pytest.mark.parametrize("first_line", ["graph tree", "minimize cost", "NAME ROWS", "p cnf", "c sp"])
def test_a_vertex_may_be_called_like_the_keyword_of_such_a_format(first_line):
    assert len(read_graph(written("g.txt", f"{first_line}\na b\nb d\n")).heads) == 3


@pytest.mark.parametrize("name", ["mesh.graph", "mesh.txt"])
def test_several_weights_a_vertex_are_named_as_the_cause(name):
    content = "% two weights\n4 3 010 2\n1 2 2\n3 1 1 3\n1 1 2 4\n2 2 3\n"
    with pytest.raises(mfsim.InputError, match="line 2: this METIS graph has 2 weights for each vertex"):
        mfsim.solve(written(name, content), "partition")


def as_csv(cells):
    return "".join(",".join(row) + "\n" for row in cells)


@pytest.mark.parametrize("problem", ["ising", "linear"])
@pytest.mark.parametrize("size", [4, 6])
@pytest.mark.parametrize("scale", [1, 0.5])
def test_the_blank_cell_of_a_matrix_is_named_wherever_it_is(problem, size, scale):
    cells = np.char.mod("%g", scale * np.add.outer(np.arange(size), np.arange(size)) ** 2)
    for row, column in np.ndindex(size, size):
        blanked = cells.copy()
        blanked[row, column] = ""
        with pytest.raises(mfsim.InputError, match=f"line {row + 1}: in column {column + 1}, .*empty"):
            mfsim.solve(written("q.csv", as_csv(blanked)), problem)
    cells[:, -1] = ""
    with pytest.raises(mfsim.InputError, match=f"line 1: in column {size}, .*empty"):
        mfsim.solve(written("q.csv", as_csv(cells)), problem)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (",b,c,a\na,n/a,-1,0\nb,0,2,3\nc,2,0,-1\n", "line 2: expected a number"),
        (",b,c,a\na,3,-1,\nb,0,2,\nc,2,0,\n", "line 2: in column 4, .*empty"),
        (",b,c\na,3,-1\nb,0,2\nc,2,0\n", "square matrix"),
        (",b,c,z\na,3,-1,0\nb,0,2,3\nc,2,0,-1\n", "the column 'z' has no row"),
    ],
)
def test_a_damaged_matrix_with_labels_is_never_taken_for_edges(content, message):
    with pytest.raises(mfsim.InputError, match=message):
        read_graph(written("j.csv", content))


def test_four_edges_with_a_separator_after_each_are_no_matrix():
    assert read_graph(written("g.csv", "0,1,5,\n1,2,3,\n2,3,1,\n3,0,2,\n")).weights.tolist() == [5, 3, 1, 2]


def test_a_max_cut_remarks_on_a_list_that_has_every_edge_both_ways():
    with pytest.warns(mfsim.InputWarning, match="both directions"):
        assert mfsim.solve(written("g.edges", "a b\nb a\nb c\nc b\n"), "maxcut").objective == 4
    assert mfsim.solve(written("ring.edges", "a b\nb c\nc a\n"), "maxcut").objective == 2


@pytest.mark.parametrize(
    "content", ["h 1 2 0\n3 -1 0\n2 -2 0", "c soft\n3 -1 0\n2 -2 0\n", "3 -1 0\n" * 99 + "h 1 0\n"]
)
def test_a_weighted_formula_without_a_problem_line_is_no_edge_list(content):
    with pytest.raises(mfsim.InputError, match="weighted CNF formula"):
        mfsim.solve(written("formula.txt", content), "qubo")


@pytest.mark.parametrize("content", ["h 1 0\nh 2 5\n", "c 1 0\nh 2 0\n1 2 0.5\n", "1 2 0\n2 3 0\n"])
def test_an_edge_list_may_begin_like_a_weighted_formula(content):
    assert len(read_graph(written("edges.txt", content)).heads) == content.count("\n")


def test_a_binary_file_of_dimod_is_named():
    with dimod.BQM({"a": 1.5}, {}, 0, "SPIN").to_file() as file:
        name = written("model.bqm", file.read())
    with pytest.raises(mfsim.InputError, match=r"dimod\.BinaryQuadraticModel\.from_file"):
        mfsim.solve(name)


def test_an_empty_last_column_is_named_before_the_problem_is_asked_for():
    with pytest.raises(mfsim.InputError, match="line 1: in column 4, the cell is empty"):
        mfsim.solve(written("q.csv", "0,1.5,-2,\n1.5,0,3,\n-2,3,-1,\n0.5,1,2.5,\n"))


def test_a_blank_cell_between_tabs_is_named():
    with pytest.raises(mfsim.InputError, match="line 2: in column 3, expected a number, found an empty cell"):
        mfsim.solve(written("q.tsv", "0\t1\t2\t3\n1\t0\t\t1\n2\t1\t0\t1\n3\t1\t1\t0\n"), "qubo")
