"""What every section of a config is made of."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, Generic, Literal, Self, TypeVar, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from mfsim.errors import InputError, nearest
from mfsim.streams import Stream


class Located(str):
    """Text from a config file, which knows the folder that it is relative to if it is a path."""

    folder: Path


def locate(value: Any) -> Any:
    if isinstance(value, str | Path) and not isinstance(value, Stream):
        return (getattr(value, "folder", Path()) / Path(value).expanduser()).absolute()
    return value


# A path or, from Python, the data itself.
Data = Annotated[Any, BeforeValidator(locate)]


def word_or_data(value: Any) -> Any:
    """For settings that take a keyword or a file: text without a suffix is the keyword."""
    return value.lower() if isinstance(value, str) and not Path(value).suffix else locate(value)


class Section(BaseModel):
    """A table of settings. A field's description is its entry in the manual."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        populate_by_name=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _normalise(cls, given: Any) -> Any:
        """Accept any letter case in keys and keywords, and name the setting that a wrong key is nearest to."""
        if not isinstance(given, Mapping):
            return given
        values, fields = {}, _annotations(cls)
        for key, value in given.items():
            name = str(key).lower()
            if name not in fields:
                spelt = (field.alias or name for name, field in cls.model_fields.items())
                raise ValueError(f"there is no setting '{key}'. {nearest(name, spelt)}")
            if name in values:
                raise ValueError(f"'{key}' is set twice")
            if isinstance(value, bool) and fields[name] in (int, float, int | None, float | None):
                raise ValueError(f"'{key}' takes a number, not {str(value).lower()}")
            values[name] = value.lower() if isinstance(value, str) and get_origin(fields[name]) is Literal else value
        return values

    @classmethod
    def parse(cls, values: Any, name: str) -> Self:
        """The section called `name`, or an InputError that names the key at fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(_explain(error, name)) from None

    def with_defaults(self, defaults: Mapping[str, Any]) -> Self:
        """This section, with `defaults` for the settings that the user left out."""
        given = {name: getattr(self, name) for name in self.model_fields_set}
        return self.model_validate({**defaults, **given}) if defaults else self


@cache
def _annotations(section: type[Section]) -> dict[str, Any]:
    """By name and by alias."""
    fields = section.model_fields.items()
    return {key: field.annotation for name, field in fields for key in (name, field.alias or name)}


def _explain(error: ValidationError, section: str) -> str:
    fault = error.errors()[0]
    key = ".".join([section, *(part for part in fault["loc"] if isinstance(part, str))])
    if fault["type"] == "value_error":
        return f"{key}: {fault['ctx']['error']}"
    if fault["type"] == "missing":
        return f"{key} is required"
    if fault["type"] in ("model_type", "dict_type"):
        return f"{key} should be a table of settings, not {fault['input']!r}"
    return f"{key} {fault['msg'].removeprefix('Input ')}, not {fault['input']!r:.80}"


S = TypeVar("S", bound=Section)


class Registry(Generic[S]):
    """The kinds of a section. Each is a subclass, named as "module:Class" so that a run imports only its own."""

    def __init__(self, section: str, package: str, **kinds: str) -> None:
        self.section = section
        self.kinds: dict[str, type[S] | str] = {kind: f"{package}.{name}" for kind, name in kinds.items()}

    def add(self, cls: type[S]) -> None:
        self.kinds[cls.model_fields["kind"].default] = cls

    def __getitem__(self, kind: str) -> type[S]:
        if kind not in self.kinds:
            raise InputError(f"{self.section}.kind: there is no '{kind}'. {nearest(kind, self.kinds)}")
        entry = self.kinds[kind]
        return resolve_name(entry) if isinstance(entry, str) else entry

    def parse(self, values: Any, default: str | None = None) -> S:
        if not isinstance(values, Mapping):
            raise InputError(f"{self.section} should be a table of settings, such as {self.section}.kind = {values!r}")
        others = {key: value for key, value in values.items() if str(key).lower() != "kind"}
        kind = next((str(values[key]).lower() for key in values if key not in others), default)
        if kind is None:
            raise InputError(f"{self.section}.kind is required. Choose from: {', '.join(sorted(self.kinds))}.")
        return self[kind].parse({**others, "kind": kind}, self.section)
