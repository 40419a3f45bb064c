"""The HDF5 layout, and the statistics of results."""
