"""Gives the roles their view of the run, and takes the checks from the checker alone."""

from typing import Any

from asusual.core.execution import Check, Situation
from asusual.core.page import Page
from asusual.core.task import ITEM, PREFIX
from asusual.graphs.node import Context


def situation_on(context: Context, page: Page, **occasion: Any) -> Situation:
    run, live = context.run, context.runtime.browsers.get(context.run.run_id)
    earlier = list(live.earlier) if live else []
    return Situation(
        job=run.job.copy_for_role(), trail=run.trail.copy_for_role(), page=page, earlier=earlier, **occasion
    )


async def update_checks(context: Context, page: Page, **occasion: Any) -> Check | None:
    """Returns the check of the item, if the checker wrote one. It is about one action, so it is not kept."""
    written = await context.runtime.roles.checker.check(situation_on(context, page, **occasion))
    by_id = {check.constraint_id: check for check in written}
    item = by_id.pop(ITEM, None)
    own = [by_id.get(each.id) or Check(constraint_id=each.id) for each in context.run.job.constraints]
    context.run.trail.checks = [*own, *(check for id, check in by_id.items() if id.startswith(PREFIX))]
    return item
