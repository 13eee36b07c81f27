"""The task and its progress, as the planner's, policy's, checker's and terminator's models see them."""

import json
import re
from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

from asusual.core.constraints import Constraint, Intent
from asusual.core.execution import Job, Note, Situation, Step
from asusual.core.runs.task_checks import references_by_id
from asusual.core.text.strings import collapse_whitespace, truncate_line
from asusual.tools.chat.prompting import format_section, join_lines, take_lines_within

# llama.cpp makes no grammar for a string of over 2,000 characters.
MAX_REPLY_STRING_CHARS = 1_900
MAX_TASK_CHARS = 10_000
MAX_TOOLS_CHARS = 3_000
MAX_NOTES_CHARS = 12_000
# The verifier takes any warning for a wrong effect, also one that the action was meant to bring up.
_OUTCOME_LABELS = {"no_effect": "NO EFFECT", "wrong_effect": "NOTE", "blocked": "BLOCKED", "error_page": "ERROR"}
_SENTENCE_END = re.compile(r"(?<=[.!?;。])\s+|\n")


def format_task(job: Job, share: float) -> str:
    request, previous = job.request, job.request.previous
    answers = (
        f"{id}: {truncate_line(answer, MAX_REPLY_STRING_CHARS) or 'no preference'}"
        for id, answer in request.answers.items()
    )
    changes = (truncate_line(each, 300) for each in job.amendments)
    return join_lines(
        f"Today: {request.now:%a %Y-%m-%d}",
        previous
        and f"Last task: {truncate_line(previous.request, 200)} (answer: {truncate_line(previous.answer or 'none', 200)})",
        f"Task: {request.text[: round(MAX_TASK_CHARS * share)]}",
        format_section("The user added", answers),
        format_section("The user then changed the plan, which overrides the task", changes),
        *_format_intent(job.intent),
    )


def _format_intent(intent: Intent) -> Iterator[str]:
    for id, reference in references_by_id(intent).items():
        page = f"'{truncate_line(reference.title, 120)}' at {reference.url}" if reference.title else reference.url
        yield (
            f"First read, and change nothing on, {page}{f' ({reference.why})' if reference.why else ''}. "
            f"{id} holds if the task was done with just what is said there, shown by a quote from there."
        )
    if intent.container:
        yield f"Within: {truncate_line(intent.container, 200)}"
    if intent.condition:
        yield f"Only if: {truncate_line(intent.condition, 300)}"
    if intent.goal in ("open", "act") and not intent.named and not intent.items:
        place = "the last result" if intent.pick < 0 else f"result {intent.pick}"
        more = f", and the {intent.count - 1} after it" if intent.count > 1 else ""
        yield f"Item: {place} of those that fit, once the list is filtered and sorted as below{more}"
    if intent.goal == "list":
        yield "The task ends with the list on show."
    if intent.read_only:
        yield "The user asks for no change to the site."


def format_constraint(constraint: Constraint, *marks: str | None) -> str:
    """A text that has to be typed keeps its line breaks, written out."""
    usual = (
        "the user's habit" if constraint.source == "history" and constraint.kind not in ("site", "episode") else None
    )
    place = f"at {constraint.value}, {constraint.why}" if constraint.kind == "episode" and constraint.title else None
    said = "; ".join(filter(None, [place, usual, None if constraint.hard else "if the site offers it", *marks]))
    described = truncate_line("\\n".join(constraint.describe().splitlines()), MAX_REPLY_STRING_CHARS)
    return f"{constraint.id} = {described}{f' ({said})' if said else ''}"


def format_resources(job: Job, share: float) -> str:
    tools = (
        f"{tool.name} {truncate_line(json.dumps(tool.parameters.get('properties', tool.parameters)), 500)}: "
        f"{truncate_line(tool.description, 200)}"
        for tool in job.tools
    )
    return join_lines(
        f"Secrets, to be typed as written: {' '.join(job.secrets)}" if job.secrets else None,
        f"Files to upload: {', '.join(job.files)}" if job.files else None,
        format_section("Tools", take_lines_within(tools, MAX_TOOLS_CHARS * share)),
    )


def format_step(step: Step) -> str:
    """The action, and what came of it."""
    action, verdict = step.action, step.verdict
    name = action.target and action.target.name
    where = truncate_line(action.row or "", 70) if name else truncate_line(step.line or action.row or "", 120)
    row = f" in '{where}'" if where and where != name else ""
    if verdict.outcome != "worked":
        outcome = f"{_OUTCOME_LABELS[verdict.outcome]}, {truncate_line(verdict.seen, 400)}"
    elif step.url != step.url_before:
        outcome = f"now at {truncate_line(_strip_origin(step.url, step.url_before), 160)}"
    else:
        outcome = truncate_line(verdict.seen, 200) if step.recovered else "ok"
    done = _strip_origin(action.describe(), step.url_before) if action.kind == "navigate" else action.describe()
    line = f"{step.number}. {truncate_line(done, 200)}{row}{' + Enter' * action.submit}: {outcome}"
    return line.replace('"', "'")  # a double quote costs an escape


def _strip_origin(text: str, near: str) -> str:
    """Without the origin of `near`."""
    origin = urlsplit(near)
    return unquote(text.replace(f"{origin.scheme}://{origin.netloc}", "") if origin.netloc else text)


def format_notes(notes: list[Note], share: float) -> list[str]:
    """Whole, if they fit. Otherwise each keeps its first sentences, since an early one may be half of a comparison."""
    room = MAX_NOTES_CHARS * share
    each = room if sum(len(note.text) for note in notes) <= room else room / len(notes)
    return [
        f"- {truncate_line(note.title or note.url, 60)}: {truncate_to_sentences(note.text, each)}" for note in notes
    ]


def truncate_to_sentences(text: str, room: float) -> str:
    """On one line. The first sentence is kept even if it does not fit."""
    sentences = [collapse_whitespace(each) for each in _SENTENCE_END.split(text) if each.strip()]
    return " ".join(take_lines_within(sentences, room + 1) or sentences[:1])


def page_focus_query(situation: Situation) -> str:
    """The words by which a long page is narrowed down."""
    job = situation.job
    wanted = [each.describe() for each in job.constraints if each.kind != "site"]
    return " ".join([job.intent.subject, *wanted, job.request.text[:600]])
