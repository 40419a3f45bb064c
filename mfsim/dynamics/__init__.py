"""One update rule a file."""

from mfsim.dynamics.base import Dynamics, Parameter, Positive, Scales, State, Trait, Update
from mfsim.dynamics.parameter import NotNegative, ends
from mfsim.dynamics.schedule import Schedule, ramp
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
    pbit="pbit:PBit",
    kuramoto="kuramoto:Kuramoto",
    cim="cim:Cim",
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
    "Update",
    "ends",
    "ramp",
]
