"""Advice, in figures and as a config."""

import json
from dataclasses import dataclass, fields
from typing import Any

from mfsim.config import Config, Tables
from mfsim.results.display import Summarised, advice_html
from mfsim.settings import Section


@dataclass(repr=False)
class Advice(Summarised):
    """The summary's entries are attributes too: `mfsim.run(advice.config, ranks=advice.ranks)` follows it.

    t_com, phases, damping, modules, layout, ranks: what to run. The ranks form `teams`, which share the trials.
    success_rate, success_ci: from `pilot_trials` new trials, with the Wilson interval at `confidence`.
    step_seconds, exchange_share, tts_seconds, tts_ci: as in a sweep's table, but predicted, for `network`.
    target: the objective that was taken as a success, if the config had none.
    longest_t_com: of those tried with the fastest split, the longest that keeps the unsplit quality.
    verdict, notes: the same in sentences, by the rule and in the words of a sweep's verdict.
    evidence: these figures for each option that was tried, the best first.
    """

    summary: dict[str, Any]
    config: Tables

    def __repr__(self) -> str:
        return f"Advice({self.verdict!r})"

    def _repr_html_(self) -> str:
        return advice_html(self.summary)

    def as_toml(self) -> str:
        """The config, with absolute paths. Arrays that stood in for files are only described."""
        config = Config.parse(self.config)
        tables = config.as_tables()
        lines = [f"# Advised for mfsim run -n {self.ranks}"] + [f"plugins = {_toml(tables['plugins'])}"] * bool(
            config.plugins
        )
        for name in (field.name for field in fields(config)):
            if isinstance(section := getattr(config, name), Section) and section.model_fields_set:
                lines += [
                    "",
                    f"[{name}]",
                    *_pairs({k: v for k, v in tables[name].items() if k in section.model_fields_set}),
                ]
        return "\n".join(lines) + "\n"


def _pairs(table: dict[str, Any]) -> list[str]:
    return [f"{key} = {_toml(value)}" for key, value in table.items() if value is not None]


def _toml(value: Any) -> str:
    return f"{{{', '.join(_pairs(value))}}}" if isinstance(value, dict) else json.dumps(value, ensure_ascii=False)
