"""Print config.md from the settings themselves: `python docs/make_config.py > docs/config.md`."""

import inspect
import json

from mfsim.config import SECTIONS, plain
from mfsim.config.sections import Input
from mfsim.dynamics import DYNAMICS, Dynamics, Schedule
from mfsim.dynamics.parameter import Spread
from mfsim.problems import PROBLEMS, Problem
from mfsim.problems.graphs import GraphProblem

INTRODUCTION = """\
# The config

<!-- Written by make_config.py from the settings; edit those, not this page. -->

A config is a TOML file in which only `problem.kind` is required. `--set SECTION.KEY=VALUE` changes one setting, and
takes a TOML value or a bare word. Letter case in names does not matter. Paths in a config are relative to the
config. `plugins = ["mine.py"]`, above the first section, adds [your own problems and dynamics](python.md).

The defaults below are the general ones. Those of the dynamics and of `[run]` are replaced with ones that suit the
instance and your other settings, though never by T_com or the modules. A result file records every value used.
Discrete dynamics (`meanfield`, `bifurcation`, `pbit`) count all times in steps. See also [`[sweep]`](sweeps.md) and
[`[slurm]`](clusters.md).
"""


def table(section, *bases):
    rows = ["| setting | default | meaning |", "|---|---|---|"]
    for name, field in section.model_fields.items():
        inherited = any(name in base.model_fields for base in bases if issubclass(section, base))
        if name != "kind" and not inherited:
            value = None if field.is_required() else plain(field.get_default(call_default_factory=True))
            default = "required" if field.is_required() else "" if value is None else f"`{json.dumps(value)}`"
            choices = [f"`{choice}`" for choice in choices_of(field.annotation)]
            meaning = " ".join([f"{', '.join(choices)}." * bool(choices), field.description or ""]).strip()
            rows.append(f"| `{field.alias or name}` | {default} | {meaning.replace('|', '&#124;')} |")
    return "\n".join(rows) + "\n" if len(rows) > 2 else ""


def choices_of(annotation):
    for argument in getattr(annotation, "__args__", ()):
        yield from [argument] if isinstance(argument, str | int) else choices_of(argument)


def kinds(registry, *bases):
    for kind in registry.kinds:
        if (section := registry[kind]).__module__.startswith("mfsim."):
            graph = " It takes [a graph](#problems-on-a-graph)." * issubclass(section, GraphProblem)
            yield from (f'### `kind = "{kind}"`\n', f"{inspect.getdoc(section)}{graph}\n", table(section, *bases))


def page():
    parts = [INTRODUCTION, "## `[problem]`\n", table(Problem), *kinds(PROBLEMS, Problem, GraphProblem)]
    parts += ["### Problems on a graph\n", table(GraphProblem, Problem)]
    parts += ["## `[dynamics]`\n", table(Dynamics), *kinds(DYNAMICS, Dynamics)]
    parts += ["### Schedules\n", "A parameter of a dynamics can be a table of these in place of a number.\n"]
    parts += [
        table(Schedule),
        "### Spreads\n",
        "Or a file or list with a value for each neuron, or a table of these.\n",
    ]
    parts += [table(Spread)]
    for name, section in SECTIONS.items():
        parts += [f"## `[{name}]`\n", table(section), *["### `run.input`\n", table(Input)] * (name == "run")]
    return "\n".join(filter(None, parts))


if __name__ == "__main__":
    print(page(), end="")
