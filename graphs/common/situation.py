"""Gives the roles their view of the run, and takes the checks from the checker alone."""

import asyncio
from typing import Any

from asusual.core.execution import Check, Job, Situation, Step, Trail
from asusual.core.history import EpisodeTrail
from asusual.core.page import Page
from asusual.core.runs.task_checks import ITEM_CHECK_ID, TASK_CHECK_PREFIX
from asusual.core.skills import SkillCall
from asusual.graphs.common.node import NodeContext

_RECORDED_BY_PIPELINE = {"item", "line", "entered", "writes", "stored", "appeared", "vanished", "recovered"}


def copy_job(job: Job) -> Job:
    own: dict[str, object] = {"intent": job.intent.model_copy(deep=True), "plan": job.plan.model_copy(deep=True)}
    if job.skill:  # several times as fast as a deep copy, and it is done twice a step
        own["skill"] = SkillCall.model_validate(job.skill.model_dump())
    constraints = [each.model_copy(deep=True) for each in job.constraints]
    return job.model_copy(update={**own, "constraints": constraints, "request": job.request.model_copy()})


def copy_trail(trail: Trail) -> Trail:
    return Trail.model_validate(trail.model_dump())


def sanitise_reported_step(step: Step, number: int) -> Step:
    """An executor's own account of a step, without the facts that only the action pipeline may record."""
    return Step.model_validate(step.model_dump(exclude=_RECORDED_BY_PIPELINE) | {"number": number, "risk": None})


def build_situation(context: NodeContext, page: Page, **occasion: Any) -> Situation:
    run, live = context.run, context.runtime.browsers.get(context.run.run_id)
    earlier = list(live.earlier_pages) if live else []
    return Situation(job=copy_job(run.job), trail=copy_trail(run.trail), page=page, earlier=earlier, **occasion)


async def load_trails(context: NodeContext) -> None:
    def read() -> list[EpisodeTrail]:
        found = ((id, context.store.events_by_id(ids)) for id, ids in context.run.books.trails.items())
        return [EpisodeTrail(episode_id=id, events=events) for id, events in found if events]

    if context.run.books.trails and not context.run.job.trails:
        context.run.job.trails = await asyncio.to_thread(read)


async def load_skills(context: NodeContext) -> None:
    books = context.run.books
    if wanted := [id for id in books.skills if books.replayed.get(id, True)]:
        context.run.job.skills = [each for each in await asyncio.to_thread(context.store.skills) if each.id in wanted]


async def update_checks(context: NodeContext, page: Page, **occasion: Any) -> Check | None:
    """Returns the check of the item, if the checker wrote one. It is about one action, so it is not kept."""
    if "moment" in occasion:
        await load_trails(context)
    written = await context.runtime.roles.checker.check(build_situation(context, page, **occasion))
    by_id = {check.constraint_id: check for check in written}
    item = by_id.pop(ITEM_CHECK_ID, None)
    own = [by_id.get(each.id) or Check(constraint_id=each.id) for each in context.run.job.constraints]
    context.run.trail.checks = [*own, *(check for id, check in by_id.items() if id.startswith(TASK_CHECK_PREFIX))]
    return item
