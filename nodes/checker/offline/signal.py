"""What one kind of evidence says of one constraint. None stands for evidence that says nothing."""

from typing import NamedTuple


class CheckSignal(NamedTuple):
    holds: bool
    seen: str
    is_conclusive: bool = False
    """It does not hold, and no reading of the page could say otherwise. Only this makes a check `unmet`."""


def proved(seen: str) -> CheckSignal:
    return CheckSignal(True, seen)


def doubted(seen: str) -> CheckSignal:
    return CheckSignal(False, seen)


def refuted(seen: str) -> CheckSignal:
    return CheckSignal(False, seen, is_conclusive=True)
