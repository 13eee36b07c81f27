"""A habit's or constraint's value in a text field, and back."""

import math
import re

from asusual.core.errors import InputError
from asusual.core.habits import ConstraintOp, ConstraintValue, value_list
from asusual.presentation.terminal import sanitise


def format_form_value(value: ConstraintValue, op: ConstraintOp = "eq") -> str:
    values = value_list(value)
    return (" to " if op == "between" else "; ").join(v if isinstance(v, str) else f"{v:.10g}" for v in values)


def parse_form_value(typed: str, op: ConstraintOp) -> ConstraintValue:
    """Several values are parted by semicolons, since a label or an address may hold commas."""
    typed = typed.strip()
    if not typed.strip("; "):
        raise InputError("The value is empty. Say what it should be.")
    if op in ("lte", "gte"):
        return _parse_number(typed)
    if op == "between":
        ends = re.split(r"\s+(?:to|and)\s+|\s*[;–]\s*|(?<=\d)\s*-\s*", typed)
        if len(ends) != 2:
            raise InputError(f"“{typed}” is not a range. Write it as 10 to 30.")
        return [*sorted(map(_parse_number, ends))]
    if op == "in" or (op == "not" and ";" in typed):
        return [piece.strip() for piece in typed.split(";") if piece.strip()]
    return typed


def is_field_edited(typed: str, shown: str) -> bool:
    """A field gives its text back without line breaks and control characters: that is no edit."""
    return "".join(sanitise(typed).split()) != "".join(sanitise(shown).split())


def _parse_number(typed: str) -> float:
    """Stricter than the shared `parse_number`, because the user can be asked to type it again."""
    try:
        if math.isfinite(number := float(typed)):
            return number
    except ValueError:
        pass
    raise InputError(f"“{typed}” is not a number. Write it as 30 or 29.99, with no unit.")
