"""A run's settings, from a TOML file or a mapping."""

import hashlib
import importlib.util
import sys
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar

import numpy as np
from pydantic import BeforeValidator, Field
from scipy import sparse

from mfsim.dynamics import DYNAMICS, Dynamics
from mfsim.errors import InputError, nearest
from mfsim.problems import PROBLEMS, Defaults, Problem, Use
from mfsim.settings import Data, Located, Section, word_or_data

Tables: TypeAlias = dict[str, Any]  # a config as written: section -> setting -> value
Source: TypeAlias = str | Path | Mapping[str, Any] | None
Kind = TypeVar("Kind", bound=type[Problem] | type[Dynamics])

OTHER_COMMANDS = "sweep", "slurm"  # sections that a single run passes over


class Modules(Section):
    count: int | None = Field(None, ge=1, description="By default what the layout implies, else the number of ranks.")
    layout: Annotated[Any, BeforeValidator(word_or_data)] = Field(
        "blocks",
        description="`blocks`; on a board `CxR`, `rows` or `columns`; `metis`; `potts`; or each neuron's module.",
    )


class Exchange(Section):
    t_com: float = Field(0.0, ge=0, description="T_com, taken as max(1, round(t_com/dt)) steps; 0 is every step.")
    order: Literal["concurrent", "sequential"] = Field(
        "concurrent",
        description="`sequential`: in index order, each module advances T_com from the newest outputs.",
    )
    delay: int = Field(0, ge=0, le=10_000, description="Exchanges by which θ^ex arrives late.")
    bits: Literal[1, 2, 4, 8, 16] | None = Field(
        None, description="Other modules see each output as the nearest of 2^bits even levels, ends included."
    )
    stagger: bool | None = Field(
        None,
        description="Compute some trials while others are in transit; by default where it pays. Changes no result.",
    )


class Run(Section):
    trials: int = Field(64, ge=1, le=10**9, description="Independent starts.")
    t_max: float = Field(100.0, gt=0, description="When a trial ends at the latest.")
    dt: float = Field(0.01, gt=0, description="The step.")
    seed: int = Field(0, ge=0, description="Fixes the starting states and the noise.")
    stop: Literal["settled", "solved", "never"] = Field("settled", description="What ends a trial before `t_max`.")
    check_every: float = Field(1.0, gt=0, description="When answers are checked and the stop rule is applied.")
    precision: Literal["float32", "float64"] = Field("float32", description="Of the state and the weights.")
    initial: Data = Field(
        None, description="Starting outputs: `[low, high]` to draw from, or (N,) or (trials, N) values."
    )


class Output(Section):
    sample_every: float = Field(1.0, gt=0, description="The spacing of the traces. Changes no result.")
    traced_trials: int = Field(16, ge=0, description="How many trials have their energy and stability traced.")
    neurons: tuple[int, ...] = Field((), description="Also trace x, u and θ^ex of these neurons.")
    final_state: bool = Field(False, description="Keep every trial's last outputs.")
    checkpoint_every: float = Field(300.0, gt=0, description="Seconds between checkpoints, at the least.")


@dataclass(frozen=True)
class Config:
    problem: Problem
    dynamics: Dynamics
    modules: Modules
    exchange: Exchange
    run: Run
    output: Output
    plugins: tuple[Path, ...] = ()

    @classmethod
    def parse(cls, tables: Tables) -> Self:
        known = [field.name for field in fields(cls)] + list(OTHER_COMMANDS)
        for name in tables.keys() - known:
            raise InputError(f"there is no section [{name}]. {_home_of(name) or nearest(name, known)}")
        for name, section in SECTIONS.items():
            for key in tables[name] if isinstance(tables.get(name), Mapping) else ():
                if key not in section.model_fields and (home := _home_of(key)):
                    raise InputError(f"{name}: there is no setting '{key}'. {home}")
        names = tables.get("plugins", ())
        plugins = tuple(map(_load_plugin, names if isinstance(names, list | tuple) else [names]))
        problem = PROBLEMS.parse(tables.get("problem", {}))
        dynamics = DYNAMICS.parse(tables.get("dynamics", {}), problem.default_dynamics)
        rest: dict[str, Any] = {name: section.parse(tables.get(name, {}), name) for name, section in SECTIONS.items()}
        return cls(problem, dynamics, plugins=plugins, **rest)

    def use(self) -> Use:
        dynamics = self.dynamics
        return Use(dynamics.kind, dynamics.outputs, dynamics.self_coupling, dynamics.traversal())

    def with_defaults(self, defaults: Defaults) -> Self:
        """With these values for the settings that are still open."""
        return replace(self, **{name: getattr(self, name).with_defaults(values) for name, values in defaults.items()})

    def changed(self, section: str, **values: Any) -> Self:
        return replace(self, **{section: getattr(self, section).model_copy(update=values)})

    def as_tables(self) -> Tables:
        """Every value, fit for JSON. Arrays are described, not stored."""
        return {field.name: _plain(getattr(self, field.name)) for field in fields(self)}

    def fingerprints(self) -> dict[str, str]:
        """A hash of each input file, by its setting."""
        files = {f"plugins.{k}": path for k, path in enumerate(self.plugins)}
        for name in "problem", "dynamics", *SECTIONS:
            files |= {f"{name}.{key}": value for key, value in getattr(self, name) if isinstance(value, Path)}
        return {setting: _file_digest(path) for setting, path in files.items()}


