import signal
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import mfsim
from mfsim.config import read_tables
from tests.contract import KINDS, SIZE, settings_of, tick_of
from tests.support import assert_identical

NOISY = {"dynamics.noise": [0.1] * SIZE, "run.input": {"values": np.zeros((1, SIZE)), "every": 1}}
LINKS = {
    "delay and phases": {"exchange.delay": 2, "exchange.phases": "even", "exchange.t_com": 0.14},
    "damping and loss": {"exchange.damping": 0.5, "exchange.loss": 0.3, "exchange.bits": 5},
    "racks": {"modules.per_rack": 2, "exchange.far": {"t_com": 0.18, "delay": 1}},
    "sums": {"problem": {"kind": "queens", "n": 5}, "dynamics.noise": 0, "run.input": None},
}


def constant(kind, changes):
    """With each schedule held at its first value."""
    used = mfsim.run(settings_of(kind), NOISY | changes).config["dynamics"]
    held = {f"dynamics.{name}": value["from"] for name, value in used.items() if isinstance(value, dict)}
    return NOISY | held | changes | {"output.final_state": True}


def assert_parts_make_the_whole(kind, changes, **options):
    changes = constant(kind, changes)
    first = mfsim.run(settings_of(kind, 10), changes, out="first.h5")
    second = mfsim.run(settings_of(kind, 10), changes | {"run.initial": "first.h5"}, **options)
    third = mfsim.run(settings_of(kind, 20), changes | {"run.initial": second})
    whole = mfsim.run(settings_of(kind, 40), changes)
    for name in (name for name, trace in whole.trace.items() if trace.ndim == 3):
        np.testing.assert_array_equal(third.trace[name][-1], whole.trace[name][-1], err_msg=name)
    assert first.trials.t_end[0] == pytest.approx(10 * tick_of(kind))


@pytest.mark.parametrize("kind", KINDS)
def test_runs_that_go_on_from_each_other_equal_one_long_run(kind):
    assert_parts_make_the_whole(kind, {})


@pytest.mark.parametrize("links", LINKS)
def test_copies_and_delays_carry_over(links):
    assert_parts_make_the_whole("id", LINKS[links])


@pytest.mark.alone
def test_the_state_passes_between_rank_counts():
    assert_parts_make_the_whole("id", LINKS["delay and phases"], ranks=2)


def test_every_variable_carries_over_into_other_modules():
    changes = constant("kuramoto", {"exchange.t_com": 0})
    first = mfsim.run(settings_of("kuramoto", 10), changes)
    second = mfsim.run(settings_of("kuramoto", 10), changes | {"run.initial": first, "modules.count": 3})
    np.testing.assert_allclose(second.trace.phi[-1], mfsim.run(settings_of("kuramoto"), changes).trace.phi[-1])


def test_a_run_without_its_state_or_of_another_kind_is_refused():
    with pytest.raises(mfsim.InputError, match=r"output\.final_state"):
        mfsim.run(settings_of("id"), NOISY | {"run.initial": mfsim.run(settings_of("id"), NOISY)})
    with pytest.raises(mfsim.InputError, match="under 'id'"):
        mfsim.run(settings_of("brim"), {"run.initial": mfsim.run(settings_of("id"), constant("id", {}))})


@pytest.mark.parametrize("forms", [("ballistic", "discrete"), ("discrete", "ballistic")])
def test_a_run_of_another_form_is_refused(forms):
    kept = {"output.final_state": True}
    first = mfsim.run(settings_of("bifurcation"), kept | {"dynamics.form": forms[0]})
    with pytest.raises(mfsim.InputError, match="another form of 'bifurcation'"):
        mfsim.run(settings_of("bifurcation"), {"dynamics.form": forms[1], "run.initial": first})


@pytest.mark.parametrize("initial", [str, mfsim.load])
def test_a_run_that_goes_on_in_place_and_is_stopped_loses_neither_run(initial):
    settings = read_tables(settings_of("id"), constant("id", {}) | {"output.checkpoint_every": 1e-9})
    first = mfsim.run(settings, out="run.h5")
    expected = mfsim.run(settings, {"run.initial": first})
    going_on = {"run.initial": initial("run.h5")}
    with pytest.raises(mfsim.Interrupted, match=r"continues it from run\.h5"):
        mfsim.run(settings, going_on, out="run.h5", force=True, progress=lambda _: signal.raise_signal(signal.SIGUSR1))
    assert_identical(mfsim.load("run.h5"), first)
    second = mfsim.run(settings, going_on, out="run.h5", resume=True)
    assert_identical(second, expected)
    assert [path.name for path in Path().iterdir()] == [Path(second.output).name] == ["run.h5"]


def test_a_run_with_the_same_names_in_another_order_is_refused():
    def run_on(edges, **run):
        problem = {"kind": "maxcut", "file": nx.Graph(edges)}
        return mfsim.run(problem=problem, run={"t_max": 5} | run, output={"final_state": True})

    first = run_on([("c", "a"), ("a", "b")])
    assert run_on([("c", "a"), ("b", "a")], initial=first).complete
    with pytest.raises(mfsim.InputError, match="in another order"):
        run_on([("a", "b"), ("c", "a")], initial=first)
