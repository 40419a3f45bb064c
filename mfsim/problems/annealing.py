from mfsim.network import Network
from mfsim.problems.base import Defaults, Use


def annealing_defaults(network: Network, use: Use) -> Defaults:
    return {}