SECTIONS: dict[str, type[Section]] = {"modules": Modules, "exchange": Exchange, "run": Run, "output": Output}


def register(cls: Kind) -> Kind:
    """A class decorator that makes a problem or a dynamics available under its `kind`."""
    registry: Any = PROBLEMS if issubclass(cls, Problem) else DYNAMICS
    registry.add(cls)
    return cls


def read_tables(source: Source, overrides: Mapping[str, Any] | None = None, **sections: Any) -> Tables:
    """A config as written, with settings by section and then `overrides` such as {"exchange.t_com": 0.3} applied."""
    if source is None or isinstance(source, Mapping):
        given = source or {}
    else:
        try:
            given = _located(tomllib.loads(Path(source).read_text("utf-8-sig")), Path(source).absolute().parent)
        except OSError as error:
            raise InputError(f"{source}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InputError(f"{source} is not UTF-8 text; save it as UTF-8") from None
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{source} is not valid TOML: {error}") from None
    tables: Tables = {}
    for key, value in given.items():
        if key.lower() in tables:
            raise InputError(f"the section [{key.lower()}] is there twice")
        _put(tables, key, value)
    for name, section in sections.items():
        for key, value in section.items() if isinstance(section, Mapping) else [("", section)]:
            _put(tables, f"{name}.{key}", value)
    for key, value in (overrides or {}).items():
        _put(tables, key, value)
    return tables


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`SECTION.KEY=VALUE` arguments, where each value is TOML or a bare word."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes SECTION.KEY=VALUE, such as exchange.t_com=0.3, not '{assignment}'")
        try:
            overrides[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            overrides[key.strip()] = text.strip()
    return overrides


def _put(tables: Tables, key: str, value: Any) -> None:
    """Set a dotted key, copying the tables on its way so that the caller's stay as they are."""
    head, _, rest = key.partition(".")
    for written in [name for name in tables if name.lower() == head.lower()]:
        tables[head.lower()] = tables.pop(written)
    head = head.lower()
    if not rest:
        tables[head] = value
        return
    tables[head] = dict(tables[head]) if isinstance(tables.get(head), Mapping) else {}
    if head == "sweep":  # its keys have dots of their own
        tables[head][rest.replace('"', "")] = value
    else:
        _put(tables[head], rest, value)


def _located(value: Any, folder: Path) -> Any:
    if isinstance(value, dict):
        return {key: _located(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [_located(item, folder) for item in value]
    if isinstance(value, str):
        value = Located(value)
        value.folder = folder
    return value


def _home_of(setting: str) -> str | None:
    homes = [name for name, section in SECTIONS.items() if setting in section.model_fields]
    return f"Did you mean '{homes[0]}.{setting}'?" if homes else None


def _load_plugin(name: Any) -> Path:
    path = (getattr(name, "folder", Path()) / str(name)).resolve()
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"plugins: there is no Python file {path}")
    module_name = f"mfsim_plugin_{_file_digest(path)[:16]}"
    if module_name not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location(module_name, path)
        sys.modules[module_name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[module_name])
        except BaseException:
            del sys.modules[module_name]
            raise
    return path


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, Section):
        return {field.alias or name: _plain(getattr(value, name)) for name, field in type(value).model_fields.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, bool | int | float | str | np.generic):
        return value.item() if isinstance(value, np.generic) else value
    if isinstance(value, Path):
        return str(value)
    return f"<{type(value).__name__} {_data_digest(value)[:16]}>"


def _data_digest(value: Any) -> str:
    if sparse.issparse(value):
        value = value.tocsr()
        arrays = [value.indptr, value.indices, value.data]
    else:
        arrays = [value] if isinstance(value, np.ndarray) else [np.asarray(v) for v in vars(value).values()]
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr(array.tolist()).encode() if array.dtype == object else np.ascontiguousarray(array).data)
    return digest.hexdigest()
