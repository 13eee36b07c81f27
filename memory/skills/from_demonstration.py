"""Builds a skill from a single demonstration by the user."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Any

from pydantic import ValidationError

from asusual.core.errors import InputError
from asusual.core.events import Event
from asusual.core.skills import Skill, SkillSlot, SkillStep, skill_id
from asusual.core.text.matching import find_phrase, split_words
from asusual.core.text.strings import collapse_whitespace
from asusual.core.text.templates import SLOT_PATTERN, fill_template, insert_slots, slot_placeholder
from asusual.memory.ingestion.redaction import REDACTED, contains_secret, redact_event
from asusual.memory.skills.alignment import SlotCollector, align_actions
from asusual.memory.skills.change_routines import mark_changing_steps
from asusual.memory.skills.from_run import MAX_SKILL_REQUEST_CHARS
from asusual.memory.skills.navigation import navigate_step
from asusual.memory.skills.page_visits import Transition, build_page_visits
from asusual.memory.skills.url_templates import infer_url_pattern


def skill_from_demonstration(
    name: str, shown: Iterable[Event | dict[str, Any]], stored: Callable[[datetime, datetime], Iterable[Event]]
) -> Skill:
    """Builds a skill whose slots are the values typed or chosen. A request may replace those that `name` contains.

    `shown` is the demonstration. `stored` returns the stored events between two times, whose ids become the skill's
    evidence, so that forgetting them deletes the skill.
    """
    name = validate_skill_name(name)
    try:
        ordered = sorted(map(Event.model_validate, shown), key=lambda event: event.time)
    except ValidationError as error:
        raise InputError(f"That showing holds something that is no event: {error.errors()[0]['msg']}.") from None
    events = [event for event in map(redact_event, ordered) if event and event.url]
    for event in events:
        if event.action == "type" and (event.value is None or REDACTED in event.value):
            field = f' "{event.target.name}"' if event.target and event.target.name else ""
            raise InputError(
                f"No skill was kept: the field{field} was emptied, or took a password or another secret, which no "
                "skill may hold. If the site needs a login, use asusual login, then asusual record --profile."
            )
    visits = build_page_visits(events, titles_differ=False)
    # A transition can be both the last of one visit and the entry of the next.
    transitions = list(
        {
            id(transition): transition
            for visit in visits
            for transition in (visit.entry, *visit.transitions)
            if transition
        }.values()
    )
    if not transitions:
        raise InputError("Nothing was done in that showing, so there is no skill to keep.")
    slots, steps = SlotCollector(), [navigate_step(visits[0].url)]
    for transition in transitions:
        steps += _build_steps(transition, slots, name)
    site = visits[0].event.site or ""
    demonstrated = {(event.time, event.action) for event in events}
    stored_events = stored(events[0].time, events[-1].time + timedelta(seconds=1))
    skill = Skill(
        id=skill_id(site, "shown", name, events[-1].time),
        site=site,
        name=name,
        slots=[_with_demonstrated_default(slot) for slot in slots.all],
        steps=steps,
        source="shown",
        support=1,
        evidence=[event.id for event in stored_events if (event.time, event.action) in demonstrated],
        last_seen=events[-1].time,
    )
    return skill.model_copy(update=skill_fields_from_name(skill, name))


def validate_skill_name(name: str) -> str:
    """Returns the name with whitespace collapsed. Raises `InputError` if it is empty, too long or holds a secret."""
    name = collapse_whitespace(name)
    if not split_words(SLOT_PATTERN.sub("", name)):
        raise InputError("A skill needs a name: say what you would ask for.")
    if len(name) > MAX_SKILL_REQUEST_CHARS:
        raise InputError(f"That name has {len(name):,} characters. A skill's may have {MAX_SKILL_REQUEST_CHARS:,}.")
    if contains_secret(name):
        raise InputError("That name seems to hold a password, a key or a card number, which no skill may hold.")
    return name


def skill_fields_from_name(skill: Skill, name: str) -> dict[str, Any]:
    """Returns the `name`, `wording` and `slots` of a demonstrated skill under this name.

    The name may refer to a slot by its demonstrated value or by its ⟨placeholder⟩.
    """
    demonstrated_values = {slot.name: next(iter(slot.values)) for slot in skill.slots if slot.values}
    name, named = fill_template(name, demonstrated_values), dict[str, str]()
    if unknown := SLOT_PATTERN.search(name):
        raise InputError(f"The skill has no value {unknown[0]} that a request could give.")
    for slot_name, value in demonstrated_values.items():
        wording = insert_slots(name, named | {slot_name: value})
        # A request is matched by the words around its values, so adjacent values need a word between them.
        between = [split_words(piece) for piece in SLOT_PATTERN.split(wording)[::2]]
        if slot_placeholder(slot_name) in wording and any(between) and all(between[1:-1]):
            named[slot_name] = value
    slots = [_with_kind_from_name(slot, slot.name in named) for slot in skill.slots]
    return {"name": insert_slots(name, named), "wording": insert_slots(name, named), "slots": slots}


def _build_steps(transition: Transition, slots: SlotCollector, name: str) -> list[SkillStep]:
    if not transition.actions:
        return [navigate_step(transition.url_after)] if transition.url_after else []
    steps = align_actions([transition.actions], slots)
    # A link whose text is in the skill's name, after the first word, becomes a slot.
    for step in steps:
        if step.role == "link" and step.name and (match := find_phrase(name, step.name)) and match.start():
            step.name, step.words = None, [slot_placeholder(slots.add("name", "name", [step.name]).name)]
    typed = {action.key: action.value for action in transition.actions}
    for step, value in zip(steps, typed.values(), strict=True):
        for day in (slot for slot in slots.all if slot.kind == "date" and step.value == slot_placeholder(slot.name)):
            day.values = {value: value} if value else {}
    if transition.is_change:
        mark_changing_steps(steps)
    if transition.url_after and not any(SLOT_PATTERN.search(phrase) for step in steps for phrase in step.words):
        steps[-1].then.address = infer_url_pattern(
            [transition.url_after], has_names=any(slot.kind == "name" for slot in slots.all)
        )
    return steps


def _with_demonstrated_default(slot: SkillSlot) -> SkillSlot:
    """Makes the demonstrated value the default, except for a date other than today, which would soon be past."""
    default = slot.default or (None if slot.kind == "date" else next(iter(slot.values), None))
    return slot.model_copy(update={"default": default, "why": "as you showed it"})


def _with_kind_from_name(slot: SkillSlot, is_named: bool) -> SkillSlot:
    """Adjusts the kind of a slot by whether the skill's name refers to it.

    A named date is given as text, the way the site writes it, and a named choice may take values that were never
    demonstrated.
    """
    if slot.format and (is_named or slot.kind == "text"):
        return slot.model_copy(update={"kind": "text" if is_named else "date", "default": None})
    return slot.model_copy(update={"kind": "name"}) if is_named and slot.kind == "choice" else slot
