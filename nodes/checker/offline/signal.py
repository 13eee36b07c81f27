"""The result of looking at one kind of evidence for one constraint."""

from typing import NamedTuple


class CheckSignal(NamedTuple):
    holds: bool
    seen: str
    """What was observed, in words for the user."""
    is_conclusive: bool = False
    """True if the constraint certainly does not hold. That makes the check `unmet` rather than `unverified`."""


def proved(seen: str) -> CheckSignal:
    return CheckSignal(True, seen)


def doubted(seen: str) -> CheckSignal:
    """Returns a signal that leaves the check `unverified`, which a model may still confirm."""
    return CheckSignal(False, seen)


def refuted(seen: str) -> CheckSignal:
    """Returns a signal that makes the check `unmet`, which no model can overrule."""
    return CheckSignal(False, seen, is_conclusive=True)
