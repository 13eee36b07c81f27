"""Builds a skill from a run that was verified as done.

Values from the request become slots. A choice that the request does not spell out, such as the row meant by "the oldest
draft", depended on what the page showed. Its step is *pinned*: it is replayed only on an identical page.
"""

import itertools
import re
from collections.abc import Iterable

from asusual.core.constraints import Resolution
from asusual.core.events import Event
from asusual.core.execution import Step
from asusual.core.habits import Habit
from asusual.core.runs.state import ControlContext, Run
from asusual.core.skills import ExpectedOutcome, Skill, SkillOrigin, SkillSlot, SkillStep, skill_id
from asusual.core.text.matching import contains_phrase, find_phrase, split_words
from asusual.core.text.strings import collapse_whitespace
from asusual.core.text.templates import insert_slots, slot_placeholder
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.web.exchanges import without_beacons
from asusual.core.web.sites import site_of
from asusual.memory.ingestion.redaction import contains_secret, redact_event
from asusual.memory.recall.time_expressions import parse_time_expression
from asusual.memory.skills.alignment import unique_slot_name
from asusual.memory.skills.url_templates import url_pattern_from_values, url_template_from_values
from asusual.memory.urls.splitting import split_url

MAX_SKILL_REQUEST_CHARS = 1000  # nobody repeats a longer request
MAX_IMPLICIT_SLOTS = 6  # a model has to fill each one
_UNREPLAYABLE_ACTIONS = ("tool", "upload", "drag")
_READ_ONLY_ACTIONS = ("wait", "scroll", "hover", "read")
_SINGLE_CHOICE_ROLES = ("option", "radio", "menuitemradio")
_CHOICE_ROLES = (*_SINGLE_CHOICE_ROLES, "checkbox", "switch", "tab")


def profile_digest(habits: Iterable[Habit], site: str) -> str:
    """Returns a digest that changes whenever a habit that applies to the site does."""
    return skill_id(
        site,
        sorted(
            ascii((habit.id, habit.op, habit.value, habit.enabled)) for habit in habits if habit.site in (site, None)
        ),
    )


def skill_from_run(run: Run, answer: str | None, habits: Iterable[Habit]) -> Skill | None:
    """Returns a skill that replays the run, or None if a replay might be wrong for the same request later."""
    job, steps = run.job, _without_detours(run)
    if (
        not _is_self_contained(run)
        or len(steps) < 2
        or steps[0].action.kind != "navigate"
        or _contains_secret(run, steps)
    ):
        return None
    request, site = collapse_whitespace(job.request.text), site_of(steps[0].url) or ""
    slots = _explicit_slots(run, steps, request)
    values = {slot.name: next(iter(slot.values)) for slot in slots}
    skill_steps = [_build_step(step, run.books.controls.get(step.number, ControlContext()), values) for step in steps]
    _pin_unexplained_steps(run, steps, skill_steps)
    _pin_page_dependent_steps(run, steps, skill_steps)
    wording = insert_slots(request, values)
    slots += _add_implicit_slots(run, steps, skill_steps, slots)
    values = {slot.name: next(iter(slot.values)) for slot in slots}
    is_personal = job.intent.goal != "other" or any(
        constraint.source != "request" and constraint.kind != "site" for constraint in job.constraints
    )
    mentions_time = parse_time_expression(request, job.request.now) is not None
    is_dated = mentions_time or contains_listed_phrase(request, "request.dates")
    return Skill(
        id=skill_id(site, wording),
        site=site,
        name=wording,
        slots=slots,
        steps=skill_steps,
        source="run",
        wording=wording,
        last_seen=run.books.started,
        origin=SkillOrigin(
            run_id=run.run_id,
            request=request,
            start_url=job.request.start_url,
            values=values,
            resolution=Resolution(intent=job.intent, constraints=job.constraints).model_dump(
                mode="json", exclude_defaults=True
            ),
            profile=profile_digest(habits, site) if is_personal else None,
            day=job.request.now.date().isoformat() if is_dated else None,
            answer=answer,
            last_page=run.books.last_page,
        ),
    )


def _is_self_contained(run: Run) -> bool:
    """Returns whether the run needed nothing but the request's words, and all its steps can be replayed."""
    job, steps = run.job, run.trail.steps
    has_help = job.request.previous or job.amendments or run.books.given or run.books.waived or run.books.statements
    points_back = job.intent.references or any(constraint.kind == "episode" for constraint in job.constraints)
    is_special = job.intent.report or job.output_schema or points_back
    is_unseen = run.books.was_unwatched or any(
        step.recovered or step.action.kind in _UNREPLAYABLE_ACTIONS for step in steps
    )
    # If a step began on a different URL than the last one ended on, the user did something in between.
    has_gap = any(one.url != other.url_before for one, other in itertools.pairwise(steps))
    return not (has_help or is_special or is_unseen or has_gap) and len(job.request.text) <= MAX_SKILL_REQUEST_CHARS


