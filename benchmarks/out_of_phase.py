"""Clocks out of phase, and damped publication, against the common clock at its best.

Every setting is chosen on pilot trials, and every figure that is printed comes from new ones.
"""

import argparse
from bisect import bisect_left
from pathlib import Path

import numpy as np

import mfsim
from benchmarks.common import table_header, table_row
from benchmarks.links import on_link
from mfsim.transport import world

PILOT, SHORTLIST, NEW = 0, 1, 2  # seeds
GOAL = 0.95
BOARDS = [(12, 4), (16, 4), (16, 8), (24, 6), (32, 8)]
COMMON = [{"t_com": t_com} for t_com in (0.1, 0.2, 0.3, 0.4, 0.5, 0.7)]
EVEN = [{"t_com": t_com, "phases": "even", "damping": damping} for t_com in (4, 8, 16) for damping in (0, 0.3)]
# The spread of the logarithm of each parameter, in one step of the search.
FREE = {"exchange.t_com": 0.2, "dynamics.beta": 0.3, "dynamics.alpha": 0.1, "dynamics.tau_x": 0.7}
FREE |= {"problem.diagonal_penalty": 0.1, "problem.self_coupling": 0.1, "problem.bias": 0.05}
STEPS_OF_SEARCH = 40
WITHIN = 0.985  # of the unsplit cut
PERIODS = sorted({round(0.1 * 1.15**k, 1) for k in range(4, 48)})


def queens(n, modules, exchange, trials, seed, overrides=None, kind="id", **options):
    """A trial has 400 τ, or 100 periods if that is longer."""
    t_com = (overrides or {}).get("exchange.t_com", exchange.get("t_com", 0))
    run = {"trials": trials, "seed": seed, "stop": "solved", "t_max": max(400, 100 * t_com)}
    config = {"problem": {"kind": "queens", "n": n}, "dynamics": {"kind": kind}, "modules": {"count": modules}}
    return mfsim.run(config, overrides, exchange=exchange, run=run, output={"traced_trials": 0}, **options)


def cost(run, figure="exchanges_per_solution"):
    return run.summary[figure] if run.success_rate >= GOAL else np.inf


def success(run):
    return "{:.1%} ({:.1%} to {:.1%})".format(run.success_rate, *run.success_ci)


def tuned(n, modules, links):
    """The best link, and then a random search of T_com and the parameters, which is the same for any links."""
    pilots = [queens(n, modules, link, 64, PILOT) for link in links]
    link, best = min(zip(links, pilots, strict=True), key=lambda pair: cost(pair[1]))
    leaders = [{name: best.config[section][key] for name in FREE for section, key in [name.split(".")]}]
    rng, shortest = np.random.default_rng(n), min(link["t_com"] for link in links)
    for _ in range(STEPS_OF_SEARCH):
        moved = {name: rng.normal() * spread * (rng.random() < 0.5) for name, spread in FREE.items()}
        values = {name: float(f"{value * np.exp(moved[name]):.3g}") for name, value in leaders[-1].items()}
        values["exchange.t_com"] = max(shortest, values["exchange.t_com"])
        if cost(run := queens(n, modules, link, 64, PILOT, values)) < cost(best):
            best, leaders = run, [*leaders, values]
    shortlist = [leaders[0], *leaders[1:][-3:]]
    return link, min(shortlist, key=lambda values: cost(queens(n, modules, link, 256, SHORTLIST, values)))


def boards(sizes):
    table_header("n, modules", "clock", "T_com", "success", "exchanges", "meetings", "steps", "kB", "times fewer")
    for n, modules in (board for board in BOARDS if not sizes or board[0] in sizes):
        baseline = None
        for links in COMMON, EVEN:
            link, values = tuned(n, modules, links)
            run = queens(n, modules, link, 1024, NEW, values)
            baseline, exchanges = baseline or run.exchanges_per_solution, run.exchanges_per_solution
            clock = f"even, damping {link['damping']}" if links is EVEN else "common"
            meetings, steps = (
                exchanges * (modules if links is EVEN else 1),
                run.trials.steps.sum() / run.trials.success.sum(),
            )
            costs = (round(figure) for figure in (meetings, steps, run.bytes_per_solution / 1e3))
            t_com = run.config["exchange"]["t_com"]
            table_row(f"{n}, {modules}", clock, t_com, success(run), exchanges, *costs, baseline / exchanges)


def hopfield():
    links = [{"t_com": 4, "phases": phases, "damping": d} for phases in ("common", "even") for d in (0, 0.3, 0.5, 0.7)]
    best = max(links, key=lambda link: queens(16, 8, link, 256, PILOT, kind="hopfield").success_rate)
    table_header("modules", "exchange", "success")
    for modules, link in (1, {}), (8, links[0]), (8, best):
        table_row(modules, link, success(queens(16, modules, link, 2048, NEW, kind="hopfield")))


def fewest_bytes():
    links = [link | {"bits": bits} for link in EVEN for bits in (1, 2)]
    best = min(links, key=lambda link: cost(queens(32, 8, link, 128, PILOT), "bytes_per_solution"))
    run = queens(32, 8, best, 1024, NEW)
    table_header("exchange", "success", "kB a solution")
    table_row(best, success(run), run.bytes_per_solution / 1e3)


