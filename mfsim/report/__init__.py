"""Figures and the HTML page, from results alone.

Each figure is a function of a run or a sweep and, optionally, the matplotlib axes to draw on, which it returns.
It raises `NothingToDraw` if the result lacks what it shows. `where={"problem.n": 16}` picks points of a sweep.
"""

from mfsim.report.curves import objective, quantity, step_time, success, time_to_solution
from mfsim.report.look import NothingToDraw, style
from mfsim.report.page import write
from mfsim.report.ranks import imbalance
from mfsim.report.scaling import speedup
from mfsim.report.snapshots import Animation, animation, settling
from mfsim.report.solutions import solution
from mfsim.report.time_map import time_to_solution_map
from mfsim.report.traces import (
    distance,
    energy,
    modular_energy,
    neurons,
    objective_histogram,
    objective_over_time,
    stability,
    staleness,
    success_over_time,
)
from mfsim.report.traffic import traffic

__all__ = [
    "Animation",
    "NothingToDraw",
    "animation",
    "distance",
    "energy",
    "imbalance",
    "modular_energy",
    "neurons",
    "objective",
    "objective_histogram",
    "objective_over_time",
    "quantity",
    "settling",
    "solution",
    "speedup",
    "stability",
    "staleness",
    "step_time",
    "style",
    "success",
    "success_over_time",
    "time_to_solution",
    "time_to_solution_map",
    "traffic",
    "write",
]
