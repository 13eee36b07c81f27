"""The task and its progress, as the planner's, policy's, checker's and terminator's models see them."""

import json
import re
from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

from asusual.core.constraints import Constraint, Intent
from asusual.core.execution import Job, Note, Situation, Step
from asusual.core.task import references_by_id
from asusual.tools.chat.prompting import clip, joined, section, within

# llama.cpp makes no grammar for a string of over 2,000 characters.
LONGEST_TEXT = 1_900
LONGEST_REQUEST = 10_000
TOOLS_ROOM = 3_000
NOTES_ROOM = 12_000
# The verifier takes any warning for a wrong effect, also one that the action was meant to bring up.
_OUTCOMES = {"no_effect": "NO EFFECT", "wrong_effect": "NOTE", "blocked": "BLOCKED", "error_page": "ERROR"}
_SENTENCE_END = re.compile(r"(?<=[.!?;。])\s+|\n")


def task_lines(job: Job, share: float) -> str:
    request, previous = job.request, job.request.previous
    answers = (f"{id}: {clip(answer, LONGEST_TEXT) or 'no preference'}" for id, answer in request.answers.items())
    changes = (clip(each, 300) for each in job.amendments)
    return joined(
        f"Today: {request.now:%a %Y-%m-%d}",
        previous and f"Last task: {clip(previous.request, 200)} (answer: {clip(previous.answer or 'none', 200)})",
        f"Task: {request.text[: round(LONGEST_REQUEST * share)]}",
        section("The user added", answers),
        section("The user then changed the plan, which overrides the task", changes),
        *_intent_lines(job.intent),
    )


def _intent_lines(intent: Intent) -> Iterator[str]:
    for id, reference in references_by_id(intent).items():
        page = f"'{clip(reference.title, 120)}' at {reference.url}" if reference.title else reference.url
        yield (
            f"First read, and change nothing on, {page}{f' ({reference.why})' if reference.why else ''}. "
            f"{id} holds if the task was done with just what is said there, shown by a quote from there."
        )
    if intent.container:
        yield f"Within: {clip(intent.container, 200)}"
    if intent.condition:
        yield f"Only if: {clip(intent.condition, 300)}"
    if intent.goal in ("open", "act") and not intent.named and not intent.items:
        place = "the last result" if intent.pick < 0 else f"result {intent.pick}"
        more = f", and the {intent.count - 1} after it" if intent.count > 1 else ""
        yield f"Item: {place} of those that fit, once the list is filtered and sorted as below{more}"
    if intent.goal == "list":
        yield "The task ends with the list on show."
    if intent.read_only:
        yield "The user asks for no change to the site."


def constraint_line(constraint: Constraint, *marks: str | None) -> str:
    """A text that has to be typed keeps its line breaks, written out."""
    usual = (
        "the user's habit" if constraint.source == "history" and constraint.kind not in ("site", "episode") else None
    )
    place = f"at {constraint.value}, {constraint.why}" if constraint.kind == "episode" and constraint.title else None
    said = "; ".join(filter(None, [place, usual, None if constraint.hard else "if the site offers it", *marks]))
    described = clip("\\n".join(constraint.describe().splitlines()), LONGEST_TEXT)
    return f"{constraint.id} = {described}{f' ({said})' if said else ''}"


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


def step_line(step: Step) -> str:
    """The action, and what came of it."""
    action, verdict = step.action, step.verdict
    name = action.target and action.target.name
    where = clip(action.row or "", 70) if name else clip(step.line or action.row or "", 120)
    row = f" in '{where}'" if where and where != name else ""
    if verdict.outcome != "worked":
        outcome = f"{_OUTCOMES[verdict.outcome]}, {clip(verdict.seen, 400)}"
    elif step.url != step.url_before:
        outcome = f"now at {clip(short_address(step.url, step.url_before), 160)}"
    else:
        outcome = clip(verdict.seen, 200) if step.recovered else "ok"
    done = short_address(action.describe(), step.url_before) if action.kind == "navigate" else action.describe()
    line = f"{step.number}. {clip(done, 200)}{row}{' + Enter' * action.submit}: {outcome}"
    return line.replace('"', "'")  # a double quote costs an escape


def short_address(text: str, near: str) -> str:
    """Without the origin of `near`."""
    origin = urlsplit(near)
    return unquote(text.replace(f"{origin.scheme}://{origin.netloc}", "") if origin.netloc else text)


def note_lines(notes: list[Note], share: float) -> list[str]:
    """Whole, if they fit. Otherwise each keeps its first sentences, since an early one may be half of a comparison."""
    room = NOTES_ROOM * share
    each = room if sum(len(note.text) for note in notes) <= room else room / len(notes)
    return [f"- {clip(note.title or note.url, 60)}: {whole_sentences(note.text, each)}" for note in notes]


def whole_sentences(text: str, room: float) -> str:
    """On one line. The first sentence is kept even if it does not fit."""
    sentences = [" ".join(each.split()) for each in _SENTENCE_END.split(text) if each.strip()]
    return " ".join(within(sentences, room + 1) or sentences[:1])


def focus_of(situation: Situation) -> str:
    """The words by which a long page is narrowed down."""
    job = situation.job
    wanted = [each.describe() for each in job.constraints if each.kind != "site"]
    return " ".join([job.intent.subject, *wanted, job.request.text[:600]])
