"""The JSON documents of runs and sweeps that earlier releases wrote."""

from typing import Any, TypeAlias

from mfsim.migrations.settings import changes_since
from mfsim.version import __version__

Document: TypeAlias = dict[str, Any]

_RENAMED_IN_WORKLOAD = {"waves": "chunks", "senses": "energies", "sensed": "traced"}


def converted_run(config: Document, provenance: Document) -> tuple[Document, Document]:
    """A run's config in today's terms, and its provenance, which says so if any setting was converted.

    The version comes from the run and not from its file, since a sweep's file may hold the runs of several versions.
    """
    version = provenance.get("converted_by") or provenance["mfsim_version"]
    sections = {name: dict(section) for name, section in config.items() if isinstance(section, dict)}
    settings = {f"{name}.{key}": value for name, section in sections.items() for key, value in section.items()}
    changes = changes_since(version, settings)
    for setting, value in changes.items():
        name, key = setting.split(".")
        sections[name][key] = value
    if not changes:
        return config, provenance
    return config | sections, provenance | {"converted_by": __version__}


def converted_outline(outline: Document) -> Document:
    """A sweep's outline. Format 1 named no version, and format 2 said only whether 0.1.0 had begun the sweep."""
    if "begun_with" in outline:
        return outline
    converted = dict(outline)
    converted["begun_with"] = "0.1.0" if converted.pop("first_release", True) else "0.2.0"
    return converted


def converted_record(record: Document) -> Document:
    """The record of how a sweep's point ended, and of its workload for the cost model.

    Format 1 did not list the traffic of a check: a message from each other rank, and a reply of 8 bytes to all.
    """
    workload = record["workload"]
    if not workload or "waves" not in workload:
        return record
    workload = {_RENAMED_IN_WORKLOAD.get(name, name): value for name, value in workload.items()}
    workload |= {"check_messages": workload["team"] - 1, "check_sums": [8]}
    return record | {"workload": workload}
