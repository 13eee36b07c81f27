"""All of the policy's prompt but the page: the task, the user's trails, and how far the run has got."""

from collections.abc import Iterator

from asusual.core.execution import Situation, Step
from asusual.core.skills import SkillCall
from asusual.core.task import PREFIX, implied_constraints
from asusual.nodes.common.prompt_sections import (
    LONGEST_TEXT,
    constraint_line,
    means_lines,
    note_lines,
    step_line,
    task_lines,
)
from asusual.nodes.common.skills import LONGEST_STEPS, skill_lines
from asusual.nodes.common.trails import trail_lines
from asusual.tools.chat.prompting import clip, joined, section, within

TRAILS_ROOM = 4_000
ADVICE_ROOM = 8_000
STEPS_SHOWN = 40
_SKILLS = (
    "Skills. One does its steps from the first, with no call to you: reply with `skill` as the only action, "
    'and as its value the name and the slots, such as k1 {"name": "Work"}'
)
_ADVICE = {
    "wait": "The page was given more time.",
    "clear_obstacle": "Clear what is in the way.",
    "other_control": "Use another control.",
    "other_route": "Take another route, or fail.",
}


def progress_lines(situation: Situation, share: float, *, since: int, with_trails: bool) -> str:
    """`since` is the number of steps that the model has seen the outcome of."""
    job, trail = situation.job, situation.trail
    trails = trail_lines(job.trails, job.request.now, round(TRAILS_ROOM * share)) if with_trails else []
    advice = (f"- {clip(each, LONGEST_TEXT)}" for each in job.advice if with_trails)
    return joined(
        task_lines(job, share),
        section("Constraints", _constraint_lines(situation)),
        section("Plan", _plan_lines(situation)),
        means_lines(job, share),
        section(_SKILLS, skill_lines(job.skills) if with_trails else []),
        section("Advice from earlier tasks, to use where it fits", within(advice, ADVICE_ROOM * share)),
        section("The user's trails, from their history", trails),
        section("Your steps", _step_lines(trail.steps, since, round(STEPS_SHOWN * share))),
        section("Your notes", note_lines(trail.notes, share)),
        _skill_line(job.skill, trail.steps) if job.skill and job.skill.broke != job.setback else None,
        job.setback and f"Your finish was not accepted. {clip(job.setback, 1_200)}",
        job.setback and "Mend that, or open a page that shows it done, or fail. Do not repeat a change.",
        trail.loop and f"You are stuck: {clip(trail.loop.reason, 200)}. {_ADVICE.get(trail.loop.recovery, '')}",
    )


def _skill_line(call: SkillCall, taken: list[Step]) -> str | None:
    if not call.broke:
        return None
    done = sum(s.action.replays is not None and s.verdict.outcome != "blocked" for s in taken[call.after_step :])
    steps = clip(" > ".join(step.describe() for step in call.steps[done:]), LONGEST_STEPS)
    advice = "Go on from here, and do not repeat a change."
    return f"A skill was being replayed. Its remaining steps: {steps or 'none'}\n{call.broke} {advice}"


def _constraint_lines(situation: Situation) -> Iterator[str]:
    job, checks = situation.job, {check.constraint_id: check for check in situation.trail.checks}
    for constraint in (*job.constraints, *implied_constraints(job.intent)):
        check, via = checks.get(constraint.id), constraint.via
        if check and check.status == "met" and not constraint.id.startswith(PREFIX):
            if constraint.kind != "site" or constraint.op == "in":
                yield constraint_line(constraint, f"seems to hold: {clip(check.seen, 120)}")
            continue
        yield constraint_line(
            constraint,
            clip(check.seen, 160) if check and check.status == "unmet" else None,
            clip(f"in addresses: {via.param}={via.raw}", 120) if via and via.param and via.raw else None,
            f"its control takes {via.presses} clicks" if via and via.presses > 1 else None,
        )


def _plan_lines(situation: Situation) -> Iterator[str]:
    """Only steps that say more than the task and its constraints do: a planner's own, or the user's."""
    job, ended = situation.job, {result.plan_step for result in situation.trail.results}
    for step in job.plan.steps:
        is_known = step.text in (job.intent.summary, job.request.text)
        if step.enabled and step.id not in ended and step.kind == "task" and not is_known:
            yield f"- {clip(step.text, 400)}"


def _step_lines(steps: list[Step], since: int, most: int) -> Iterator[str]:
    """Every step that changed a site is shown, however old: it must not be forgotten and done again."""
    for step in steps:
        if step.number > len(steps) - most or step.changes_state or step.writes:
            yield step_line(step)
        # The page shows the last step's effect, but not a message that came and went on the way.
        if since < step.number < len(steps) and step.appeared and step.action.kind == "click":
            yield f"   then shown: {clip(step.appeared[0], 120)}"
