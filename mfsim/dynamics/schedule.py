"""Parameters that change with time."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from mfsim.settings import Section


class Schedule(Section):
    """A value that moves from one number to another, and then stays."""

    start: float = Field(alias="from", description="The value at time 0.")
    to: float = Field(description="The final value.")
    over: float | None = Field(None, gt=0, description="How long the change takes; by default the whole anneal.")
    every: float | None = Field(
        None,
        gt=0,
        exclude=True,
        description="Start again about this often, so that a whole number of changes fill `over`.",
    )
    shape: Literal["geometric", "linear"] = Field(
        "geometric",
        description="Equal ratios or equal differences. Linear by default if an end is not above 0.",
    )

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if self.shape == "geometric" and min(self.start, self.to) <= 0:
            if "shape" in self.model_fields_set:
                raise ValueError('a geometric schedule needs both ends above 0; use shape = "linear"')
            object.__setattr__(self, "shape", "linear")
        return self

    def at(self, times: np.ndarray) -> np.ndarray:
        assert self.over is not None, "a resolved config has every length"
        done = np.minimum(times / self.over, 1)
        if self.every:
            done = np.where(done < 1, times * max(self.over // self.every, 1) % self.over / self.over, 1)
        if self.shape == "linear":
            return self.start + (self.to - self.start) * done
        # Not NumPy's power, whose last bit follows the processor's vector width.
        return self.start * np.array([(self.to / self.start) ** share for share in np.ravel(done).tolist()]).reshape(
            np.shape(done)
        )


def ramp(start: float, to: float) -> Schedule:
    """A schedule of equal differences that lasts as long as the run."""
    return Schedule.model_validate({"from": start, "to": to, "shape": "linear"})
