"""Putting the labelled inputs of a config in the order of the instance's variables, so that the engine sees none."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mfsim.config import Config
from mfsim.formats import numpy_files
from mfsim.formats.frames import as_pandas
from mfsim.formats.labels import Labelled, Labels, positions_of
from mfsim.problems import Instance
from mfsim.problems.inputs import NamedVariables, Numbers, by_variable, labelled_from

_RESULT_SUFFIXES = ".h5", ".hdf5"


@dataclass(frozen=True)
class Variables:
    """The things that an input has one value for: neurons, or sites of several neurons."""

    size: int
    names: Labels | None

    def vector(self, labelled: Labelled, setting: str) -> np.ndarray:
        return labelled.as_vector(self.names, self.size, setting)

    def rows(self, labelled: Labelled, setting: str) -> np.ndarray:
        return labelled.as_rows(self.names, self.size, setting)


def with_labels_matched(config: Config, instance: Instance) -> Config:
    """The config, with `Numbers` in place of each labelled input. They still record what the user gave."""
    network = instance.network
    names = instance.variable_names() if isinstance(instance, NamedVariables) else None
    sites = Variables(network.size // network.site, names)
    neurons = sites if network.site == 1 else Variables(network.size, None)

    for name, value in config.dynamics:
        if isinstance(value, Numbers) and value.labelled:
            in_order = neurons.vector(value.labelled, f"dynamics.{name}")
            config = config.changed("dynamics", **{name: value.matched(in_order)})
    if (drive := config.run.input) and (labelled := drive.values.labelled) and _is_by_neuron(labelled, neurons):
        values = drive.values.matched(neurons.rows(labelled, "run.input.values"))
        config = config.changed("run", input=drive.model_copy(update={"values": values}))
    if _may_have_labels(initial := config.run.initial):
        config = config.changed("run", initial=Numbers(initial, _initial(initial, neurons)))
    if _may_have_labels(layout := config.modules.layout):
        modules = _layout(layout, sites, neurons)
        as_written = modules if isinstance(layout, Mapping) else labelled_from(layout, "modules.layout").values
        was_reordered = not np.array_equal(modules.ravel(), as_written.ravel())
        config = config.changed("modules", layout=Numbers(layout, modules, was_reordered=was_reordered))
    return config


def has_reordered_labels(config: Config) -> bool:
    """Whether `with_labels_matched` has moved any value of a parameter, the input or the layout."""
    values = [value for _, value in config.dynamics]
    values += [config.modules.layout, config.run.input and config.run.input.values]
    return any(isinstance(value, Numbers) and value.was_reordered for value in values)


def problem_has_labels(config: Config, instance: Instance) -> bool:
    """Whether its variables have names, or its bias or right-hand side is in a file or table that has labels."""
    if isinstance(instance, NamedVariables) and instance.variable_names() is not None:
        return True
    vectors = {name: value for name, value in config.problem if name in ("bias", "rhs")}
    tables = {name: data for name, data in vectors.items() if _may_have_labels(data) and not isinstance(data, Mapping)}
    return any(labelled_from(data, f"problem.{name}").rows is not None for name, data in tables.items())


def _may_have_labels(data: Any) -> bool:
    if isinstance(data, Path):
        return data.suffix.lower() not in _RESULT_SUFFIXES and not numpy_files.recognise(data)
    return isinstance(data, Mapping) or as_pandas(data) is not None


def _is_by_neuron(drive: Labelled, neurons: Variables) -> bool:
    """Whether an input has a column for each neuron. A single row lists times, unless it has the neurons' names."""
    if drive.columns is None or len(drive.columns) == 1:
        return False
    return len(drive.values) > 1 or positions_of(neurons.names or (), drive.columns) is not None


def _initial(data: Any, neurons: Variables) -> np.ndarray:
    """One row of starting outputs, or a table of them with a row for each trial."""
    setting = "run.initial"
    if isinstance(data, Mapping):
        return by_variable(data, neurons.names, neurons.size, setting)
    labelled = labelled_from(data, setting)
    shape = labelled.values.shape
    if len(shape) == 2 and shape[0] > 1 and shape[1] == neurons.size > 1:
        return neurons.rows(labelled, setting)
    return neurons.vector(labelled, setting)


def _layout(data: Any, sites: Variables, neurons: Variables) -> np.ndarray:
    """The module of each site, or of each neuron."""
    setting = "modules.layout"
    if isinstance(data, Mapping):
        variables = neurons if len(data) == neurons.size else sites
        return by_variable(data, variables.names, variables.size, setting)
    labelled = labelled_from(data, setting)
    return (neurons if labelled.values.size == neurons.size else sites).vector(labelled, setting)
