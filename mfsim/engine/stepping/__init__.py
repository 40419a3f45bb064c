"""One step of one module: the kinds of site, the order of their updates, parameters and random numbers."""
