"""What bisection and partition share: how the parts are kept even, and how they are annealed."""

import dataclasses
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from mfsim.network import Groups, Influence, Multipliers, Network, Outputs
from mfsim.network.terms.gains import Gains
from mfsim.network.terms.multipliers import Walls
from mfsim.problems.base import Defaults, ScoredByParts, Trait, Use
from mfsim.problems.graphs import Drawing, GraphInstance, GraphProblem
from mfsim.problems.overtime import Overtime, WithOvertime
from mfsim.problems.scoring import Scoring, Sites
from mfsim.problems.split import Split
from mfsim.problems.tuning import schedule

_USED_SLACK = 0.7  # of the allowed imbalance; the rest is left for fluctuations
_LEAST_PULL = 1.2  # in typical fields, on a network whose vertices have all gone to one part
_EMPTY_PART = 0.3  # the least pull of a part that has emptied, in typical fields


class Balance(NamedTuple):
    """Values for the settings of these names. A default `multiplier_rate` is yet to be scaled by the run's step."""

    balance_penalty: float
    multiplier_rate: float
    even_gain: bool

    def penalty(self, split: Split, outputs: Outputs) -> Groups:
        """The quadratic penalty on the sizes of the parts, which count in mean vertices."""
        copies = _neurons_a_vertex(split, outputs)
        labels = np.tile(np.arange(copies, dtype=np.int32), len(split.sizes))
        return Groups(labels, np.repeat(split.sizes, copies), weight=-self.balance_penalty / split.sizes.mean() ** 2)

    def influences(self, split: Split, outputs: Outputs, walls: Walls | None = None) -> list[Influence]:
        """The terms without an energy, which go last."""
        influences: list[Influence] = []
        if self.multiplier_rate or walls:
            swing, mean = outputs.high - outputs.low, split.sizes.mean()
            multipliers = Multipliers(
                self.penalty(split, outputs),
                goal=outputs.low * split.sizes.sum() + swing * split.share,
                slack=_USED_SLACK * swing * (split.capacity - split.share),
                limit=swing * mean,
                walls=walls,
                weight=self.multiplier_rate / mean**2,
            )
            influences.append(multipliers)
        if self.even_gain:
            influences.append(Gains(np.repeat(split.gains(), _neurons_a_vertex(split, outputs))))
        return influences


def _neurons_a_vertex(split: Split, outputs: Outputs) -> int:
    return split.parts if outputs is Outputs.POTTS else 1


class Balanced(GraphProblem):
    imbalance: float = Field(3.0, ge=0, description="By how many percent a part may exceed an even share.")
    balance_penalty: float | None = Field(
        None, ge=0, description="a, in units of the mean edge weight. Setting it gives the paper's plain annealing."
    )
    multiplier_rate: float | None = Field(
        None, ge=0, description="How far a part's Lagrange multiplier moves in a step while the part is too large."
    )
    even_gain: bool | None = Field(None, description="Divide each vertex's input by its relative degree.")
    settle_after: float | None = Field(
        None, ge=0, description="The time from which a trial is settled once it is in balance, with decided outputs."
    )
    penalty_growth: float | None = Field(
        None,
        ge=0,
        description="How fast a penalty on parts out of balance rises from then on, in typical fields a τ or a step.",
    )

    default_dynamics = "meanfield"

    @abstractmethod
    def network(self, split: Split, use: Use, balance: Balance) -> Network: ...

    @property
    def is_plain(self) -> bool:
        """Whether every aid is off unless it is set, as in the paper's annealing.

        That holds for a recorded config too, which sets all the aids that its run had.
        """
        return self.balance_penalty is not None

    def instance(self, drawing: Drawing, split: Split, use: Use) -> "Parts":
        usual = Balance(0.0, 0.0, even_gain=False) if self.is_plain else usual_balance(split, use, split.parts)
        balance = usual._replace(**self.model_dump(include=set(Balance._fields), exclude_none=True))
        return Parts(self.network(split, use, balance), drawing, split, use, balance, is_plain=self.is_plain)


def usual_balance(split: Split, use: Use, parts: int = 2) -> Balance:
    """The default aids, with the penalty that suits so many parts.

    That penalty only just cancels the pull towards one part, and keeps a small part from shrinking away under the
    tension of its border. More would overshoot wherever news of the sizes is late.
    """
    n = len(split.sizes)
    pull = max(_LEAST_PULL, _EMPTY_PART * parts) * split.field
    penalty = float(max(0, split.couplings.sum()) / n + pull) / n
    return Balance(penalty, tuning_for(use).multiplier_rate * split.field, even_gain=True)


class Tuning(NamedTuple):
    """The aids that suit one kind of dynamics. They were searched on random graphs, meshes and a graph with hubs.

    Vertices whose neighbours are evenly divided have the same input. Without noise they stay half way, or cross over
    together, so a dynamics that has none of its own is given some.
    """

    multiplier_rate: float  # in typical fields a unit of time; it must be slow beside the neurons' response
    last_penalty: float  # in typical fields
    lone_coupling: float = 0.0
    noise: float = 0.0
    check_every: float | None = None


