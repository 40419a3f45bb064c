"""The files that a config names, and whether they change under a run."""

from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from mfsim.errors import InputError
from mfsim.formats.mapping import FileStamp, was_mapped
from mfsim.problems.inputs import Numbers
from mfsim.settings import Section
from mfsim.streams import Stream


def input_files(config: Any) -> dict[str, Path]:
    """Each file that a `Config` names, by its setting."""
    files = {f"plugins.{k}": path for k, path in enumerate(config.plugins)}
    for section in fields(config):
        files |= dict(_files_in(getattr(config, section.name), section.name))
    return files


def _files_in(value: Any, setting: str) -> Iterator[tuple[str, Path]]:
    if isinstance(value, Section):
        for key, item in value:
            yield from _files_in(item, f"{setting}.{key}")
    elif isinstance(value, Numbers):
        yield from _files_in(value.source, setting)
    elif isinstance(value, Path):
        yield setting, value


class InputWatch:
    """Remembers the state of some input files. It is made before they are read."""

    def __init__(self, files: dict[str, Path]) -> None:
        self._files = {setting: path for setting, path in files.items() if not isinstance(path, Stream)}
        self._stamps = {setting: FileStamp.of(path) for setting, path in self._files.items()}

    def check_all(self) -> None:
        """Refuse to go on if the ranks, and the hashes that a result records, may have read different contents."""
        for setting, path in self._files.items():
            if FileStamp.of(path) != self._stamps[setting]:
                raise InputError(f"{setting}: {path} changed while it was being read. Start the run again.")

    def check_mapped(self) -> None:
        """Refuse to go on if a file that the run still reads has been written to."""
        for setting, stamp in self._stamps.items():
            path = self._files[setting]
            if stamp and was_mapped(stamp) and stamp.is_overwritten(path):
                raise InputError(
                    f"{setting}: {path} changed during the run, which reads so large a file as it goes. "
                    "Nothing that followed the change has been kept."
                )