def mean_cut(file, exchange, trials, seed, tau=1):
    """In 3,000 steps."""
    return mfsim.run(
        problem={"kind": "maxcut", "file": file},
        dynamics={"kind": "brim", "tau": tau},
        modules={"count": 16 if exchange else 1},
        exchange=exchange,
        run={"trials": trials, "seed": seed, "dt": 0.1, "t_max": 300, "stop": "never"},
        output={"traced_trials": 0},
    ).trials.objective.mean()


def longest_period(file, link, tau, unsplit):
    """And its share of the cut. By bisection on pilot trials, and then down until new trials bear it out."""

    def share(t_com, trials, seed):
        return mean_cut(file, link | {"t_com": t_com}, trials, seed, tau) / unsplit

    for t_com in reversed(PERIODS[: bisect_left(PERIODS, True, key=lambda t_com: share(t_com, 16, PILOT) < WITHIN)]):
        if (kept := share(t_com, 64, NEW)) >= WITHIN:
            return t_com, kept
    return 0.0, np.nan


def cuts(files):
    """Slower nodes put off the wall, at the price of a worse cut in the same steps, so each clock may have them."""
    table_header("graph", "unsplit cut", "τ", "common", "even", "even, damping 0.3")
    links = {"phases": "common"}, {"phases": "even"}, {"phases": "even", "damping": 0.3}
    for file in files:
        unsplit = mean_cut(file, {}, 64, NEW)
        for tau in 0.5, 1, 2, 4, 8:
            cells = ("{:g} ({:.1%})".format(*longest_period(file, link, tau, unsplit)) for link in links)
            table_row(file.name, round(unsplit), tau, *cells)


def wall_time():
    """On two ranks. Checks cross the link too, so they come once in a period, or in a τ if that is longer."""
    links = [COMMON[2], COMMON[2] | {"bits": 1}, EVEN[2] | {"bits": 1}, EVEN[3] | {"bits": 1}]
    rows = []
    for modules, trials, repeats in (2, 1, 24), (2, 128, 1), (8, 128, 1):
        times = []
        for link in links:
            overrides = {"run.check_every": max(1, link["t_com"])}
            runs = [queens(32, modules, link, trials, NEW + k, overrides) for k in range(repeats)]
            seconds = sum(run.seconds["compute"] + run.seconds["exchange"] for run in runs)
            times.append(1e3 * seconds / sum(run.trials.success.sum() for run in runs))
        rows.append((modules, trials, *times))
    if world().rank == 0:
        table_header("modules", "trials at once", *(f"ms a solution, {link}" for link in links))
        for row in rows:
            table_row(*row)


def figure(file, path):
    from matplotlib import pyplot

    from mfsim.report.look import COLOURS, MARKERS, style

    schemes = {
        "common clock": {},
        "damping 0.5": {"damping": 0.5},
        "even phases": {"phases": "even"},
        "even phases, damping 0.3": {"phases": "even", "damping": 0.3},
    }
    periods, unsplit = [0.1, 0.3, 0.6, 1, 2, 4, 8, 16], mean_cut(file, {}, 32, NEW)
    with style():
        picture, panels = pyplot.subplots(1, 3, figsize=(11, 3.4), sharex=True)
        for (label, link), colour, marker in zip(schemes.items(), COLOURS, MARKERS, strict=False):
            links = [link | {"t_com": t_com} for t_com in periods]
            runs = [queens(16, 4, link, 128, NEW) for link in links]
            rates = [100 * run.success_rate for run in runs]
            exchanges = [run.exchanges_per_solution if run.success_rate > 0.1 else np.nan for run in runs]
            shares = [100 * mean_cut(file, link, 32, NEW) / unsplit for link in links]
            for panel, values in zip(panels, (rates, exchanges, shares), strict=True):
                panel.plot(periods, values, color=colour, marker=marker, label=label)
        panels[0].set(title="ID, 16-Queens, 4 modules", ylabel="success, %")
        panels[1].set(title="the same", ylabel="exchanges for each solution", yscale="log")
        panels[2].set(title=f"BRIM, {file.name}, 16 modules", ylabel="mean cut, % of unsplit", ylim=(95, 100.5))
        panels[2].axhline(100 * WITHIN, color="grey", linewidth=0.8, linestyle=":")
        for panel in panels:
            panel.set(xlabel=r"$T_\mathrm{com}$ / τ", xscale="log")
            panel.set_xticks([0.1, 0.3, 1, 4, 16], ["0.1", "0.3", "1", "4", "16"])
        picture.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
        picture.savefig(path, dpi=130)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["boards", "hopfield", "bytes", "cuts", "gigabit", "wall-time", "figure"])
    parser.add_argument("graphs", nargs="*", type=Path, help="G-set files, for the cuts and the figure.")
    parser.add_argument("--queens", type=int, nargs="*", help="Only these boards.")
    parser.add_argument("--figure", type=Path, default="docs/figures/out_of_phase.png")
    options = parser.parse_args()
    {
        "boards": lambda: boards(options.queens),
        "hopfield": hopfield,
        "bytes": fewest_bytes,
        "cuts": lambda: cuts(options.graphs),
        "gigabit": lambda: on_link("gigabit", "-m", "benchmarks.out_of_phase", "wall-time"),
        "wall-time": wall_time,
        "figure": lambda: figure(options.graphs[0], options.figure),
    }[options.part]()
