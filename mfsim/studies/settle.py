"""From a built instance and its modules to a job, in which no setting is left open."""

from dataclasses import replace

from mfsim.config import Config
from mfsim.dynamics.settling import Settlement
from mfsim.engine.job.clock import with_times_as_run
from mfsim.engine.job.earlier_run import EarlierRun
from mfsim.engine.job.job import Job, default_initial
from mfsim.network import Network
from mfsim.network.flaws import Flaws, flawed
from mfsim.network.layouts import Layout
from mfsim.problems import Instance
from mfsim.problems.overtime import Overtime, WithOvertime
from mfsim.transport import Group

_ANNEALED = 0.8  # of a user's t_max, after which overtime begins; the objective hardly improves from there
_LENGTHS = 3  # of the anneal, that a trial may last
_STEPS_A_CHECK = 7  # few, to catch an answer that is valid in passing, and odd, to see both halves of a swing


def settled_job(config: Config, instance: Instance, module_of: Layout, world: Group) -> Job:
    """Collective. The root finds the defaults, so that no rounding in an eigenvalue can set the ranks apart."""
    with world.agreed():
        config.dynamics.check(instance.network)
    settlement = world.from_root(lambda: config.settlement(instance))
    with world.agreed():
        config = _completed(config, settlement, instance, module_of.count)
        job = Job(config, instance, _network(config, instance, module_of), module_of)
        job.check()
    return job


def _completed(given: Config, settlement: Settlement, instance: Instance, modules: int) -> Config:
    config = given.with_defaults(settlement)
    config = replace(config, dynamics=config.dynamics.lasting(config.run.t_max))
    if isinstance(instance, WithOvertime):
        config = _with_overtime(config, instance, given.run.model_fields_set)
        if Overtime.of(given.problem).multiplier_rate is None:
            rate_in_time = Overtime.of(config.problem).multiplier_rate or 0.0
            config = config.changed("problem", multiplier_rate=rate_in_time * _step(config))
    initial = default_initial(instance.network) if config.run.initial is None else config.run.initial
    config = config.changed("modules", count=modules).changed("run", initial=initial)
    return with_times_as_run(config)


def _with_overtime(config: Config, instance: WithOvertime, given: set[str]) -> Config:
    """Give trials overtime: after an anneal of the default length, or in the last part of one that the user has set.

    `given` names the user's own settings of the run. Overtime costs little, since nearly all trials settle early in it.
    """
    run = config.run
    settle_after, growth, _ = Overtime.of(config.problem)
    if instance.has_overtime_by_default and run.stop == "settled":
        if settle_after is None:
            annealed = _ANNEALED * run.t_max if "t_max" in given else run.t_max
            settle_after = max(annealed, run.input.duration if run.input else 0.0)
        if "t_max" not in given:
            config = config.changed("run", t_max=_LENGTHS * max(run.t_max, settle_after))
        if "check_every" not in given:
            config = config.changed("run", check_every=min(run.check_every, _STEPS_A_CHECK * _step(config)))
        if growth is None and settle_after < config.run.t_max:
            growth = instance.last_penalty / (config.run.t_max - settle_after)
    return config.changed("problem", settle_after=settle_after, penalty_growth=growth or 0.0)


def _network(config: Config, instance: Instance, module_of: Layout) -> Network:
    """The instance's network, as this run's clock, device and links have it."""
    network = instance.network
    if isinstance(instance, WithOvertime):
        earlier = EarlierRun.of(config, network)
        network = instance.network_with(Overtime.of(config.problem), _step(config), earlier.steps if earlier else 0)
    device = config.device
    weights = Flaws(device.weight_bits, device.weight_spread, device.seed)
    network = flawed(network, weights, Flaws(device.bias_bits, device.bias_spread, device.seed))
    network = network.written_out() if config.problem.coupling == "dense" else network
    if bits := config.exchange.levels(module_of.count, config.modules.per_rack)[-1].bits:
        network = network.for_bits(bits, module_of)
    return network


def _step(config: Config) -> float:
    """The time that one step takes."""
    return 1.0 if config.dynamics.discrete else config.run.dt
