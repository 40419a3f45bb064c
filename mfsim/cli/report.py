"""`mfsim report`."""


def report() -> int:
    raise NotImplementedError
