"""A labelled input means what its labels say, in whatever order they come, or it is refused."""

import itertools
from pathlib import Path

import dimod
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import mfsim
from mfsim.sampler import MfsimSampler
from tests.support import assert_identical

pytestmark = pytest.mark.filterwarnings("error::mfsim.InputWarning")

NAMES, SHUFFLED = list("abcde"), list("daebc")
RANDOM = np.random.default_rng(0)
W = pd.DataFrame(RANDOM.integers(1, 9, (5, 5)) * (1 - np.eye(5)) / 8, NAMES, NAMES)
VALUES = pd.Series([0.125, 0.25, 0.5, 0.75, 0.875], NAMES)
TABLE = pd.DataFrame(RANDOM.integers(1, 8, (3, 5)) / 8, columns=NAMES)
BIASES = {"a": 5, "b": -3, "c": 4}  # with the edges c–a and a–b, the least energy is −12


def saved(data, name="data.csv", **options):
    data.to_csv(name, **options)
    return name


def written(name, content):
    Path(name).write_text(content)
    return name


VECTOR_FORMS = {
    "series": lambda series: series,
    "frame": lambda series: series.to_frame("value"),
    "two columns": lambda series: series.rename_axis("name").reset_index(name="value"),
    "xarray": xr.DataArray,
    "csv": lambda series: saved(series.rename("value").rename_axis("name")),
    "csv from pandas": saved,
    "csv with row numbers": lambda series: saved(series.rename_axis("name").reset_index(name="value")),
    "sorted frame": lambda series: series.rename_axis("name").reset_index(name="value").sort_values("value"),
    "sorted csv": lambda series: saved(series.rename_axis("name").reset_index(name="value").sort_values("value")),
    "csv row": lambda series: saved(series.to_frame().T, index=False),
    "csv without header": lambda series: saved(series, header=False),
    "dict": lambda series: series.to_dict(),
}


def network_run(weights=W, bias=0.0, **sections):
    run = {"trials": 3, "t_max": 1, "stop": "never"} | sections.pop("run", {})
    problem = {"kind": "network", "weights": weights, "bias": bias}
    return mfsim.run(problem=problem, run=run, output={"final_state": True}, exchange={"t_com": 0.5}, **sections)


@pytest.mark.parametrize("form", VECTOR_FORMS)
def test_a_bias_is_matched_to_a_named_edge_list(form):
    edges = written("edges.csv", "source,target,weight\nc,a,1\na,b,1\n")
    bias = VECTOR_FORMS[form](pd.Series(BIASES))
    for instance in edges, nx.Graph([("c", "a"), ("a", "b")]), pd.read_csv(edges), {("c", "a"): 1, ("a", "b"): 1}:
        solution = mfsim.solve(instance, "ising", bias=bias)
        assert (solution.objective, solution.by_name) == (-12, {"a": -1, "b": 1, "c": -1})
    run = mfsim.run(problem={"kind": "ising", "file": edges, "bias": bias})
    assert run.summary["best_objective"] == mfsim.run(run.config).summary["best_objective"] == -12


@pytest.mark.parametrize("form", VECTOR_FORMS)
def test_every_input_by_neuron_follows_its_labels_and_is_repeated_by_the_recorded_config(form):
    def labelled(series, name):
        data = VECTOR_FORMS[form](series[SHUFFLED])
        return Path(data).rename(f"{name}.csv") if isinstance(data, str) else data

    layout, tau = pd.Series([0, 0, 1, 1, 1], NAMES), 1 + VALUES
    by_position = network_run(
        W.to_numpy(),
        VALUES.to_numpy(),
        run={"initial": VALUES.to_numpy()},
        modules={"layout": layout.to_numpy()},
        dynamics={"tau": tau.to_numpy()},
    )
    by_label = network_run(
        W[SHUFFLED],
        labelled(VALUES, "bias"),
        run={"initial": labelled(VALUES, "initial")},
        modules={"layout": labelled(layout, "layout")},
        dynamics={"tau": tau[SHUFFLED] if form == "dict" else labelled(tau, "tau")},  # a table there is a schedule
    )
    assert_identical(by_position, by_label)
    assert_identical(by_position, mfsim.run(by_label.config))


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize("rows", [3, 1])
def test_the_columns_of_starts_and_of_an_input_follow_their_titles(as_file, rows):
    def run_with(table):
        return network_run(run={"trials": rows, "initial": table, "input": {"values": table, "every": 0.25}})

    shuffled = TABLE[SHUFFLED][:rows]
    assert_identical(run_with(TABLE.to_numpy()[:rows]), run_with(saved(shuffled, index=False) if as_file else shuffled))


