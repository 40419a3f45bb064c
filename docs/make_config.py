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

<!-- Written by make_config.py; edit the settings' descriptions. -->

A config is a TOML file in which only `problem.kind` is required. `--set SECTION.KEY=VALUE` changes one setting to a
TOML value or a bare word. Letter case in names does not matter, and paths are relative to the config.
`plugins = ["mine.py"]`, above the first section, adds [your own problems and dynamics](python.md).

General defaults are in brackets. Those of `[dynamics]` and `[run]` give way to ones that suit the instance and your
other settings, though never T_com or the modules, and a result records every value used. Discrete dynamics
(`meanfield`, `bifurcation`, `pbit`) count all times in steps. See also [`[sweep]`](sweeps.md) and
[`[slurm]`](clusters.md#sweeps).
"""


def entries(section):
    """Each setting's line, by its name."""
    return {field.alias or name: entry(name, field) for name, field in section.model_fields.items() if name != "kind"}


def entry(name, field):
    default, choices = default_of(field), list(choices_of(field.annotation))
    others = ", ".join(f"`{choice}`" for choice in choices if choice != default)
    shown = "required" if field.is_required() else "" if default is None else f"`{as_written(default)}`"
    bracket = "; or ".join(filter(None, [shown, others]))
    return f"- `{field.alias or name}`{f' ({bracket})' * bool(bracket)}. {field.description}"


def default_of(field):
    return None if field.is_required() else plain(field.get_default(call_default_factory=True))


def as_written(value):
    if isinstance(value, dict):
        return f"{{from={value['from']:g}, to={value['to']:g}}}"
    return value if isinstance(value, str) else json.dumps(value)


def choices_of(annotation):
    for argument in getattr(annotation, "__args__", ()):
        yield from [argument] if isinstance(argument, str | int) else choices_of(argument)


def listed(section, known=()):
    return "".join(f"{line}\n" for line in entries(section).values() if line not in known)


def kinds(registry, *bases):
    """Settings that a kind shares with an earlier one are named, and not described again."""
    earlier = {}
    for kind in registry.kinds:
        if not (section := registry[kind]).__module__.startswith("mfsim."):
            continue
        inherited = {line for base in bases if issubclass(section, base) for line in entries(base).values()}
        own = {name: line for name, line in entries(section).items() if line not in inherited}
        like = max(earlier, key=lambda other: len(earlier[other] & {*own.values()}), default=None)
        shared = {name: line for name, line in own.items() if line in earlier.get(like, ())}
        graph = " It takes [a graph](#problems-on-a-graph)." * issubclass(section, GraphProblem)
        text = inspect.getdoc(section) + graph
        if len(shared) > 1:
            text += f" As for `{like}`: {', '.join(f'`{name}`' for name in shared)}."
            inherited |= {*shared.values()}
        yield from (f"### `{kind}`\n", f"{text}\n", listed(section, inherited))
        earlier[kind] = {*own.values()}


def page():
    parts = [INTRODUCTION, "## `[problem]`\n", "`kind` is one of those below. All take:\n", listed(Problem)]
    parts += [*kinds(PROBLEMS, Problem, GraphProblem), "### Problems on a graph\n"]
    parts += [listed(GraphProblem, entries(Problem).values())]
    parts += ["## `[dynamics]`\n", "`kind` is one of those below; by default the problem chooses. All take:\n"]
    parts += [listed(Dynamics), *kinds(DYNAMICS, Dynamics), "### Schedules and spreads\n"]
    parts += ["A parameter of a dynamics can be a schedule, which is a table of these:\n", listed(Schedule)]
    parts += ["It can also be a file or list with a value for each neuron, or a table of these:\n", listed(Spread)]
    for name, section in SECTIONS.items():
        parts += [f"## `[{name}]`\n", listed(section), *["### `run.input`\n", listed(Input)] * (name == "run")]
    return "\n".join(filter(None, parts))


if __name__ == "__main__":
    print(page(), end="")
