"""An earlier run whose whole final state a job goes on from."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from mfsim.config import Config, Tables
from mfsim.config.sections import CHANGING_NO_RESULT
from mfsim.errors import InputError
from mfsim.network import Network
from mfsim.problems import Instance
from mfsim.problems.inputs import NamedVariables
from mfsim.results.run import Run
from mfsim.results.storage.hdf5 import opening, read_run
from mfsim.results.text.numbers import counted

STATE = "state_"  # before the names of the columns of the trials that hold it
# What is in transit on the links stays valid when these settings change.
_LEAVING_LINKS_ALONE = CHANGING_NO_RESULT | {"problem.target", "problem.normalize"}


@dataclass(frozen=True)
class EarlierRun:
    columns: dict[str, np.ndarray]  # a row for each trial
    same_modules: bool  # so that the frames can serve, with their history, sums and multipliers
    same_links: bool  # and the copies and θ^ex too
    names: list[str] | None  # the `names_digest` of its instance

    @classmethod
    def of(cls, config: Config, network: Network) -> Self | None:
        """The run that `run.initial` names, or None if it names no run."""
        if (run := _run_in(config.run.initial)) is None:
            return None
        neurons = network.size
        outputs = "Its last outputs alone, `trials.x`, can be given as an array."
        if not run.summary["complete"]:
            raise InputError("run.initial is an unfinished run. Resume it first.")
        if not np.all(run.trials.get(f"{STATE}step", 0)):
            raise InputError("run.initial is a run that did not keep its state. Run it with output.final_state = true.")
        if (run.summary["dynamics"], run.summary["neurons"]) != (config.dynamics.kind, neurons):
            raise InputError(
                f"run.initial is a run of {run.summary['neurons']} neurons under '{run.summary['dynamics']}', "
                f"but this one has {neurons} under '{config.dynamics.kind}'. {outputs}"
            )
        kept = sum(name.startswith(f"{STATE}variable_") for name in run.trials)
        if kept != len(variables := config.dynamics.rule(network.outputs).variables):
            raise InputError(
                f"run.initial is a run of another form of '{config.dynamics.kind}', which keeps "
                f"{counted(kept, 'variable')} for each neuron where this one keeps {len(variables)}. {outputs}"
            )
        if 1 < run.summary["trials"] < config.run.trials:
            raise InputError(f"run.initial has {run.summary['trials']} trials. Set run.trials to that, or fewer.")
        old, new, files = run.config, config.as_tables(), config.fingerprints()

        def same(*sections: str) -> bool:
            return all(_settings(old, name, files) == _settings(new, name, files) for name in sections)

        def same_value(section: str, key: str) -> bool:
            return bool(old[section].get(key) == new[section].get(key))

        modules = same("modules") and same_value("problem", "kind") and same_value("dynamics", "update")
        links = modules and run.summary["modules"] > 1 and same("problem", "device", "exchange")
        names = (name for name in run.trials if name.startswith(STATE))
        columns = {name.removeprefix(STATE): np.asarray(run.trials[name][:]) for name in names}
        return cls(columns, modules, links and same_value("run", "dt"), run.provenance.get("names"))

    def check_order(self, instance: Instance) -> None:
        """The state carries over by position, so the same names in another order would get each other's."""
        names = names_digest(instance)
        if self.names and names and names[0] == self.names[0] and names != self.names:
            raise InputError(
                "run.initial is a run whose variables have the same names as this instance's, but in another order. "
                "List them in the same order."
            )

    @property
    def steps(self) -> int:
        """The steps since the first run began. Trials that ended sooner have waited for the last."""
        return int(self.columns["step"].max())


def names_digest(instance: Instance) -> list[str] | None:
    """Hashes of the names of an instance's variables as a set and in their order, if it has any."""
    names = instance.variable_names() if isinstance(instance, NamedVariables) else None
    if names is None:
        return None
    texts = [str(name) for name in names]
    return [hashlib.sha256(repr(listed).encode()).hexdigest()[:16] for listed in (sorted(texts), texts)]


def is_result_file(initial: Any) -> bool:
    """Whether `run.initial` names the file of a run, and not one of starting outputs."""
    return isinstance(initial, Path) and initial.suffix.lower() in (".h5", ".hdf5")


def _run_in(initial: Any) -> Run | None:
    if not is_result_file(initial):
        return initial if isinstance(initial, Run) else None
    with opening(initial) as file:
        if file.attrs["kind"] != "run":
            raise InputError(f"run.initial: {initial} holds a {file.attrs['kind']}, not a run")
        return read_run(file)


def _settings(tables: Tables, section: str, files: dict[str, str]) -> dict[str, Any]:
    """The settings of a section by which two runs are compared. Files are left out, since they may have moved."""
    left_out = _LEAVING_LINKS_ALONE | files.keys()
    return {key: value for key, value in tables[section].items() if f"{section}.{key}" not in left_out}
