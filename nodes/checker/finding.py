"""What one kind of evidence says of one constraint. None stands for evidence that says nothing."""

from typing import NamedTuple


class Finding(NamedTuple):
    holds: bool
    seen: str
    solid: bool = False
    """It does not hold, and no reading of the page could say otherwise. Only this makes a check `unmet`."""


def proved(seen: str) -> Finding:
    return Finding(True, seen)


def doubted(seen: str) -> Finding:
    return Finding(False, seen)


def refuted(seen: str) -> Finding:
    return Finding(False, seen, solid=True)
