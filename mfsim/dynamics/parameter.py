"""The forms of a parameter: a number, a schedule, a value for each neuron, or a seeded spread around a mean.

In each form, it is a function of time that all neurons share, times a factor of each neuron's own.
"""

from collections.abc import Mapping
from contextlib import suppress
from math import exp, log1p, sqrt
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import AfterValidator, Field, PlainValidator, TypeAdapter

from mfsim.dynamics.schedule import Schedule
from mfsim.lanes import fixed_normal
from mfsim.problems.inputs import Numbers
from mfsim.settings import Section

_WIDEST = 4.0  # standard deviations at which a spread is cut off, so that steps can be made safe for every neuron
_NUMBER = TypeAdapter(Annotated[float, Field(allow_inf_nan=False)], config={"defer_build": True})


def _number_or_schedule(value: Any) -> float | Schedule:
    """Choose by the form of the value, so that an error speaks of that form alone."""
    return Schedule.model_validate(value) if isinstance(value, Mapping | Schedule) else _NUMBER.validate_python(value)


class Spread(Section):
    """Log-normal, so that no neuron's value changes its sign."""

    mean: Annotated[float | Schedule, PlainValidator(_number_or_schedule)] = Field(
        description="A number or a schedule."
    )
    spread: float = Field(
        ge=0, le=10, description="The standard deviation over the mean. `device.seed` fixes the draw."
    )

    def factor(self, normal: Any) -> Any:
        variance = log1p(self.spread**2)
        return np.exp(sqrt(variance) * np.clip(normal, -_WIDEST, _WIDEST)) * exp(-variance / 2)


Value: TypeAlias = float | Schedule | Spread | Numbers


def shared_part(value: Value) -> float | Schedule:
    return value.mean if isinstance(value, Spread) else 1.0 if isinstance(value, Numbers) else value


def own_part(value: Value, name: str, neurons: np.ndarray, seed: int) -> np.ndarray | None:
    """The factor of each of these neurons, or of padding, where they differ."""
    if isinstance(value, Spread):
        return value.factor(fixed_normal(seed, name, neurons))
    return value.array.take(neurons, mode="clip") if isinstance(value, Numbers) else None


def at(value: float | Schedule, times: np.ndarray) -> np.ndarray:
    return value.at(times) if isinstance(value, Schedule) else np.full(len(times), float(value))


def ends(value: Value) -> tuple[float, float]:
    """The first and the last value of a parameter. Where neurons differ, bounds on the least and the greatest."""
    if isinstance(value, Numbers):
        return value.extremes
    if isinstance(value, Spread):
        corners = np.outer(ends(value.mean), value.factor([-_WIDEST, _WIDEST]))
        return float(corners.min()), float(corners.max())
    return (value.start, value.to) if isinstance(value, Schedule) else (value, value)


def _by_form(value: Any) -> Value:
    if isinstance(value, Spread | Numbers):
        return value
    if isinstance(value, Mapping) and {str(key).lower() for key in value} & Spread.model_fields.keys():
        return Spread.model_validate(value)
    if isinstance(value, str):
        with suppress(ValueError):
            return _NUMBER.validate_python(value)
    is_file = isinstance(value, Path) or (isinstance(value, str) and Path(value).suffix != "")
    if is_file or isinstance(value, list | tuple) or np.ndim(value) > 0:
        return Numbers.of(value)
    return _number_or_schedule(value)


def _nominal(value: Value) -> tuple[float, float]:
    return ends(value.mean if isinstance(value, Spread) else value)


def _positive(value: Value) -> Value:
    if min(_nominal(value)) <= 0:
        raise ValueError(f"should be greater than 0, not {min(_nominal(value))}")
    return value


def _not_negative(value: Value) -> Value:
    if min(_nominal(value)) < 0:
        raise ValueError(f"should be 0 or more, not {min(_nominal(value))}")
    return value


Parameter = Annotated[Value, PlainValidator(_by_form)]
Positive = Annotated[Parameter, AfterValidator(_positive)]
NotNegative = Annotated[Parameter, AfterValidator(_not_negative)]
