"""Runs in HDF5 files, and the folder in which the points of a sweep wait."""
