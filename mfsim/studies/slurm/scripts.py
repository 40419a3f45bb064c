"""The batch scripts of a sweep."""

import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from mfsim.errors import InputError
from mfsim.studies.slurm.arrays import Array
from mfsim.studies.slurm.settings import SlurmSettings
from mfsim.studies.slurm_queue import folder_of

# Given as False, an option keeps an SBATCH_* variable from setting it.
_UNSET = dict.fromkeys(("array", "error", "wait"), False)


@dataclass(frozen=True)
class Script:
    options: dict[str, object]  # of sbatch; True is a flag
    lines: list[str]

    def __str__(self) -> str:
        directives = [_directive(option, value) for option, value in self.options.items() if value is not False]
        return "\n".join(["#!/bin/bash", *directives, *self.lines]) + "\n"


def array_script(array: Array, output: Path, settings: SlurmSettings) -> Script:
    throttle = f"%{settings.max_running}" if settings.max_running else ""
    options: dict[str, object] = {"array": f"0-{len(array.tasks) - 1}{throttle}", "ntasks": array.ranks}
    if array.ranks_per_node:
        options["nodes"] = -(-array.ranks // array.ranks_per_node)
        options["ntasks-per-node"] = min(array.ranks, array.ranks_per_node)
    options |= {"signal": f"B:USR1@{settings.save_ahead}", "requeue": settings.requeues > 0, "open-mode": "append"}
    return _script(array.name, f"{array.name}-%a.log", options, output, settings, "point", array.name)


def merge_script(output: Path, settings: SlurmSettings, csv: Path | None) -> Script:
    options: dict[str, object] = {"ntasks": 1, "exclusive": False, "dependency": False}
    return _script("merge", "merge.log", options, output, settings, "merge", *([csv.absolute()] if csv else []))


def _script(
    name: str, log: str, options: dict[str, object], output: Path, settings: SlurmSettings, *arguments: object
) -> Script:
    folder = str(folder_of(output))
    if "\\" in folder or not folder.isprintable():
        raise InputError(f"Slurm cannot write logs to {folder!r}. Choose a path with no backslash or line break.")
    defaults = {"job-name": f"mfsim-{name}", "output": f"{folder.replace('%', '%%')}/{log}"}
    command = [sys.executable, "-P", "-m", __package__, output.absolute(), *arguments]
    lines = [
        "set -e",
        f"cd {shlex.quote(str(Path.cwd()))}",
        *settings.setup_lines(),
        f"exec {shlex.join(map(str, command))}",
    ]
    return Script(_UNSET | defaults | settings.options | options, lines)


def _directive(option: str, value: object) -> str:
    """sbatch reads these lines itself, and unlike a shell it takes a backslash as an escape inside any quotes."""
    if value is True:
        return f"#SBATCH --{option}"
    escaped = re.sub(r'["\\]', r"\\\g<0>", str(value))
    return (
        f"#SBATCH --{option}={escaped}"
        if re.fullmatch(r"[\w%@:,./+-]+", escaped)
        else f'#SBATCH --{option}="{escaped}"'
    )
