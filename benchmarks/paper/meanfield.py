"""Wu, Ban and Wu, figures 9 to 12 and the hybrid: the delayed update beside the asynchronous one."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from benchmarks.paper.bench import Bench, Claim, Finding, listed, mean, panels, point, share, verdict
from mfsim import report
from mfsim.report.look import BLUE, INK, RED, legend
from mfsim.results.run import Run

_UPDATES = {"asynchronous": BLUE, "delayed": RED}
_SOLUTION = [1.0404, 1.991, -1.2067, 0.9775]  # as the paper prints it
_SMALL = 1e-6
_CLOSE = 0.02  # the excess up to which a cut counts as no worse
_PAPERS_CUT, _GRAPHS = 358.5, 30


def linear(bench: Bench) -> Finding:
    sweep = bench.sweep("linear")
    weights, bias = (np.array(sweep.config["problem"][key]) for key in ("weights", "bias"))
    n, exact = len(bias), np.linalg.solve(np.eye(len(bias)) - weights, bias)
    states = {update: point(sweep, {"dynamics.update": update}).trace.x for update in _UPDATES}
    states["asynchronous"] = one_by_one(states["asynchronous"])
    errors = {update: np.linalg.norm(x - exact, axis=2) for update, x in states.items()}
    figure, (by_time, by_work) = panels(1, 2, sharey=True)
    for (update, colour), work in zip(_UPDATES.items(), (1, n), strict=True):
        _band(by_time, np.arange(len(errors[update])), errors[update], colour, update)
        _band(by_work, work * np.arange(len(errors[update])), errors[update], colour, update)
    by_time.set(xlabel="time steps, as the paper counts them", xlim=(0, 50), ylabel="error ‖x − x*‖")
    by_work.set(xlabel="work: updates of single unknowns", xlim=(0, 200), yscale="log", ylim=(1e-13, 10))
    legend(by_time)
    slow, fast = ((errors[update] < _SMALL).argmax(axis=0) for update in _UPDATES)
    off = max(np.abs(x[-1] - _SOLUTION).max() for x in states.values())
    claims = [
        Claim("Both updates reach the printed solution", "within 1e-04", f"{off:.0e}", verdict(off < 1e-4)),
        Claim(
            "Delayed converges sooner",
            "fewer steps to 1e-06",
            f"{mean(fast)} against {mean(slow)}, with {n * fast.mean() / slow.mean():.1f}× the work",
            verdict(fast.mean() < slow.mean()),
        ),
    ]
    return Finding({"wu-9": figure}, claims)


def one_by_one(sweeps: np.ndarray) -> np.ndarray:
    """The state after each single update, from those after each sweep: (sweeps, trials, neurons)."""
    revised = np.tri(sweeps.shape[2], dtype=bool)[:, None]
    steps = np.where(revised, sweeps[1:, None], sweeps[:-1, None])
    return np.concatenate([sweeps[:1], *steps])


def _band(ax: Axes, steps: np.ndarray, values: np.ndarray, colour: str, label: str) -> None:
    low, median, high = np.percentile(values, [2.5, 50, 97.5], axis=1)
    ax.fill_between(steps, low, high, color=colour, alpha=0.18, linewidth=0)
    ax.plot(steps, median, color=colour, label=label)


def bisection(bench: Bench) -> Finding:
    sweep = bench.sweep("bisection")
    runs = {case: point(sweep, {"case": case}) for case in sweep.axes["case"]}
    cuts = {
        case: run.trace.objective[-1] for case, run in runs.items()
    }  # where annealing ended, not its best on the way
    others = {"sweep": {"problem.seed": list(range(_GRAPHS))}, "output.sample_every": 400}
    means = np.array([run.trace.objective[-1].mean() for run in bench.sweep("bisection", "graphs", others).points])
    figures = {
        "wu-10": _courses(runs, "stability", "stability χ", "temperature", "1/β"),
        "wu-11": _courses(runs, "objective", "cut", "energy", "free energy"),
        "wu-12": _histograms(cuts),
    }
    halted = [(runs[update].trace.stability[-1] > 0.99) & runs[update].trials.success for update in _UPDATES]
    excess, hurried = cuts["delayed"].mean() / cuts["asynchronous"].mean() - 1, "delayed, at equal work"
    claims = [
        Claim(
            "Both anneal to χ>0.99",
            "all, balanced",
            listed(map(share, halted)),
            verdict(*(own.all() for own in halted)),
        ),
        Claim(
            "Delayed cuts only 0.9% more",
            f"<{_CLOSE:.0%}",
            f"{mean(cuts['delayed'])} against {mean(cuts['asynchronous'])}; at equal work {mean(cuts[hurried])}",
            verdict(excess < _CLOSE),
        ),
        Claim(
            f"Asynchronous cuts {_PAPERS_CUT}",
            f"within {_GRAPHS} such graphs' range",
            f"{means.min():.1f}–{means.max():.1f}",
            "consistent" if means.min() <= _PAPERS_CUT <= means.max() else verdict(False),
        ),
        Claim(
            "Without delays, synchronous updates fail",
            "<5% balanced",
            share(runs["without delays"].trials.success),
            verdict(runs["without delays"].success_rate < 0.05),
        ),
    ]
    return Finding(figures, claims)


def _courses(runs: dict[str, Run], left: str, left_label: str, right: str, right_label: str) -> Figure:
    """Two readings of the first trial, in the paper's colours."""
    figure, axes = panels(1, 2, 3.2, sharey=True)
    twins = [ax.twinx() for ax in axes]
    twins[1].sharey(twins[0])
    for ax, twin, update in zip(axes, twins, _UPDATES, strict=True):
        run = runs[update]
        readings = {"temperature": 1 / run.trace.beta[:, None]} | run.trace
        shown = run.trace.t <= run.trials.t_end[0]
        steps = run.trace.t[shown] * (run.neurons if update == "asynchronous" else 1)
        for side, name, colour in (ax, left, BLUE), (twin, right, RED):
            side.plot(steps, readings[name][shown, 0], color=colour)
        ax.set(title=update, xlabel="time steps, as the paper counts them", xlim=(0, steps[-1]))
        ax.xaxis.set_major_locator(MaxNLocator(4))
        twin.spines["right"].set_visible(True)
        twin.grid(False)
    axes[0].set_ylabel(left_label, color=BLUE)
    twins[0].tick_params(labelright=False)
    twins[1].set_ylabel(right_label, color=RED)
    return figure


