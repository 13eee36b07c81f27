"""Makes a skill of a run that was seen to be done.

The request's own values become slots. A choice that the request does not explain, as "the oldest draft" does not name a
row, was made from what the page showed. Such a step is pinned to that very page.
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
from asusual.core.text.templates import ANY_SEGMENT, insert_slots, path_segments, slot_placeholder
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.web.exchanges import without_beacons
from asusual.core.web.sites import site_of
from asusual.memory.ingestion.redaction import redact_event
from asusual.memory.recall.time_expressions import parse_time_expression
from asusual.memory.skills.alignment import unique_slot_name
from asusual.memory.skills.url_templates import is_id_segment
from asusual.memory.urls.splitting import split_url

MAX_SKILL_REQUEST_CHARS = 1000  # characters; nobody says a longer one twice
MAX_IMPLICIT_SLOTS = 6  # a model has to fill each
_UNREPLAYABLE_ACTIONS = ("tool", "upload", "drag")
_READ_ONLY_ACTIONS = ("wait", "scroll", "hover", "read")
_CHOICE_ROLES = ("option", "radio", "menuitemradio", "checkbox", "switch", "tab")


def profile_digest(habits: Iterable[Habit], site: str) -> str:
    """Changes when a habit that holds on the site does."""
    return skill_id(site, sorted(ascii((h.id, h.op, h.value, h.enabled)) for h in habits if h.site in (site, None)))


def skill_from_run(run: Run, answer: str | None, habits: Iterable[Habit]) -> Skill | None:
    """None if the run would not be right for the same request another time."""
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
    values = {each.name: next(iter(each.values)) for each in slots}
    kept = [_build_step(step, run.books.controls.get(step.number, ControlContext()), values) for step in steps]
    _pin_unexplained_steps(run, steps, kept)
    wording = insert_slots(request, values)
    slots += _add_implicit_slots(run, steps, kept, slots)
    values = {each.name: next(iter(each.values)) for each in slots}
    is_personal = job.intent.goal != "other" or any(c.source != "request" and c.kind != "site" for c in job.constraints)
    is_dated = parse_time_expression(request, job.request.now) is not None or contains_listed_phrase(
        request, "request.dates"
    )
    return Skill(
        id=skill_id(site, wording),
        site=site,
        name=wording,
        slots=slots,
        steps=kept,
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
    """Whether the request's words were all that it took."""
    job, steps = run.job, run.trail.steps
    has_help = job.request.previous or job.amendments or run.books.given or run.books.waived or run.books.statements
    points_back = job.intent.references or any(each.kind == "episode" for each in job.constraints)
    is_special = job.intent.report or job.output_schema or points_back
    is_unseen = run.books.was_unwatched or any(s.recovered or s.action.kind in _UNREPLAYABLE_ACTIONS for s in steps)
    # Where the page differs from the one that the last step left, the user has done something in between.
    has_gap = any(one.url != other.url_before for one, other in itertools.pairwise(steps))
    return not (has_help or is_special or is_unseen or has_gap) and len(job.request.text) <= MAX_SKILL_REQUEST_CHARS


def _without_detours(run: Run) -> list[Step]:
    """Steps that came back to a page as it was, and changed nothing on the way, are left out.

    A page on which a note was taken stays, since the later steps may rest on it.
    """
    noted = {note.after_step for note in run.trail.notes}
    kept: list[Step] = []
    for step in run.trail.steps:
        if step.action.kind == "wait" or step.verdict.outcome == "blocked":
            continue
        kept.append(step)
        for start in reversed(range(len(kept))):
            if _changes_site(kept[start]) or (start < len(kept) - 1 and kept[start].number in noted):
                break
            if kept[start].before == step.after and (start or len(kept) > 1):
                del kept[start:]
                break
    # Whatever came before an address that was opened directly, with nothing changed or noted, was only a search for it.
    for start in reversed(range(1, len(kept))):
        if kept[start].action.kind == "navigate" and not any(
            _changes_site(s) or s.number in noted for s in kept[1:start]
        ):
            return [kept[0], *kept[start:]]
    return kept


