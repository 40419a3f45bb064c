"""A Hopfield memory's capacity: started near a pattern, it stays there up to about 0.14 patterns a neuron."""

import numpy as np

import mfsim

size, rng, cases = 500, np.random.default_rng(0), []
for load in [0.05, 0.1, 0.14, 0.18, 0.25] * 12:  # twelve memories at each load, whose first pattern is all +1
    patterns = np.vstack([np.ones(size), rng.choice([-1, 1], (round(load * size) - 1, size))])
    cases.append({"name": load, "problem.weights": patterns.T @ patterns / size})  # Hebb's rule
recall = {"problem.kind": "network", "dynamics.kind": "meanfield", "dynamics.beta": 50, "run.initial": [0, 1]}
sweep = mfsim.sweep(recall, sweep={"cases": cases, "average": ["problem.weights"]})
sweep.add_column("overlap", lambda run: run.trials.solution.mean(axis=1))
for row in sweep.pooled.table:
    print(f"load {row['case']:<4}  overlap {row['overlap']:.2f}, {row['overlap_low']:.2f} to {row['overlap_high']:.2f}")
