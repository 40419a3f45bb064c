"""From a config to a job: build the instance, lay out the modules, and settle every open setting."""

import numpy as np

from mfsim.config import Config
from mfsim.engine.job import Job
from mfsim.exchange.layout import assign_modules, check_count, site_graph
from mfsim.network import Network
from mfsim.problems import Instance
from mfsim.studies.clusters import potts_clusters
from mfsim.studies.settle import settled_job
from mfsim.transport import Group


def prepare(config: Config, world: Group, default_modules: int | None = None, instance: Instance | None = None) -> Job:
    """Collective. The module count defaults to the number of ranks."""
    with world.agreed():
        instance = instance or config.problem.build(config.use())
    # The root decides, so that no rounding in a partitioner can set the ranks apart.
    module_of = world.from_root(lambda: _lay_out(config, instance.network, default_modules or world.size))
    return settled_job(config, instance, module_of, world)


def _lay_out(config: Config, network: Network, default_count: int) -> np.ndarray:
    layout, count = config.modules.layout, config.modules.count
    if isinstance(layout, str) and layout == "potts":
        check_count(network, count or default_count)
        layout = potts_clusters(site_graph(network, layout), count or default_count)
    return assign_modules(network, layout, count, default_count)