def test_a_sweep_tells_apart_inputs_that_differ_only_in_their_labels():
    graph, biases = nx.Graph([("c", "a"), ("a", "b")]), pd.Series(BIASES)
    axis = {"problem.bias": [biases, biases.set_axis(["c", "a", "b"])]}
    sweep = mfsim.sweep(problem={"kind": "ising", "file": graph}, sweep=axis)
    assert sweep.table["best_objective"].tolist() == [-12, -14]


def test_a_layout_of_potts_sites_follows_the_names_of_the_vertices():
    problem, layout = {"kind": "coloring", "file": nx.cycle_graph(NAMES)}, pd.Series([0, 0, 1, 1, 1], NAMES)
    run = mfsim.run(problem=problem, modules={"layout": layout[SHUFFLED]}, run={"t_max": 2})
    np.testing.assert_array_equal(run.network["module"], np.repeat(layout, 4))


@pytest.mark.parametrize("labels", [NAMES, [0, 1, 2, 3, 4], [3, 1, 2, 5, 4], [10, 30, 20, 50, 40], [1, 2, "c", 4, 5]])
@pytest.mark.parametrize("kind", ["maxcut", "ising", "network", "linear"])
def test_the_columns_of_a_matrix_are_put_in_the_order_of_its_rows(kind, labels):
    def weights(matrix):
        return mfsim.weights(problem={"kind": kind, "weights" if kind == "network" else "file": matrix})[0].toarray()

    frame = pd.DataFrame(W.to_numpy() + np.diag([9.0] * 5), labels, labels)
    shuffled = frame.iloc[:, [3, 0, 4, 1, 2]]
    for matrix in shuffled, saved(shuffled), xr.DataArray(shuffled), shuffled.rename(columns=str):
        np.testing.assert_array_equal(weights(matrix), weights(frame.to_numpy()))


def test_a_small_matrix_with_reordered_columns_is_no_edge_list():
    solution = mfsim.solve(written("j.csv", ",b,c,a\na,3,-1,0\nb,0,2,3\nc,2,0,-1\n"), "ising")
    assert (solution.objective, solution.names) == (-12, ("a", "b", "c"))


@pytest.mark.parametrize(
    "content",
    [
        ",20,30,10\n10,3,-1,0\n20,0,2,3\n30,2,0,-1\n",
        "id,20,30,10\n10,3,-1,0\n20,0,2,3\n30,2,0,-1\n",
        "\t20\t30\t10\n10\t3\t-1\t0\n20\t0\t2\t3\n30\t2\t0\t-1\n",
        ",b,c,a,note\na,3,-1,0,x\nb,0,2,3,y\nc,2,0,-1,z\n",
        ",name,b,c,a\n0,a,3,-1,0\n1,b,0,2,3\n2,c,2,0,-1\n",
    ],
)
def test_a_matrix_is_read_with_its_labels_as_pandas_writes_them(content):
    solution = mfsim.solve(written("j.csv", content), "ising")
    assert solution.objective == -12
    assert solution.names in [(10, 20, 30), ("a", "b", "c")]


def test_ids_that_could_be_entries_need_a_title_in_the_corner():
    def frame(ids):
        return pd.DataFrame([[0, 3, -1], [3, 0, 2], [-1, 2, 0]], ids, ids)

    for ids in (10, 20, 30), (17, 5, 99), (2, 4, 6):
        assert mfsim.solve(saved(frame(ids)), "ising").names == ids
    with pytest.raises(mfsim.InputError, match="the title id"):
        mfsim.solve(saved(frame([2, 3, 7])), "ising")
    assert mfsim.solve(saved(frame([2, 3, 7]), index_label="id"), "ising").names == (2, 3, 7)


