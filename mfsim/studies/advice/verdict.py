"""Advice, in figures, in words and as a config."""

import json
from dataclasses import dataclass, fields
from typing import Any

from mfsim.config import Config, Tables
from mfsim.results.numbers import with_link
from mfsim.settings import Section
from mfsim.studies.advice.options import Option, simplest_of_the_best


@dataclass(repr=False)
class Advice:
    """The summary's entries are attributes too: `mfsim.run(advice.config, ranks=advice.ranks)` follows it.

    t_com, phases, damping, modules, layout, ranks: what to run. The ranks form `teams`, which share the trials.
    success_rate, success_ci: from `pilot_trials` new trials, with the Wilson interval at `confidence`.
    step_seconds, exchange_share, tts_seconds, tts_ci: as in a sweep's table, but predicted, for `network`.
    target: the objective that was taken as a success, if the config had none.
    verdict, notes: the same in sentences.
    evidence: these figures for each option that was tried, the best first.
    """

    summary: dict[str, Any]
    config: Tables

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("summary", ()):
            raise AttributeError(name)
        return self.summary[name]

    def __repr__(self) -> str:
        return f"Advice({self.verdict!r})"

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


def verdict(options: list[Option]) -> str:
    """The first of the options is the network left whole."""
    winner, whole = simplest_of_the_best(options), options[0]
    if not any(winner.successes):
        return "No pilot trial succeeded, so T_com cannot be chosen. Leave the network whole, and tune its dynamics."
    split = winner if winner is not whole else min(options[1:], key=Option.merit, default=None)
    if split is None:
        return "Leave the network whole: no way of splitting it was tried."
    cut = f"{split.cut.modules} modules at T_com = {split.t_com:g}{with_link(dict(split.cut.link))}"
    if winner is split:
        return f"Split the network into {cut}. Left whole, it {_compared(whole, winner)}."
    lead = "Leave the network whole"
    if whole.ranks > 1:
        is_best = whole.merit() < split.merit()
        lead = "Sharing out the trials beats splitting the network" if is_best else f"{lead}, and share out the trials"
    return f"{lead}. The best split, {cut}, {_compared(split, winner)}."


def _compared(other: Option, winner: Option) -> str:
    if not any(other.successes):
        return "found no solution"
    doubt = "" if other.is_surely_slower(winner) else ", which is within the uncertainty"
    return f"takes {other.to_solution()[0] / winner.to_solution()[0]:.2f} times as long to a solution{doubt}"
