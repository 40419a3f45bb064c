"""Settings that have no effect on a run.

They get a remark and are not refused, since one config or one sweep may also serve runs in which they count.
"""

from collections.abc import Iterator

from mfsim.config import Config
from mfsim.dynamics.parameter import Spread
from mfsim.network import Outputs
from mfsim.settings import Section


def remarks_on_idle_settings(config: Config, outputs: Outputs) -> Iterator[str]:
    """A sentence for each. The config has no setting left open, and its neurons have these `outputs`."""
    modules = config.modules.count or 1
    per_rack = config.modules.per_rack
    links = [
        f"exchange.{name}" for name in _changed(config.exchange) if name not in config.exchange.changing_no_result()
    ]
    if modules == 1 and links:
        yield f"The network is one module, so nothing depends on {', '.join(links)}. Set modules.count."
    elif per_rack and per_rack >= modules and config.exchange.far and _changed(config.exchange.far):
        yield "All modules share one rack, so nothing depends on exchange.far. Lower modules.per_rack."

    dynamics = config.dynamics
    if dynamics.discrete and "dt" not in dynamics.rule(outputs)._fields and "dt" in _changed(config.run):
        yield f"Nothing depends on run.dt, since '{dynamics.kind}' has no step size and counts its times in steps."

    device = config.device
    has_spread = device.weight_spread or device.bias_spread or any(isinstance(value, Spread) for _, value in dynamics)
    if device.seed and not has_spread:
        yield "Nothing depends on device.seed, since no weight, bias or parameter has a spread."

    if config.output.traced_trials == 0 and (config.output.neurons or config.output.distance):
        yield "No trial is traced, so output.neurons and output.distance record nothing. Raise output.traced_trials."


def _changed(section: Section) -> list[str]:
    """The settings that differ from their defaults. A recorded config spells out all the others too."""
    return [
        name for name, field in type(section).model_fields.items() if _differs(getattr(section, name), field.default)
    ]


def _differs(value: object, default: object) -> bool:
    """A setting whose default is None may hold an array, for which `!=` gives no single answer."""
    return value is not None if default is None else value != default
