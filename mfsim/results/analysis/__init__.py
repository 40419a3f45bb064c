"""The statistics of runs, and the tables and the verdict of a sweep."""
