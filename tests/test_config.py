import re
from pathlib import Path

import numpy as np
import pytest

import mfsim
from mfsim.config import Config, parse_assignments, read_tables

CLEAN = '[problem]\nkind = "queens"\nn = 6\n[dynamics]\nkind = "id"\n[run]\nstop = "solved"\n'
NETWORK = {"problem": {"kind": "network", "weights": np.eye(3)}}


def parsed(text, encoding="utf-8"):
    Path("config.toml").write_bytes(text.encode(encoding))
    return Config.parse(read_tables("config.toml"))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.upper(),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace("\n", "\n\n"),
    ],
)
def test_a_config_as_people_save_it_means_the_same(text):
    assert parsed(text) == parsed(CLEAN)


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [("My run\n" + CLEAN, "utf-8", "line 1"), (CLEAN, "utf-16", "UTF-8"), (CLEAN + "[RUN]", "utf-8", "twice")],
)
def test_an_unreadable_config_is_refused_with_the_cause(text, encoding, cause):
    with pytest.raises(mfsim.InputError, match=cause):
        parsed(text, encoding)


def test_paths_are_relative_to_the_config_but_overrides_to_the_caller(tmp_path):
    folder = tmp_path / "mes réseaux"
    folder.mkdir()
    (folder / "c.toml").write_text('[problem]\nkind = "network"\nweights = "w.npy"')
    problem = Config.parse(read_tables(folder / "c.toml", {"problem.bias": "h.npy"})).problem
    assert (problem.weights, problem.bias) == (folder / "w.npy", tmp_path / "h.npy")


def test_set_takes_toml_or_a_bare_word():
    assignments = ["a.b=0.3", "a.c=4x1", "a.d=[1, 2]", "a.e={from=1, to=2}", "a.f=true", "a.g=x=y.npy"]
    assert list(parse_assignments(assignments).values()) == [0.3, "4x1", [1, 2], {"from": 1, "to": 2}, True, "x=y.npy"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"run.trails": 3}, "Did you mean 'trials'?"),
        ({"run.t_com": 3}, "exchange.t_com"),
        ({"exchnage.t_com": 3}, "Did you mean 'exchange'?"),
        ({"t_com": 3}, "Did you mean 'exchange.t_com'?"),
        ({"dynamics.kind": "hopfeild"}, "Did you mean 'hopfield'?"),
        ({"dynamics.beta": -1}, "dynamics.beta: should be greater than 0"),
        ({"dynamics.beta": {"from": 1, "too": 2}}, "Did you mean 'to'?"),
        ({"dynamics.beta": "high"}, "dynamics.beta should be a valid number"),
        ({"run.dt": float("nan")}, "run.dt should be a finite number"),
        ({"run.trials": 2.5}, "run.trials should be a valid integer"),
        ({"run.trials": True}, "takes a number"),
        ({"run.stop": "sometimes"}, "'settled', 'solved' or 'never'"),
        ({"run.t_max": 1e300}, "the limit is"),
        ({"run.initial": np.zeros(4)}, "shape (3,) or (64, 3)"),
        ({"run.initial": np.full(3, 1.5)}, "between 0 and 1"),
        ({"run.initial": [0.6, 0.4]}, "[low, high]"),
        ({"output.neurons": [3]}, "0 to 2"),
        ({"problem.weights": [[0, np.nan], [0, 0]]}, "[0, 1] is nan"),
        ({"problem.weights": np.ones((2, 3))}, "square"),
        ({"problem.weights": "absent.npy"}, "absent.npy"),
        ({"problem.bias": [1, np.inf, 1]}, "is inf"),
        ({"problem.bias": [1, 2]}, "3 numbers"),
        ({"modules.layout": "rows"}, "on a board"),
    ],
)
def test_bad_settings_are_refused_with_what_would_be_right(overrides, message):
    with pytest.raises(mfsim.InputError, match=re.escape(message)):
        mfsim.run(NETWORK, overrides)


@pytest.mark.parametrize("problem", [{"n": 31_000}, {"n": 1000, "coupling": "dense"}], ids=str)
def test_a_network_too_large_for_memory_is_refused_with_the_estimate(problem):
    with pytest.raises(mfsim.InputError, match=r"needs about [\d,.]+ GB"):
        mfsim.run(problem={"kind": "queens"} | problem)


def test_a_network_past_the_limit_is_refused_with_the_limit():
    with pytest.raises(mfsim.InputError, match="the limit is 1,000,000,000"):
        mfsim.run(problem={"kind": "queens", "n": 10**6})


def test_the_recorded_config_repeats_the_run():
    run = mfsim.run(problem={"kind": "queens"}, dynamics={"noise": {"from": 0.1, "to": 0, "over": 3}})
    again = mfsim.run(run.config)
    assert again.config == run.config
    np.testing.assert_array_equal(again.trials.energy, run.trials.energy)


@pytest.mark.parametrize("path", sorted((Path(__file__).parents[1] / "configs").rglob("*.toml")), ids=lambda p: p.name)
def test_the_shipped_configs_are_valid(path):
    tables = read_tables(path)
    assert Config.parse(tables).problem.kind == tables["problem"]["kind"]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"exchange.t_com": 0.3, "exchange.delay": 1}, "exchange.t_com, exchange.delay"),
        ({"modules.count": 2, "modules.per_rack": 2, "exchange.far.delay": 1}, "exchange.far"),
        ({"dynamics.kind": "pbit", "run.dt": 0.5}, "run.dt"),
        ({"device.seed": 1}, "device.seed"),
        ({"output.traced_trials": 0, "output.neurons": [1]}, "output.neurons"),
        ({"modules.count": 2, "exchange.t_com": 0.3, "dynamics.kind": "pbit"}, None),
    ],
)
def test_a_setting_that_has_no_effect_gets_a_remark(settings, named):
    run = mfsim.run({"problem": {"kind": "queens"}, "run": {"t_max": 1}}, settings)
    idle = [remark for remark in run.remarks if "othing" in remark]
    assert [named in remark for remark in idle] == ([True] if named else [])
    assert mfsim.run(run.config).remarks == run.remarks
