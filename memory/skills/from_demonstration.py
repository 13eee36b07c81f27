"""Makes a skill of a single showing."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import ValidationError

from asusual.core.errors import InputError
from asusual.core.events import Event
from asusual.core.skills import Skill, SkillSlot, SkillStep, skill_id
from asusual.core.text.matching import find_phrase, split_words
from asusual.core.text.strings import collapse_whitespace
from asusual.core.text.templates import SLOT_PATTERN, fill_template, insert_slots, slot_placeholder
from asusual.memory.ingestion.redaction import REDACTED, redact_event
from asusual.memory.skills.alignment import SlotCollector, align_actions
from asusual.memory.skills.change_routines import mark_changing_steps
from asusual.memory.skills.from_run import MAX_SKILL_REQUEST_CHARS
from asusual.memory.skills.navigation import navigate_step
from asusual.memory.skills.page_visits import Transition, build_page_visits
from asusual.memory.skills.url_templates import infer_url_pattern


def skill_from_demonstration(
    name: str, shown: Iterable[Event | dict[str, Any]], stored: Callable[[datetime, datetime], Iterable[Event]]
) -> Skill:
    """What was typed or chosen becomes slots. A value that the name holds is one that a request may replace.

    `stored` gives the history between two times, where the events have the ids that forgetting goes by.
    """
    name = validate_skill_name(name)
    try:
        given = sorted(map(Event.model_validate, shown), key=lambda event: event.time)
    except ValidationError as error:
        raise InputError(f"That showing holds something that is no event: {error.errors()[0]['msg']}.") from None
    events = [event for event in map(redact_event, given) if event and event.url]
    for event in events:
        if event.action == "type" and (event.value is None or REDACTED in event.value):
            field = f' "{event.target.name}"' if event.target and event.target.name else ""
            raise InputError(
                f"No skill was kept: the field{field} was emptied, or took a password or another secret, which no "
                "skill may hold. If the site needs a login, use asusual login, then asusual record --profile."
            )
    stays = build_page_visits(events, titles_tell=False)
    hops = list({id(hop): hop for stay in stays for hop in (stay.entry, *stay.transitions) if hop}.values())
    if not hops:
        raise InputError("Nothing was done in that showing, so there is no skill to keep.")
    slots, steps = SlotCollector(), [navigate_step(stays[0].url)]
    for hop in hops:
        steps += _build_steps(hop, slots, name)
    site = stays[0].event.site or ""
    done = {(event.time, event.action) for event in events}
    meanwhile = stored(events[0].time, events[-1].time + timedelta(seconds=1))
    skill = Skill(
        id=skill_id(site, "shown", name, events[-1].time),
        site=site,
        name=name,
        slots=[_with_demonstrated_default(each) for each in slots.all],
        steps=steps,
        source="shown",
        support=1,
        evidence=[event.id for event in meanwhile if (event.time, event.action) in done],
        last_seen=events[-1].time,
    )
    return skill.model_copy(update=skill_fields_from_name(skill, name))


def validate_skill_name(name: str) -> str:
    name = collapse_whitespace(name)
    if not split_words(SLOT_PATTERN.sub("", name)):
        raise InputError("A skill needs a name: say what you would ask for.")
    if len(name) > MAX_SKILL_REQUEST_CHARS:
        raise InputError(f"That name has {len(name):,} characters. A skill's may have {MAX_SKILL_REQUEST_CHARS:,}.")
    said = Event(time=datetime.now(UTC), action="search", text=name)
    if redact_event(said) != said:
        raise InputError("That name seems to hold a password, a key or a card number, which no skill may hold.")
    return name


def skill_fields_from_name(skill: Skill, name: str) -> dict[str, Any]:
    """The fields of a shown skill that follow from its name, in which a slot may stand as its value or as ⟨itself⟩."""
    shown = {each.name: next(iter(each.values)) for each in skill.slots if each.values}
    name, named = fill_template(name, shown), dict[str, str]()
    if unknown := SLOT_PATTERN.search(name):
        raise InputError(f"The skill has no value {unknown[0]} that a request could give.")
    for slot_name, value in shown.items():
        wording = insert_slots(name, named | {slot_name: value})
        # A request is matched by the words around its values, so each value needs one between it and the next.
        between = [split_words(piece) for piece in SLOT_PATTERN.split(wording)[::2]]
        if slot_placeholder(slot_name) in wording and any(between) and all(between[1:-1]):
            named[slot_name] = value
    slots = [_with_kind_from_name(each, each.name in named) for each in skill.slots]
    return {"name": insert_slots(name, named), "wording": insert_slots(name, named), "slots": slots}


def _build_steps(hop: Transition, slots: SlotCollector, name: str) -> list[SkillStep]:
    if not hop.actions:
        return [navigate_step(hop.url_after)] if hop.url_after else []
    steps = align_actions([hop.actions], slots)
    for step in steps:
        if step.role == "link" and step.name and (found := find_phrase(name, step.name)) and found.start():
            step.name, step.words = None, [slot_placeholder(slots.add("name", "name", [step.name]).name)]
    typed = {move.key: move.value for move in hop.actions}
    for step, value in zip(steps, typed.values(), strict=True):
        for day in (each for each in slots.all if each.kind == "date" and step.value == slot_placeholder(each.name)):
            day.values = {value: value} if value else {}
    if hop.is_change:
        mark_changing_steps(steps)
    if hop.url_after and not any(SLOT_PATTERN.search(each) for step in steps for each in step.words):
        steps[-1].then.address = infer_url_pattern(
            [hop.url_after], has_names=any(it.kind == "name" for it in slots.all)
        )
    return steps


def _with_demonstrated_default(each: SkillSlot) -> SkillSlot:
    """A day other than today is no default: it would soon be past."""
    default = each.default or (None if each.kind == "date" else next(iter(each.values), None))
    return each.model_copy(update={"default": default, "why": "as you showed it"})


def _with_kind_from_name(each: SkillSlot, is_named: bool) -> SkillSlot:
    """A request gives a day as the site writes it, and may choose what was never chosen before."""
    if each.format and (is_named or each.kind == "text"):
        return each.model_copy(update={"kind": "text" if is_named else "date", "default": None})
    return each.model_copy(update={"kind": "name"}) if is_named and each.kind == "choice" else each