def tuning_for(use: Use) -> Tuning:
    if Trait.MEAN_FIELD in use.traits and use.update == "delayed":
        return Tuning(multiplier_rate=0.0003, last_penalty=1.0)
    if Trait.MEAN_FIELD in use.traits:
        return Tuning(multiplier_rate=0.01, last_penalty=4.0)
    if Trait.SIGMOID in use.traits:
        return Tuning(multiplier_rate=0.03, last_penalty=4.0)
    if Trait.INERTIA in use.traits:
        return Tuning(multiplier_rate=0.0003, last_penalty=4.0, noise=0.05)
    if Trait.RAILS in use.traits:
        return Tuning(multiplier_rate=0.003, last_penalty=4.0, lone_coupling=0.3)
    if Trait.SAMPLING in use.traits:  # each sweep draws new sizes, which wander through balance unaided
        return Tuning(multiplier_rate=0.003, last_penalty=0.0, check_every=3)
    if Trait.AMPLITUDE_CONTROL in use.traits:  # a rising penalty would change its amplitudes, and not its signs
        return Tuning(multiplier_rate=0.003, last_penalty=0.0, lone_coupling=0.3, noise=0.4)
    return Tuning(multiplier_rate=0.006, last_penalty=8.0)


@dataclass
class Parts(GraphInstance, ScoredByParts, WithOvertime):
    network: Network
    drawing: Drawing
    split: Split
    use: Use
    balance: Balance
    objective_name: str = "cut"
    constrained: bool = True
    is_plain: bool = False
    other_settings: dict[str, float] = dataclasses.field(default_factory=dict)  # of the problem, as they were used

    def scoring(self, sites: Sites) -> Scoring:
        return self.split.scoring(sites)

    @property
    def has_overtime_by_default(self) -> bool:
        return not self.is_plain

    @property
    def last_penalty(self) -> float:
        return tuning_for(self.use).last_penalty

    def network_with(self, overtime: Overtime, step: float, origin: int) -> Network:
        balance = self.balance._replace(multiplier_rate=overtime.multiplier_rate or 0.0)
        walls = self._walls(overtime, step, origin)
        influences = balance.influences(self.split, self.network.outputs, walls)
        return replace(self.network, terms=(*self.network.summands, *influences))

    def _walls(self, overtime: Overtime, step: float, origin: int) -> Walls | None:
        """The penalty's energy is its height times the mean vertices by which a part is too large or too small."""
        if not overtime.penalty_growth:
            return None
        split, outputs = self.split, self.network.outputs
        swing = outputs.high - outputs.low
        unit = split.field / (swing**2 * split.sizes.mean())
        return Walls(
            room=swing * (split.capacity - split.share),
            low=outputs.low,
            high=outputs.high,
            first_step=(overtime.settle_after or 0.0) / step,
            rise=overtime.penalty_growth * unit * step,
            origin=origin,
        )

    def defaults(self) -> Defaults:
        searched = self._mean_field() if Trait.MEAN_FIELD in self.use.traits else self._other_dynamics()
        if not self.is_plain:
            searched["run"] = searched.get("run", {}) | {"stop": "settled"}
        return searched | {"problem": self.balance._asdict() | self.other_settings}

    def _mean_field(self) -> Defaults:
        late = self.use.update == "delayed"
        if self.balance.multiplier_rate:
            return {"dynamics": self._guided_mean_field(), "run": {"t_max": 4000 if late else 2000}}
        # Under the delayed update the last vertices flicker, and pause only for a few steps.
        run = {"t_max": 12_000, "check_every": 1} if late else {"t_max": 2000}
        return {"dynamics": self._plain_mean_field(), "run": run}

    def _other_dynamics(self) -> Defaults:
        if self.is_plain:
            return {}
        if Trait.SIGMOID in self.use.traits:
            return {"dynamics": self._annealed_sigmoid(), "run": {"dt": 0.05, "t_max": 300}}
        tuning = tuning_for(self.use)
        return {
            "dynamics": {"noise": tuning.noise} if tuning.noise else {},
            "run": {"check_every": tuning.check_every} if tuning.check_every else {},
        }

    def _gains(self) -> np.ndarray:
        return self.split.gains() if self.balance.even_gain else np.ones(len(self.split.sizes))

    def _highest_mode(self) -> float:
        return self.split.highest_mode(self._gains())

    def _plain_mean_field(self) -> dict[str, Any]:
        """Leaving w_ii out adds the penalty to every mode. Noise frees a vertex that the penalty holds undecided."""
        mode = self._highest_mode() + self.balance.balance_penalty
        critical = self.network.site / mode
        return {"beta": schedule(0.65 * critical, 25 * critical), "noise": schedule(0.11 * mode, 0.045 * mode)}

    def _guided_mean_field(self) -> dict[str, Any]:
        """γ below 0 keeps vertices mobile early on. Above 0 it decides those whose neighbours are evenly divided.

        Noise makes them decide one at a time, so that the multipliers can remove the last of the imbalance.
        With η = 1, the synchronous update would let the two colours of a mesh swap sides at every step, and
        vertices of high gain would overshoot the penalty together.
        """
        states, field, late = self.network.site, self.split.field, self.use.update == "delayed"
        halves = min(states, 2)  # two Potts states share the field that one spin has to itself
        mode = self._highest_mode()
        start = 1.1 * states / mode
        return {
            "beta": schedule(start, max(14 * halves / field, 2 * start)),
            "noise": schedule((0.16 if late else 0.35) * mode, 0.07 * field / halves),
            "gamma": schedule(0 if late else -0.25 * field, 0.75 * field),
            "eta": 0.7 / float(self._gains().mean()) if self.use.update == "synchronous" else 1.0,
        }

    def _annealed_sigmoid(self) -> dict[str, Any]:
        """The gain rises until all outputs are at their ends, since multipliers even out sums and not answers."""
        # A neuron with outputs from 0 to 1 has twice the field of a spin.
        mode, field = 2 * self._highest_mode(), 2 * self.split.field
        return {"beta": schedule(1.5 / mode, 10 / field), "noise": schedule(0.7 * mode, 0.2 * field)}
