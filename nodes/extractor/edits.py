"""Replaces the value of a constraint with one that the user typed, in a plan review or in their profile."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint
from asusual.core.errors import InputError
from asusual.core.habits import BOUND_OPS, ConstraintOp, ConstraintValue, SiteChoice, value_list
from asusual.nodes.common.choices import match_site_choice
from asusual.nodes.extractor.answers import parse_answer
from asusual.nodes.parsing.amounts import find_amounts


def edit_constraint(
    old: Constraint,
    value: ConstraintValue,
    op: ConstraintOp | None,
    choices: Sequence[SiteChoice],
    candidates: Sequence[Constraint] = (),
) -> Constraint:
    """Returns the constraint with its new value, in the site's own terms where those are known.

    If `op` is None, a text value is parsed like an answer, so "under 30" also sets the operator. Raises `InputError` if
    the value is empty or unsuitable.
    """
    blank = Constraint(id=old.id, kind=old.kind, key=old.key, op=op or old.op, value=old.value, unit=old.unit)
    if not str(value).strip() or value == []:
        raise InputError(f"The value for {old.key} is empty. Give one, or switch it off.")
    if isinstance(value, str) and op is None:
        template = blank.model_copy(update={"op": "eq"}) if blank.op == "in" else blank
        parsed = parse_answer(value, template, candidates, choices)
        if not parsed:
            raise InputError(f"{value!r} is not a value for {old.key}. To have no preference, switch it off.")
        new = parsed[0]
    else:
        new = blank.model_copy(update={"value": value.strip() if isinstance(value, str) else value})
    return new if new.via else match_site_choice(_coerce_value(new), choices)


def _coerce_value(constraint: Constraint) -> Constraint:
    """Converts the value to the form that the operator needs: numbers for a bound, and a list for `in`."""
    if constraint.op in BOUND_OPS:
        return _coerce_bound(constraint)
    if constraint.op == "in" and isinstance(constraint.value, str):
        parts = constraint.value.replace(" or ", ",").split(",")
        return constraint.model_copy(update={"value": [part.strip() for part in parts if part.strip()]})
    return constraint


def _coerce_bound(constraint: Constraint) -> Constraint:
    value, unit = constraint.value, constraint.unit
    if isinstance(value, str) and (amounts := find_amounts(value)):
        value, unit = amounts[0].value, amounts[0].unit or unit
    try:
        numbers = [float(part) for part in value_list(value)]
    except ValueError:
        numbers = []
    is_range = constraint.op == "between"
    if len(numbers) != (2 if is_range else 1):
        expected = "two numbers, such as 10 to 30" if is_range else "a number"
        raise InputError(f"{constraint.key} needs {expected}, not {constraint.value!r}.")
    return constraint.model_copy(update={"value": sorted(numbers) if is_range else numbers[0], "unit": unit})
