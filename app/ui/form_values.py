"""Converts the value of a habit or constraint to the text of a form field, and back."""

import math
import re

from asusual.core.errors import InputError
from asusual.core.habits import ConstraintOp, ConstraintValue, value_list
from asusual.presentation.terminal import sanitise

# Splits "10 to 30", "10 and 30", "10; 30" or "10-30". A hyphen must follow a digit, so "-5 to 5" keeps its sign.
_RANGE_SEPARATOR = re.compile(r"\s+(?:to|and)\s+|\s*[;–]\s*|(?<=\d)\s*-\s*")


def format_form_value(value: ConstraintValue, op: ConstraintOp = "eq") -> str:
    """Returns text such as "red; blue" or "10 to 30", which `parse_form_value` reads back."""
    separator = " to " if op == "between" else "; "
    return separator.join(item if isinstance(item, str) else f"{item:.10g}" for item in value_list(value))


def parse_form_value(typed: str, op: ConstraintOp) -> ConstraintValue:
    """Parses a field for this operator. Semicolons separate values, because a label may contain commas."""
    typed = typed.strip()
    if not typed.strip("; "):
        raise InputError("The value is empty. Say what it should be.")
    if op in ("lte", "gte"):
        return _parse_number(typed)
    if op == "between":
        ends = _RANGE_SEPARATOR.split(typed)
        if len(ends) != 2:
            raise InputError(f"“{typed}” is not a range. Write it as 10 to 30.")
        return [*sorted(map(_parse_number, ends))]
    if op == "in" or (op == "not" and ";" in typed):
        return [piece.strip() for piece in typed.split(";") if piece.strip()]
    return typed


def is_field_edited(typed: str, shown: str) -> bool:
    """Returns whether the user changed a field.

    White space and control characters are ignored, because a field loses them even when it is not touched.
    """
    return "".join(sanitise(typed).split()) != "".join(sanitise(shown).split())


def _parse_number(typed: str) -> float:
    """Parses a plain number. It is stricter than core's `parse_number`, because the user can be asked to retype."""
    try:
        number = float(typed)
        if math.isfinite(number):
            return number
    except ValueError:
        pass
    raise InputError(f"“{typed}” is not a number. Write it as 30 or 29.99, with no unit.")
