"""The task and its progress, as the planner's, policy's and terminator's models see them. No history is in it."""

import json
from collections.abc import Iterator

from asusual.core.execution import Check, Job, Note, Situation, Step, Trail
from asusual.tools.chat.prompting import clip, joined, section, within

LONGEST_REQUEST = 4_000
STEPS_ROOM = 800
TOOLS_ROOM = 3_000


def task_lines(job: Job, share: float) -> str:
    request, previous = job.request, job.request.previous
    answers = (f"{id}: {clip(answer, 600) or 'no preference'}" for id, answer in request.answers.items())
    return joined(
        f"Today: {request.now:%a %Y-%m-%d}",
        previous and f"Last task: {clip(previous.request, 200)} (answer: {clip(previous.answer or 'none', 200)})",
        f"Task: {request.text[: round(LONGEST_REQUEST * share)]}",
        section("The user added", answers),
        section(
            "The user then changed the plan, which overrides the task", (clip(each, 300) for each in job.amendments)
        ),
    )


def constraint_lines(job: Job, checks: list[Check]) -> Iterator[str]:
    by_id = {check.constraint_id: check for check in checks}
    for constraint in job.constraints:
        check = by_id.get(constraint.id)
        state = "" if check is None else "met" if check.status == "met" else "open"
        marks = ["" if constraint.hard else "if the site allows", state]
        if check and check.status == "unmet":
            marks.append(clip(check.seen, 100))
        via = constraint.via
        if state == "open" and via and via.param and via.raw:
            marks.append(clip(f"in URLs it has been {via.param}={via.raw}", 100))
        if state == "open" and via and via.presses > 1:
            marks.append(f"its control takes {via.presses} clicks")
        said = ", ".join(filter(None, marks))
        yield f"{constraint.id} = {clip(constraint.describe(), 200)}{f' ({said})' if said else ''}"


def means_lines(job: Job, share: float) -> str:
    tools = (
        f"{tool.name} {clip(json.dumps(tool.parameters.get('properties', tool.parameters)), 500)}: "
        f"{clip(tool.description, 200)}"
        for tool in job.tools
    )
    return joined(
        f"Secrets, to be typed as written: {' '.join(job.secrets)}" if job.secrets else None,
        f"Files to upload: {', '.join(job.files)}" if job.files else None,
        section("Tools", within(tools, TOOLS_ROOM * share)),
    )


def step_lines(trail: Trail, share: float) -> list[str]:
    """The latest steps, and every one that changed a site: those must never be forgotten and done again."""
    latest = len(within(map(_step_line, reversed(trail.steps)), STEPS_ROOM * share))
    start = len(trail.steps) - max(latest, 1)
    return [_step_line(step) for n, step in enumerate(trail.steps) if n >= start or step.changes_state]


def _step_line(step: Step) -> str:
    action, verdict = step.action, step.verdict
    nameless = f" [{action.element}]" if action.element and not (action.target and action.target.name) else ""
    echo = action.kind == "tool" or action.expect.kind in ("value", "checked", "unchecked")
    sent = " and Enter" * action.submit
    outcome = "ok" if verdict.outcome == "worked" else verdict.outcome.replace("_", " ")
    seen = "" if verdict.outcome == "worked" and echo else clip(verdict.seen, 130)
    if not seen and action.submit and step.url != step.url_before:
        seen = f"opened '{clip(step.title, 80)}'"
    line = f"{step.number}. {clip(action.describe(), 130)}{nameless}{sent}: {outcome}{f', {seen}' if seen else ''}"
    return line.replace('"', "'")  # a double quote costs an escape


def note_lines(notes: list[Note], room: float) -> list[str]:
    """Every note keeps a part, since an early one may be half of a comparison."""
    each = max(80, round(room / max(len(notes), 1)))
    return [f"- {clip(note.title or note.url, 60)}: {clip(note.text, each)}" for note in notes]


def focus_of(situation: Situation) -> str:
    """The words by which a long page is narrowed down."""
    job, step = situation.job, situation.step
    met = {check.constraint_id for check in situation.trail.checks if check.status == "met"}
    pending = [each.describe() for each in job.constraints if each.id not in met and each.kind != "site"]
    return " ".join([step.text if step else "", job.intent.question or "", *pending, job.request.text[:400]])
