"""Hayakawa, Sasaki and Nakajima, figures 5 and 7: speed against the number of processors."""

import os
from unittest.mock import patch

import numpy as np

from benchmarks.links import OVER_LOOPBACK
from benchmarks.paper.bench import Bench, Claim, Finding, listed, panels, verdict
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

    def ratios(faster: tuple[float, int], slower: tuple[float, int], sweep: Sweep = tcp) -> np.ndarray:
        return np.array([_seconds(sweep, n, *slower) / _seconds(sweep, n, *faster) for n in _SIZES])

    def on_two(t_com: float) -> str:
        over_tcp, in_memory = (listed(ratios((t_com, 2), (t_com, 1), sweep), ".3g") for sweep in (tcp, shared))
        return f"{over_tcp}; shared memory: {in_memory}"

    normal, gain, modular = ratios((0, 2), (0, 1)), ratios((0.3, 2), (0, 2)), ratios((0.3, 2), (0.3, 1))
    return [
        Claim("Exchanging every step, processors bring no speed", "speed-up <1", on_two(0), verdict(*(normal < 1))),
        Claim("0.3 τ is much faster than that", "ratio >2", listed(gain, ".3g"), verdict(*(gain > 2))),
        Claim("At 0.3 τ, they bring speed", "speed-up >1", on_two(0.3), verdict(*(modular > 1))),
    ]


def _seconds(sweep: Sweep, n: int, t_com: float, ranks: int) -> float:
    """Of a step with the plain matrix."""
    rows = chosen(sweep, sweep.table, {"problem.coupling": "dense", "problem.n": n, T_COM: t_com, RANKS: ranks})
    if (timing := rows["timing"][0]) != "alone":
        raise InputError(f"{sweep.path}: the timing of point {rows['point'][0]} is '{timing}'. {rows['reason'][0]}")
    return rows["step_seconds"].item()
