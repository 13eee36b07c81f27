"""A synchronous entry point to the offline checker."""

from asusual.core.execution import Check, Situation
from asusual.nodes.checker.rules import check_constraints


def witness(situation: Situation, quotes: dict[str, str] | None = None) -> list[Check]:
    """Returns the check that `RuleChecker` would give for each of the job's constraints, in the same order.

    `quotes` maps a constraint's id to text on the page that is offered as proof of it.
    """
    checks = check_constraints(situation.model_copy(update={"quotes": quotes or situation.quotes}))
    return checks[: len(situation.job.constraints)]
