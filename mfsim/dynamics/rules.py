"""What a rule declares, and the mistakes in it that show before it is compiled."""

import dis
import inspect
from contextlib import suppress
from typing import Any

from mfsim.errors import InputError, nearest
from mfsim.lanes import is_record, mistake
from mfsim.settings import Section

_RANDOM = "normal", "uniform", "noise"
_OWN_RANDOM = (
    "All trials would share this number, and no seed would fix it. "
    'A rule gets its random numbers in xi: name them, as in random = ("uniform", "normal").'
)
_METHODS = {"start": "self, x", "step": "self, field, x, state, xi", "potential": "self, x, state"}


def random_numbers(rule: Any) -> str | tuple[str, ...]:
    return getattr(rule, "random", "normal")


def check_rule(rule: Any, dynamics: Section) -> None:
    if not (isinstance(rule, type) and hasattr(rule, "_fields")):
        raise InputError(f"the method `rule` of a dynamics should return a NamedTuple class, not {rule!r:.60}")
    for name, parameters in _METHODS.items():
        method = getattr(rule, name, None)
        if not inspect.isfunction(method) or method.__code__.co_argcount != len(parameters.split()):
            raise _in_class(rule, f"def {name}(", f"A rule needs the method {name}({parameters}).")
        for use in dis.get_instructions(method) if "random" in method.__code__.co_names else ():
            if use.opname in ("LOAD_ATTR", "LOAD_GLOBAL") and use.argval == "random" and use.positions:
                raise mistake(method.__code__.co_filename, use.positions.lineno or 1, _OWN_RANDOM)
    if not is_record(rule):
        raise _in_class(rule, "class ", "Decorate a rule with @record, from mfsim.lanes.")
    variables, random = getattr(rule, "variables", None), random_numbers(rule)
    if not (isinstance(variables, tuple) and variables and len(set(variables)) == len(variables)):
        raise _in_class(rule, "variables", 'Name each state variable once, with no type, as in variables = ("u",).')
    for name in rule._fields:
        if name != "dt" and not hasattr(dynamics, name):
            settings = {"dt", *type(dynamics).model_fields} - {"kind"}
            advice = f"A rule's fields are `dt` and settings of its dynamics. {nearest(name, settings)}"
            raise _in_class(rule, f"{name}:", advice)
    for kind in random if isinstance(random, tuple) else [random]:
        if kind not in _RANDOM:
            raise _in_class(rule, "random", f"There is no random number {kind!r}. {nearest(str(kind), _RANDOM)}")


def _in_class(rule: type, start: str, advice: str) -> InputError:
    """An error that points to the line of the rule which begins with `start`, or else to the top of its class."""
    with suppress(OSError, TypeError):  # typed at a prompt
        lines, first = inspect.getsourcelines(rule)
        found = (k for word in (start, "class ") for k, line in enumerate(lines) if line.lstrip().startswith(word))
        return mistake(inspect.getfile(rule), first + next(found), advice)
    return InputError(f"{rule.__name__}: {advice}")