def _without_detours(run: Run) -> list[Step]:
    """Returns the run's steps without those that looped back to an identical page and changed nothing.

    A step after which a note was taken is kept, since later steps may depend on the note.
    """
    noted = {note.after_step for note in run.trail.notes}
    path: list[Step] = []
    for step in run.trail.steps:
        if step.action.kind == "wait" or step.verdict.outcome == "blocked":
            continue
        path.append(step)
        for start in reversed(range(len(path))):
            if _changes_site(path[start]) or (start < len(path) - 1 and path[start].number in noted):
                break
            if path[start].before == step.after and (start or len(path) > 1):
                del path[start:]
                break
    # Steps before a direct navigation, if they changed and noted nothing, were only a search for that URL.
    for start in reversed(range(1, len(path))):
        if path[start].action.kind != "navigate":
            continue
        if not any(_changes_site(earlier) or earlier.number in noted for earlier in path[1:start]):
            return [path[0], *path[start:]]
    return path


def _changes_site(step: Step) -> bool:
    """Returns whether the step changed the site.

    An app may write whenever a page loads, so opening a page counts only if the guard classed it as a change.
    """
    wrote = step.stored or bool(without_beacons(step.writes))
    only_navigated = step.action.kind == "navigate" or (
        step.url != step.url_before and not step.entered and not step.change
    )
    return bool(step.change and step.changes_state) or (
        wrote and not only_navigated and step.action.kind not in _READ_ONLY_ACTIONS
    )


def _contains_secret(run: Run, steps: list[Step]) -> bool:
    """Returns whether the request or a step holds a secret. A placeholder such as `{{password}}` is not one."""
    for step in steps:
        action, context = step.action, run.books.controls.get(step.number)
        typed = None if action.kind == "navigate" or re.fullmatch(r"\{\{.*\}\}", action.value or "") else action.value
        url = action.value if action.kind == "navigate" else None
        event = Event(time=run.books.started, action="type", url=url, target=action.target, value=typed)
        if redact_event(event) != event or (typed and context and context.is_secret):
            return True
    return contains_secret(run.job.request.text)


def _explicit_slots(run: Run, steps: list[Step], request: str) -> list[SkillSlot]:
    """Returns slots for the values that the request states literally. Its first word is the verb, never a value."""
    slots: dict[tuple[str, ...], SkillSlot] = {}

    def add(label: str, text: str | None, kind: str) -> None:
        match = find_phrase(request, text or "")
        if text and match and match.start() and not any(contains_phrase(" ".join(words), text) for words in slots):
            name = unique_slot_name(label, slots.values())
            value = text if kind == "text" else match[0]
            slots[split_words(text)] = SkillSlot.model_validate({"name": name, "kind": kind, "values": {value: value}})

    for step in steps:
        if step.action.kind in ("type", "edit"):
            add(_target_name(step), step.action.value, "text")
    for step in steps:
        action, context = step.action, run.books.controls.get(step.number, ControlContext())
        if action.kind == "select":
            add(_target_name(step), action.value, "name")
        for phrase in context.words:
            add("name", phrase, "name")
        if action.target and (action.target.role in _CHOICE_ROLES or not _changes_site(step)) and action.kind != "type":
            add("choice", None if action.kind == "select" or context.words else action.target.name, "name")
    return list(slots.values())


def _add_implicit_slots(
    run: Run, steps: list[Step], skill_steps: list[SkillStep], taken: list[SkillSlot]
) -> list[SkillSlot]:
    """Replaces values that the request words differently, such as a date, with slots, and returns those slots.

    Only a model can fill them.
    """
    slots: list[SkillSlot] = []

    def as_slot(text: str | None, label: str) -> str | None:
        if not text or re.search(r"⟨|\{\{", text):  # it already holds a slot or a secret's placeholder
            return text
        name = unique_slot_name(label, [*taken, *slots])
        slots.append(SkillSlot(name=name, values={text: text}))
        return slot_placeholder(name)

    for step, skill_step in zip(steps, skill_steps, strict=True):
        if len(slots) >= MAX_IMPLICIT_SLOTS:
            break
        is_entry = (
            skill_step.role in _SINGLE_CHOICE_ROLES or run.books.controls.get(step.number, ControlContext()).is_entry
        )
        if skill_step.kind in ("type", "select"):
            skill_step.value = as_slot(skill_step.value, _target_name(step))
        elif skill_step.kind == "click" and is_entry:
            skill_step.name = as_slot(skill_step.name, "choice")
    return slots


