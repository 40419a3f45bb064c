"""Settings whose meaning has changed since a release, and the values that keep the meaning which they had."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

Settings: TypeAlias = Mapping[str, Any]  # by dotted name, such as "exchange.t_com"

_SPIN_PROBLEMS = "maxcut", "qubo", "ising"
_CITIES = "problem.file", "problem.coordinates", "problem.distances"
_DEFAULT_TOLERANCE = 1e-9


def changes_since(version: str, settings: Settings) -> dict[str, Any]:
    """The values to put over `settings`, so that they mean today what they meant to that version of mfsim."""
    releases = list(_TO_THE_NEXT_RELEASE)
    if version not in releases:
        return {}
    changes: dict[str, Any] = {}
    for release in releases[releases.index(version) :]:
        changes |= _TO_THE_NEXT_RELEASE[release]({**settings, **changes})
    return changes


def took_labels_by_position(version: str) -> bool:
    """Whether that version ignored the labels of vectors and tables, which are now matched to the instance's names."""
    return version in ("0.1.0", "0.2.0")


def _from_0_1_0(settings: Settings) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    # Modules never took turns at T_com = 0, and no sweep was cut into runs of sites.
    goes_one_by_one = _word(settings, "dynamics.update") in ("asynchronous", "delayed")
    t_com = settings.get("exchange.t_com", 0)
    if goes_one_by_one and settings.get("modules.count") != 1 and isinstance(t_com, int | float) and t_com < 1:
        changes["exchange.t_com"] = 1.0
    # Assignments made no allowance for a few large flows.
    if _word(settings, "problem.kind") == "qap":
        changes["problem.few_flows"] = False
    return changes


def _from_0_2_0(settings: Settings) -> dict[str, Any]:
    kind = _word(settings, "problem.kind")
    # The settings of a generator were recorded at their defaults even where they did not apply.
    idle = _idle_defaults(settings)
    changes: dict[str, Any] = {name: None for name, default in idle.items() if settings.get(name) == default}
    # Only a lattice had random weights, though every generated graph recorded "pm1".
    is_generated = settings.get("problem.file") is None
    is_on_a_graph = kind in _SPIN_PROBLEMS and _word(settings, "problem.generator") != "lattice"
    if is_on_a_graph and is_generated:
        changes["problem.distribution"] = 1.0
    # Extreme weights and biases of the user's were always brought near 1, and the dynamics' settings applied to those.
    bias = settings.get("problem.bias", 0)
    if is_on_a_graph and not (is_generated and isinstance(bias, int | float) and bias == 0):
        changes["problem.normalize"] = True
    # No file was maximised unasked, as OR-Library's now are.
    if kind in ("qubo", "ising") and not settings.get("problem.maximize"):
        changes["problem.maximize"] = False
    # A step took the row of the input in which it began, and no other.
    if settings.get("run.input") is not None:
        changes["run.input_sampling"] = "start"
    # A target overruled the tolerance.
    if kind == "linear" and settings.get("problem.target") is not None:
        changes["problem.tolerance"] = _DEFAULT_TOLERANCE
    return changes


def _idle_defaults(settings: Settings) -> dict[str, Any]:
    """The defaults of those settings of a generator that have no effect on this problem."""
    if _word(settings, "problem.kind") == "tsp":
        cities_are_given = any(settings.get(source) is not None for source in _CITIES)
        return {"problem.n": 10, "problem.seed": 0} if cities_are_given else {}
    if "problem.generator" not in settings:
        return {}
    if settings.get("problem.file") is not None:
        return {"problem.generator": "random", "problem.n": 100, "problem.seed": 0, "problem.distribution": "pm1"}
    return {"problem.n": 100} if _word(settings, "problem.generator") == "lattice" else {}


def _word(settings: Settings, name: str) -> str:
    return str(settings.get(name)).lower()


_TO_THE_NEXT_RELEASE: dict[str, Callable[[Settings], dict[str, Any]]] = {"0.1.0": _from_0_1_0, "0.2.0": _from_0_2_0}
