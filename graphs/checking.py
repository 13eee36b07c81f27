"""Gives the roles their view of the run, and takes the checks from the checker alone."""

import asyncio
from typing import Any

from asusual.core.execution import Check, Situation
from asusual.core.history import EpisodeTrail
from asusual.core.page import Page
from asusual.core.task import ITEM, PREFIX
from asusual.graphs.copies import copy_job, copy_trail
from asusual.graphs.node import Context


def situation_on(context: Context, page: Page, **occasion: Any) -> Situation:
    run, live = context.run, context.runtime.browsers.get(context.run.run_id)
    earlier = list(live.earlier) if live else []
    return Situation(job=copy_job(run.job), trail=copy_trail(run.trail), page=page, earlier=earlier, **occasion)


async def load_trails(context: Context) -> None:
    def read() -> list[EpisodeTrail]:
        found = ((id, context.store.events_by_id(ids)) for id, ids in context.run.books.trails.items())
        return [EpisodeTrail(episode_id=id, events=events) for id, events in found if events]

    if context.run.books.trails and not context.run.job.trails:
        context.run.job.trails = await asyncio.to_thread(read)


async def load_skills(context: Context) -> None:
    books = context.run.books
    if wanted := [id for id in books.skills if books.replayed.get(id, True)]:
        context.run.job.skills = [each for each in await asyncio.to_thread(context.store.skills) if each.id in wanted]


async def update_checks(context: Context, page: Page, **occasion: Any) -> Check | None:
    """Returns the check of the item, if the checker wrote one. It is about one action, so it is not kept."""
    if "moment" in occasion:
        await load_trails(context)
    written = await context.runtime.roles.checker.check(situation_on(context, page, **occasion))
    by_id = {check.constraint_id: check for check in written}
    item = by_id.pop(ITEM, None)
    own = [by_id.get(each.id) or Check(constraint_id=each.id) for each in context.run.job.constraints]
    context.run.trail.checks = [*own, *(check for id, check in by_id.items() if id.startswith(PREFIX))]
    return item