def _histograms(cuts: dict[str, np.ndarray]) -> Figure:
    figure, axes = panels(1, 2, 2.9, sharex=True, sharey=True)
    for ax, (update, colour) in zip(axes, _UPDATES.items(), strict=True):
        ax.bar(*np.unique(cuts[update], return_counts=True), color=colour)
        ax.axvline(cuts[update].mean(), color=INK, linestyle="--", linewidth=1, label=f"mean {cuts[update].mean():.1f}")
        ax.set(title=update, xlabel="cut", ylabel="trials")
        ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))
        ax.label_outer()
        legend(ax)
    return figure


def hybrid(bench: Bench) -> Finding:
    trials = {"run.trials": 50, "output.traced_trials": 50}
    run = bench.run("hybrid", changes=trials)
    same = {name: run.config[name] for name in ("problem", "dynamics", "run")}  # defaults follow the update
    unsplit = {"modules": {"count": 1}, "dynamics.update": "asynchronous"}
    whole = bench.run("hybrid", "unsplit", same | trials | unsplit)
    figure, (matrix, course) = panels(1, 2)
    clusters = replace(run, summary=run.summary | {"best_solution": run.network.module.tolist()})
    report.solution(clusters, matrix).set_xlabel("vertices, sorted by cluster")
    for own, colour, label in (whole, BLUE, "asynchronous, unsplit"), (run, RED, "hybrid"):
        _band(course, own.trace.t[1:], own.trace.objective[1:], colour, label)
    course.set(xlabel="updates of each neuron", ylabel="cut", xlim=(0, None))
    legend(course)
    inside = np.equal(*run.network.module[run.network.edges.T]).mean()
    cut, reference = (own.trials.objective[np.isfinite(own.trials.objective)] for own in (run, whole))
    excess = cut.mean() / reference.mean() - 1
    claims = [
        Claim(
            "Potts clusters are dense",
            ">50% of edges inside",
            f"{inside:.0%}; by chance {1 / run.modules:.1%}",
            verdict(inside > 0.5),
            "counting 5× chance, " + verdict(inside > 5 / run.modules, inside > 0.5),
        ),
        Claim(
            "The hybrid tracks mean-field dynamics",
            f"cut <{_CLOSE:.0%} above unsplit",
            f"{_signed(excess)}; {share(run.trials.success)} balanced",
            verdict(excess < _CLOSE),
            "counting >90% balanced, " + verdict(run.success_rate > 0.9, excess < _CLOSE),
        ),
    ]
    return Finding({"wu-hybrid": figure}, claims)


def _signed(change: float) -> str:
    return f"{change:+z.1%}".replace("-", "−")