def test_an_unknown_name_beside_row_numbers_is_refused():
    frame = VALUES.rename({"c": "z"}).rename_axis("name").reset_index(name="value")
    for bias in frame, frame[::-1], saved(frame), saved(frame.set_axis(VALUES.to_numpy()), "floats.csv"):
        with pytest.raises(mfsim.InputError, match="has a value for 'z'"):
            mfsim.solve(W, "ising", bias=bias)


def test_names_may_mix_numbers_and_text():
    edges = written("edges.csv", "source,target,weight\nc,1,1\n1,2,1\n")
    frame = pd.DataFrame({"name": [1, 2, "c"], "bias": [5, -3, 4]})
    files = saved(frame), saved(frame, "titled.csv", index=False), saved(frame, "bare.csv", index=False, header=False)
    for bias in frame, *files:
        assert mfsim.solve(edges, "ising", bias=bias).by_name == {"1": -1, "2": 1, "c": -1}


def test_whole_numbers_are_in_rising_order_though_they_are_held_as_floats():
    frame = pd.DataFrame(np.array([[2.0, 0, 1], [0, 1, 1]]), columns=["source", "target", "weight"])
    pairs = {(2.0, 0.0): 1, (0.0, 1.0): 1}
    labelled = saved(pd.Series({2.0: 4, 0.0: 5, 1.0: -3}), "bias.csv")
    for instance in frame, saved(frame), nx.Graph(list(pairs)), pairs, dimod.BQM({}, pairs, 0, "SPIN"):
        for bias in [5, -3, 4], labelled:
            solution = mfsim.solve(instance, "ising", bias=bias)
            assert (solution.objective, solution.names) == (-12, (0, 1, 2))


def test_a_model_in_the_attributes_of_a_graph_is_refused_with_a_conversion_that_works():
    model = dimod.BQM({"a": 1}, {("a", "b"): -3, ("b", "c"): 2}, 10, "SPIN")
    graph = dimod.to_networkx_graph(model)
    for instance in graph, graph.copy(), nx.Graph([("a", "b", {"bias": -3})]):
        with pytest.raises(mfsim.InputError, match=r"dimod\.from_networkx_graph"):
            mfsim.solve(instance, "ising")
    assert mfsim.solve(dimod.from_networkx_graph(graph, "SPIN")).objective == 4


def test_biases_on_the_vertices_of_a_graph_do_not_pass_unnoticed():
    graph = nx.path_graph(3)
    graph.nodes[0]["bias"] = 2
    with pytest.warns(mfsim.InputWarning, match="'bias' of the graph's vertices is not read"):
        mfsim.solve(graph, "ising")


def test_a_large_dense_frame_keeps_its_names():
    names = [f"v{k}" for k in range(1001)]
    frame, bias = pd.DataFrame(1 - np.eye(1001), names, names), pd.Series(np.arange(1001.0), names)
    np.testing.assert_array_equal(mfsim.weights(problem={"kind": "ising", "file": frame, "bias": bias[::-1]})[1], -bias)


def test_equations_and_unknowns_may_have_names_of_their_own():
    matrix = pd.DataFrame([[4.0, 1], [1, 3]], ["first", "second"], ["x", "y"])
    solution = mfsim.solve(matrix, "linear", rhs=pd.Series({"second": 7, "first": 6}))
    assert solution.by_name == pytest.approx({"x": 1, "y": 2})


def test_tours_and_assignments_follow_their_labels():
    orders = list(map(list, itertools.permutations(NAMES)))
    tour = mfsim.solve(W[SHUFFLED], "tsp")
    assert tour.names == tuple(NAMES)
    assert tour.objective == min(np.trace(W.loc[order, np.roll(order, -1)]) for order in orders)
    assignment = mfsim.solve((W[SHUFFLED], W.T[SHUFFLED[::-1]]), "qap")
    assert assignment.objective == min((W.to_numpy() * W.T.loc[order, order].to_numpy()).sum() for order in orders)
    assert list(assignment.by_name) == NAMES


@pytest.mark.parametrize("titles", [["y", "id", "x"], ["latitude", "id", "longitude"]])
def test_a_frame_of_cities_is_read_as_its_file_is(titles):
    cities = pd.DataFrame([[0, 17, 0], [60, 3, 0], [60, 99, 40], [0, 5, 40]], list("ABCD"), titles)
    from_frame, from_file = mfsim.solve(cities, "tsp"), mfsim.solve(saved(cities), "tsp")
    assert (from_frame.objective, from_frame.by_name) == (from_file.objective, from_file.by_name)


