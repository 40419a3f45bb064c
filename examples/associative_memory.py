"""A Hopfield associative memory in eight modules: how stale may θ^ex be before recall fails?

python examples/associative_memory.py
"""

import numpy as np

import mfsim

rng = np.random.default_rng(0)
size, trials = 400, 200
patterns = rng.choice([-1, 1], (24, size))

# Hebb's rule for spins s = 2x − 1, written for outputs x between 0 and 1.
hebb = patterns.T @ patterns / size
np.fill_diagonal(hebb, 0)
memory = {"kind": "network", "weights": 2 * hebb, "bias": -hebb.sum(axis=1)}

# Each trial starts from the first pattern with 35% of its spins flipped.
cues = patterns[0] * np.where(rng.random((trials, size)) < 0.35, -1, 1)

for t_com in 0, 0.3, 1, 3, 10:
    run = mfsim.run(
        problem=memory,
        dynamics={"kind": "hopfield", "beta": 10},
        modules={"count": 8},
        exchange={"t_com": t_com},
        run={"trials": trials, "initial": 0.5 + 0.4 * cues},
        output={"final_state": True},
    )
    overlap = (2 * run.trials.x - 1) @ patterns[0] / size
    print(f"T_com = {t_com:<4} recalled in {np.mean(overlap > 0.95):.0%} of trials, {run.exchanges} exchanges at most")
