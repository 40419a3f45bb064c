"""`mfsim advise`."""


def advise() -> int:
    raise NotImplementedError
