"""dimod's models and dictionaries of pairs, through `solve`, `run` and the sampler."""

import dimod
import pytest

import mfsim
from mfsim.sampler import MfsimSampler


def test_a_pair_of_one_spin_is_a_field_in_solve_and_a_constant_in_the_sampler():
    pairs = {("a", "a"): 3, ("a", "b"): 1}
    with pytest.warns(mfsim.InputWarning, match=r"the pair \('a', 'a'\) is taken as a field"):
        assert mfsim.solve(pairs, "ising").objective == -4
    assert MfsimSampler().sample_ising({}, pairs, num_reads=4, seed=0).first.energy == 2


@pytest.mark.filterwarnings("error::mfsim.InputWarning")
def test_a_diagonal_of_a_qubo_and_a_field_given_as_bias_need_no_remark():
    assert mfsim.solve({("a", "a"): -3, ("a", "b"): 1}, "qubo").objective == -3
    assert mfsim.solve({("a", "b"): 1}, "ising", bias={"a": 3}).objective == -4


@pytest.mark.parametrize(("vartype", "kind", "other"), [("SPIN", "ising", "qubo"), ("BINARY", "qubo", "ising")])
def test_a_binary_quadratic_model_runs_as_its_own_problem(vartype, kind, other):
    model = dimod.BQM({"x": 1, "y": -2, "alone": 0}, {("x", "y"): -3, ("y", "z"): 1.5}, 7, vartype)
    run = mfsim.run(problem={"kind": kind, "file": model})
    best = dict(zip(model.variables, run.summary["best_solution"], strict=True))
    assert run.summary["best_objective"] == model.energy(best) == dimod.ExactSolver().sample(model).first.energy
    assert mfsim.run(run.config).summary["best_objective"] == run.summary["best_objective"]
    with pytest.raises(mfsim.InputError, match=f"cannot be run as '{other}'"):
        mfsim.run(problem={"kind": other, "file": model})


def other_models():
    x, y = dimod.Binaries("xy")
    constrained = dimod.CQM()
    constrained.set_objective(x - y)
    constrained.add_constraint(x + y == 1)
    discrete = dimod.DQM()
    discrete.add_variable(3, "colour")
    polynomial = dimod.BinaryPolynomial({"xyz": -1}, "BINARY")
    return [constrained, discrete, polynomial, dimod.Integer("k", upper_bound=3) * x]


@pytest.mark.parametrize("model", other_models(), ids=lambda model: type(model).__name__)
def test_any_other_model_is_refused_with_a_conversion_that_works(model):
    for call in (
        lambda: mfsim.solve(model),
        lambda: mfsim.solve(model, "qubo"),
        lambda: mfsim.run(problem={"kind": "qubo", "file": model}),
        lambda: MfsimSampler().sample(model),
    ):
        with pytest.raises(mfsim.InputError, match=f"not a {type(model).__name__}. Convert it") as refusal:
            call()
    scope = {"dimod": dimod, "model": model, "strength": 5}
    exec(str(refusal.value).partition("Convert it: ")[2], scope)
    assert mfsim.solve(scope["bqm"]).summary["valid"]


def test_a_max_cut_cannot_be_minimised():
    with pytest.raises(mfsim.InputError, match="always maximised"):
        mfsim.solve({(0, 1): 1}, "maxcut", maximize=False)


def test_a_cut_offers_only_the_settings_that_it_takes():
    with pytest.raises(mfsim.InputError, match="Choose from: keep, maximize, out, problem,"):
        mfsim.solve({(0, 1): 1}, "maxcut", zzz=1)


def test_a_model_keeps_the_order_of_its_variables_on_ranks_that_are_started_for_it():
    """dimod sorts the variables of a model that it pickles."""
    model = dimod.BQM({"z": 1, "b": -2, "c": 0.5}, {"zb": -1, "bc": 2}, 3.0, "SPIN")
    tables = {"problem": {"kind": "ising", "file": model}, "run": {"trials": 4}}
    split = tables | {"modules": {"count": 2}}
    alone, launched = mfsim.run(split), mfsim.run(split, ranks=2)
    assert launched.trials.solution.tolist() == alone.trials.solution.tolist()
    assert list(mfsim.sweep(tables, sweep={"ranks": [1, 2]}).table["status"]) == ["done", "done"]
    assert list(mfsim.solve(model, ranks=2).names) == ["z", "b", "c"]
