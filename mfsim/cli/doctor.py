"""`mfsim doctor`."""


def doctor() -> int:
    raise NotImplementedError