@pytest.mark.parametrize("form", [*VECTOR_FORMS, "solution"])
def test_a_start_follows_its_labels(form):
    """Every state of this model is a least one, so the start is what comes back."""
    names = [f"v{k}" for k in range(30)]
    wanted = pd.Series(np.random.default_rng(1).choice([-1, 1], 30), names)
    if form == "solution":
        start = mfsim.solve(nx.empty_graph(names[::-1]), "ising", bias=-wanted, time_limit=0.01)
    else:
        start = VECTOR_FORMS[form](wanted[::-1])
    assert mfsim.solve(nx.empty_graph(names), "ising", start=start, target=0).by_name == wanted.to_dict()


def test_numbered_vertices_are_in_rising_order_everywhere():
    pairs, biases = {(2, 0): 1, (0, 1): 1}, [5, -3, 4]
    model = dimod.BQM({2: 4, 0: 5, 1: -3}, pairs, 0, "SPIN")
    solutions = [mfsim.solve(instance, "ising", bias=biases) for instance in (nx.Graph(list(pairs)), pairs)]
    for solution in [*solutions, mfsim.solve(model), mfsim.solve(pairs, "ising", bias={2: 4, 0: 5, 1: -3})]:
        assert (solution.objective, solution.values.tolist()) == (-12, [-1, 1, -1])
    for options in {"num_reads": 4}, {"num_sweeps": 0, "initial_states": {2: -1, 1: 1, 0: -1}}:
        samples = MfsimSampler().sample(model, seed=0, **options)
        assert (list(samples.variables), samples.record.sample[0].tolist()) == ([0, 1, 2], [-1, 1, -1])


@pytest.mark.parametrize("bias", ["vertex,bias\n3,4\n1,5\n2,-3\n", ",bias\n3,4\n1,5\n2,-3\n", ",h\n2,4\n0,5\n1,-3\n"])
def test_a_table_may_number_the_vertices_of_a_file_without_names(bias):
    assert mfsim.solve(written("g", "3 2\n1 3 1\n1 2 1\n"), "ising", bias=written("h.csv", bias)).objective == -12


def test_labels_on_one_side_only_leave_the_order_as_it_is():
    assert_identical(network_run(W, VALUES.reset_index(drop=True)), network_run(W, VALUES))
    with pytest.warns(mfsim.InputWarning, match="taken in the order given"):
        assert_identical(network_run(W.to_numpy(), VALUES), network_run(W, VALUES))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bias": VALUES.rename({"c": "z"})}, "bias has a value for 'z', which is not a variable"),
        ({"bias": VALUES.drop("c")}, "bias has no value for 'c'"),
        ({"bias": VALUES.rename({"c": "a"})}, "several values for 'a'"),
        ({"bias": {"z": 1}}, "'z', which is not a variable"),
        ({"weights": W.rename(columns={"c": "z"})}, "the column 'z' has no row"),
        ({"weights": W.set_axis(list("vwxyz"), axis=1)}, "should have the same labels"),
        ({"weights": W.rename(index={"c": "a"}, columns={"c": "a"})}, "the label 'a' 2 times"),
        ({"run": {"initial": [VALUES] * 3}}, "list of labelled rows"),
        ({"run": {"initial": {"a": 0.5}}}, "run.initial has no value for 'b'"),
        ({"run": {"input": {"values": TABLE.rename(columns={"c": "z"}), "every": 1}}}, "input.values has a value"),
        ({"dynamics": {"tau": VALUES.rename({"c": "z"})}}, "dynamics.tau has a value for 'z'"),
        ({"modules": {"layout": pd.Series(0, list("abcdz"))}}, "modules.layout has a value for 'z'"),
    ],
)
def test_a_label_that_cannot_be_honoured_is_refused(settings, message):
    with pytest.raises(mfsim.InputError, match=message):
        network_run(**settings)


def test_the_weights_of_networkx_vertices_are_balanced():
    path = nx.path_graph(4)
    path.nodes[0]["weight"] = 3
    assert mfsim.solve(path, "partition", imbalance=0).values.tolist() in ([0, 1, 1, 1], [1, 0, 0, 0])
