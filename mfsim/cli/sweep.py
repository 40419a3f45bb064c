"""`mfsim sweep`."""


def sweep() -> int:
    raise NotImplementedError
