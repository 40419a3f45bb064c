"""From a config to a job: build the instance, lay out the modules, and settle every open setting."""

from pathlib import Path

import numpy as np

from mfsim.config import Config
from mfsim.engine.job.job import Job
from mfsim.exchange.layout import assign_modules, check_count, metis_parts, site_graph
from mfsim.formats.parsed import parsing_once
from mfsim.network import Network
from mfsim.problems import Instance
from mfsim.results.storage.hdf5 import opening, read_array
from mfsim.studies.clusters import potts_clusters
from mfsim.studies.matching import with_labels_matched
from mfsim.studies.settle import settled_job
from mfsim.transport import Group


def prepare(
    config: Config,
    world: Group,
    default_modules: int | None = None,
    instance: Instance | None = None,
    resumed: Path | None = None,
) -> Job:
    """Collective. The module count defaults to the number of ranks. `resumed` is the file of a run to continue."""
    instance = instance or build(config, world)
    with world.agreed():
        config = with_labels_matched(config, instance)
    network, count = instance.network, config.modules.count or default_modules or world.size
    layout = config.modules.layout
    if isinstance(layout, str) and layout in ("metis", "potts"):
        # The root decides, so that no rounding in a partitioner can set the ranks apart.
        layout = world.from_root(lambda: _partitioned(network, layout, count, resumed))
    with world.agreed():
        module_of = assign_modules(network, layout, config.modules.count, count)
    return settled_job(config, instance, module_of, world)


def build(config: Config, world: Group) -> Instance:
    """Collective. The root parses the text files, and the others get what it has read."""
    if world.size == 1 or not any(isinstance(value, Path) for _, value in config.problem):
        with world.agreed():
            return config.problem.build(config.use())
    with world.agreed(), parsing_once() as parsed:
        instance = config.problem.build(config.use()) if world.rank == 0 else None
    parsed = world.broadcast(parsed)
    with world.agreed(), parsing_once(parsed):
        return instance or config.problem.build(config.use())


def _partitioned(network: Network, layout: str, count: int, resumed: Path | None) -> np.ndarray:
    """A run that is resumed keeps its modules, since another version of a partitioner would find others."""
    check_count(network, count)
    if resumed:
        with opening(resumed) as file:
            stored = read_array(file["network/module"])
        if (len(stored), stored.max() + 1) == (network.size, count):  # or else a setting has changed
            return stored
    return (potts_clusters if layout == "potts" else metis_parts)(site_graph(network, layout), count)
