"""What the engine asks of a problem."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Flag, auto
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from mfsim.errors import InputError
from mfsim.memory import require_memory
from mfsim.network import Network, Outputs
from mfsim.network.scales import Scales
from mfsim.problems.scoring import RUNAWAY, VALID, Scoring, Sites, WholeScorer
from mfsim.settings import Section

Defaults: TypeAlias = dict[str, dict[str, Any]]  # section -> setting -> value

MOST_NEURONS = 10**9
_BYTES_A_NEURON = 250


class Trait(Flag):
    """What a dynamics can promise of its equation and its settings. It then gets the values that problems have had
    searched for that equation, in place of those that it derives from the network's scales."""

    NONE = 0
    SIGMOID = auto()  # τ du/dt = −u + field + noise, and at rest x = (tanh βu + 1) / 2: `beta`, `noise`
    NEGATIVE_RESISTANCE = auto()  # and x lags behind u, and pushes itself away from ½: `tau_x`, `alpha`
    MEAN_FIELD = auto()  # outputs are thermal means: `beta`, `gamma`, `eta`, `noise`, `update`, `halt`
    INERTIA = auto()  # outputs have momentum, and the default step follows the stiffest mode
    RAILS = auto()  # dx/dt = c · field + noise, between rails at ±1: `coupling`, `noise`
    SAMPLING = auto()  # each update draws an output anew, from its Boltzmann distribution
    AMPLITUDE_CONTROL = auto()  # feedback evens out the outputs' amplitudes, whose signs are the answer: `noise`


@dataclass(frozen=True)
class Use:
    """What a problem may know of the dynamics that will run it."""

    dynamics: str  # its name, for messages
    outputs: tuple[Outputs, ...]  # the neurons that it can drive, binary ones first
    self_coupling: bool
    update: str
    traits: Trait = Trait.NONE

    def choose(self, problem: str, *offered: Outputs) -> Outputs:
        """The first of the offered kinds of neuron that the dynamics can drive."""
        for outputs in offered:
            if outputs in self.outputs:
                return outputs
        needs = " or ".join(outputs.name.lower() for outputs in offered)
        raise InputError(
            f"dynamics.kind = '{self.dynamics}' cannot run problem.kind = '{problem}', which needs {needs} neurons. "
            "Leave dynamics.kind out to get one that can."
        )

    def binary(self, network: Network) -> Network:
        """A network of 0/1 neurons or spins, in the coding of the dynamics."""
        network = network if self.self_coupling else network.without_diagonal()
        return network.recoded(self.outputs[0])


class Verdict(NamedTuple):
    """The verdict on each of several answers."""

    objective: np.ndarray  # float64, in the instance's own units and sign
    valid: np.ndarray  # whether the answer meets every constraint
    diverged: np.ndarray | None = None

    @classmethod
    def of(cls, objective: np.ndarray, outcome: np.ndarray) -> "Verdict":
        """The verdict that a scorer's objective and outcome mean."""
        return cls(objective, outcome == VALID, outcome == RUNAWAY)


class Instance(ABC):
    """One instance, ready to run.

    *Answers* are arrays with a column for each trial. They have a row for each neuron, holding 1 where its output
    is above the middle of its range and else 0; for Potts neurons, a row for each site with the index of its largest
    output; for real neurons, the outputs themselves.
    """

    network: Network
    objective_name: str = "objective"
    maximize: bool = False
    defines_success: bool = True  # whether a valid answer is a success even without a target
    constrained: bool = False  # whether only valid answers are worth reporting
    divergence: str = "the state grew without bound; try a smaller run.dt"

    @abstractmethod
    def judge(self, answers: np.ndarray) -> Verdict:
        """Check answers against the instance itself, in float64 or integers."""

    def solutions(self, answers: np.ndarray) -> np.ndarray:
        """Answers in the user's terms, with a row for each trial."""
        return answers.T.astype(np.int8 if answers.dtype == np.uint8 else np.int32)

    @property
    def answers_an_entry(self) -> int | None:
        """How many consecutive answers make one entry of a solution, if `solutions` can take them a few at a time."""
        return None

    def defaults(self) -> Defaults:
        """Settings that suit this instance, for those that the user left out. The dynamics derives the rest."""
        return {}

    @cached_property
    def scales(self) -> Scales:
        """What the dynamics derives its defaults from. They are estimated once, for all the points of a sweep."""
        return self.estimate_scales()

    def estimate_scales(self) -> Scales:
        return Scales(self.network)

    def picture(self) -> dict[str, np.ndarray]:
        """What a report needs, beyond the config, to draw a solution."""
        return {}


class ScoredByParts(Instance):
    """An instance whose answers are scored inside the compiled loop, each module's by the rank that holds it."""

    @abstractmethod
    def scoring(self, sites: Sites) -> Scoring:
        """The scoring of this rank's sites."""

    @property
    def answers_an_entry(self) -> int | None:
        return 1 if self.network.outputs is Outputs.POTTS else self.network.site

    @cached_property
    def _whole(self) -> WholeScorer:
        potts = self.network.outputs is Outputs.POTTS
        return WholeScorer(self.scoring, self.network.size // (self.network.site if potts else 1))

    def judge(self, answers: np.ndarray) -> Verdict:
        return Verdict.of(*self._whole(answers))


class Problem(Section):
    kind: str
    coupling: Literal["structured", "dense"] = Field(
        "structured", description="`dense` holds W as a plain matrix, as the papers do."
    )
    target: float | None = Field(None, description="The objective that a trial must reach to count as a success.")

    default_dynamics: ClassVar[str] = "hopfield"

    @abstractmethod
    def build(self, use: Use) -> Instance: ...


def check_size(neurons: int, setting: str) -> None:
    """Refuse a network whose description alone cannot fit, before it is built."""
    require_memory(neurons * _BYTES_A_NEURON, f"{setting}: a network of {neurons:,} neurons", "Make it smaller.")
    check_limit(neurons, setting)


def check_limit(neurons: int, setting: str) -> None:
    """Refuse a network that is too large even to be built a share at a time."""
    if neurons > MOST_NEURONS:
        raise InputError(f"{setting} gives {neurons:,} neurons; the limit is {MOST_NEURONS:,}")
