"""Reproduce both papers from the configs in configs/: their figures, and a table of their claims."""
