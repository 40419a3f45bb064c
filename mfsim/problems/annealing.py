"""Defaults for any binary network, which follow the scale of its weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from mfsim.network import Network, Outputs
from mfsim.problems.base import Defaults, Use

_LANCZOS_STEPS = 24
_LONGEST_DELAY = 250  # past which a delayed run is taken to be cut into modules


@dataclass(frozen=True)
class Spectrum:
    """Estimates for a symmetric matrix."""

    lowest: float
    highest: float
    spread: float  # the root mean square of the eigenvalues, and of the field of random spins

    @classmethod
    def of(cls, multiply: Callable[[np.ndarray], np.ndarray], size: int) -> "Spectrum":
        """By a fixed number of Lanczos steps, which cannot fail to converge and are good to a few percent."""
        vector, previous = np.random.default_rng(0).normal(size=size), np.zeros(size)
        vector /= linalg.norm(vector)
        diagonal, beside = [], [0.0]
        for _ in range(min(size, _LANCZOS_STEPS)):
            image = multiply(vector)
            diagonal.append((vector * image).sum())  # not BLAS, whose sum follows its thread count
            rest = image - diagonal[-1] * vector - beside[-1] * previous
            beside.append(linalg.norm(rest))
            if beside[-1] <= 1e-9 * linalg.norm(image):
                break
            vector, previous = rest / beside[-1], vector
        values = linalg.eigvalsh_tridiagonal(diagonal, beside[1:-1])
        return cls(float(values[0]), float(values[-1]), float(np.hypot(diagonal[0], beside[1])))


def schedule(start: float, to: float, **more: Any) -> dict[str, Any]:
    """It lasts as long as the run, whatever t_max the user chooses."""
    return {"from": float(start), "to": float(to), **more}


def annealing_steps(steps: float, sites: int, use: Use) -> int:
    """The delayed update hears from site n only after n steps, so it needs longer for the same progress."""
    return round(steps * max(1, min(sites, _LONGEST_DELAY) / 25) if use.update == "delayed" else steps)


def annealing_defaults(network: Network, use: Use) -> Defaults:
    if use.dynamics not in ("meanfield", "hopfield", "id", "bifurcation"):
        return {}
    spectrum = Spectrum.of(network.multiply, network.size)
    undecided = network.bias + network.multiply(np.full(network.size, network.outputs.middle))
    swing = 1.0 if network.outputs is Outputs.SPIN else 0.5
    field = float(np.hypot(swing * spectrum.spread, linalg.norm(undecided) / np.sqrt(network.size))) or 1.0
    if use.dynamics == "meanfield":
        return _mean_field(spectrum, field, network.size, use)
    if use.dynamics == "bifurcation":
        return _bifurcation(spectrum, field)
    return _analogue(spectrum, field, use)


def _mean_field(spectrum: Spectrum, field: float, size: int, use: Use) -> Defaults:
    """Undecided spins lose their stability at the critical β = 1/λ_max.

    Just below it they forget their start, so a little noise keeps the trials apart.
    """
    critical = 1 / max(spectrum.highest, field / 10)
    return {
        "dynamics": {"beta": schedule(critical, 30 * critical), "noise": schedule(0.1 / critical, 0)},
        "run": {"t_max": annealing_steps(1000, size, use)},
    }


def _analogue(spectrum: Spectrum, field: float, use: Use) -> Defaults:
    """A gain that saturates the outputs, but under which Euler's method follows the stiffest mode at dt = 0.01."""
    unit = max(min(field, spectrum.highest) if spectrum.highest > 0 else field, -spectrum.lowest / 10)
    if use.dynamics == "hopfield":
        return {"dynamics": {"beta": 5 / unit}}
    # α is just past the onset of negative damping: without a negative w_ii, more of it only makes neurons stick.
    return {"dynamics": {"beta": 10 / unit, "alpha": 0.25 * unit, "tau_x": 0.02 * unit}}


def _bifurcation(spectrum: Spectrum, field: float) -> Defaults:
    """c₀ as Goto and others have it, and nine tenths of the longest step that the stiffest mode allows."""
    c0, stiffness = 0.5 / field, max(0.0, -spectrum.lowest)
    return {"dynamics": {"c0": c0, "stiffness": stiffness}, "run": {"dt": 1.8 / float(np.sqrt(1 + c0 * stiffness))}}
