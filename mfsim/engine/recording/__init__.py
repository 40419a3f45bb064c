"""Results on their way to rank 0 and into the file, checkpoints, and resuming."""
