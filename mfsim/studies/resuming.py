"""The settings with which saved work goes on, and whether a command may resume it."""

import sys
from collections.abc import Collection, Mapping
from typing import Any

from mfsim.config import SECTIONS, Config, Tables, read_tables
from mfsim.config.sections import CHANGING_NO_RESULT
from mfsim.engine.job.job import Job
from mfsim.errors import InputError
from mfsim.lanes.dependencies import users_code_digest
from mfsim.migrations import changes_since
from mfsim.results.run import Run
from mfsim.results.text.values import flattened

_MAY_GROW = "run.trials", "run.t_max"
# Beside those of the problem and the dynamics, these settings have defaults that follow the instance.
_DERIVED = "run.dt", "run.t_max", "run.stop", "run.check_every", "run.precision", "run.initial", "output.sample_every"


def begun_with(saved: Run) -> str:
    """The version of mfsim whose defaults the run has."""
    return saved.provenance.get("begun_with", saved.provenance["mfsim_version"])


def settings_of(tables: Tables) -> dict[str, Any]:
    """The settings of a config by their dotted names, such as "exchange.t_com"."""
    return {name: value for name, value in flattened(tables, depth=1) if "." in name}


def as_begun(tables: Tables, recorded: Mapping[str, Any], version: str, files: Collection[str]) -> Tables:
    """A config that is to resume the work of another version of mfsim, read as that version read it.

    Args:
        tables: The config as it is written.
        recorded: The settings that the work recorded, by their dotted names and in today's terms.
        version: The version that began the work.
        files: The settings that named files, which may have moved since.
    """
    tables = with_old_meaning(tables, recorded, version)
    config = Config.parse(tables)
    if (config.problem.kind, config.dynamics.kind) != (recorded["problem.kind"], recorded["dynamics.kind"]):
        return tables
    old_defaults = {}
    for name in _left_open(config):
        value = recorded.get(name)
        is_data = name in files or str(value).startswith("<")  # an array is recorded as "<type hash>"
        if value is not None and not is_data:
            old_defaults[name] = value
    return read_tables(tables, old_defaults)


def with_old_meaning(tables: Tables, recorded: Mapping[str, Any], version: str) -> Tables:
    """The config with the recorded values, wherever its settings would have meant just those to that version."""
    # A sweep's points differ in their exchange, so that of the recorded one says nothing about these tables.
    context = {name: value for name, value in recorded.items() if not name.startswith("exchange.")}
    changes = changes_since(version, context | settings_of(tables))
    return read_tables(tables, {name: value for name, value in changes.items() if value == recorded.get(name)})


def _left_open(config: Config) -> list[str]:
    """The settings that are left to a default which may differ between versions."""
    names = [f"problem.{key}" for key, value in config.problem if value is None]
    for name in (*(f"dynamics.{key}" for key, _ in config.dynamics), *_DERIVED):
        section, key = name.split(".")
        if key not in getattr(config, section).model_fields_set:
            names.append(name)
    return [name.lower() for name in names]


def plugin_rules(job: Job) -> dict[str, str]:
    """A hash of users' rules and of the functions and constants that they read, by the version of Python."""
    exchange = job.config.exchange
    link_rules = [link.rule.rule() for link in (exchange, exchange.far) if link and link.rule]
    digest = users_code_digest([job.config.dynamics.rule(job.network.outputs), *link_rules])
    return {sys.implementation.cache_tag: digest} if digest else {}


def check_resumable(saved: Run, given: Config, settled: Config, inputs: dict[str, str], rules: dict[str, str]) -> None:
    """Refuse to continue a run whose settings, input files or `plugin_rules` have changed.

    A time may have been recorded as it was asked for or in whole steps, so either the `given` or the `settled` value
    may agree with it.
    """

    def refusal(cause: str) -> InputError:
        remedy = "Restore it, or start afresh with --force and without --resume."
        return InputError(f"cannot resume {saved.path}: {cause}. {remedy}")

    old_inputs = saved.provenance["inputs"]
    for name in sorted(old_inputs.keys() | inputs.keys()):
        if old_inputs.get(name) != inputs.get(name):
            raise refusal(f"the file of {name} is not the one that it ran on")
    for python, digest in saved.provenance.get("rules", {}).items():
        if rules.get(python, digest) != digest:
            raise refusal("a plugin's rule, or a constant or function that it uses, is not the one that it ran with")
    old, asked, new = (dict(flattened(tables)) for tables in (saved.config, given.as_tables(), settled.as_tables()))
    written = {
        f"{section}.{key}".lower()
        for section in ("problem", "dynamics", *SECTIONS)
        for key in getattr(given, section).model_fields_set
    }
    files = {"plugins", *map(str.lower, inputs)}  # they count by their content, and may have moved
    for name in sorted((old.keys() | new.keys()) - files - CHANGING_NO_RESULT):
        before = old.get(name)
        now = new.get(name)
        is_written = ".".join(name.split(".")[:2]) in written
        if name not in old and not is_written:  # the setting is newer than the run
            continue
        if before == now or (is_written and before is not None and before == asked.get(name)):
            continue
        if name in _MAY_GROW and new[name] > old[name]:
            continue
        raise refusal(f"{name} was {before!r:.60}, and is now {now!r:.60}")
