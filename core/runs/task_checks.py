"""The constraints that an intent implies: its subject, quantity and outcomes, and the request as a whole.

A checker writes a check for those that it judges, and a run is `done` only if each of those is met.
"""

from asusual.core.constraints import Constraint, Intent, ReferencePage

TASK_CHECK_PREFIX = "task:"
SUBJECT_CHECK_ID = "task:subject"
QUANTITY_CHECK_ID = "task:quantity"
REQUEST_CHECK_ID = "task:request"
"""The whole request was carried out, and any question in it is answered."""
REFERENCE_CHECK_PREFIX = "task:reference-"
"""With a number: the run used what that page says, and not a guess."""
SKILL_CHECK_ID = "task:skill"
"""Each step of the skill was taken as it is written, and had the outcome on record."""
ITEM_CHECK_ID = "task:item"
"""Before an action on an item: it is the right item. The action is taken only if this check is met."""


def implied_constraints(intent: Intent) -> list[Constraint]:
    """All but `REQUEST_CHECK_ID` and `ITEM_CHECK_ID`, which have no value of their own."""
    implied: list[tuple[str, str, str | float]] = []
    if intent.subject and intent.goal in ("list", "open", "act") and not intent.items:
        implied.append((SUBJECT_CHECK_ID, "subject", intent.subject))
    if intent.quantity > 1:
        implied.append((QUANTITY_CHECK_ID, "quantity", intent.quantity))
    for number, wanted in enumerate(intent.items, 1):
        implied.append((f"{TASK_CHECK_PREFIX}item-{number}", "item", f"{wanted.quantity} × {wanted.subject}"))
    for id, reference in references_by_id(intent).items():
        implied.append((id, "as that page says", reference.what))
    for number, outcome in enumerate(intent.outcomes, 1):
        implied.append((f"{TASK_CHECK_PREFIX}outcome-{number}", "outcome", outcome))
    return [Constraint(id=id, kind="attribute", key=key, value=value, source="request") for id, key, value in implied]


def references_by_id(intent: Intent) -> dict[str, ReferencePage]:
    """Each page that has to be read first, under the id of its check."""
    return {f"{REFERENCE_CHECK_PREFIX}{number}": each for number, each in enumerate(intent.references, 1)}


def item_action_constraint_ids(intent: Intent, constraints: list[Constraint]) -> set[str]:
    """The ids of the constraints for which an item is kept, bought or sent. It is checked before such an action."""
    ids = {each.id for each in constraints if each.kind == "terminal_action"}
    if intent.references:  # which item is meant was read off a page, so any outcome may concern the wrong one
        ids |= {each.id for each in implied_constraints(intent) if each.key == "outcome"}
    return ids


def describe_task_check(id: str, intent: Intent) -> str:
    """What the check with this id is about."""
    implied = (each.describe() for each in implied_constraints(intent) if each.id == id)
    return next(implied, "the steps of the skill" if id == SKILL_CHECK_ID else "the request as a whole")
