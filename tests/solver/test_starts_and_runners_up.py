import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import mfsim

RNG = np.random.default_rng(0)
GRAPH = nx.to_numpy_array(nx.gnm_random_graph(120, 900, seed=0))
NAMED = nx.relabel_nodes(nx.from_numpy_array(GRAPH), lambda vertex: f"=V, {vertex}")
INSTANCES = {
    "maxcut": ("maxcut", GRAPH),
    "named": ("maxcut", NAMED),
    "qubo": ("qubo", RNG.integers(-9, 9, (120, 120))),
    "ising": ("ising", RNG.integers(-9, 9, (120, 120))),
    "coloring": ("coloring", GRAPH),
    "partition": ("partition", GRAPH),
    "tsp": ("tsp", RNG.integers(999, size=(60, 2))),
    "qap": ("qap", RNG.integers(30, size=(2, 20, 20))),
    "linear": ("linear", GRAPH + 9 * np.eye(120)),
}


@pytest.mark.parametrize("name", INSTANCES)
def test_the_result_is_never_worse_than_a_start_in_any_form(name):
    problem, instance = INSTANCES[name]
    good = mfsim.solve(instance, problem, time_limit=20 if name == "linear" else 0.1, out="answer")
    Path("summary.json").write_text(json.dumps(good.summary))
    Path("saved").write_text(Path("answer").read_text() + "\n", "utf-8-sig", newline="\r\n")
    sign = -1 if good.summary["maximize"] else 1
    for start in good, good.values.tolist(), good.by_name, "answer", "saved", "summary.json":
        again = mfsim.solve(instance, problem, time_limit=1e-9, seed=1, start=start)
        assert sign * again.objective <= sign * good.objective + 1e-12


@pytest.mark.parametrize(
    ("name", "start", "message"),
    [
        ("maxcut", [0, 1], "should hold 120 values"),
        ("ising", [0] * 120, "-1 or 1, not 0"),
        ("partition", [0.5] * 120, "0 or 1, not 0.5"),
        ("tsp", [0] * 60, "each number from 0 to 59 once"),
        ("named", {"=V, 0": 1}, "no value for"),
        ("maxcut", {"x": 1}, "'x', which is not a variable of the instance"),
    ],
)
def test_a_wrong_start_is_refused(name, start, message):
    with pytest.raises(mfsim.InputError, match=message):
        mfsim.solve(*INSTANCES[name][::-1], start=start)


@pytest.mark.parametrize("name", ["maxcut", "qubo", "partition", "tsp", "qap"])
def test_kept_answers_are_distinct_in_order_and_truly_valued(name):
    problem, a = INSTANCES[name]
    value = {
        "maxcut": lambda x: x @ a @ (1 - x),
        "partition": lambda x: x @ a @ (1 - x),
        "qubo": lambda x: x @ a @ x,
        "tsp": lambda x: np.hypot(*(a[x] - a[np.roll(x, 1)]).T).sum(),
        "qap": lambda x: (a[0] * a[1][np.ix_(x, x)]).sum(),
    }[name]
    answers = mfsim.solve(a, problem, keep=4, target=0 if name == "maxcut" else 1e9, time_limit=60).answers
    objectives = [answer.objective for answer in answers]
    assert objectives == pytest.approx(sorted((value(answer.values) for answer in answers), reverse=name == "maxcut"))
    mirrored = name in ("maxcut", "partition")
    assert len({tuple(answer.values ^ answer.values[0] * mirrored) for answer in answers}) == 4


def test_runners_up_that_are_no_local_minima_are_found():
    costs = 2.0 ** np.arange(30)
    found = mfsim.solve(np.diag(costs), "qubo", keep=20, target=19, time_limit=30)
    assert [answer.objective for answer in found.answers] == list(range(20))
