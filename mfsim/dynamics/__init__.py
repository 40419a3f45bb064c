"""One update rule a file."""

from mfsim.dynamics.base import Dynamics, Parameter, Positive, Scales, State, Trait
from mfsim.dynamics.schedule import NotNegative, Schedule, ends, ramp
from mfsim.problems import Defaults
from mfsim.settings import Registry

DYNAMICS = Registry[Dynamics](
    "dynamics",
    __name__,
    hopfield="hopfield:Hopfield",
    id="inverse_delayed:InverseDelayed",
    meanfield="meanfield:MeanField",
    bifurcation="bifurcation:Bifurcation",
    brim="brim:Brim",
)

__all__ = [
    "DYNAMICS",
    "Defaults",
    "Dynamics",
    "NotNegative",
    "Parameter",
    "Positive",
    "Scales",
    "Schedule",
    "State",
    "Trait",
    "ends",
    "ramp",
]
