"""How far p-bits in modules are from the Boltzmann distribution of 10 spins, in total variation."""

from itertools import product

import numpy as np

import mfsim
from benchmarks.common import table_header, table_row

SPINS, BETA, SAMPLES = 10, 0.6, 10**6
PERIODS = 0.2, 0.5, 1, 2, 4, 8


def distance(weights, modules, t_com):
    states = np.array(list(product([-1, 1], repeat=SPINS)))
    exact = np.exp(BETA * (states @ weights * states).sum(axis=1) / 2)
    run = mfsim.run(
        problem={"kind": "network", "weights": weights},
        dynamics={"kind": "pbit", "beta": BETA},
        modules={"count": modules},
        exchange={"t_com": t_com},
        run={"trials": SAMPLES, "t_max": 40, "check_every": 40},
    )
    counts = np.bincount((run.trials.solution[:] > 0) @ 2 ** np.arange(SPINS)[::-1], minlength=len(states))
    return np.abs(counts / SAMPLES - exact / exact.sum()).sum() / 2


if __name__ == "__main__":
    upper = np.triu(np.random.default_rng(0).normal(size=(SPINS, SPINS)), 1) / np.sqrt(SPINS)
    table_header("", "one module", *(f"two, T_com = {t_com:g}" if t_com == PERIODS[0] else t_com for t_com in PERIODS))
    cases = (1, 1), *((2, t_com) for t_com in PERIODS)
    table_row("distance", *(f"{distance(upper + upper.T, *case):.3f}" for case in cases))
