"""Hayakawa, Sasaki and Nakajima, figures 5 and 7: speed against the number of processors."""

import os
from unittest.mock import patch

import numpy as np

from benchmarks.links import OVER_LOOPBACK
from benchmarks.paper.bench import Bench, Claim, Finding, panels, verdict
from mfsim import InputError, report
from mfsim.report.series import chosen
from mfsim.report.words import RANKS, T_COM
from mfsim.results.sweep import Sweep
from mfsim.studies.sweeping.workers import available_cores

_COUPLINGS = {"dense": "plain matrix", "structured": "structured form"}
_SIZES = 10, 18


def hopfield(bench: Bench) -> Finding:
    return _speed(bench, "hopfield-speed", "hayakawa-5")


def inverse_delayed(bench: Bench) -> Finding:
    return _speed(bench, "id-speed", "hayakawa-7")


def _speed(bench: Bench, config: str, name: str) -> Finding:
    if available_cores() < 2:
        raise InputError("the figures of speed need two cores")
    timing = {"sweep.timing.most_ranks": available_cores()}
    shared = bench.sweep(config, changes=timing)
    with patch.dict(os.environ, OVER_LOOPBACK):  # the paper's ranks spoke over a network
        tcp = bench.sweep(config, "tcp", changes=timing | {"exchange.transport": "messages"})
    wires = {"shared memory": (shared, None), "TCP on one machine": (tcp, None), "Gigabit, predicted": (tcp, "gigabit")}
    figure, axes = panels(2, 3, 3.0, sharex=True, sharey=True)
    for row, (coupling, form) in zip(axes, _COUPLINGS.items(), strict=True):
        for ax, (wire, (sweep, network)) in zip(row, wires.items(), strict=True):
            report.speedup(sweep, ax, network=network, where={"problem.coupling": coupling})
            ax.set_title(f"{form}: {wire}", fontsize="small")
            ax.get_legend().set_visible(False)
            ax.label_outer()
    legend = axes[0, 0].get_legend()
    names = [text.get_text().partition(" for ")[0] for text in legend.get_texts()]
    handles = legend.legend_handles  # the ideal goes last, so that each board has a column
    place = {"loc": "outside upper center", "ncols": 4, "frameon": False, "fontsize": "small"}
    figure.legend(handles[1:] + handles[:1], names[1:] + names[:1], **place)
    return Finding({name: figure}, _claims(tcp, shared))


def _claims(tcp: Sweep, shared: Sweep) -> list[Claim]:
    """The verdicts are for TCP, which is nearest to the paper's network."""

    def ratios(coupling: str, faster: tuple[float, int], slower: tuple[float, int], sweep: Sweep = tcp) -> np.ndarray:
        """For each size: of the medians, at worst, and at best."""
        times = [[_times(sweep, coupling, n, *side) for n in _SIZES] for side in (slower, faster)]
        return np.array(times[0]) / np.array(times[1])[:, [0, 2, 1]]

    def measured(ratios: np.ndarray) -> str:
        pairs = zip(_SIZES, ratios, strict=True)
        return " and ".join(f"{mid:.3g}× ({low:.3g} to {high:.3g}) at n = {n}" for n, (mid, low, high) in pairs)

    def predicted(t_com: float) -> str:
        rows = chosen(tcp, tcp.predict("gigabit"), {"problem.coupling": "dense", T_COM: t_com, RANKS: 8})
        return "Predicted for 8 ranks on Gigabit: " + " and ".join(f"{ratio:.2g}×" for ratio in rows["speedup"])

    def in_memory(t_com: float) -> str:
        return f"In shared memory: {measured(ratios('dense', (t_com, 2), (t_com, 1), shared))}"

    normal, gain = ratios("dense", (0, 2), (0, 1)), ratios("dense", (0.3, 2), (0, 2))
    modular, structured = (ratios(coupling, (0.3, 2), (0.3, 1)) for coupling in _COUPLINGS)
    return [
        Claim(
            "Exchanging at every step, more processors bring no speed.",
            f"Two ranks against one, over TCP: {measured(normal)}. {in_memory(0)}. {predicted(0)}.",
            verdict(*(normal[:, 0] < 1)),
        ),
        Claim(
            "T_com = 0.3 τ is much faster than exchanging at every step.",
            f"On two ranks, over TCP: {measured(gain)}.",
            verdict(*(gain[:, 0] > 2)),
        ),
        Claim(
            "At T_com = 0.3 τ, more processors bring speed.",
            f"Two ranks against one, over TCP: {measured(modular)}. {in_memory(0.3)}. {predicted(0.3)}. "
            f"In the structured form, two ranks over TCP give {measured(structured)}.",
            verdict(*(modular[:, 0] > 1)),
        ),
    ]


def _times(sweep: Sweep, coupling: str, n: int, t_com: float, ranks: int) -> tuple[float, float, float]:
    rows = chosen(sweep, sweep.table, {"problem.coupling": coupling, "problem.n": n, T_COM: t_com, RANKS: ranks})
    if rows["timing"][0] != "alone":
        raise InputError(f"{sweep.path}: point {rows['point'][0]} was not timed. {rows['reason'][0]}")
    return rows[["step_seconds", "step_seconds_low", "step_seconds_high"]].item()
