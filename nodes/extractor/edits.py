"""A constraint with the value that the user has typed in its place."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint
from asusual.core.errors import InputError
from asusual.core.habits import ConstraintOp, ConstraintValue, SiteChoice, value_list
from asusual.nodes.common.choices import match_site_choice
from asusual.nodes.extractor.answers import parse_answer
from asusual.nodes.parsing.amounts import find_amounts

_BOUND_OPS = ("lte", "gte", "between")


def edit_constraint(
    old: Constraint,
    value: ConstraintValue,
    op: ConstraintOp | None,
    choices: Sequence[SiteChoice],
    candidates: Sequence[Constraint] = (),
) -> Constraint:
    """In the site's own terms where they are known. Without an `op`, words such as "under 30" may give one."""
    blank = Constraint(id=old.id, kind=old.kind, key=old.key, op=op or old.op, value=old.value, unit=old.unit)
    if not str(value).strip() or value == []:
        raise InputError(f"The value for {old.key} is empty. Give one, or switch it off.")
    if isinstance(value, str) and op is None:
        plain = blank.model_copy(update={"op": "eq"}) if blank.op == "in" else blank
        read = parse_answer(value, plain, candidates, choices)
        if not read:
            raise InputError(f"{value!r} is not a value for {old.key}. To have no preference, switch it off.")
        new = read[0]
    else:
        new = blank.model_copy(update={"value": value.strip() if isinstance(value, str) else value})
    return new if new.via else match_site_choice(_coerce_value(new), choices)


def _coerce_value(constraint: Constraint) -> Constraint:
    value, unit = constraint.value, constraint.unit
    if constraint.op in _BOUND_OPS:
        amounts = find_amounts(value) if isinstance(value, str) else []
        value, unit = (amounts[0].value, amounts[0].unit or unit) if amounts else (value, unit)
        try:
            figures = [float(each) for each in value_list(value)]
        except ValueError:
            figures = []
        if len(figures) != (2 if constraint.op == "between" else 1):
            wanted = "two numbers, such as 10 to 30" if constraint.op == "between" else "a number"
            raise InputError(f"{constraint.key} needs {wanted}, not {constraint.value!r}.")
        value = list[str | float](sorted(figures)) if constraint.op == "between" else figures[0]
    elif constraint.op == "in" and isinstance(value, str):
        value = [each.strip() for each in value.replace(" or ", ",").split(",") if each.strip()]
    return constraint.model_copy(update={"value": value, "unit": unit})
