"""One update rule a file."""

from mfsim.dynamics.base import Dynamics, Parameter, Positive, Scales, State, Trait
from mfsim.dynamics.schedule import Schedule, ends
from mfsim.settings import Registry

DYNAMICS = Registry[Dynamics](
    "dynamics",
    __name__,
    hopfield="hopfield:Hopfield",
    id="inverse_delayed:InverseDelayed",
    meanfield="meanfield:MeanField",
    bifurcation="bifurcation:Bifurcation",
)

__all__ = ["DYNAMICS", "Dynamics", "Parameter", "Positive", "Scales", "Schedule", "State", "Trait", "ends"]
