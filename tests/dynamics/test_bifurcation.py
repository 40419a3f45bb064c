import numpy as np
import pytest
from scipy import sparse

import mfsim
from tests import oracle
from tests.support import EXACT, random_network


class Particles:
    """The equations of Goto and others, for `oracle.integrate`."""

    low = -1.0

    def __init__(self, settings, dt, x):
        self.settings, self.dt, self.position, self.y = settings, dt, x.copy(), np.zeros_like(x)

    @property
    def x(self):
        return self.position if self.settings["form"] == "ballistic" else np.where(self.position < 0, -1.0, 1.0)

    def step(self, own, inner, theta, step):
        a, c0, before = oracle.value_at(self.settings["a"], step), self.settings["c0"], self.x[:, own]
        for k, i in enumerate(own):
            seen = before if self.settings["update"] == "synchronous" else self.x[:, own]
            y = self.y[:, i] + self.dt * (-(1 - a) * self.position[:, i] + c0 * (seen @ inner[k] + theta[:, k]))
            x = self.position[:, i] + self.dt * y
            self.position[:, i], self.y[:, i] = np.clip(x, -1, 1), np.where(abs(x) > 1, 0, y)

    def potential(self, step):
        return (
            (1 - oracle.value_at(self.settings["a"], step)) * (self.position**2).sum(axis=1) / 2 / self.settings["c0"]
        )


@pytest.mark.parametrize(("form", "update"), [("ballistic", "asynchronous"), ("discrete", "synchronous")])
@pytest.mark.parametrize(("modules", "t_com"), [(2, 0), (4, 3)])
def test_it_follows_the_equations(form, update, modules, t_com):
    problem, initial = random_network(30, 0.15, symmetric=True), np.random.default_rng(0).uniform(-0.3, 0.3, (3, 30))
    run = mfsim.run(
        problem=problem,
        dynamics={"kind": "bifurcation", "form": form, "update": update},
        modules={"count": modules},
        exchange={"t_com": t_com},
        run={"trials": 3, "t_max": 25, "initial": initial, **EXACT},
        output={"final_state": True},
    )
    particles = Particles(run.config["dynamics"], run.config["run"]["dt"], initial)
    weights = problem["weights"].toarray()
    order = "sequential" if (update, t_com) == ("asynchronous", 0) else "concurrent"
    expected = oracle.integrate(
        particles, weights, problem["bias"], run.network.module, 25, [oracle.Link(max(t_com, 1))], order
    )
    assert (abs(particles.position) == 1).any()
    np.testing.assert_allclose(run.trials.x, expected.x, atol=1e-9)
    np.testing.assert_allclose(run.trials.energy, expected.energy, atol=1e-9)


def test_a_step_too_long_is_reported_as_diverged():
    """All weights are positive, so the mode in which all spins move together is far stiffer than the rest."""
    edges = sparse.triu(sparse.random_array((300, 300), density=0.18, rng=0) > 0, 1).astype(float)
    problem = {"kind": "maxcut", "file": edges}
    assert mfsim.run(problem=problem, run={"trials": 16}).summary["best_objective"] > 0.58 * edges.nnz
    summary = mfsim.run(problem=problem, run={"trials": 16, "dt": 1.25}).summary
    assert summary["statuses"] == {"diverged": 16}
    assert summary["best_objective"] is None
    assert "run.dt = 1.25 is too long" in summary["divergence"]
