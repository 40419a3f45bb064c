"""The equations in plain NumPy, with a plain matrix. Nothing here comes from mfsim."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax, xlogy


def queens(n, b, s, h):
    """W and h of N-Queens, pair by pair."""
    row, column = np.divmod(np.arange(n * n), n)
    across, down = np.subtract.outer(column, column), np.subtract.outer(row, row)
    weights = -1.0 * (down == 0) - 1.0 * (across == 0) - b * (abs(across) == abs(down))
    np.fill_diagonal(weights, -2 + s)
    return weights, np.full(n * n, h)


def is_solved_board(columns):
    n = len(columns)
    rows = np.arange(n)
    return sorted(columns) == list(rows) and len({*(rows + columns)}) == len({*(rows - columns)}) == n


def value_at(parameter, time):
    if not isinstance(parameter, dict):
        return parameter
    done = min(time / parameter["over"], 1)
    if parameter["shape"] == "linear":
        return parameter["from"] * (1 - done) + parameter["to"] * done
    return parameter["from"] ** (1 - done) * parameter["to"] ** done


class Analogue:
    """Hopfield or ID neurons. States have a row for each trial."""

    low = 0.0

    def __init__(self, dynamics, dt, x):
        self.settings, self.dt, self.x = dynamics, dt, x.copy()
        p = self.at(0)
        self.z = np.arctanh(2 * x - 1) / p["beta"]
        self.u = self.z - p.get("alpha", 0) * (x - 0.5)

    def at(self, step):
        return {name: value_at(value, step * self.dt) for name, value in self.settings.items()}

    def step(self, own, inner, theta, step):
        p, dt = self.at(step), self.dt
        x, u, z = self.x[:, own], self.u[:, own], self.z[:, own]
        u = u + dt / p["tau"] * (-u + x @ inner.T + theta)
        if p["kind"] == "id":
            z = z + dt * (u + p["alpha"] * (x - 0.5) - z) / (2 * p["beta"] * p["tau_x"] * x * (1 - x) + dt)
        else:
            z = u
        self.x[:, own], self.u[:, own], self.z[:, own] = (np.tanh(p["beta"] * z) + 1) / 2, u, z

    def potential(self, step):
        x = self.x
        return (xlogy(x, x) + xlogy(1 - x, 1 - x) + np.log(2)).sum(axis=1) / (2 * self.at(step)["beta"])


class MeanField:
    """Spins, Potts neurons with `states` outputs a site, or linear neurons."""

    def __init__(self, dynamics, x, states=1, linear=False):
        self.settings, self.x, self.states, self.linear = dynamics, x.copy(), states, linear
        self.low = -1.0 if states == 1 else 0.0
        self.past = {}  # each module's outputs after each step
        beta = value_at(dynamics["beta"], 0)
        self.u = x.copy() if linear else np.arctanh(x) / beta if states == 1 else np.log(x) / beta

    def respond(self, neurons, field, x, step):
        beta, gamma, eta = (value_at(self.settings[name], step) for name in ("beta", "gamma", "eta"))
        self.u[:, neurons] += eta * (field + gamma * x - self.u[:, neurons])
        u = self.u[:, neurons]
        return u if self.linear else np.tanh(beta * u) if self.states == 1 else softmax(beta * u, axis=1)

    def step(self, own, inner, theta, step):
        x, update = self.x[:, own], self.settings["update"]
        past = self.past.setdefault(own[0], [x.copy()])
        site_of = np.arange(len(own)) // self.states
        for n in range(len(own) // self.states):
            if update == "delayed":  # equation 16, with sites counted from 0
                lags = np.where(site_of < n, n - site_of, n + 1)
                seen = np.column_stack([past[max(len(past) - lag, 0)][:, j] for j, lag in enumerate(lags)])
            else:
                seen = x if update == "asynchronous" else past[-1]
            site = site_of == n
            x[:, site] = self.respond(own[site], seen @ inner[site].T + theta[:, site], past[-1][:, site], step)
        past.append(x.copy())
        self.x[:, own] = x

    def potential(self, step):
        beta, gamma = (value_at(self.settings[name], step) for name in ("beta", "gamma"))
        shares = [self.x] if self.states > 1 else [(1 + self.x) / 2, (1 - self.x) / 2]
        return sum(xlogy(p, p).sum(axis=1) for p in shares) / beta - gamma / 2 * (self.x**2).sum(axis=1)


@dataclass
class Final:
    x: np.ndarray
    theta_ex: np.ndarray
    energy: np.ndarray
    modular_energy: np.ndarray


def integrate(neurons, weights, bias, module_of, steps, interval=1, order="concurrent", delay=0, bits=None):
    modules = [np.flatnonzero(module_of == module) for module in range(module_of.max() + 1)]
    inside = np.equal.outer(module_of, module_of)

    def outer_field():
        x = neurons.x
        if bits:
            step = (1 - neurons.low) / (2**bits - 1)
            x = neurons.low + step * np.round((x - neurons.low) / step)
        return x @ (weights * ~inside).T + bias

    queue = [outer_field()] * delay
    for start in range(0, steps, interval):
        queue.append(outer_field())
        for own in modules:
            if order == "sequential":
                queue[-1][:, own] = outer_field()[:, own]
            for step in range(start, min(start + interval, steps)):
                neurons.step(own, weights[np.ix_(own, own)], queue[0][:, own], step)
        theta_ex = queue.pop(0)

    x, potential = neurons.x, neurons.potential(steps - 1) if not getattr(neurons, "linear", False) else 0
    energy = potential - (x * (x @ weights.T / 2 + bias)).sum(axis=1)
    return Final(x, theta_ex, energy, potential - (x * (x @ (weights * inside).T / 2 + theta_ex)).sum(axis=1))


def replay(run, weights, bias, initial, **kinds):
    """Integrate with the settings that a run recorded."""
    config, exchange = run.config, run.config["exchange"]
    if config["dynamics"]["kind"] == "meanfield":
        neurons, tick = MeanField(config["dynamics"], initial, **kinds), 1
    else:
        neurons, tick = Analogue(config["dynamics"], config["run"]["dt"], initial), config["run"]["dt"]
    steps, interval = round(config["run"]["t_max"] / tick), max(1, round(exchange["t_com"] / tick))
    options = {name: exchange[name] for name in ("order", "delay", "bits")}
    if exchange["t_com"] == 0 and config["dynamics"].get("update", "synchronous") != "synchronous":
        options["order"] = "sequential"
    return integrate(neurons, weights, bias, run.network.module, steps, interval, **options)
