"""The sections that every run has. Each problem and each dynamics brings its own."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator, TypeAdapter

from mfsim.exchange.links import LINK_RULES, LinkRule
from mfsim.problems.inputs import Numbers
from mfsim.settings import CHANGES_NO_RESULT, Data, Section, word_or_data


class Modules(Section):
    count: int | None = Field(None, ge=1, description="By default what the layout implies, else the number of ranks.")
    layout: Annotated[Any, BeforeValidator(word_or_data)] = Field(
        "blocks",
        description="Each neuron's module, or a [layout's name](models.md#modules-and-ranks).",
    )
    per_rack: int | None = Field(
        None, ge=1, description="This many consecutive modules share a rack, and `[exchange.far]` joins the racks."
    )


def _phases(value: Any) -> Any:
    if value is None or (isinstance(value, str) and (value := value.lower()) in ("common", "even", "random")):
        return value
    fractions = np.asarray(value if isinstance(value, list | tuple | np.ndarray) else [None])
    if fractions.ndim != 1 or fractions.dtype.kind not in "iuf" or not ((fractions >= 0) & (fractions < 1)).all():
        raise ValueError(f"give 'common', 'even', 'random' or a list of fractions from 0 to below 1, not {value!r:.80}")
    return tuple(fractions.tolist())


def _link_rule(value: Any) -> Any:
    if value is None or isinstance(value, LinkRule):
        return value
    return LINK_RULES.parse({"kind": value} if isinstance(value, str) else value)


class Far(Section):
    """The links between racks. What is left out is as in `[exchange]`."""

    t_com: float | None = Field(None, ge=0)
    delay: int | None = Field(None, ge=0, le=10_000)
    bits: int | None = Field(None, ge=1, le=16)
    phases: Annotated[str | tuple[float, ...] | None, BeforeValidator(_phases)] = None
    damping: float | None = Field(None, ge=0, lt=1)
    loss: float | None = Field(None, ge=0, le=1)
    rule: Annotated[LinkRule | None, BeforeValidator(_link_rule)] = None


class Exchange(Section):
    t_com: float = Field(
        0.0,
        ge=0,
        description="T_com, the time between exchanges, in whole steps; 0 is the unsplit network.",
    )
    order: Literal["concurrent", "sequential"] = Field(
        "concurrent",
        description="`sequential`: in index order, each module advances T_com from the newest outputs.",
    )
    delay: int = Field(0, ge=0, le=10_000, description="Periods by which θ^ex arrives late.")
    bits: int | None = Field(
        None,
        ge=1,
        le=16,
        description="1 to 16. Other modules see each output as the nearest of 2^bits even levels, ends included.",
    )
    phases: Annotated[str | tuple[float, ...], BeforeValidator(_phases)] = Field(
        "common",
        description="When in the period each module publishes: `common`, `even`, `random`, or a list of fractions.",
    )
    damping: float = Field(0.0, ge=0, lt=1, description="The share of its old value that a published output keeps.")
    loss: float = Field(0.0, ge=0, le=1, description="The chance that nobody hears a module's publication.")
    rule: Annotated[LinkRule | None, BeforeValidator(_link_rule)] = Field(
        None, description="A plugin's [link rule](exchange.md#your-own-link-rule): its kind, or a table with `kind`."
    )
    far: Far | None = Field(
        None,
        description="A table of any of `t_com`, `delay`, `bits`, `phases`, `damping`, `loss` and `rule`, for the links "
        "between racks. The rest are as within one.",
    )
    stagger: Annotated[bool | None, CHANGES_NO_RESULT] = Field(
        None,
        description="Compute some trials while others are in transit; by default where it pays. Changes no result.",
    )
    transport: Annotated[Literal["shared", "messages"], CHANGES_NO_RESULT] = Field(
        "shared", description="Ranks of one host exchange through shared memory, or by plain MPI. Changes no result."
    )

    def plain(self) -> Self:
        """Exact, and at every step."""
        return self.model_validate({"transport": self.transport})

    def levels(self, modules: int, per_rack: int | None) -> list[Self]:
        """The settings of the near links and, if there are several racks, of the far ones."""
        if modules == 1:
            return [self.plain()]
        far = {name: value for name, value in self.far or () if value is not None}
        return [self, self.model_copy(update=far)] if per_rack and per_rack < modules else [self]


class Device(Section):
    weight_bits: int | None = Field(
        None, ge=1, le=32, description="Round each weight to a sign and even steps up to the largest, 0 included."
    )
    weight_spread: float = Field(0.0, ge=0, description="Then multiply it by 1 plus this times a standard normal.")
    bias_bits: int | None = Field(None, ge=1, le=32, description="The same for the biases, up to the largest of them.")
    bias_spread: float = Field(0.0, ge=0, description="The same for the biases.")
    seed: int = Field(0, ge=0, description="Fixes these flaws, and the spreads of the dynamics' parameters.")


class Input(Section):
    values: Annotated[Numbers, PlainValidator(Numbers.of)] = Field(
        description="(times, N) values, or (times,) for all neurons alike. After the last, the input is 0."
    )
    every: float = Field(gt=0, description="How long each row is held. The default `dt` and `t_max` follow it.")

    @property
    def duration(self) -> float:
        return self.every * len(self.values.array)


class RunSection(Section):
    trials: int = Field(64, ge=1, le=10**9, description="Independent starts.")
    t_max: float = Field(100.0, gt=0, description="When a trial ends at the latest.")
    dt: float = Field(0.01, gt=0, description="The step.")
    seed: int = Field(0, ge=0, description="Fixes the starting states and the noise.")
    stop: Literal["settled", "solved", "never"] = Field("settled", description="What ends a trial before `t_max`.")
    check_every: float = Field(1.0, gt=0, description="When answers are checked and the stop rule is applied.")
    precision: Literal["float32", "float64"] = Field("float32", description="Of the state and the weights.")
    initial: Data = Field(
        None,
        description="Starting outputs: `[low, high]` to draw from, (N,) or (trials, N) values, or a run to go on from.",
    )
    input: Input | None = Field(None, description="Added to h over time; see below.")
    input_sampling: Literal["mean", "start"] = Field(
        "mean", description="What a step that spans several rows of the input gets: their mean over it, or the first."
    )


_SOME = TypeAdapter(tuple[int, ...], config={"defer_build": True})


def _all_or_some(value: Any) -> Any:
    return "all" if isinstance(value, str) and value.lower() == "all" else _SOME.validate_python(value)


class Output(Section):
    sample_every: float = Field(1.0, gt=0, description="The spacing of the traces. Changes no result.")
    traced_trials: int = Field(16, ge=0, description="How many trials have their energy and stability traced.")
    neurons: Annotated[tuple[int, ...] | Literal["all"], PlainValidator(_all_or_some)] = Field(
        (), description="Also trace x, θ^ex and every state variable of these neurons."
    )
    distance: bool = Field(
        False,
        description="Also run each trial unsplit, with the same start and noise, and trace how far apart they are.",
    )
    final_state: bool = Field(False, description="Keep every trial's whole last state, for a later run to go on from.")
    checkpoint_every: Annotated[float, CHANGES_NO_RESULT] = Field(
        300.0, gt=0, description="Seconds between checkpoints, at the least."
    )


SECTIONS: dict[str, type[Section]] = {
    "device": Device,
    "modules": Modules,
    "exchange": Exchange,
    "run": RunSection,
    "output": Output,
}

# The dotted names of the settings that decide only how a run is carried out.
CHANGING_NO_RESULT = frozenset(
    f"{name}.{key}" for name, section in SECTIONS.items() for key in section.changing_no_result()
)


def home_of(setting: str) -> str | None:
    """A hint for a setting that is spelt right, but stands in the wrong section."""
    homes = [name for name, section in SECTIONS.items() if setting in section.model_fields]
    return f"Did you mean '{homes[-1]}.{setting}'?" if homes else None
