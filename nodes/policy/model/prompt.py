"""Builds the policy's prompt, apart from the page outline: the task, the user's trails and the run's progress."""

from collections.abc import Iterator

from asusual.core.execution import Situation, Step, Trail
from asusual.core.runs.task_checks import TASK_CHECK_PREFIX, implied_constraints
from asusual.core.runs.trails import replayed_steps
from asusual.core.skills import SkillCall
from asusual.core.text.strings import truncate_line
from asusual.nodes.common.prompts.skills import MAX_SKILL_STEPS_CHARS, format_skills
from asusual.nodes.common.prompts.task import (
    MAX_REPLY_STRING_CHARS,
    format_constraint,
    format_notes,
    format_resources,
    format_step,
    format_task,
)
from asusual.nodes.common.prompts.trails import format_trails
from asusual.tools.chat.prompting import format_section, join_lines, take_lines_within

MAX_TRAILS_CHARS = 4_000
MAX_ADVICE_CHARS = 8_000
MAX_STEPS_SHOWN = 40
_SKILLS_HEADING = (
    "Skills. One does its steps from the first, with no call to you: reply with `skill` as the only action, "
    'and as its value the name and the slots, such as k1 {"name": "Work"}'
)
_RECOVERY_ADVICE = {
    "wait": "The page was given more time.",
    "clear_obstacle": "Clear what is in the way.",
    "other_control": "Use another control.",
    "other_route": "Take another route, or fail.",
}


def build_policy_prompt(situation: Situation, share: float, *, since: int, with_trails: bool) -> str:
    """Returns the prompt, with each section's character budget scaled by `share`.

    `since` is the number of steps whose outcome the model has already seen. Without `with_trails`, the user's trails,
    skills and advice are all left out.
    """
    job, trail = situation.job, situation.trail
    trails = format_trails(job.trails, job.request.now, round(MAX_TRAILS_CHARS * share)) if with_trails else []
    advice = (f"- {truncate_line(text, MAX_REPLY_STRING_CHARS)}" for text in job.advice if with_trails)
    return join_lines(
        format_task(job, share),
        format_section("Constraints", _constraint_lines(situation)),
        format_section("Plan", _plan_lines(situation)),
        format_resources(job, share),
        format_section(_SKILLS_HEADING, format_skills(job.skills) if with_trails else []),
        format_section(
            "Advice from earlier tasks, to use where it fits", take_lines_within(advice, MAX_ADVICE_CHARS * share)
        ),
        format_section("The user's trails, from their history", trails),
        format_section("Your steps", _step_lines(trail.steps, since, round(MAX_STEPS_SHOWN * share))),
        format_section("Your notes", format_notes(trail.notes, share)),
        *_problem_lines(situation),
    )


def _problem_lines(situation: Situation) -> Iterator[str | None]:
    """Yields what has gone wrong: a broken skill, a rejected finish or a loop."""
    job, loop = situation.job, situation.trail.loop
    if job.skill and job.skill.broke != job.setback:
        yield _describe_broken_skill(job.skill, situation.trail)
    if job.setback:
        yield f"Your finish was not accepted. {truncate_line(job.setback, 1_200)}"
        yield "Mend that, or open a page that shows it done, or fail. Do not repeat a change."
    if loop:
        yield f"You are stuck: {truncate_line(loop.reason, 200)}. {_RECOVERY_ADVICE.get(loop.recovery, '')}"


def _describe_broken_skill(call: SkillCall, trail: Trail) -> str | None:
    if not call.broke:
        return None
    replayed_count = len(replayed_steps(trail, call))
    steps = truncate_line(" > ".join(step.describe() for step in call.steps[replayed_count:]), MAX_SKILL_STEPS_CHARS)
    advice = "Go on from here, and do not repeat a change."
    return f"A skill was being replayed. Its remaining steps: {steps or 'none'}\n{call.broke} {advice}"


def _constraint_lines(situation: Situation) -> Iterator[str]:
    job, checks = situation.job, {check.constraint_id: check for check in situation.trail.checks}
    for constraint in (*job.constraints, *implied_constraints(job.intent)):
        check, via = checks.get(constraint.id), constraint.via
        if check and check.status == "met" and not constraint.id.startswith(TASK_CHECK_PREFIX):
            if constraint.kind != "site" or constraint.op == "in":
                yield format_constraint(constraint, f"seems to hold: {truncate_line(check.seen, 120)}")
            continue
        yield format_constraint(
            constraint,
            truncate_line(check.seen, 160) if check and check.status == "unmet" else None,
            truncate_line(f"in addresses: {via.param}={via.raw}", 120) if via and via.param and via.raw else None,
            f"its control takes {via.presses} clicks" if via and via.presses > 1 else None,
        )


def _plan_lines(situation: Situation) -> Iterator[str]:
    """Yields the open plan steps that add to the task and its constraints: those that a model or the user wrote."""
    job, ended = situation.job, {result.plan_step for result in situation.trail.results}
    for step in job.plan.steps:
        repeats_task = step.text in (job.intent.summary, job.request.text)
        if step.enabled and step.id not in ended and step.kind == "task" and not repeats_task:
            yield f"- {truncate_line(step.text, 400)}"


def _step_lines(steps: list[Step], since: int, max_steps: int) -> Iterator[str]:
    """Yields the recent steps, and every older step that changed a site, so that the model does not repeat it."""
    for step in steps:
        if step.number > len(steps) - max_steps or step.changes_state or step.writes:
            yield format_step(step)
        # The page shows the last step's effect, but not a message that an earlier step showed only briefly.
        if since < step.number < len(steps) and step.appeared and step.action.kind == "click":
            yield f"   then shown: {truncate_line(step.appeared[0], 120)}"
