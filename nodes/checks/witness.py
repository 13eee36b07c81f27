"""The checks of a page, for code that is not asynchronous."""

from asusual.core.execution import Check, Situation
from asusual.nodes.checker.rules import check_constraints


def witness(situation: Situation, quotes: dict[str, str] | None = None) -> list[Check]:
    """One check for each of the job's constraints, as `RuleChecker` writes them."""
    checks = check_constraints(situation.model_copy(update={"quotes": quotes or situation.quotes}))
    return checks[: len(situation.job.constraints)]
