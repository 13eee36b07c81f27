"""Formats the task and its progress for the planner's, policy's, checker's and terminator's prompts.

`share` scales each section's character budget. It is 1 at first, and less when a model refused a prompt as too long.
"""

import json
import re
from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

from asusual.core.constraints import Constraint, Intent
from asusual.core.execution import Job, Note, Situation, Step
from asusual.core.runs.task_checks import references_by_id
from asusual.core.text.strings import collapse_whitespace, truncate_line
from asusual.tools.chat.prompting import format_section, join_lines, take_lines_within

# llama.cpp cannot build a grammar for a schema with a string of over 2,000 characters.
MAX_REPLY_STRING_CHARS = 1_900
MAX_TASK_CHARS = 10_000
MAX_TOOLS_CHARS = 3_000
MAX_NOTES_CHARS = 12_000
# `wrong_effect` is only a "NOTE": the verifier reports it for any warning, even one that the action was meant to show.
_OUTCOME_LABELS = {"no_effect": "NO EFFECT", "wrong_effect": "NOTE", "blocked": "BLOCKED", "error_page": "ERROR"}
_SENTENCE_END = re.compile(r"(?<=[.!?;。])\s+|\n")


def format_task(job: Job, share: float) -> str:
    request, previous = job.request, job.request.previous
    answers = (
        f"{question_id}: {truncate_line(answer, MAX_REPLY_STRING_CHARS) or 'no preference'}"
        for question_id, answer in request.answers.items()
    )
    changes = (truncate_line(amendment, 300) for amendment in job.amendments)
    last_task = None
    if previous:
        last_answer = truncate_line(previous.answer or "none", 200)
        last_task = f"Last task: {truncate_line(previous.request, 200)} (answer: {last_answer})"
    return join_lines(
        f"Today: {request.now:%a %Y-%m-%d}",
        last_task,
        f"Task: {request.text[: round(MAX_TASK_CHARS * share)]}",
        format_section("The user added", answers),
        format_section("The user then changed the plan, which overrides the task", changes),
        *_format_intent(job.intent),
    )


def _format_intent(intent: Intent) -> Iterator[str]:
    for check_id, reference in references_by_id(intent).items():
        page = f"'{truncate_line(reference.title, 120)}' at {reference.url}" if reference.title else reference.url
        yield (
            f"First read, and change nothing on, {page}{f' ({reference.why})' if reference.why else ''}. "
            f"{check_id} holds if the task was done with just what is said there, shown by a quote from there."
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
    """Returns a line such as `c2 = sort: Newest (the user's habit; if the site offers it)`, with any `marks` added.

    Line breaks in the value are escaped rather than dropped, since it may be a text that has to be typed.
    """
    remarks: list[str | None] = []
    if constraint.kind == "episode" and constraint.title:
        remarks.append(f"at {constraint.value}, {constraint.why}")
    if constraint.source == "history" and constraint.kind not in ("site", "episode"):
        remarks.append("the user's habit")
    if not constraint.hard:
        remarks.append("if the site offers it")
    remark = "; ".join(filter(None, [*remarks, *marks]))
    description = truncate_line("\\n".join(constraint.describe().splitlines()), MAX_REPLY_STRING_CHARS)
    return f"{constraint.id} = {description} ({remark})" if remark else f"{constraint.id} = {description}"


def format_resources(job: Job, share: float) -> str:
    """Lists the secrets, files and host tools that the job may use."""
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
    """Returns one line with a step's number, its action and the outcome."""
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
    description = _strip_origin(action.describe(), step.url_before) if action.kind == "navigate" else action.describe()
    enter = " + Enter" if action.submit else ""
    line = f"{step.number}. {truncate_line(description, 200)}{row}{enter}: {outcome}"
    return line.replace('"', "'")  # in JSON, a double quote needs an escape


def _strip_origin(text: str, base_url: str) -> str:
    """Makes the URLs in the text relative to the origin of `base_url`, and decodes them."""
    origin = urlsplit(base_url)
    return unquote(text.replace(f"{origin.scheme}://{origin.netloc}", "") if origin.netloc else text)


def format_notes(notes: list[Note], share: float) -> list[str]:
    """Returns a line for each note. If they do not all fit, each is cut to its first sentences.

    Dropping the oldest would lose, say, the first half of a comparison.
    """
    max_chars = MAX_NOTES_CHARS * share
    if sum(len(note.text) for note in notes) > max_chars:
        max_chars /= len(notes)
    return [
        f"- {truncate_line(note.title or note.url, 60)}: {truncate_to_sentences(note.text, max_chars)}"
        for note in notes
    ]


def truncate_to_sentences(text: str, max_chars: float) -> str:
    """Returns the leading sentences that fit, on one line. The first is kept even if it is too long."""
    sentences = [collapse_whitespace(sentence) for sentence in _SENTENCE_END.split(text) if sentence.strip()]
    return " ".join(take_lines_within(sentences, max_chars + 1) or sentences[:1])


def page_focus_query(situation: Situation) -> str:
    """Returns the words that decide which rows of a long page are shown to the model."""
    job = situation.job
    constraints = [constraint.describe() for constraint in job.constraints if constraint.kind != "site"]
    return " ".join([job.intent.subject, *constraints, job.request.text[:600]])
