"""The runs whose files the tests keep from each release, and the script that stores them.

To store the files of a release, run this with that release's Python in the folder of its format, and name the runs.
A file that is stored already is never written again.
"""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

import mfsim

BOARD = {"kind": "queens", "n": 5}
GRAPH = {"n": 24, "degree": 3}
SIGNS = np.triu(np.where(np.arange(1600).reshape(40, 40) ** 2 % 7 < 2, 1.0, -1.0), 1)

STARTED_WITH = {
    "half_ended": {
        "problem": BOARD,
        "exchange": {"t_com": 0.025, "delay": 2},
        "run": {"trials": 6, "t_max": 30, "stop": "solved"},
        "output": {"final_state": True, "neurons": [3]},
    },
    "one_trial_avx2": {
        "problem": BOARD,
        "dynamics": {"kind": "hopfield"},
        "exchange": {"t_com": 0.1},
        "run": {"trials": 1, "t_max": 6, "stop": "never"},
    },
    "mean_field": {  # In format 1, its modules did not take turns at T_com = 0.
        "problem": {"kind": "maxcut"} | GRAPH,
        "dynamics": {"kind": "meanfield"},
        "run": {"trials": 3, "t_max": 60, "stop": "never"},
    },
    "quiet_mean_field": {
        "problem": {"kind": "maxcut"} | GRAPH,
        "dynamics": {"kind": "meanfield", "noise": 0},
        "exchange": {"t_com": 0.25},  # In format 1, this was one sweep.
        "run": {"trials": 3, "t_max": 60, "stop": "never"},
    },
    "tour": {"problem": {"kind": "tsp", "n": 5}, "run": {"trials": 3, "t_max": 200}},
    "racks": {
        "problem": BOARD,
        "modules": {"count": 4, "per_rack": 2},
        "exchange": {"t_com": 0.08, "phases": "even", "damping": 0.3, "far": {"t_com": 0.2, "delay": 1}},
        "run": {"trials": 3, "t_max": 4, "stop": "never"},
    },
    "cim": {"problem": BOARD, "dynamics": {"kind": "cim"}, "run": {"trials": 3, "t_max": 10}},
    "bisection": {"problem": {"kind": "bisection"} | GRAPH, "dynamics": {"kind": "brim"}, "run": {"trials": 3}},
    "ignored_pm1": {  # In format 2, every weight of this graph was 1.
        "problem": {"kind": "ising", "distribution": "pm1"} | GRAPH,
        "run": {"trials": 3, "t_max": 100},
    },
    "tiny_weights": {  # In format 2, this β applied to weights that had been brought near 1.
        "problem": {"kind": "ising", "file": 1e-21 * SIGNS},
        "dynamics": {"kind": "pbit", "beta": 0.3},
        "run": {"trials": 3, "t_max": 100},
    },
    "short_pulse": {  # In format 2, most rows of this input fell between the steps.
        "problem": {"kind": "maxcut"} | GRAPH,
        "dynamics": {"kind": "brim"},
        "run": {"trials": 3, "t_max": 30, "input": {"values": [k % 3 - 1 for k in range(2500)], "every": 0.01}},
    },
}
STARTED_WITH["hybrid"] = {  # Its modules come from a partition that another version would not find again.
    "problem": {"kind": "coloring", "n": 90, "degree": 3},
    "modules": {"count": 3, "layout": "potts"},
    "exchange": {"t_com": 2},
    "run": {"trials": 3, "t_max": 40, "stop": "never"},
}
STARTED_WITH["parts"] = STARTED_WITH["racks"]

# In format 2, this bias was taken by position, though its labels are in another order than the graph's.
MISREAD = {"problem": {"kind": "ising", "file": "edges.csv", "bias": "bias.csv"}, "run": {"trials": 8, "t_max": 100}}
MISREAD_INPUT = {
    "problem": {"kind": "ising", "file": "edges.csv"},
    "run": {"trials": 8, "t_max": 100, "input": {"values": "input.csv", "every": 50}},
}
MISREAD_FILES = {
    "input.csv": "a,b,c\n0,0,0\n1,2,3\n",
    "edges.csv": "source,target,weight\nc,a,1\na,b,1\n",
    "bias.csv": "name,bias\na,5\nb,-3\nc,4\n",
}

SWEEP = {
    "problem": {"kind": "maxcut", "distribution": "pm1", "degree": 3},
    "dynamics": {"kind": "kuramoto"},
    "modules": {"count": 2},
    "run": {"trials": 2, "t_max": 4},
    "sweep": {"problem.n": [12, 16], "exchange.t_com": [0.2, 1]},
}
BOARD_SWEEP = {  # Its defaults have changed since.
    "problem": {"kind": "queens"},
    "dynamics": {"kind": "cim"},
    "run": {"trials": 2, "t_max": 4},
    "sweep": {"problem.n": [5]},
}
QUIET_SWEEP = {  # It leaves no default open that has changed since.
    "problem": {"kind": "maxcut", "distribution": "pm1", "degree": 3},
    "dynamics": {"kind": "hopfield", "beta": 2},
    "run": {"trials": 2, "t_max": 4, "dt": 0.01},
    "sweep": {"problem.n": [12]},
}


def store_run(name):
    """Both stopped at the ranks' second meeting and uninterrupted, in two modules unless it has others."""
    settings = {"modules": {"count": 2}} | STARTED_WITH[name]
    meetings = []

    def stop_at_the_second(progress):
        meetings.append(progress)
        if len(meetings) == 2:
            os.kill(os.getpid(), signal.SIGUSR1)

    mfsim.run(settings, out=f"uninterrupted/{name}.h5")
    with suppress(mfsim.Interrupted):
        often = {"output.checkpoint_every": 1e-9}
        mfsim.run(settings, often, out=f"interrupted/{name}.h5", progress=stop_at_the_second)


if __name__ == "__main__":
    for folder in "interrupted", "uninterrupted":
        Path(folder).mkdir(exist_ok=True)
    for name in sys.argv[1:]:
        store_run(name)
