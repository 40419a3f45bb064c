"""How good must a machine's weights be, and how often must its chips exchange? The cut as a share of the ideal one."""

import numpy as np

import mfsim

rng = np.random.default_rng(0)
edges = np.triu(rng.normal(size=(400, 400)) * (rng.random((400, 400)) < 0.05), 1)
machine = {
    "problem": {"kind": "maxcut", "file": edges + edges.T},
    "dynamics": {"kind": "brim"},
    "modules": {"count": 4},
}


def mean_cut(**settings):
    """Judged on the true weights, whatever the device makes of them."""
    return mfsim.run(machine, **settings).trials.objective.mean()


ideal, periods = mean_cut(), (0.1, 2, 8)
print("bits  spread", *(f"T_com = {t_com:<3}" for t_com in periods), sep="  ")
for bits in 8, 4, 3, 2:
    for spread in 0, 0.1, 0.3:
        device = {"weight_bits": bits, "weight_spread": spread}
        shares = (mean_cut(device=device, exchange={"t_com": t_com}) / ideal for t_com in periods)
        print(f"{bits:4}  {spread:6}", *(f"{share:11.1%}" for share in shares), sep="  ")
