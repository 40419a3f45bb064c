"""mfsim: an MPI simulator of modular analogue neural networks."""

from importlib import import_module
from typing import Any

from mfsim.errors import InputError, Interrupted
from mfsim.garbage import rare_collections
from mfsim.streams import InputWarning
from mfsim.version import __version__

# Imported on first use, so that `mfsim --help` need not wait for Numba.
_HOMES = {
    "Run": "results.run",
    "advise": "studies.advice",
    "load": "results.loading",
    "register": "config",
    "run": "studies.single",
    "solve": "solver",
    "sweep": "studies.sweeping",
    "weights": "studies.weights",
}

__all__ = ["InputError", "InputWarning", "Interrupted", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mfsim' has no attribute '{name}'")
    with rare_collections():
        return getattr(import_module(f"mfsim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
