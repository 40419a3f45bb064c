"""How far the claims of Hayakawa, Sasaki and Nakajima reach: figures 4 and 6 on 8-Queens, with random parameters.

The configs' own parameters were searched to show the claims. Here a set is kept for its unsplit success alone, in
trials that are not used again.
"""

import json
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

import mfsim
from benchmarks.paper.bench import PROJECT, Bench, Claim, Finding, panels
from benchmarks.paper.modular import FULL, HALF, collapses, reach, widens
from mfsim.config import read_tables
from mfsim.report.look import BLUE, INK, legend
from mfsim.report.words import T_COM
from mfsim.results.analysis.statistics import mean_interval

SETS = 100

Settings = dict[str, Any]


class Range(NamedTuple):
    low: float
    high: float
    logarithmic: bool = False

    def at(self, share: float) -> float:
        if self.logarithmic:
            return self.low * (self.high / self.low) ** share
        return self.low + share * (self.high - self.low)


# The drawing. Each range holds the value of the figure's config. Those of ID were narrowed, by unsplit runs with
# another seed, until one set in twenty was kept.
_HOPFIELD = {
    "problem.diagonal_penalty": Range(0.3, 1.5),
    "problem.self_coupling": Range(0, 1),
    "problem.bias": Range(1, 2.5),
    "dynamics.beta": Range(10, 100, logarithmic=True),
    "run.initial": Range(0.125, 0.999, logarithmic=True),  # its upper end
}
_ID = {
    "problem.diagonal_penalty": Range(0.3, 1.2),
    "problem.self_coupling": Range(-2, -0.3),
    "problem.bias": Range(-0.25, 0.25),  # added to 2 − s/2, at which s leaves the corners' energies alone
    "dynamics.beta": Range(20, 100, logarithmic=True),
    "dynamics.tau_x": Range(0.01, 0.05, logarithmic=True),
}

# "Reasonably": the least unsplit success in the screening. Hopfield's is half the paper's; ID's holds at every α.
_SCREENING = {T_COM: 0, "run.trials": 32, "run.seed": 2}
_HOPFIELD_LEAST, _ID_LEAST = 0.2, 0.9

# The criteria are those of the two figures, with fewer trials.
#   The rise: the 95% interval of the paired gain at 0.3 τ lies above 0. A fall is one that lies below 0.
#   The collapse: success at 1 τ is below half the unsplit one.
#   The widening: the T_com up to which success stays at 99%, or at 50%, grows with every step of α. Since the
#     config's T_com are few, the sets in which it is merely longer at the last α than at the first are counted too.
_HOPFIELD_TRIALS, _ID_TRIALS = 2000, 192
_HOPFIELD_T_COM = 0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0


def random_parameters(bench: Bench) -> Finding:
    hopfield, delayed = _measured(bench, "hopfield", _hopfield_set), _measured(bench, "id", _id_set)
    rates = np.array([one["success"] for one in hopfield])[..., 1]
    reaches = {
        level: np.array([[reach(curve, level) for _, curve in one["success"]] for one in delayed])
        for level in (FULL, HALF)
    }
    figure, (left, right) = panels(1, 2)
    _each_and_median(left, _HOPFIELD_T_COM, 100 * (rates - rates[:, :1]))
    left.set(title="Hopfield", xlabel="$T_\\mathrm{com}$ / τ", ylabel="change of success, in points")
    _each_and_median(right, alphas := [alpha for alpha, _ in delayed[0]["success"]], reaches[HALF])
    right.set(title="ID", xlabel="α", xticks=alphas, ylabel="longest $T_\\mathrm{com}$ / τ with 50% success")
    return Finding({"hayakawa-drawn": figure}, _claims(np.array([one["gain"] for one in hopfield]), rates, reaches))


