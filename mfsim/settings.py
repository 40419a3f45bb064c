"""What every section of a config is made of."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, Generic, Literal, Self, TypeVar, get_args, get_origin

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
    """Read a setting that takes a keyword or a file. Text without a suffix is the keyword."""
    return value.lower() if isinstance(value, str) and not Path(value).suffix else locate(value)


# Marks a setting that decides only how a run is carried out, as in `Annotated[bool, CHANGES_NO_RESULT]`.
CHANGES_NO_RESULT = "changes no result"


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
        fields = _fields_by_lower_case(cls)
        values = {}
        for key, value in given.items():
            if str(key).lower() not in fields:
                spelt = (field.alias or name for name, field in cls.model_fields.items())
                raise ValueError(f"there is no setting '{key}'. {nearest(str(key), spelt)}")
            name, annotation = fields[str(key).lower()]
            if name in values:
                raise ValueError(f"'{key}' is set twice")
            if isinstance(value, bool) and annotation in (int, float, int | None, float | None):
                raise ValueError(f"'{key}' takes a number, not {str(value).lower()}")
            values[name] = _keywords(annotation).get(value.lower(), value) if isinstance(value, str) else value
        return values

    @classmethod
    def parse(cls, values: Any, name: str) -> Self:
        """The section called `name`, or an InputError that names the key at fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(_explain(error, name)) from None

    @classmethod
    def changing_no_result(cls) -> set[str]:
        """The names of the settings that are marked `CHANGES_NO_RESULT`."""
        return {name for name, field in cls.model_fields.items() if CHANGES_NO_RESULT in field.metadata}

    def with_defaults(self, defaults: Mapping[str, Any]) -> Self:
        """This section, with `defaults` for the settings that the user left out."""
        given = {name: getattr(self, name) for name in self.model_fields_set}
        return self.model_validate({**defaults, **given}) if defaults else self


@cache
def _fields_by_lower_case(section: type[Section]) -> dict[str, tuple[str, Any]]:
    """Each setting's name and type, under its name and its alias in lower case."""
    fields = section.model_fields.items()
    return {key.lower(): (name, field.annotation) for name, field in fields for key in (name, field.alias or name)}


def _keywords(annotation: Any) -> dict[str, str]:
    """The words that a setting of this type takes, under their spelling in lower case."""
    if get_origin(annotation) is Literal:
        return {word.lower(): word for word in get_args(annotation) if isinstance(word, str)}
    return {lower: word for part in get_args(annotation) for lower, word in _keywords(part).items()}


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
        kind = cls.model_fields["kind"].default
        if not isinstance(kind, str):
            raise InputError(f'{cls.__name__} needs a name. Give it a line such as: kind: str = "mine"')
        for name in cls.model_fields:
            other, _ = _fields_by_lower_case(cls)[name.lower()]
            if other != name:
                raise InputError(
                    f"{cls.__name__} has the settings '{name}' and '{other}', "
                    "but letter case does not matter in a config. Rename one."
                )
        self.kinds[kind.lower()] = cls

    def __getitem__(self, kind: str) -> type[S]:
        if kind.lower() not in self.kinds:
            raise InputError(f"{self.section}.kind: there is no '{kind}'. {nearest(kind, self.kinds)}")
        entry = self.kinds[kind.lower()]
        return resolve_name(entry) if isinstance(entry, str) else entry

    def parse(self, values: Any, default: str | None = None) -> S:
        if not isinstance(values, Mapping):
            raise InputError(f"{self.section} should be a table of settings, such as {self.section}.kind = {values!r}")
        others = {key: value for key, value in values.items() if str(key).lower() != "kind"}
        kind = next((str(values[key]) for key in values if key not in others), default)
        if kind is None:
            raise InputError(f"{self.section}.kind is required. Choose from: {', '.join(sorted(self.kinds))}.")
        cls = self[kind]
        return cls.parse({**others, "kind": cls.model_fields["kind"].default}, self.section)
