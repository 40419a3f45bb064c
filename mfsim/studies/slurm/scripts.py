"""The batch scripts of a sweep."""

import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from mfsim.errors import InputError
from mfsim.studies.slurm.settings import SlurmSettings


@dataclass(frozen=True)
class Array:
    name: str
    ranks: int
    points: list[int]  # of each task


def folder_of(output: Path) -> Path:
    """Where a sweep's scripts and logs are kept."""
    return output.absolute().with_name(f"{output.name}.slurm")


def array_script(array: Array, output: Path, settings: SlurmSettings) -> str:
    options: dict[str, object] = {"array": f"0-{len(array.points) - 1}", "ntasks": array.ranks}
    if settings.ranks_per_node:
        options["nodes"] = -(-array.ranks // settings.ranks_per_node)
        options["ntasks-per-node"] = min(array.ranks, settings.ranks_per_node)
    options |= {"signal": f"B:USR1@{settings.save_ahead}", "requeue": settings.requeues > 0, "open-mode": "append"}
    return _script(array.name, f"{array.name}-%a.log", options, output, settings, "point", array.name)


def merge_script(output: Path, settings: SlurmSettings, csv: Path | None) -> str:
    options: dict[str, object] = {"ntasks": 1, "exclusive": False, "dependency": False}
    return _script("merge", "merge.log", options, output, settings, "merge", *([csv.absolute()] if csv else []))


def _script(
    name: str, log: str, options: dict[str, object], output: Path, settings: SlurmSettings, *arguments: object
) -> str:
    folder = str(folder_of(output))
    if "\\" in folder or not folder.isprintable():
        raise InputError(f"Slurm cannot write logs to {folder!r}. Choose a path with no backslash or line break.")
    defaults = {"job-name": f"mfsim-{name}", "output": f"{folder.replace('%', '%%')}/{log}"}
    chosen = defaults | settings.options | options
    command = [sys.executable, "-P", "-m", __package__, output.absolute(), *arguments]
    lines = [
        "#!/bin/bash",
        *(_directive(option, value) for option, value in chosen.items() if value is not False),
        "set -e",
        f"cd {shlex.quote(str(Path.cwd()))}",
        *settings.setup_lines(),
        f"exec {shlex.join(map(str, command))}",
    ]
    return "\n".join(lines) + "\n"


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
