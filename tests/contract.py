"""One small run in modules for each registered dynamics."""

from pathlib import Path

import numpy as np

from mfsim.config import Config
from mfsim.dynamics import DYNAMICS
from tests.support import EXACT, random_network

PLUGIN = Path(__file__).parents[1] / "examples" / "plugin.py"
KINDS = [kind for kind in DYNAMICS.kinds if DYNAMICS[kind].__module__.startswith("mfsim.")] + ["oscillators"]
SIZE = 23
NETWORK = random_network(SIZE, 0.15, symmetric=True)
DRIVE = np.random.default_rng(0).normal(size=(3, SIZE)) / 3


def _tables(kind):
    return {"plugins": [PLUGIN], "problem": NETWORK, "dynamics": {"kind": kind}}


def gain_of(kind):
    return Config.parse(_tables(kind)).dynamics.gain_setting


def tick_of(kind):
    return 1 if Config.parse(_tables(kind)).dynamics.discrete else 0.02


def settings_of(kind, steps=20):
    """With a value by neuron and an input always, so that all tests of one kind share one kernel."""
    tick = tick_of(kind)
    return _tables(kind) | {
        "dynamics": {"kind": kind, "noise": [0.0] * SIZE},
        "modules": {"count": 4},
        "exchange": {"t_com": 3 * tick},
        "run": EXACT
        | {
            "trials": 8,
            "dt": 0.02,
            "t_max": steps * tick,
            "check_every": 10 * tick,
            "input": {"values": DRIVE, "every": 5 * tick},
        },
        "output": {"neurons": "all", "sample_every": 10 * tick},
    }
