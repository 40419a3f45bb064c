"""One update rule a file."""

from mfsim.dynamics.base import Dynamics, Parameter, Positive, State
from mfsim.dynamics.hopfield import Hopfield
from mfsim.dynamics.inverse_delayed import InverseDelayed
from mfsim.dynamics.meanfield import MeanField
from mfsim.dynamics.schedule import Schedule
from mfsim.settings import Registry

DYNAMICS = Registry[Dynamics]("dynamics", Hopfield, InverseDelayed, MeanField)

__all__ = ["DYNAMICS", "Dynamics", "Parameter", "Positive", "Schedule", "State"]
