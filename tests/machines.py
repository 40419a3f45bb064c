"""Each dynamics' equations in plain NumPy, all neurons of a module at once or one by one. States have a row for each
trial, and a rule takes the parameters p, a function `field` of outputs, the state and its random numbers."""

import numpy as np
from scipy.special import expit

from mfsim.lanes import Rows, aligned_rows, fraction, kernel, neuron_keys, step_bits, trial_keys
from tests.oracle import value_at


def hopfield(p, dt, field, s, r):
    u = s["u"] + dt / p["tau"] * (field(s["x"]) - s["u"])
    return {"x": expit(2 * p["beta"] * u), "u": u}


def inverse_delayed(p, dt, field, s, r):
    x, u = s["x"], hopfield(p, dt, field, s, r)["u"]
    z = s["z"] + dt * (u + p["alpha"] * (x - 0.5) - s["z"]) / (2 * p["beta"] * p["tau_x"] * x * (1 - x) + dt)
    return {"x": expit(2 * p["beta"] * z), "u": u, "z": z}


def meanfield(p, dt, field, s, r):
    u = s["u"] + p["eta"] * (field(s["x"]) + p["gamma"] * s["x"] - s["u"])
    return {"x": np.tanh(p["beta"] * u), "u": u}


def bifurcation(p, dt, field, s, r):
    y = s["y"] + dt * (p["c0"] * field(s["x"]) - (1 - p["a"]) * s["x"])
    x = s["x"] + dt * y
    return {"x": np.clip(x, -1, 1), "y": y * (abs(x) <= 1)}


def brim(p, dt, field, s, r):
    return {"x": np.clip(s["x"] + dt * p["coupling"] * field(s["x"]) / p["tau"], -1, 1)}


def pbit(p, dt, field, s, r):
    return {"x": np.where(r < expit(2 * p["beta"] * field(s["x"])), 1.0, -1.0)}


def kuramoto(p, dt, field, s, r):
    phi = s["phi"]
    pull = np.cos(phi) * field(np.sin(phi), of="sine") - np.sin(phi) * field(np.cos(phi))
    phi = phi + dt * (p["coupling"] * pull - p["k"] * np.sin(2 * phi))
    return {"x": np.cos(phi), "phi": phi}


def cim(p, dt, field, s, r):
    x, e, limit = s["x"], s["e"], 1.5 * np.sqrt(p["a"])
    moved = x + dt * (-(x**3) + (p["p"] - 1) * x + p["coupling"] * e * field(x))
    return {"x": np.clip(moved, -limit, limit), "e": e - dt * p["rate"] * e * (x**2 - p["a"])}


def oscillators(p, dt, field, s, r):
    a = s["amplitude"]
    a = a + dt * ((p["pump"] - 1) * a - a**3 + p["coupling"] * field(s["x"]))
    return {"x": np.clip(a, -1, 1), "amplitude": a}


STEPS = {rule.__name__: rule for rule in (hopfield, meanfield, bifurcation, brim, pbit, kuramoto, cim, oscillators)}
STEPS["id"] = inverse_delayed


@kernel
def _draw(keys, neurons, step, numbers):
    for neuron in range(len(numbers)):
        numbers[neuron] = fraction(step_bits((keys[0], keys[1]), step, neurons[neuron]), numbers[neuron])


def uniforms(seed, trials, size, step):
    """The one thing that comes from mfsim, since no equation fixes it."""
    numbers = aligned_rows((size, trials), float)
    _draw(trial_keys(seed, np.arange(trials)).view(Rows), neuron_keys(np.arange(size, dtype=np.uint32)), step, numbers)
    return np.asarray(numbers).T


def replay(run, weights, bias):
    """The last state of a noiseless run that has traced all neurons, from its first."""
    settings, dt = run.config["dynamics"], run.config["run"]["dt"]
    tick = 1 if settings["kind"] in ("meanfield", "bifurcation", "pbit") else dt
    state = {name: trace[0] for name, trace in run.trace.items() if trace.ndim == 3}
    (trials, size), module = state["x"].shape, np.asarray(run.network.module)
    inside, period = np.equal.outer(module, module), max(1, round(run.config["exchange"]["t_com"] / tick))
    turns = np.eye(size, dtype=bool) if settings.get("update") == "asynchronous" else [np.ones(size, bool)]
    drive = run.config["run"]["input"] or {"values": [], "every": tick}
    for step in range(round(run.config["run"]["t_max"] / tick)):
        if step % period == 0:
            heard = {"x": state["x"], "sine": np.sin(state.get("phi", 0))}

        row = step // round(drive["every"] / tick)
        driven = bias + (drive["values"].data[row] if drive["values"] and row < len(drive["values"].data) else 0)

        def field(x, of="x", heard=heard, driven=driven):
            return x @ (weights * inside).T + heard[of] @ (weights * ~inside).T + driven * (of == "x")

        p = {name: value_at(value, step * tick) for name, value in settings.items()}
        p |= {name: np.array(value) for name, value in p.items() if isinstance(value, list)}
        r = uniforms(run.config["run"]["seed"], trials, size, step)
        for now in turns:
            new = STEPS[settings["kind"]](p, dt, field, state, r)
            state = {name: np.where(now, values, state[name]) for name, values in new.items()}
    return state