def _changes_site(step: Step) -> bool:
    """An app may write whenever a page loads, so opening one counts only if the guard took it for a change."""
    wrote = step.stored or bool(without_beacons(step.writes))
    only_led_on = step.action.kind == "navigate" or (
        step.url != step.url_before and not step.entered and not step.change
    )
    return bool(step.change and step.changes_state) or (
        wrote and not only_led_on and step.action.kind not in _READ_ONLY_ACTIONS
    )


def _contains_secret(run: Run, steps: list[Step]) -> bool:
    """A placeholder such as `{{password}}` is no secret."""
    for step in steps:
        action, seen = step.action, run.books.controls.get(step.number)
        typed = None if action.kind == "navigate" or re.fullmatch(r"\{\{.*\}\}", action.value or "") else action.value
        url = action.value if action.kind == "navigate" else None
        event = Event(time=run.books.started, action="type", url=url, target=action.target, value=typed)
        if redact_event(event) != event or (typed and seen and seen.is_secret):
            return True
    asked = Event(time=run.books.started, action="search", text=run.job.request.text)
    return redact_event(asked) != asked


def _explicit_slots(run: Run, steps: list[Step], request: str) -> list[SkillSlot]:
    """The request's first word says what to do, so it is never a value."""
    found: dict[tuple[str, ...], SkillSlot] = {}

    def add(label: str, text: str | None, kind: str) -> None:
        said = find_phrase(request, text or "")
        if text and said and said.start() and not any(contains_phrase(" ".join(each), text) for each in found):
            name = unique_slot_name(label, found.values())
            value = text if kind == "text" else said[0]
            found[split_words(text)] = SkillSlot.model_validate({"name": name, "kind": kind, "values": {value: value}})

    for step in steps:
        if step.action.kind in ("type", "edit"):
            add(_target_name(step), step.action.value, "text")
    for step in steps:
        action, seen = step.action, run.books.controls.get(step.number, ControlContext())
        if action.kind == "select":
            add(_target_name(step), action.value, "name")
        for phrase in seen.words:
            add("name", phrase, "name")
        if action.target and (action.target.role in _CHOICE_ROLES or not _changes_site(step)) and action.kind != "type":
            add("choice", None if action.kind == "select" or seen.words else action.target.name, "name")
    return list(found.values())


def _add_implicit_slots(run: Run, steps: list[Step], kept: list[SkillStep], taken: list[SkillSlot]) -> list[SkillSlot]:
    """Puts slots in the steps for what the request says in other words, such as a date. Only a model can fill them."""
    found: list[SkillSlot] = []
    for step, own in zip(steps, kept, strict=True):
        is_entry = own.role in _CHOICE_ROLES[:3] or run.books.controls.get(step.number, ControlContext()).is_entry
        field = "value" if own.kind in ("type", "select") else "name" if own.kind == "click" and is_entry else None
        text = getattr(own, field) if field else None
        if field and text and not re.search(r"⟨|\{\{", text) and len(found) < MAX_IMPLICIT_SLOTS:
            name = unique_slot_name(_target_name(step) if field == "value" else "choice", [*taken, *found])
            found.append(SkillSlot(name=name, values={text: text}))
            setattr(own, field, slot_placeholder(name))
    return found


def _target_name(step: Step) -> str:
    return (step.action.target and step.action.target.name) or ""


