"""The checks of the task itself, as opposed to its constraints: the subject, quantity, outcomes and whole request.

A checker writes checks for those that it can judge. A run is `done` only if each that was written is met.
"""

from asusual.core.constraints import Constraint, Intent, ReferencePage

TASK_CHECK_PREFIX = "task:"
SUBJECT_CHECK_ID = "task:subject"
QUANTITY_CHECK_ID = "task:quantity"
REQUEST_CHECK_ID = "task:request"
"""The whole request was carried out, and any question in it is answered."""
REFERENCE_CHECK_PREFIX = "task:reference-"
"""Followed by the number of a reference page: the run used what that page says, rather than a guess."""
SKILL_CHECK_ID = "task:skill"
"""Each step of the skill was taken as written, and had its expected outcome."""
ITEM_CHECK_ID = "task:item"
"""Before an action on an item: it is the right item. The action is taken only if this check is met."""


def implied_constraints(intent: Intent) -> list[Constraint]:
    """Returns a constraint for each task check that has a value: all but the request, skill and item checks."""
    implied: list[tuple[str, str, str | float]] = []
    if intent.subject and intent.goal in ("list", "open", "act") and not intent.items:
        implied.append((SUBJECT_CHECK_ID, "subject", intent.subject))
    if intent.quantity > 1:
        implied.append((QUANTITY_CHECK_ID, "quantity", intent.quantity))
    for number, wanted in enumerate(intent.items, 1):
        implied.append((f"{TASK_CHECK_PREFIX}item-{number}", "item", f"{wanted.quantity} × {wanted.subject}"))
    for check_id, reference in references_by_id(intent).items():
        implied.append((check_id, "as that page says", reference.what))
    for number, outcome in enumerate(intent.outcomes, 1):
        implied.append((f"{TASK_CHECK_PREFIX}outcome-{number}", "outcome", outcome))
    return [
        Constraint(id=check_id, kind="attribute", key=key, value=value, source="request")
        for check_id, key, value in implied
    ]


def references_by_id(intent: Intent) -> dict[str, ReferencePage]:
    """Returns the pages that have to be read first, by the ids of their checks."""
    return {f"{REFERENCE_CHECK_PREFIX}{number}": page for number, page in enumerate(intent.references, 1)}


def item_action_constraint_ids(intent: Intent, constraints: list[Constraint]) -> set[str]:
    """Returns the ids of the constraints whose actions keep, buy or send an item, which is checked first."""
    ids = {constraint.id for constraint in constraints if constraint.kind == "terminal_action"}
    if intent.references:  # which item is meant was read off a page, so any outcome may concern the wrong one
        ids |= {constraint.id for constraint in implied_constraints(intent) if constraint.key == "outcome"}
    return ids


def describe_task_check(check_id: str, intent: Intent) -> str:
    """Returns what a task check is about, in words."""
    implied = (constraint.describe() for constraint in implied_constraints(intent) if constraint.id == check_id)
    return next(implied, "the steps of the skill" if check_id == SKILL_CHECK_ID else "the request as a whole")
