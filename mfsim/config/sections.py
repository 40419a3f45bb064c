"""The sections that every run has. Each problem and each dynamics brings its own."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from mfsim.settings import Data, Section, word_or_data


class Modules(Section):
    count: int | None = Field(None, ge=1, description="By default what the layout implies, else the number of ranks.")
    layout: Annotated[Any, BeforeValidator(word_or_data)] = Field(
        "blocks",
        description="`blocks`; on a board `CxR`, `rows` or `columns`; `metis`; `potts`; or each neuron's module.",
    )


class Exchange(Section):
    t_com: float = Field(
        0.0, ge=0, description="T_com, taken as max(1, round(t_com/dt)) steps; 0 is the unsplit network."
    )
    order: Literal["concurrent", "sequential"] = Field(
        "concurrent",
        description="`sequential`: in index order, each module advances T_com from the newest outputs.",
    )
    delay: int = Field(0, ge=0, le=10_000, description="Exchanges by which θ^ex arrives late.")
    bits: Literal[1, 2, 4, 8, 16] | None = Field(
        None, description="Other modules see each output as the nearest of 2^bits even levels, ends included."
    )
    stagger: bool | None = Field(
        None,
        description="Compute some trials while others are in transit; by default where it pays. Changes no result.",
    )
    transport: Literal["shared", "messages"] = Field(
        "shared", description="Ranks of one host exchange through shared memory, or by plain MPI. Changes no result."
    )


class Run(Section):
    trials: int = Field(64, ge=1, le=10**9, description="Independent starts.")
    t_max: float = Field(100.0, gt=0, description="When a trial ends at the latest.")
    dt: float = Field(0.01, gt=0, description="The step.")
    seed: int = Field(0, ge=0, description="Fixes the starting states and the noise.")
    stop: Literal["settled", "solved", "never"] = Field("settled", description="What ends a trial before `t_max`.")
    check_every: float = Field(1.0, gt=0, description="When answers are checked and the stop rule is applied.")
    precision: Literal["float32", "float64"] = Field("float32", description="Of the state and the weights.")
    initial: Data = Field(
        None, description="Starting outputs: `[low, high]` to draw from, or (N,) or (trials, N) values."
    )


class Output(Section):
    sample_every: float = Field(1.0, gt=0, description="The spacing of the traces. Changes no result.")
    traced_trials: int = Field(16, ge=0, description="How many trials have their energy and stability traced.")
    neurons: tuple[int, ...] = Field((), description="Also trace x, u and θ^ex of these neurons.")
    final_state: bool = Field(False, description="Keep every trial's last outputs.")
    checkpoint_every: float = Field(300.0, gt=0, description="Seconds between checkpoints, at the least.")


SECTIONS: dict[str, type[Section]] = {"modules": Modules, "exchange": Exchange, "run": Run, "output": Output}


def home_of(setting: str) -> str | None:
    """A hint for a setting that is spelt right, but stands in the wrong section."""
    homes = [name for name, section in SECTIONS.items() if setting in section.model_fields]
    return f"Did you mean '{homes[0]}.{setting}'?" if homes else None
