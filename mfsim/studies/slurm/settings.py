"""The [slurm] section."""

import re
from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field

from mfsim.errors import InputError
from mfsim.settings import Section

_PLACED = "each array asks for its own ranks; set slurm.ranks_per_node to place them"
_TAKEN = {
    **dict.fromkeys(("nodes", "ntasks", "ntasks-per-node"), _PLACED),
    **dict.fromkeys(("array", "chdir", "clusters", "wait", "wrap", "test-only"), "mfsim arranges the jobs itself"),
    "signal": "set slurm.save_ahead instead",
    "no-requeue": "set slurm.requeues = 0 instead",
}


class SlurmSettings(Section):
    ranks_per_node: int | None = Field(None, ge=1, description="By default Slurm places the ranks.")
    setup: str | list[str] = Field([], description="Shell lines that each job runs first, such as `module load`.")
    save_ahead: int = Field(60, ge=1, le=65535, description="Seconds before the time limit at which a job saves.")
    requeues: int = Field(100, ge=0, description="How often a task may requeue itself, for each of its points.")
    max_jobs: int | None = Field(None, ge=2, description="Array tasks in the queue, and the job that merges them.")
    max_running: int | None = Field(None, ge=1, description="Array tasks that run at once.")
    options: dict[str, str | bool] = Field({}, description="Every other key is an option of sbatch.")

    @classmethod
    def of(cls, section: Any) -> Self:
        if not isinstance(section, Mapping):
            return cls.parse(section, "slurm")
        own, options = {}, {}
        for key, value in section.items():
            if (name := str(key).lower().replace("-", "_")) in cls.model_fields.keys() - {"options"}:
                own[name] = value
            elif value is not False or name.replace("_", "-") not in _TAKEN:
                options[_option_name(name)] = _option_value(name, value)
        return cls.parse(own | {"options": options}, "slurm")

    def setup_lines(self) -> list[str]:
        return [self.setup] if isinstance(self.setup, str) else self.setup


def _option_name(key: str) -> str:
    name = key.replace("_", "-").removeprefix("--")
    if not re.fullmatch("[a-z][a-z0-9-]+", name):
        raise InputError(f"slurm: {key!r} is not the long name of an sbatch option, such as 'partition'")
    if name in _TAKEN:
        raise InputError(f"slurm.{key} cannot be set: {_TAKEN[name]}")
    return name


def _option_value(key: str, value: Any) -> str | bool:
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if isinstance(value, Mapping) or not text.isprintable():
        raise InputError(f"slurm.{key} should be one line of text, a number or true, not {value!r:.60}")
    return value if isinstance(value, bool) else text
