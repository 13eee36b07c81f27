"""A run's dealings with skills: which it may use, what follows when one does not fit, and what is kept at the end."""

import asyncio
from contextlib import suppress

from asusual.core.execution import Decision, Plan
from asusual.core.page import Action
from asusual.core.results import RunResult
from asusual.core.runs.state import Run
from asusual.core.runs.task_checks import SKILL_CHECK_ID
from asusual.core.skills import SkillCall, build_skill_call
from asusual.graphs.common.node import NodeContext
from asusual.memory.skills.from_run import skill_from_run
from asusual.memory.store import UserStore


def may_use_skills(context: NodeContext) -> bool:
    """Not beside the caller's own constraints, which a skill knows nothing of, and not after one has broken."""
    run, runtime = context.run, context.runtime
    is_own = run.books.given or run.job.output_schema or run.job.request.needs
    return runtime.settings.use_skills and runtime.roles.replays_skills and not (is_own or run.books.replayed)


def start_called_skill(run: Run, decision: Decision) -> None:
    """The call is made here from the stored skill, so that no policy can write what it proves."""
    skill = next((each for each in run.job.skills if each.id == decision.skill_id), None)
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
    is_over = run.trail.is_met(SKILL_CHECK_ID)
    return bool(run.job.skill and not run.job.skill.broke and not is_over)


def abandon_replay(run: Run, reason: str) -> None:
    if (call := run.job.skill) and not call.broke:
        call.broke, run.books.replayed[call.skill.id] = reason, False
        run.trail.checks = [check for check in run.trail.checks if check.constraint_id != SKILL_CHECK_ID]


def restart_without_skills(run: Run) -> bool:
    """With no model to take over, the request is read again without skills, if the site is still as it was."""
    if run.books.reviewed or any(step.change or step.changes_state for step in run.trail.steps):
        return False
    run.job.plan, run.books.looking_up = Plan(), True
    return True


def assumption_to_confirm(call: SkillCall | None, action: Action) -> str | None:
    """What to ask the user before a skill that was chosen on an assumption makes its first change."""
    if not (call and call.doubt and not call.broke and action.replays is not None):
        return None
    first = next((at for at, step in enumerate(call.skill.steps) if step.changes), None)
    return call.doubt if action.replays == first else None


async def learn_from_run(context: NodeContext, result: RunResult) -> None:
    await asyncio.to_thread(
        _update_skill_store, context.store, context.run, result, keeps=context.runtime.settings.learn_from_runs
    )


def _update_skill_store(store: UserStore, run: Run, result: RunResult, *, keeps: bool) -> None:
    """A site that is down, or an approval that was refused, says nothing about a skill."""
    is_done, call = result.status == "done", run.job.skill
    for id, fitted in run.books.replayed.items():
        if (is_done or not fitted) and result.stage != "environment":
            store.skill_store.record_replay(id, fitted=fitted)
    is_replay = (
        call
        and not call.broke
        and all(step.action.replays is not None or step.action.kind == "wait" for step in run.trail.steps)
    )
    keeps &= not run.job.intent.report
    if keeps and is_done and not is_replay and (skill := skill_from_run(run, result.answer, store.habits())):
        store.skill_store.save(skill)
