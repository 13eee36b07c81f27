"""Builds the copies of a run that roles are given, so that no role can change the run, and calls the checker."""

import asyncio
from typing import Any

from asusual.core.execution import Check, Job, Situation, Step, Trail
from asusual.core.history import EpisodeTrail
from asusual.core.page import Page
from asusual.core.runs.task_checks import ITEM_CHECK_ID, TASK_CHECK_PREFIX
from asusual.core.skills import SkillCall
from asusual.graphs.common.node import NodeContext

# The fields of a `Step` that the checker takes as evidence.
_RECORDED_BY_PIPELINE = {"item", "line", "entered", "writes", "stored", "appeared", "vanished", "recovered"}


def copy_job(job: Job) -> Job:
    """Returns a copy of the job that is deep in the parts by which the run is judged."""
    copies: dict[str, object] = {
        "request": job.request.model_copy(),
        "intent": job.intent.model_copy(deep=True),
        "constraints": [constraint.model_copy(deep=True) for constraint in job.constraints],
        "plan": job.plan.model_copy(deep=True),
    }
    if job.skill:  # several times as fast as a deep copy, and it is done twice a step
        copies["skill"] = SkillCall.model_validate(job.skill.model_dump())
    return job.model_copy(update=copies)


def copy_trail(trail: Trail) -> Trail:
    return Trail.model_validate(trail.model_dump())


def sanitise_reported_step(step: Step, number: int) -> Step:
    """Returns a step that an executor reported, without the facts that only the action pipeline may record."""
    return Step.model_validate(step.model_dump(exclude=_RECORDED_BY_PIPELINE) | {"number": number, "risk": None})


def build_situation(context: NodeContext, page: Page, **checker_fields: Any) -> Situation:
    """Returns a role's view of the run. The keywords are `Situation`'s `moment`, `action` and `quotes`."""
    run, live = context.run, context.runtime.browsers.get(context.run.run_id)
    earlier = list(live.earlier_pages) if live else []
    return Situation(job=copy_job(run.job), trail=copy_trail(run.trail), page=page, earlier=earlier, **checker_fields)


async def load_trails(context: NodeContext) -> None:
    """Fills in `job.trails` from the ids in `books.trails`. The events themselves are never checkpointed."""

    def read() -> list[EpisodeTrail]:
        episodes = (
            (episode_id, context.store.events_by_id(event_ids))
            for episode_id, event_ids in context.run.books.trails.items()
        )
        return [EpisodeTrail(episode_id=episode_id, events=events) for episode_id, events in episodes if events]

    if context.run.books.trails and not context.run.job.trails:
        context.run.job.trails = await asyncio.to_thread(read)


async def load_skills(context: NodeContext) -> None:
    """Fills in `job.skills` from the ids in `books.skills`, without any skill that has broken in this run."""
    books = context.run.books
    if wanted_ids := [skill_id for skill_id in books.skills if books.replayed.get(skill_id, True)]:
        context.run.job.skills = [
            skill for skill in await asyncio.to_thread(context.store.skills) if skill.id in wanted_ids
        ]


async def update_checks(context: NodeContext, page: Page, **checker_fields: Any) -> Check | None:
    """Calls the checker and replaces `trail.checks`. A constraint that the checker skips counts as unverified.

    Returns the check of the item, if there is one. It applies to a single action, so it is not stored.
    """
    if "moment" in checker_fields:
        await load_trails(context)
    checks = await context.runtime.roles.checker.check(build_situation(context, page, **checker_fields))
    by_id = {check.constraint_id: check for check in checks}
    item_check = by_id.pop(ITEM_CHECK_ID, None)
    constraint_checks = [
        by_id.get(constraint.id) or Check(constraint_id=constraint.id) for constraint in context.run.job.constraints
    ]
    task_checks = [check for check in by_id.values() if check.constraint_id.startswith(TASK_CHECK_PREFIX)]
    context.run.trail.checks = constraint_checks + task_checks
    return item_check
