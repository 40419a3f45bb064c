"""Hayakawa, Sasaki and Nakajima, figures 2, 4 and 6: what stale exchange does to a network's success."""

from collections.abc import Iterable
from itertools import pairwise, takewhile

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, QuadMesh
from matplotlib.figure import Figure

from benchmarks.paper.bench import Bench, Claim, Finding, listed, mean, panels, point, share, verdict
from mfsim import report
from mfsim.report.grids import borders
from mfsim.report.look import COLOURS, GREY
from mfsim.report.words import T_COM
from mfsim.results.analysis.statistics import mean_interval
from mfsim.results.run import Run
from mfsim.results.sweep import Sweep

_UNSPLIT = {8: 0.41, 16: 0.29}  # the paper's success rates
_NEAR = 2  # percentage points, within which two rates count as the same
FULL, HALF = 0.99, 0.5  # success rates: the one that counts as 100%, and the one that marks the collapse


def cycle(bench: Bench) -> Finding:
    run = bench.run("cycle")
    t_com, n = run.config["exchange"]["t_com"], run.config["problem"]["n"]
    watch = {"output.sample_every": t_com, "output.traced_trials": len(run.trials.success), "output.neurons": "all"}
    cuts = {layout: bench.run("cycle", layout, watch | {"modules.layout": layout}) for layout in ("8x1", "2x2")}
    figure = Figure(figsize=(8, 5.4))
    grid = figure.add_gridspec(3, len(cuts["8x1"].trace.t) - 1, height_ratios=[1, 1, 1.9])
    for row, (layout, cut) in enumerate(cuts.items()):
        axes = [figure.add_subplot(grid[row, k]) for k in range(grid.ncols)]
        for ax, time, outputs in zip(axes, cut.trace.t[1:], cut.trace.x[1:, 0], strict=True):
            mesh = _board(ax, outputs.reshape(n, n), cut.network.module.reshape(n, n))
            ax.set_title(f"at {time:g} τ" * (row == 0), loc="center", fontsize="small")
        axes[0].set_ylabel(f"cut {layout.replace('x', '×')}")
        figure.colorbar(mesh, ax=axes, aspect=10, pad=0.01, label="output $x$", ticks=[0, 1]).outline.set_visible(False)
    ax = report.modular_energy(run, figure.add_subplot(grid[2, :]))
    later = np.array([run.trace[name][run.trace.t > t_com, 0] for name in ("energy", "modular_energy")])
    ax.set(ylim=(later.min() - 1, later.max() + 6), ylabel="energy, cut 8×1")  # the random start is far above
    ax.legend(loc="upper right", ncols=2, fontsize="small", frameon=False)
    periodic = {layout: _moved(cut, 1) & ~_moved(cut, 2) for layout, cut in cuts.items()}
    claim = Claim(
        "T_com ≫ τ gives cycles, not solutions",
        "cut 8×1: >95% cycle and <5% solve",
        f"{share(periodic['8x1'])} cycle, {share(run.trials.success)} solve; "
        f"cut 2×2: {share(periodic['2x2'])} cycle exactly, {share(cuts['2x2'].trials.success)} solve",
        verdict(periodic["8x1"].mean() > 0.95 and run.success_rate < 0.05),
    )
    return Finding({"hayakawa-2": figure}, [claim, _descent(run), _minima_stay(bench)])


def _moved(run: Run, exchanges: int) -> np.ndarray:
    return np.abs(run.trace.x[-1] - run.trace.x[-1 - exchanges]).max(axis=1) > 0.01


def _board(ax: Axes, outputs: np.ndarray, module: np.ndarray) -> QuadMesh:
    squares = np.arange(len(outputs))
    mesh = ax.pcolormesh(squares, squares, outputs, cmap="Blues", vmin=0, vmax=1, edgecolor="white", linewidth=0.4)
    ax.add_collection(LineCollection(borders(module), colors=GREY, linewidths=0.6))
    ax.set(aspect="equal", xticks=[], yticks=[], xlim=(-0.5, len(outputs) - 0.5), ylim=(len(outputs) - 0.5, -0.5))
    ax.spines[:].set_visible(True)
    return mesh


def _descent(run: Run) -> Claim:
    samples = round(run.config["exchange"]["t_com"] / run.config["output"]["sample_every"])
    energy = run.trace.modular_energy
    # The sample that falls on an exchange is taken before it, so it closes an interval.
    rise = max(0, np.diff(energy[1:].reshape(-1, samples, energy.shape[1]), axis=1).max()) / np.ptp(energy)
    return Claim(
        "E_mod never rises between exchanges",
        "<1e-05 of its range",
        f"{rise:.0e}",
        verdict(rise < 1e-5),
    )


def _minima_stay(bench: Bench) -> Claim:
    unsplit = bench.run("cycle", "unsplit", {T_COM: 0, "output.final_state": True})
    solutions = unsplit.trials.x[unsplit.trials.success]
    stayed = bench.run("cycle", "solved", {"run.initial": solutions, "run.trials": len(solutions)}).trials.success
    return Claim("Minima survive exchanges", "all", share(stayed), verdict(stayed.all()))


