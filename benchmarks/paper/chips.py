"""Ising machines over several chips: Burns and Huang's two orders of exchange, and Aadit and others' spin glass."""

from math import inf

import numpy as np
from scipy import sparse, stats

from benchmarks.paper.bench import Bench, Claim, Finding, listed, panels, point, verdict
from mfsim.report.look import BLUE, COLOURS, INK, MARKERS, RED, legend
from mfsim.report.words import T_COM

# Burns and Huang's cuts of G27 as shares of the best known, at these times between exchanges in units of their RC.
_THEIR_TIMES = np.array([1.1, 4.9, 10, 15, 21, 44, 190]) / 15.5
_THEIRS = {
    ("concurrent", 4): [0.984, 0.983, 0.985, 0.974, 0.498, 0.303, 0.235],
    ("concurrent", 8): [0.984, 0.983, 0.984, 0.717, 0.234, 0.148, 0.124],
    ("sequential", 4): [0.955, 0.985, 0.986, 0.985, 0.982, 0.975, 0.948],
    ("sequential", 8): [0.938, 0.979, 0.979, 0.974, 0.975, 0.964, 0.921],
}
_UNSPLIT = {"modules.count": 1, "exchange.bits": None}

# The criteria. Cuts are shares of the unsplit machine's mean.
_SHORT, _SAME_CUT = 1.0, 0.98  # up to this T_com, both orders must reach this share
_USABLE, _COLLAPSED = 0.9, 0.5
_FAST = 1.0  # the T_com up to which a spin glass must anneal as an undivided one
_SAME_EXPONENT = 0.1  # relative
_POWER_LAW = 0.95  # the least R² of a straight line through log residual energy against log time
_REFERENCE_SWEEPS = 2**17  # of the anneals whose best energy stands for the ground state


def orders(bench: Bench) -> Finding:
    graph = {"problem": {"kind": "maxcut", "file": _signed_graph(2000, 20)}}
    sweep, whole = bench.sweep("chips", changes=graph), bench.run("chips", "unsplit", graph | _UNSPLIT)
    times = np.array(sweep.axes[T_COM])

    def share(order: str, count: int, t_com: float) -> float:
        run = point(sweep, {"exchange.order": order, "modules.count": count, T_COM: t_com})
        return run.trials.objective.mean() / whole.trials.objective.mean()

    cuts = {case: np.array([share(*case, t_com) for t_com in times]) for case in _THEIRS}
    figure, (left, right) = panels(1, 2, sharey=True)
    for (order, count), theirs in _THEIRS.items():
        style = {"color": BLUE if count == 4 else RED, "label": f"{order}, {count} chips"}
        style |= {"marker": "o"} if order == "concurrent" else {"marker": "s", "linestyle": "--"}
        left.plot(times, cuts[order, count], **style)
        right.plot(_THEIR_TIMES, theirs, **style)
    left.set(title="mfsim", xscale="log", xlabel="$T_\\mathrm{com}$ / τ", ylabel="cut, as a share", ylim=(0, 1.05))
    right.set(title="Burns and Huang, on G27", xscale="log", xlabel="time between exchanges / RC")
    left.legend(loc="lower left", fontsize="small", frameon=False)

    short = min(cut[times <= _SHORT].min() for cut in cuts.values())
    falls = {count: min(times[cuts["concurrent", count] < _USABLE], default=inf) for count in (4, 8)}
    last = {case: cut[-1] for case, cut in cuts.items()}
    lasting = [cuts["sequential", count][times <= 10 * falls[count]].min() for count in falls]
    claims = [
        Claim(
            "Frequent exchange makes both orders equal",
            f"≥{_SAME_CUT:.0%} of the unsplit cut up to {_SHORT:g} τ",
            f"≥{short:.1%}",
            verdict(short >= _SAME_CUT),
        ),
        Claim(
            "Concurrent cuts collapse, worse with more chips",
            f"end <{_COLLAPSED:.0%}; 8 chips <{_USABLE:.0%} no later; end lower",
            f"<{_USABLE:.0%} from {listed(falls.values(), 'g')} τ; "
            f"end at {listed((last['concurrent', count] for count in falls), '.0%')}",
            verdict(
                max(last["concurrent", 4], last["concurrent", 8]) < _COLLAPSED,
                falls[8] <= falls[4] < inf,
                last["concurrent", 8] < last["concurrent", 4],
            ),
        ),
        Claim(
            "Sequential cuts last ten times longer",
            f">{_USABLE:.0%} until then",
            listed(lasting, ".1%"),
            verdict(*(cut > _USABLE for cut in lasting)),
        ),
    ]
    return Finding({"burns": figure}, claims)


