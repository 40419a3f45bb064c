"""A run's settings."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from mfsim.config.files import input_files
from mfsim.config.playing import playing_whole
from mfsim.config.plugins import load_plugin, register
from mfsim.config.recording import file_digest, plain
from mfsim.config.sections import SECTIONS, Device, Exchange, Modules, Output, RunSection, home_of
from mfsim.dynamics import DYNAMICS, Dynamics
from mfsim.dynamics.settling import Settlement, settle
from mfsim.errors import InputError, nearest
from mfsim.problems import PROBLEMS, Instance, Problem, Use
from mfsim.tables import Source, Tables, parse_assignments, read_tables

__all__ = ["SECTIONS", "Config", "Source", "Tables", "parse_assignments", "plain", "read_tables", "register"]

OTHER_COMMANDS = "sweep", "slurm"  # sections that a single run passes over


@dataclass(frozen=True)
class Config:
    problem: Problem
    dynamics: Dynamics
    modules: Modules
    exchange: Exchange
    run: RunSection
    output: Output
    device: Device
    plugins: tuple[Path, ...] = ()

    @classmethod
    def parse(cls, tables: Tables) -> Self:
        known = [field.name for field in fields(cls)] + list(OTHER_COMMANDS)
        for name in tables.keys() - known:
            raise InputError(f"there is no section [{name}]. {home_of(name) or nearest(name, known)}")
        for name, section in SECTIONS.items():
            for key in tables[name] if isinstance(tables.get(name), Mapping) else ():
                if key not in section.model_fields and (home := home_of(key)):
                    raise InputError(f"{name}: there is no setting '{key}'. {home}")
        names = tables.get("plugins", ())
        plugins = tuple(map(load_plugin, names if isinstance(names, list | tuple) else [names]))
        problem = PROBLEMS.parse(tables.get("problem", {}))
        dynamics = DYNAMICS.parse(tables.get("dynamics", {}), problem.default_dynamics)
        rest: dict[str, Any] = {name: section.parse(tables.get(name, {}), name) for name, section in SECTIONS.items()}
        return cls(problem, dynamics, plugins=plugins, **rest)

    def use(self) -> Use:
        dynamics = self.dynamics
        return Use(dynamics.kind, dynamics.outputs, dynamics.self_coupling, dynamics.traversal(), dynamics.traits)

    def settlement(self, instance: Instance) -> Settlement:
        """The defaults for this instance. They see neither the modules nor the exchange."""
        dt_is_given = "dt" in self.run.model_fields_set
        settlement = settle(self.dynamics, instance.defaults(), instance.scales, self.run.dt, dt_is_given)
        if self.run.input is None:
            return settlement
        run = settlement.defaults["run"]
        run = run | playing_whole(self.run.input, self.run.with_defaults(run), self.dynamics, dt_is_given)
        return settlement._replace(defaults=settlement.defaults | {"run": run})

    def with_defaults(self, settlement: Settlement) -> Self:
        """This config, with the settlement's values for the settings that are still open."""
        filled = {name: getattr(self, name).with_defaults(values) for name, values in settlement.defaults.items()}
        filled["dynamics"] = filled["dynamics"].limited_to(settlement.longest_step, settlement.limitations)
        return replace(self, **filled)

    def changed(self, section: str, **values: Any) -> Self:
        return replace(self, **{section: getattr(self, section).model_copy(update=values)})

    def as_tables(self) -> Tables:
        """Every value, fit for JSON. Arrays are described, not stored."""
        return {field.name: plain(getattr(self, field.name)) for field in fields(self)}

    def fingerprints(self) -> dict[str, str]:
        """A hash of each input file, by its setting."""
        return {setting: file_digest(path) for setting, path in input_files(self).items()}
