"""Tracks a run's use of skills: when one may be replayed, what happens if it breaks, and what is learned at the end."""

import asyncio
from contextlib import suppress

from asusual.core.execution import Decision, Plan
from asusual.core.page import Action
from asusual.core.results import RunResult
from asusual.core.runs.state import Run
from asusual.core.runs.task_checks import SKILL_CHECK_ID
from asusual.core.runs.trails import is_met
from asusual.core.skills import SkillCall, build_skill_call
from asusual.graphs.common.node import NodeContext
from asusual.memory.skills.from_run import skill_from_run
from asusual.memory.store import UserStore


def may_use_skills(context: NodeContext) -> bool:
    """Returns whether the extractor may be offered skills.

    A skill knows nothing of the caller's constraints, an output schema or a look-up in mid-run. Nor is a second skill
    offered once one has been tried.
    """
    run, runtime = context.run, context.runtime
    if run.books.given or run.job.output_schema or run.job.request.needs or run.books.replayed:
        return False
    return runtime.settings.use_skills and runtime.resolving_roles.replays_skills


def start_called_skill(run: Run, decision: Decision) -> None:
    """Starts the skill that the policy chose, or ends the run if the skill or its values do not suit.

    The call is built here from the stored skill. The checker trusts a skill's steps, so a policy must not supply them.
    """
    skill = next((offered for offered in run.job.skills if offered.id == decision.skill_id), None)
    with suppress(ValueError):
        if skill and run.books.replayed.get(skill.id, True):
            call = build_skill_call(skill, decision.values, run.job.request.now)
            run.job.skill = call.model_copy(update={"after_step": len(run.trail.steps), "is_whole": False})
            return
    run.give_up("action", "I tried to use a skill that does not suit this request, so I stopped.")


def record_replay(run: Run, action: Action) -> None:
    if run.job.skill and action.replays is not None:
        run.books.replayed.setdefault(run.job.skill.skill.id, True)


def is_replaying(run: Run) -> bool:
    is_complete = is_met(run.trail, SKILL_CHECK_ID)
    return bool(run.job.skill and not run.job.skill.broke and not is_complete)


def abandon_replay(run: Run, reason: str) -> None:
    """Marks the current skill, if there is one, as broken."""
    if (call := run.job.skill) and not call.broke:
        call.broke, run.books.replayed[call.skill.id] = reason, False
        run.trail.checks = [check for check in run.trail.checks if check.constraint_id != SKILL_CHECK_ID]


def restart_without_skills(run: Run) -> bool:
    """Sends the run back to `retrieve` after a skill broke and no model can take over.

    Returns False, and does nothing, if the plan was reviewed or the run may have changed the site.
    """
    if run.books.reviewed or any(step.change or step.changes_state for step in run.trail.steps):
        return False
    run.job.plan, run.books.looking_up = Plan(), True
    return True


def assumption_to_confirm(call: SkillCall | None, action: Action) -> str | None:
    """Returns the assumption on which the skill was chosen, if this action is its first change to the site."""
    if not (call and call.doubt and not call.broke and action.replays is not None):
        return None
    first_change = next((index for index, step in enumerate(call.skill.steps) if step.changes), None)
    return call.doubt if action.replays == first_change else None


async def learn_from_run(context: NodeContext, result: RunResult) -> None:
    """Records how the replayed skills fared, and saves a successful run as a new skill."""

    def learn() -> None:
        _record_replays(context.store, context.run, result)
        if context.runtime.settings.learn_from_runs and result.status == "done":
            _save_as_skill(context.store, context.run, result)

    await asyncio.to_thread(learn)


def _record_replays(store: UserStore, run: Run, result: RunResult) -> None:
    # A site that is down, or an approval that was refused, says nothing about a skill.
    for skill_id, fitted in run.books.replayed.items():
        if (result.status == "done" or not fitted) and result.stage != "environment":
            store.skill_store.record_replay(skill_id, fitted=fitted)


def _save_as_skill(store: UserStore, run: Run, result: RunResult) -> None:
    call = run.job.skill
    only_replayed = all(step.action.replays is not None or step.action.kind == "wait" for step in run.trail.steps)
    if run.job.intent.report or (call and not call.broke and only_replayed):
        return
    if skill := skill_from_run(run, result.answer, store.habits()):
        store.skill_store.save(skill)
