"""What the engine asks of a dynamics.

A dynamics is a section of settings and a *rule*: a `@record` whose fields are floats named after
those settings (or `dt`), whose class attribute `variables` names a neuron's inner state, the
potential u first, and which has three methods on lanes:

- `start(x)` returns the output and the state of a neuron that begins at x;
- `step(field, x, state, xi)` returns the next output and state, where xi is a standard normal;
- `potential(x, state)` is the neuron's own part of the energy.

For Potts neurons, `step` returns a logit, and the site's outputs are their softmax.
"""

from abc import abstractmethod
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from pydantic import Field

from mfsim.dynamics.schedule import NotNegative, Parameter, Positive, Schedule, ends
from mfsim.lanes import Lanes
from mfsim.network import Outputs
from mfsim.settings import Section

__all__ = ["Dynamics", "Parameter", "Positive", "Relaxation", "State", "Update"]

State: TypeAlias = tuple[Lanes, ...]
Update: TypeAlias = Literal["synchronous", "asynchronous", "delayed"]


class Dynamics(Section):
    kind: str
    noise: NotNegative = Field(0.0, description="σ: each step adds σ √dt times a standard normal to u.")

    outputs: ClassVar[tuple[Outputs, ...]] = (Outputs.UNIT,)  # the neurons that it can drive, binary ones first
    discrete: ClassVar[bool] = False  # whether times count steps
    self_coupling: ClassVar[bool] = True  # whether a binary neuron hears its own output
    defaults: ClassVar[dict[str, dict[str, Any]]] = {}  # for other sections, by name

    @abstractmethod
    def rule(self, outputs: Outputs) -> Any:
        """The class of the rule for these neurons."""

    def traversal(self) -> Update:
        return "synchronous"

    def rest_time(self) -> float:
        """How long a network must stand still to count as settled."""
        return 1.0

    def halting_stability(self) -> float:
        """The χ past which a trial counts as settled, even while it moves."""
        return np.inf

    def instability(self, dt: float) -> str | None:
        """Why steps of this size must diverge, if they must."""
        return None

    def schedules(self) -> dict[str, Schedule]:
        return {name: value for name, value in self if isinstance(value, Schedule)}

    def values(self, name: str, times: np.ndarray) -> np.ndarray:
        """A parameter at these times."""
        value = getattr(self, name)
        return value.at(times) if isinstance(value, Schedule) else np.full(len(times), float(value))


class Relaxation(Dynamics):
    """Dynamics in which τ du/dt = −u + field."""

    tau: Positive = Field(1.0, description="τ: the time constant of u.")

    def rest_time(self) -> float:
        return ends(self.tau)[1]

    def instability(self, dt: float) -> str | None:
        tau = min(ends(self.tau))
        if dt < 2 * tau:
            return None
        return f"run.dt = {dt:g} is at least twice dynamics.tau = {tau:g}, so Euler's method cannot converge"