def _signed_graph(size: int, degree: float) -> sparse.csr_array:
    rng = np.random.default_rng(0)
    upper = np.triu((rng.random((size, size)) < degree / size) * rng.choice([-1.0, 1.0], (size, size)), 1)
    return sparse.csr_array(upper + upper.T)


def spin_glass(bench: Bench) -> Finding:
    sweep = bench.sweep("spin-glass")
    lengths, periods = sweep.axes["run.t_max"], sweep.axes[T_COM]
    whole = [bench.run("spin-glass", f"unsplit-{t}", _UNSPLIT | {"run.t_max": t}) for t in lengths]
    longest = bench.run("spin-glass", "reference", _UNSPLIT | {"run.t_max": _REFERENCE_SWEEPS, "run.trials": 16})
    runs = {0: whole} | {t_com: [point(sweep, {T_COM: t_com, "run.t_max": t}) for t in lengths] for t_com in periods}
    ground = min(run.best_objective for run in (longest, *(run for some in runs.values() for run in some)))
    spins = longest.neurons
    residual = {key: [(run.trials.objective.mean() - ground) / spins for run in some] for key, some in runs.items()}
    fits = {key: stats.linregress(np.log(lengths), np.log(values)) for key, values in residual.items()}
    exponents = {key: -fit.slope for key, fit in fits.items()}

    figure, (left, right) = panels(1, 2)
    left.plot(lengths, residual[0], color=INK, linestyle="--", label="undivided", zorder=3)
    for t_com, colour, marker in zip(periods, COLOURS, MARKERS, strict=False):
        left.plot(lengths, residual[t_com], color=colour, marker=marker, label=f"ratio {_ratio(t_com)}")
    left.set(xscale="log", yscale="log", xlabel="sweeps in the anneal", ylabel="residual energy a spin")
    legend(left)
    ratios, errors = 1 / np.array(periods), [fits[t_com].stderr for t_com in periods]
    right.errorbar(ratios, [exponents[t_com] for t_com in periods], errors, color=BLUE, marker="o", label="8 chips")
    right.axhline(exponents[0], color=INK, linestyle="--", label="undivided")
    right.set(xscale="log", xlabel="ratio of exchange to update rate", ylabel="exponent κ of the decay")
    right.set_xticks(ratios, map(_ratio, periods))
    right.minorticks_off()
    legend(right)

    fast, slowest = [t_com for t_com in periods if t_com <= _FAST], max(periods)
    claims = [
        Claim(
            "Fast exchange anneals as if undivided",
            f"exponent within {_SAME_EXPONENT:.0%} at ratios {listed(map(_ratio, fast))}",
            f"{listed((exponents[t_com] for t_com in fast), '.3f')} against {exponents[0]:.3f}",
            verdict(*(abs(exponents[t_com] / exponents[0] - 1) < _SAME_EXPONENT for t_com in fast)),
        ),
        Claim(
            "Slow exchange gives a flatter power law",
            f"at {_ratio(slowest)}, R²>{_POWER_LAW}; exponent >{_SAME_EXPONENT:.0%} lower",
            f"{fits[slowest].rvalue ** 2:.3f}; {exponents[slowest]:.3f}",
            verdict(fits[slowest].rvalue ** 2 > _POWER_LAW, exponents[slowest] < (1 - _SAME_EXPONENT) * exponents[0]),
        ),
    ]
    return Finding({"aadit": figure}, claims)


def _ratio(t_com: float) -> str:
    return f"{1 / t_com:g}" if t_com <= 1 else f"1/{t_com:g}"