def hopfield(bench: Bench) -> Finding:
    sweep = bench.sweep("hopfield-success")
    near_zero = bench.sweep(
        "hopfield-success", "near-zero", {"run.initial": [0.001, 0.125], f"sweep.{T_COM}": [0, 0.3]}
    )
    figure, ax = panels(1, 1, 3.4)
    figure.set_figwidth(6)
    report.success(sweep, ax).set_ylim(-0.02, 0.62)
    ax.set_xticks([*ax.get_xticks(), 0.3], [f"{tick:g}" for tick in (*ax.get_xticks(), 0.3)])
    for rate, colour in zip(_UNSPLIT.values(), COLOURS, strict=False):
        ax.axhline(rate, color=colour, linestyle=":", linewidth=1)
    ax.plot([], [], color=GREY, linestyle=":", linewidth=1, label="unsplit, in the paper")
    ax.legend(loc="lower left", fontsize="small", frameon=False)
    unsplit = {n: _successes(sweep, n, 0) for n in _UNSPLIT}
    late = {n: _successes(sweep, n, 1.0) for n in _UNSPLIT}
    small, rise, other = _gains(sweep, 0.02), _gains(sweep, 0.3), _gains(near_zero, 0.3)
    claims = [
        Claim(
            "Unsplit, Hopfield solves 41% and 29%",
            f"within {_NEAR} points",
            f"{listed(map(share, unsplit.values()))} (fitted)",
            verdict(*(100 * abs(unsplit[n].mean() - rate) < _NEAR for n, rate in _UNSPLIT.items())),
        ),
        Claim(
            "At T_com ≪ τ success is almost the same",
            f"interval at 0.02 τ within {_NEAR} points",
            _points(small),
            verdict(*(np.abs(mean_interval(gain)).max() < _NEAR for gain in small)),
            "by the means, " + verdict(*(abs(gain.mean()) < _NEAR for gain in small)),
        ),
        Claim(
            "Success rises near 0.3 τ",
            "interval above 0",
            f"{_points(rise)} points; from outputs <0.125: {_points(other)}",
            verdict(*(mean_interval(gain)[1] > 0 for gain in rise)),
        ),
        Claim(
            "From 1 τ success is poor",
            "below half the unsplit",
            listed(map(share, late.values())),
            verdict(*(collapses(late[n].mean(), unsplit[n].mean()) for n in _UNSPLIT)),
        ),
    ]
    return Finding({"hayakawa-4": figure}, claims)


def _successes(sweep: Sweep, n: int, t_com: float) -> np.ndarray:
    return point(sweep, {"problem.n": n, T_COM: t_com}).trials.success


def _gains(sweep: Sweep, t_com: float) -> list[np.ndarray]:
    """Over the unsplit network, in percentage points. The points share their starts, so trials pair up."""
    return [100.0 * _successes(sweep, n, t_com) - 100.0 * _successes(sweep, n, 0) for n in _UNSPLIT]


def _points(gains: list[np.ndarray]) -> str:
    return listed(mean(gain, "+.1f") for gain in gains)


def collapses(rate: float, unsplit: float) -> bool:
    return rate < unsplit / 2


def inverse_delayed(bench: Bench) -> Finding:
    sweep = bench.sweep("id-success")
    figure, ax = panels(1, 1, 3.4)
    figure.set_figwidth(6)
    report.success(sweep, ax)
    successes = {
        alpha: {
            t_com: point(sweep, {"dynamics.alpha": alpha, T_COM: t_com}).trials.success for t_com in sweep.axes[T_COM]
        }
        for alpha in sweep.axes["dynamics.alpha"]
    }
    curves = {alpha: [(t_com, some.mean()) for t_com, some in own.items()] for alpha, own in successes.items()}
    full, half = ({alpha: reach(curve, level) for alpha, curve in curves.items()} for level in (FULL, HALF))
    best = max(full, key=lambda alpha: full[alpha])
    claims = [
        Claim(
            "ID keeps 100% success as T_com grows",
            f"≥{FULL:.0%} up to 0.1 τ; to 0.5 τ",
            f"up to {full[best]:g} τ, at α={best:g}",
            verdict(full[best] >= 0.1, full[best] >= 0.5),
        ),
        Claim(
            "That range widens with α",
            f"at each α, for {FULL:.0%}; for {HALF:.0%}",
            f"{listed(full.values(), 'g')} τ; {listed(half.values(), 'g')} τ",
            verdict(widens(full.values()), widens(half.values())),
        ),
    ]
    return Finding({"hayakawa-6": figure}, claims)


def reach(curve: list[tuple[float, float]], level: float) -> float:
    """The T_com up to which the success rate stays at this level."""
    return max((t_com for t_com, _ in takewhile(lambda point: point[1] >= level, sorted(curve))), default=0)


def widens(reaches: Iterable[float]) -> bool:
    return all(a < b for a, b in pairwise(reaches))
