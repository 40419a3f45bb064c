"""ID on 32-Queens in 8 modules: success against T_com, delay and bits, and the fewest bytes that keep 95%."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import mfsim
from benchmarks.common import table_header, table_row
from mfsim.report.look import COLOURS, style

BOARD = {
    "problem": {"kind": "queens", "n": 32},
    "modules": {"count": 8},
    "run": {"trials": 128, "stop": "solved"},
    "output": {"traced_trials": 0},
}
AXES = {
    "exchange.delay": [0, 1, 2],
    "exchange.bits": ["default", 4, 2, 1],
    "exchange.t_com": [0.01, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5],
}
GOAL = 0.95


def settings_of(row):
    bits = None if np.isnan(row["exchange.bits"]) else int(row["exchange.bits"])
    return {"t_com": float(row["exchange.t_com"]), "delay": int(row["exchange.delay"]), "bits": bits}


def confirm(table):
    """The baseline, and then the cheapest settings in turn until one keeps the goal, all on new trials."""
    table_header("T_com", "delay", "bits", "success (95% interval)", "kB a solution", "times fewer")
    hopeful = [k for k in np.argsort(table["bytes_per_solution"]) if table["success_rate"][k] >= GOAL]
    baseline = None
    for k in 0, *hopeful:
        settings = settings_of(table[k])
        run = mfsim.run(BOARD, exchange=settings, run={"trials": 2048, "seed": 1})
        size = run.bytes_per_solution
        baseline = baseline or size
        success = "{:.1%} ({:.1%} to {:.1%})".format(run.success_rate, *run.success_ci)
        table_row(
            settings["t_com"], settings["delay"], settings["bits"] or 32, success, round(size / 1e3), baseline / size
        )
        if k and run.success_ci[0] >= GOAL:
            return k
    return 0


def draw(table, best, path):
    figure, panels = plt.subplots(1, 4, figsize=(12, 3.2), sharey=True)
    sizes, grid = table["bytes_per_solution"], np.arange(len(table)).reshape([len(values) for values in AXES.values()])
    for delay, panel, curves, marker in zip(AXES["exchange.delay"], panels, grid, "os^", strict=False):
        for k, (bits, points) in enumerate(zip(AXES["exchange.bits"], curves, strict=True)):
            rows, label = table[points], "32 bits" if bits == "default" else f"{bits} bit{'s' * (bits > 1)}"
            low, rate, high = (100 * rows[f"success_{name}"] for name in ("low", "rate", "high"))
            panel.plot(rows["exchange.t_com"], rate, marker=marker, markersize=4, color=COLOURS[k], label=label)
            panel.fill_between(rows["exchange.t_com"], low, high, color=COLOURS[k], alpha=0.15, linewidth=0)
            panels[-1].scatter(sizes[points], rate, s=16, marker=marker, color=COLOURS[k])
        panel.set(title=f"delay = {delay}", xlabel=r"$T_\mathrm{com}$ / τ")
    chosen = sizes[best], 100 * table["success_rate"][best]
    panels[-1].scatter(*chosen, s=140, facecolor="none", edgecolor="black", label="fewest bytes at 95%")
    panels[-1].set(title="all settings", xlabel="bytes for each solution", xscale="log")
    panels[0].set_ylabel("success, %")
    for panel in panels:
        panel.axhline(100 * GOAL, color="grey", linewidth=0.8, linestyle=":")
    panels[2].legend(frameon=False)
    panels[-1].legend(frameon=False, loc="lower left", fontsize="small")
    figure.savefig(path, dpi=130)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figure", type=Path, default="docs/figures/fewest_bytes.png")
    parser.add_argument("--sweep", type=Path, help="Keep the sweep in this file, or take it from there.")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    sweep = mfsim.sweep(BOARD, sweep=AXES, out=options.sweep, resume=bool(options.sweep), ranks=options.workers)
    with style():
        draw(sweep.table, confirm(sweep.table), options.figure)
