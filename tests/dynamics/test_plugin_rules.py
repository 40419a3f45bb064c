import re
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from scipy import sparse, stats

import mfsim
from tests.contract import NETWORK

SOURCE = """\
import math
from typing import NamedTuple

import numpy as np

import mfsim
from mfsim.dynamics import Dynamics
from mfsim.lanes import record, tanh
from mfsim.network import Outputs


@record
class Rule(NamedTuple):
    gain: float

    variables = ("u", "a", "b")

    def start(self, x):
        return x, (x, x, x)

    def step(self, field, x, state, xi):
        u = tanh(self.gain * field)
        return u, (u, u, u)

    def potential(self, x, state):
        return 0 * x


@mfsim.register
class Mine(Dynamics):
    kind: str = "mine"
    gain: float = 1.0
    outputs = (Outputs.SPIN,)

    def rule(self, outputs):
        return Rule
"""
STEP, RETURN = "u = tanh(self.gain * field)", "return u, (u, u, u)"


def run_with(source, problem=NETWORK, **options):
    Path("mine.py").write_text(source)
    run = {"t_max": 0.1, "trials": 8}
    output = {"neurons": "all", "sample_every": 0.01}
    return mfsim.run(plugins=["mine.py"], problem=problem, dynamics={"kind": "mine"}, run=run, output=output, **options)


@pytest.mark.parametrize(
    ("right", "wrong", "advice"),
    [
        (STEP, "u = tanh(self.gian * field)", "Did you mean 'gain'"),
        (STEP, "u = np.tanh(field)", "from mfsim.lanes import tanh"),
        (STEP, "u = math.exp(field)", "from mfsim.lanes import exp"),
        (STEP, "u = np.clip(field, -1, 1)", "from mfsim.lanes import clip"),
        (STEP, "u = np.where(field > 0, 1, -1)", "from mfsim.lanes import where"),
        (STEP, "u = max(field, 0)", "from mfsim.lanes import maximum"),
        (STEP, "u = math.erf(field)", "erf cannot take a vector"),
        (STEP, "u = sin(field)", "from mfsim.lanes import sin"),
        (STEP, "u = field * tanh(self.gain)", "math.tanh"),
        (STEP, "u = field + np.random.normal()", "random numbers in xi"),
        (STEP, "u = x if field > 0 else -x", "where(condition, yes, no)"),
        (STEP, "u = (field", "SyntaxError"),
        (RETURN, "return u", "(value, (value, value, value)), not value"),
        (RETURN, "return u, (u,)", "('u', 'a', 'b')"),
        (RETURN, "return u > 0, state", "not (a comparison,"),
        ("return x, (x, x, x)", "return x, x", "start should return"),
        ("return 0 * x", "return x, state", "potential should return"),
        ("gain: float\n", "gain_: float\n", "Did you mean 'gain'"),
        ('variables = ("u", "a", "b")', 'variables = ("u")', 'variables = ("u",)'),
        ("state, xi):", "state):", "step(self, field, x, state, xi)"),
    ],
)
def test_a_mistake_gives_the_line_and_what_to_write(right, wrong, advice):
    with pytest.raises(mfsim.InputError, match=re.escape(advice)) as caught:
        run_with(SOURCE.replace(right, wrong, 1))
    place, line, _ = str(caught.value).splitlines()
    assert place.endswith(f"mine.py, line {SOURCE[: SOURCE.index(right)].count(chr(10)) + 1}:")
    assert wrong.strip() in line


def test_a_mistake_ends_all_ranks_with_its_message():
    with pytest.raises(mfsim.InputError, match=r"from mfsim\.lanes import tanh"):
        run_with(SOURCE.replace(STEP, "u = np.tanh(field)"), ranks=2)


def test_a_rule_gets_the_independent_numbers_that_it_asks_for_without_any_noise():
    source = SOURCE.replace(RETURN, "return x, xi").replace(
        '"b")\n', '"b")\n    random = ("normal", "uniform", "normal")\n'
    )
    trace = run_with(source, {"kind": "network", "weights": sparse.csr_array((200, 200))}).trace
    numbers = [trace[name][1:].ravel() for name in "uab"]
    assert min(stats.kstest(*pair).pvalue for pair in zip(numbers, ["norm", "uniform", "norm"], strict=True)) > 0.001
    assert np.abs(np.corrcoef([*numbers, *np.abs(numbers[::2])]) - np.eye(5)).max() < 0.04


def test_a_rule_that_asks_for_nothing_gets_a_normal():
    assert run_with(SOURCE.replace(RETURN, "return x, (xi, u, u)")).trace.u[1:].std() == pytest.approx(1, abs=0.1)


def test_a_plugin_that_is_edited_and_edited_back_runs_as_it_stands():
    first, second, third = (run_with(SOURCE.replace(STEP, f"{STEP} / {k}")).trace.u[1] for k in (1, 2, 1))
    np.testing.assert_allclose(second, first / 2)
    np.testing.assert_array_equal(third, first)


CAPITALS = (
    SOURCE.replace("gain", "K")
    .replace('"mine"', '"myCIM"\n    form: Literal["A", "b"] = "b"')
    .replace("import NamedTuple", "import Literal, NamedTuple")
)


@pytest.mark.parametrize("spell", [str, str.lower, str.upper])
def test_names_with_capitals_work_in_any_letter_case(spell):
    Path("mine.py").write_text(CAPITALS)
    tables = {"plugins": ["mine.py"], "problem": NETWORK, "run": {"t_max": 0.1, "trials": 8}}
    tables["dynamics"] = {"kind": spell("myCIM"), spell("K"): 3, "form": spell("A")}
    run = mfsim.run(tables, out="run.h5")
    assert run.config["dynamics"].items() >= {"kind": "myCIM", "K": 3, "form": "A"}.items()
    assert mfsim.run(run.config, {spell("dynamics.K"): 2}).config["dynamics"]["K"] == 2
    assert mfsim.run(tables, out="run.h5", resume=True).complete
    sweep = mfsim.sweep(tables, sweep={spell("dynamics.K"): [4, 5]}, ranks=1)
    assert [point.config["dynamics"]["K"] for point in sweep] == [4, 5]


def test_settings_that_differ_only_in_letter_case_are_refused():
    with pytest.raises(mfsim.InputError, match="'gain' and 'GAIN'"):
        run_with(SOURCE.replace("gain: float = 1.0", "gain: float = 1.0\n    GAIN: float = 1.0"))


def test_a_run_does_not_resume_once_a_constant_that_its_rule_imports_has_changed(monkeypatch):
    constants = ModuleType("my_constants")
    constants.SCALE = 1
    monkeypatch.setitem(sys.modules, "my_constants", constants)
    source = "import my_constants\n" + SOURCE.replace(STEP, f"{STEP} / my_constants.SCALE")
    run_with(source, out="run.h5")
    assert run_with(source, out="run.h5", resume=True).complete
    constants.SCALE = 2
    with pytest.raises(mfsim.InputError, match="a constant or function that it uses"):
        run_with(source, out="run.h5", resume=True)
