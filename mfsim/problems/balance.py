"""What bisection and partition share: how the parts are kept even, and how they are annealed."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from mfsim.network import Groups, Influence, Multipliers, Network, Outputs
from mfsim.network.gains import Gains
from mfsim.problems.base import Defaults, ScoredByParts, Trait, Use
from mfsim.problems.graphs import Drawing, GraphInstance, GraphProblem
from mfsim.problems.scoring import Scoring, Sites
from mfsim.problems.split import Split
from mfsim.problems.tuning import schedule

_USED_SLACK = 0.7  # of the allowed imbalance; the rest is left for fluctuations
_FIRMER = 30  # of the penalty, to hold parts that swing; searched on random graphs and grids


class Balance(NamedTuple):
    """The settings of these names, with none left open."""

    balance_penalty: float
    multiplier_rate: float
    even_gain: bool

    def terms(self, split: Split, outputs: Outputs) -> tuple[Groups, list[Influence]]:
        """The penalty, and the terms without an energy that go last. Sizes count in mean vertices."""
        copies, mean = split.parts if outputs is Outputs.POTTS else 1, split.sizes.mean()
        labels = np.tile(np.arange(copies, dtype=np.int32), len(split.sizes))
        groups = Groups(labels, np.repeat(split.sizes, copies), weight=-self.balance_penalty / mean**2)
        last: list[Influence] = []
        if self.multiplier_rate:
            swing = outputs.high - outputs.low
            goal = outputs.low * split.sizes.sum() + swing * split.share
            slack = _USED_SLACK * swing * (split.capacity - split.share)
            last.append(Multipliers(groups, goal, slack, swing * mean, weight=self.multiplier_rate / mean**2))
        if self.even_gain:
            last.append(Gains(np.repeat(split.gains(), copies)))
        return groups, last


class Balanced(GraphProblem):
    imbalance: float = Field(3.0, ge=0, description="By how many percent a part may exceed an even share.")
    balance_penalty: float | None = Field(
        None, ge=0, description="a, in units of the mean edge weight. Setting it gives the paper's plain annealing."
    )
    multiplier_rate: float | None = Field(
        None, ge=0, description="How far a part's Lagrange multiplier moves in a step while the part is too large."
    )
    even_gain: bool | None = Field(None, description="Divide each vertex's input by its relative degree.")

    default_dynamics = "meanfield"

    @abstractmethod
    def network(self, split: Split, use: Use, balance: Balance) -> Network: ...

    def instance(self, drawing: Drawing, split: Split, use: Use) -> "Parts":
        plain = self.balance_penalty is not None
        usual = Balance(0.0, 0.0, even_gain=False) if plain else usual_balance(split, use)
        balance = usual._replace(**self.model_dump(include=set(Balance._fields), exclude_none=True))
        return Parts(self.network(split, use, balance), drawing, split, use, balance)


def usual_balance(split: Split, use: Use) -> Balance:
    """The penalty only just cancels the pull towards one part: more overshoots wherever news of the sizes is late."""
    n = len(split.sizes)
    penalty = float(max(0, split.couplings.sum()) / n + 1.2 * split.field) / n
    if Trait.INERTIA in use.traits:
        penalty *= _FIRMER
    prompt = Trait.MEAN_FIELD in use.traits and use.update != "delayed"
    return Balance(penalty, (0.01 if prompt else 0.0003) * split.field, even_gain=True)


@dataclass
class Parts(GraphInstance, ScoredByParts):
    network: Network
    drawing: Drawing
    split: Split
    use: Use
    balance: Balance
    objective_name: str = "cut"
    constrained: bool = True

    def scoring(self, sites: Sites) -> Scoring:
        return self.split.scoring(sites)

    def defaults(self) -> Defaults:
        used = {"problem": self.balance._asdict()}
        if Trait.MEAN_FIELD not in self.use.traits:
            return used
        split = self.split
        mode = split.highest_mode(split.gains() if self.balance.even_gain else np.ones(len(split.sizes)))
        guided = bool(self.balance.multiplier_rate)
        steps = 2000 if self.use.update != "delayed" else 4000 if guided else 12_000
        run = {"t_max": steps}
        if self.use.update == "delayed" and not guided:  # the last vertices flicker, and pause only for a few steps
            run["check_every"] = 1
        return used | {"dynamics": self._guided(mode) if guided else self._plain(mode), "run": run}

    def _plain(self, mode: float) -> dict[str, Any]:
        """Leaving w_ii out adds the penalty to every mode. Noise frees a vertex that the penalty holds undecided."""
        mode += self.balance.balance_penalty
        critical = self.network.site / mode
        return {"beta": schedule(0.65 * critical, 25 * critical), "noise": schedule(0.11 * mode, 0.045 * mode)}

    def _guided(self, mode: float) -> dict[str, Any]:
        """γ below 0 keeps vertices mobile early on. Above 0 it decides those whose neighbours are evenly divided.

        Noise makes them decide one at a time, so that the multipliers can remove the last of the imbalance.
        """
        states, field, late = self.network.site, self.split.field, self.use.update == "delayed"
        halves = min(states, 2)  # two Potts states share the field that one spin has to itself
        start = 1.1 * states / mode
        return {
            "beta": schedule(start, max(14 * halves / field, 2 * start)),
            "noise": schedule((0.16 if late else 0.35) * mode, 0.07 * field / halves),
            "gamma": schedule(0 if late else -0.25 * field, 0.75 * field),
        }
