"""`mfsim solve`."""


def solve() -> int:
    raise NotImplementedError