def _build_step(step: Step, seen: ControlContext, values: dict[str, str]) -> SkillStep:
    action, target, changes = step.action, step.action.target, _changes_site(step)

    def templated(text: str | None) -> str | None:
        return text and insert_slots(text, values)

    def whole(text: str | None) -> str | None:
        """A label is a slot only as a whole: "Delete" is no part of "Delete ⟨name⟩"'s value."""
        return next(
            (
                slot_placeholder(name)
                for name, value in values.items()
                if text and split_words(text) == split_words(value)
            ),
            templated(text),
        )

    by_words = seen.is_singled_out
    return SkillStep(
        kind=action.kind,
        role=target and target.role,
        name=None if target is None or action.kind == "navigate" or (seen.is_data and by_words) else whole(target.name),
        group=None if seen.in_list or target is None else templated(target.group),
        row=None if by_words else templated(action.row),
        words=[insert_slots(phrase, values) for phrase in seen.words] if by_words else [],
        place=seen.place,
        value=_url_template(action.value or "", values) if action.kind == "navigate" else whole(action.value),
        old=templated(action.old),
        submit=action.submit,
        risk=step.risk if step.changes_state else action.risk,
        changes=changes,
        look=seen.look if changes and action.kind == "click" else None,
        fields=[label for label, value in step.entered.items() if value != "off"] if changes and step.entered else None,
        page=step.lasting_before,
        then=ExpectedOutcome(
            address=_url_pattern(step.url, values),
            is_saved=changes and bool(step.writes or step.stored),
            message=templated(seen.message) if changes else None,
            verdict=step.verdict.outcome,
        ),
    )


def _url_template(url: str, values: dict[str, str]) -> str:
    """Only a parameter that is a value as a whole becomes a slot."""
    address, names = split_url(url), {value: name for name, value in values.items()}
    cells = [
        cell._replace(encoded=f"{cell.encoded.partition('=')[0]}={slot_placeholder(names[cell.value])}")
        if cell.name and cell.value in names
        else cell
        for cell in address.cells
    ]
    return str(address._replace(cells=tuple(cells)))


def _url_pattern(url: str, values: dict[str, str]) -> str:
    def varies(segment: str) -> bool:
        return (
            is_id_segment(segment)
            or any(letter.isdigit() for letter in segment)
            or insert_slots(segment, values) != segment
        )

    return f"{split_url(url).origin}/{'/'.join(ANY_SEGMENT if varies(each) else each for each in path_segments(url))}"


def _pin_unexplained_steps(run: Run, steps: list[Step], kept: list[SkillStep]) -> None:
    job = run.job
    explained = " | ".join([job.request.text, *(f"{each.key} {' '.join(each.texts)}" for each in job.constraints)])
    for step, own in zip(steps[1:], kept[1:], strict=True):
        action, seen = step.action, run.books.controls.get(step.number, ControlContext())
        if action.kind == "navigate":
            rest = [each for each in split_url(own.value or "").cells if each.value and "⟨" not in each.encoded]
            own.is_pinned = not action.serves and any(
                not contains_phrase(f"{explained} {steps[0].url}", c.value) for c in rest
            )
        elif seen.in_list:
            own.is_pinned = not seen.is_singled_out
        else:
            chosen = action.value if action.kind in ("type", "edit", "select") else None
            chosen = _target_name(step) if action.target and action.target.role in _CHOICE_ROLES[:3] else chosen
            own.is_pinned = (
                bool(chosen)
                and not action.serves
                and "{{" not in str(chosen)
                and not contains_phrase(explained, str(chosen))
            )
    served = {step.action.serves for step in steps}
    is_judged = job.intent.condition or any(c.hard and c.kind != "site" and c.id not in served for c in job.constraints)
    # Without a write to show for it, only the same pages show that a change came out the same.
    is_unproven = not job.intent.read_only and not any(own.then.is_saved for own in kept)
    noted = {note.after_step for note in run.trail.notes}
    last_pinned = max((at for at, own in enumerate(kept) if own.is_pinned), default=0)
    first_change = next((at for at, own in enumerate(kept) if own.changes), 0)
    for at, (step, own) in list(enumerate(zip(steps, kept, strict=True)))[1:]:
        rests_on_note = at < last_pinned and step.number - 1 in noted
        own.is_pinned |= bool(is_unproven or rests_on_note or (is_judged and at <= first_change))