def _target_name(step: Step) -> str:
    return (step.action.target and step.action.target.name) or ""


def _build_step(step: Step, context: ControlContext, values: dict[str, str]) -> SkillStep:
    action, target, changes = step.action, step.action.target, _changes_site(step)

    def templated(text: str | None) -> str | None:
        return text and insert_slots(text, values)

    def whole(text: str | None) -> str | None:
        """Returns a slot alone if the text has exactly its value's words, and otherwise the templated text."""
        for name, value in values.items():
            if text and split_words(text) == split_words(value):
                return slot_placeholder(name)
        return templated(text)

    by_words = context.is_singled_out
    return SkillStep(
        kind=action.kind,
        role=target.role if target else None,
        name=None
        if target is None or action.kind == "navigate" or (context.is_data and by_words)
        else whole(target.name),
        group=None if context.in_list or target is None else templated(target.group),
        row=None if by_words else templated(action.row),
        words=[insert_slots(phrase, values) for phrase in context.words] if by_words else [],
        place=context.place,
        value=url_template_from_values(action.value or "", values)
        if action.kind == "navigate"
        else whole(action.value),
        old=templated(action.old),
        submit=action.submit,
        risk=step.risk if step.changes_state else action.risk,
        changes=changes,
        look=context.look if changes and action.kind == "click" else None,
        fields=[label for label, value in step.entered.items() if value != "off"] if changes and step.entered else None,
        page=step.lasting_before,
        then=ExpectedOutcome(
            address=url_pattern_from_values(step.url, values),
            is_saved=changes and bool(step.writes or step.stored),
            message=templated(context.message) if changes else None,
            verdict=step.verdict.outcome,
        ),
    )


def _pin_unexplained_steps(run: Run, steps: list[Step], skill_steps: list[SkillStep]) -> None:
    """Pins the steps whose choice came from the page rather than from the request or its constraints."""
    job = run.job
    known_text = " | ".join(
        [job.request.text, *(f"{constraint.key} {' '.join(constraint.texts)}" for constraint in job.constraints)]
    )
    for step, skill_step in zip(steps[1:], skill_steps[1:], strict=True):
        context = run.books.controls.get(step.number, ControlContext())
        if step.action.kind == "navigate":
            skill_step.is_pinned = _has_unexplained_url(step, skill_step, f"{known_text} {steps[0].url}")
        elif context.in_list:
            skill_step.is_pinned = not context.is_singled_out
        else:
            skill_step.is_pinned = _has_unexplained_value(step, known_text)


def _has_unexplained_url(step: Step, skill_step: SkillStep, known_text: str) -> bool:
    literals = [
        cell.value for cell in split_url(skill_step.value or "").cells if cell.value and "⟨" not in cell.encoded
    ]
    return not step.action.serves and not all(contains_phrase(known_text, literal) for literal in literals)


def _has_unexplained_value(step: Step, known_text: str) -> bool:
    action = step.action
    chosen = action.value if action.kind in ("type", "edit", "select") else None
    if action.target and action.target.role in _SINGLE_CHOICE_ROLES:
        chosen = _target_name(step)
    if not chosen or action.serves or "{{" in chosen:
        return False
    return not contains_phrase(known_text, chosen)


def _pin_page_dependent_steps(run: Run, steps: list[Step], skill_steps: list[SkillStep]) -> None:
    """Pins the steps that relied on reading a page: to judge a condition, to take a note, or as the only proof."""
    job = run.job
    served = {step.action.serves for step in steps}
    is_judged = job.intent.condition or any(
        constraint.hard and constraint.kind != "site" and constraint.id not in served for constraint in job.constraints
    )
    # If no write was observed, only identical pages can show that a replay made the same change.
    is_unproven = not job.intent.read_only and not any(skill_step.then.is_saved for skill_step in skill_steps)
    noted = {note.after_step for note in run.trail.notes}
    last_pinned = max((index for index, skill_step in enumerate(skill_steps) if skill_step.is_pinned), default=0)
    first_change = next((index for index, skill_step in enumerate(skill_steps) if skill_step.changes), 0)
    for index in range(1, len(steps)):
        follows_note = index < last_pinned and steps[index].number - 1 in noted
        if is_unproven or follows_note or (is_judged and index <= first_change):
            skill_steps[index].is_pinned = True