def _claims(gains: np.ndarray, rates: np.ndarray, reaches: dict[float, np.ndarray]) -> list[Claim]:
    """Each argument has a row for each set."""
    gain, low, high = gains.T
    widening = {level: np.array([widens(one) for one in sets]) for level, sets in reaches.items()}
    wider = {level: sets[:, -1] > sets[:, 0] for level, sets in reaches.items()}

    def holds_for(sets: Any) -> str:
        return f"{np.sum(sets)}/{len(sets)}"

    return [
        Claim(
            "The rise",
            "as H4",
            f"median {np.median(gain):+.1f}; falls in {np.sum(high < 0)}".replace("-", "−"),
            holds_for(low > 0),
        ),
        Claim(
            "The collapse",
            "as H4",
            f"median {np.median(rates[:, -1]):.1%}",
            holds_for([collapses(one[-1], one[0]) for one in rates]),
        ),
        Claim(
            "The widening",
            "as H6",
            "; ".join(
                f"for {level:.0%}: {widening[level].sum()}, or {wider[level].sum()} from first α to last"
                for level in reaches
            ),
            holds_for(widening[FULL] & widening[HALF]),
        ),
    ]


def _each_and_median(ax: Axes, x: Any, curves: np.ndarray) -> None:
    ax.plot(x, curves.T, color=BLUE, alpha=0.15, linewidth=0.9)
    ax.plot([], [], color=BLUE, alpha=0.5, linewidth=0.9, label=f"each of {len(curves)} sets")
    ax.plot(x, np.median(curves, axis=0), color=INK, marker="o", label="median")
    legend(ax)


def _hopfield_set(changes: Settings, number: int) -> Settings:
    """Its success at each T_com, and the paired gain at 0.3 τ with its interval."""
    tables, _ = _config("hopfield-success", changes | {"problem.n": 8, "modules.layout": "8x1"})
    rng = np.random.default_rng([0, number])
    for draws in count(1):  # noqa: B007
        drawn: Settings = _drawn(_HOPFIELD, rng)
        drawn["run.initial"] = [tables["run"]["initial"][0], drawn["run.initial"]]
        if mfsim.run(tables, drawn | _SCREENING).success_rate >= _HOPFIELD_LEAST:
            break
    trials = drawn | {"run.trials": _HOPFIELD_TRIALS}
    successes = {t_com: mfsim.run(tables, trials | {T_COM: t_com}).trials.success for t_com in _HOPFIELD_T_COM}
    return {
        "settings": drawn,
        "draws": draws,
        "success": [(t_com, own.mean()) for t_com, own in successes.items()],
        "gain": mean_interval(100.0 * successes[0.3] - 100.0 * successes[0]),
    }


def _id_set(changes: Settings, number: int) -> Settings:
    """For each α, its success at each T_com until that is below a half."""
    tables, axes = _config("id-success", changes)
    rng, alphas = np.random.default_rng([1, number]), axes["dynamics.alpha"]

    def rate(alpha: float, settings: Settings) -> float:
        return mfsim.run(tables, drawn | {"dynamics.alpha": alpha} | settings).success_rate

    def curve(alpha: float) -> list[tuple[float, float]]:
        points = []
        for t_com in axes[T_COM]:
            points.append((t_com, rate(alpha, {T_COM: t_com, "run.trials": _ID_TRIALS})))
            if points[-1][1] < HALF:
                break
        return points

    for draws in count(1):  # noqa: B007
        drawn = _drawn(_ID, rng)
        drawn["problem.bias"] += 2 - drawn["problem.self_coupling"] / 2
        if all(rate(alpha, _SCREENING) >= _ID_LEAST for alpha in reversed(alphas)):  # the largest fails most often
            break
    return {"settings": drawn, "draws": draws, "success": [(alpha, curve(alpha)) for alpha in alphas]}


def _drawn(ranges: dict[str, Range], rng: np.random.Generator) -> Settings:
    return {name: values.at(rng.random()) for name, values in ranges.items()}


def _config(name: str, changes: Settings) -> tuple[Settings, Settings]:
    """Without its sweep, and that."""
    tables = read_tables(PROJECT / "configs" / f"{name}.toml", changes | {"output.traced_trials": 0})
    return tables, tables.pop("sweep")


def _measured(bench: Bench, name: str, measure: Callable[[Settings, int], Settings]) -> list[Settings]:
    """The sets, which are also kept in a file, one a line."""
    file = bench.folder / f"drawn-{name}.jsonl"
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a+" if bench.resume else "w+") as lines, ProcessPoolExecutor(bench.workers) as pool:
        lines.seek(0)
        for one in pool.map(partial(measure, bench.changes), range(len(lines.readlines()), SETS)):
            print(json.dumps(one), file=lines, flush=True)
        lines.seek(0)
        return [json.loads(line) for line in lines]
