"""From a config to a job: build the instance, settle every open setting, and lay out the modules."""

import numpy as np

from mfsim.config import Config
from mfsim.engine.job import Job, default_initial
from mfsim.engine.times import with_times_as_run
from mfsim.exchange.layout import assign_modules, check_count, site_graph
from mfsim.network import Network
from mfsim.problems import Instance
from mfsim.transport import Group


def prepare(config: Config, world: Group, default_modules: int | None = None, instance: Instance | None = None) -> Job:
    """Collective. The module count defaults to the number of ranks."""
    with world.agreed():
        instance = instance or config.problem.build(config.use())
    network = instance.network
    if config.problem.coupling == "dense":
        network = network.written_out()
    # The root decides, so that no rounding in an eigenvalue or a partitioner can set the ranks apart.
    defaults = world.from_root(instance.defaults)
    module_of = world.from_root(lambda: _lay_out(config, instance.network, default_modules or world.size))
    with world.agreed():
        config = config.with_defaults(defaults).with_defaults(config.dynamics.defaults)
        if config.exchange.bits:
            network = network.for_bits(config.exchange.bits, module_of)
        job = Job(_settled(config, network, int(module_of.max()) + 1), instance, network, module_of)
        job.check()
    return job


def _lay_out(config: Config, network: Network, default_count: int) -> np.ndarray:
    layout, count = config.modules.layout, config.modules.count
    if isinstance(layout, str) and layout == "potts":
        from mfsim.studies.clusters import potts_clusters  # which prepares runs in its turn

        check_count(network, count or default_count)
        layout = potts_clusters(site_graph(network, layout), count or default_count)
    return assign_modules(network, layout, count, default_count)


def _settled(config: Config, network: Network, modules: int) -> Config:
    open_ended = {name: schedule for name, schedule in config.dynamics.schedules().items() if schedule.over is None}
    lengths = {name: schedule.model_copy(update={"over": config.run.t_max}) for name, schedule in open_ended.items()}
    initial = default_initial(network) if config.run.initial is None else config.run.initial
    config = config.changed("dynamics", **lengths).changed("modules", count=modules).changed("run", initial=initial)
    return with_times_as_run(config)
