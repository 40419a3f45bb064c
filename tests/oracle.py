"""The equations in plain NumPy, with a plain matrix. Nothing here comes from mfsim."""

import math
from dataclasses import dataclass
from itertools import product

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

    def step(self, own, inner, theta, step, run=0, runs=1):
        x, update = self.x[:, own], self.settings["update"]
        past = self.past.setdefault(own[0], [x.copy()])
        site_of, sites = np.arange(len(own)) // self.states, len(own) // self.states
        for n in range(sites * run // runs, sites * (run + 1) // runs):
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


def chances(seed, trials, stream, tick, module):
    """The documented hash, for each trial: SplitMix64 makes two keys, and MurmurHash3's finaliser mixes them."""

    def mix(h):
        h %= 2**32
        h = (h ^ h >> 16) * 0x85EBCA6B % 2**32
        h = (h ^ h >> 13) * 0xC2B2AE35 % 2**32
        return h ^ h >> 16

    def one(trial):
        z = (
            int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]) + (trial + 1) * 0x9E3779B97F4A7C15
        ) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        high, low = divmod(z ^ z >> 31, 2**32)
        return (mix(mix(high + stream + module * 0x9E3779B9) ^ mix(low + tick * 0x9E3779B9)) >> 8 | 1) / 2**24

    return np.array([one(trial) for trial in range(trials)])


@dataclass
class Link:
    """One level of link. Times are in ticks."""

    period: int = 1
    phases: np.ndarray | None = None
    delay: int = 0
    bits: int | None = None
    damping: float = 0
    loss: float = 0
    threshold: float = 0  # below which a change is not sent
    seed: int = 0
    level: int = 0

    def begin(self, neurons, weights):
        self.low, self.weights, self.damped = neurons.low, weights, neurons.x.copy()
        self.copies = self.rounded(neurons.x.copy())
        self.fields = {-1: self.copies @ weights.T}  # by the tick

    def rounded(self, x):
        step = (1 - self.low) / (2 ** (self.bits or 1) - 1)
        return self.low + step * np.round((x - self.low) / step) if self.bits else x

    def publish(self, x, module, own, tick, turn_ends=False):
        if turn_ends or tick % self.period == (0 if self.phases is None else self.phases[module]):
            self.damped[:, own] += (1 - self.damping) * (x[:, own] - self.damped[:, own])
            new, old = self.damped[:, own], self.copies[:, own]
            new = self.rounded(np.where(abs(new - old) >= self.threshold, new, old))
            heard = chances(self.seed, len(x), 2 * self.level + 1, tick, module) >= self.loss if self.loss else True
            self.copies[:, own] = np.where(np.reshape(heard, (-1, 1)), new, old)

    def field(self, own, tick):
        self.fields.setdefault(tick, self.fields[-1].copy())[:, own] = self.copies @ self.weights[own].T
        return self.fields[max(tick - self.delay * self.period, -1)][:, own]


def integrate(neurons, weights, bias, module_of, steps, links, order="concurrent", per_rack=None, ticks=1):
    modules = [np.flatnonzero(module_of == module) for module in range(module_of.max() + 1)]
    rack_of = module_of // (per_rack or len(modules))
    inside, near = np.equal.outer(module_of, module_of), np.equal.outer(rack_of, rack_of)
    for link, pairs in zip(links, (near & ~inside, ~near), strict=False):
        link.begin(neurons, weights * pairs)

    theta_ex, turn = np.zeros_like(neurons.x), links[0].period if order == "sequential" else 1
    for start in range(0, steps * ticks, turn):
        for link, module in product(links, range(len(modules))) if order == "concurrent" else ():
            link.publish(neurons.x, module, modules[module], start)
        for module, own in enumerate(modules):
            theta_ex[:, own] = bias[own] + sum(link.field(own, start) for link in links)
            for tick in range(start, min(start + turn, steps * ticks)):
                run = (tick % ticks, ticks) if ticks > 1 else ()
                neurons.step(own, weights[np.ix_(own, own)], theta_ex[:, own], tick // ticks, *run)
            for link in links if order == "sequential" else ():
                link.publish(neurons.x, module, own, tick + 1, turn_ends=True)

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
    count, per_rack, seed = run.summary["modules"], config["modules"]["per_rack"], config["run"]["seed"]
    levels = [exchange, exchange | {name: v for name, v in (exchange["far"] or {}).items() if v is not None}]
    levels = levels[: 1 + (count > (per_rack or count))]
    update = config["dynamics"].get("update", "synchronous")
    runs = [round(1 / level["t_com"]) if 0 < level["t_com"] < tick / 1.1 else 1 for level in levels]
    ticks, links = math.lcm(*runs), []
    for k, (level, cuts) in enumerate(zip(levels, runs, strict=True)):
        m = max(1, round(level["t_com"] / tick))
        named = {"common": [0] * count, "even": np.arange(count) / count}
        named["random"] = np.random.default_rng([seed, k]).random(count)
        fractions = named[level["phases"]] if isinstance(level["phases"], str) else level["phases"]
        phases = np.floor(np.multiply(fractions, m) + 1e-9) * (ticks // cuts)
        options = [level[name] for name in ("delay", "bits", "damping", "loss")]
        links.append(Link(m * ticks // cuts, phases, *options, (level["rule"] or {}).get("threshold", 0), seed, k))
    order = "sequential" if exchange["t_com"] == 0 and update != "synchronous" else exchange["order"]
    steps = round(config["run"]["t_max"] / tick)
    return integrate(neurons, weights, bias, run.network.module, steps, links, order, per_rack, ticks)
