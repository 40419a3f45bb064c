"""From a built instance and its modules to a job, in which no setting is left open."""

from dataclasses import replace

from mfsim.config import Config
from mfsim.engine.clock import with_times_as_run
from mfsim.engine.job import Job, default_initial
from mfsim.network import Network
from mfsim.network.flaws import Flaws, flawed
from mfsim.network.layouts import Layout
from mfsim.problems import Instance
from mfsim.transport import Group


def settled_job(config: Config, instance: Instance, module_of: Layout, world: Group) -> Job:
    """Collective. The root finds the defaults, so that no rounding in an eigenvalue can set the ranks apart."""
    with world.agreed():
        config.dynamics.check(instance.network)
    settlement = world.from_root(lambda: config.settlement(instance))
    with world.agreed():
        device = config.device
        weights = Flaws(device.weight_bits, device.weight_spread, device.seed)
        network = flawed(instance.network, weights, Flaws(device.bias_bits, device.bias_spread, device.seed))
        network = network.written_out() if config.problem.coupling == "dense" else network
        modules = module_of.count
        if bits := config.exchange.levels(modules, config.modules.per_rack)[-1].bits:
            network = network.for_bits(bits, module_of)
        config = _completed(config.with_defaults(settlement), network, modules)
        job = Job(config, instance, network, module_of)
        job.check()
    return job


def _completed(config: Config, network: Network, modules: int) -> Config:
    config = replace(config, dynamics=config.dynamics.lasting(config.run.t_max))
    initial = default_initial(network) if config.run.initial is None else config.run.initial
    config = config.changed("modules", count=modules).changed("run", initial=initial)
    return with_times_as_run(config)
