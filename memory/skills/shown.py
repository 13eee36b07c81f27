"""Makes a skill of a single showing."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import ValidationError

from asusual.core.errors import InputError
from asusual.core.events import Event
from asusual.core.skills import Skill, SkillSlot, SkillStep, skill_id
from asusual.core.templates import SLOT, fill, find_phrase, slot, with_slots
from asusual.core.text import words
from asusual.memory.scrub import REMOVED, scrub
from asusual.memory.skills.addresses import address_pattern
from asusual.memory.skills.alignment import Slots, line_up
from asusual.memory.skills.changes import mark_changes
from asusual.memory.skills.from_run import LONGEST_REQUEST
from asusual.memory.skills.routes import opening
from asusual.memory.skills.stays import Hop, stays_of


def shown_skill(
    name: str, shown: Iterable[Event | dict[str, Any]], stored: Callable[[datetime, datetime], Iterable[Event]]
) -> Skill:
    """What was typed or chosen becomes slots. A value that the name holds is one that a request may replace.

    `stored` gives the history between two times, where the events have the ids that forgetting goes by.
    """
    name = checked_name(name)
    try:
        given = sorted(map(Event.model_validate, shown), key=lambda event: event.time)
    except ValidationError as error:
        raise InputError(f"That showing holds something that is no event: {error.errors()[0]['msg']}.") from None
    events = [event for event in map(scrub, given) if event and event.url]
    for event in events:
        if event.action == "type" and (event.value is None or REMOVED in event.value):
            field = f' "{event.target.name}"' if event.target and event.target.name else ""
            raise InputError(
                f"No skill was kept: the field{field} was emptied, or took a password or another secret, which no "
                "skill may hold. If the site needs a login, use asusual login, then asusual record --profile."
            )
    stays = stays_of(events, titles_tell=False)
    hops = list({id(hop): hop for stay in stays for hop in (stay.entry, *stay.hops) if hop}.values())
    if not hops:
        raise InputError("Nothing was done in that showing, so there is no skill to keep.")
    slots, steps = Slots(), [opening(stays[0].url)]
    for hop in hops:
        steps += _steps(hop, slots, name)
    site = stays[0].event.site or ""
    done = {(event.time, event.action) for event in events}
    meanwhile = stored(events[0].time, events[-1].time + timedelta(seconds=1))
    skill = Skill(
        id=skill_id(site, "shown", name, events[-1].time),
        site=site,
        name=name,
        slots=[_as_shown(each) for each in slots.all],
        steps=steps,
        source="shown",
        support=1,
        evidence=[event.id for event in meanwhile if (event.time, event.action) in done],
        last_seen=events[-1].time,
    )
    return skill.model_copy(update=naming(skill, name))


def checked_name(name: str) -> str:
    name = " ".join(name.split())
    if not words(SLOT.sub("", name)):
        raise InputError("A skill needs a name: say what you would ask for.")
    if len(name) > LONGEST_REQUEST:
        raise InputError(f"That name has {len(name):,} characters. A skill's may have {LONGEST_REQUEST:,}.")
    said = Event(time=datetime.now(UTC), action="search", text=name)
    if scrub(said) != said:
        raise InputError("That name seems to hold a password, a key or a card number, which no skill may hold.")
    return name


def naming(skill: Skill, name: str) -> dict[str, Any]:
    """The fields of a shown skill that follow from its name, in which a slot may stand as its value or as ⟨itself⟩."""
    shown = {each.name: next(iter(each.values)) for each in skill.slots if each.values}
    name, named = fill(name, shown), dict[str, str]()
    if unknown := SLOT.search(name):
        raise InputError(f"The skill has no value {unknown[0]} that a request could give.")
    for slot_name, value in shown.items():
        wording = with_slots(name, named | {slot_name: value})
        # A request is matched by the words around its values, so each value needs one between it and the next.
        between = [words(piece) for piece in SLOT.split(wording)[::2]]
        if slot(slot_name) in wording and any(between) and all(between[1:-1]):
            named[slot_name] = value
    slots = [_as_named(each, each.name in named) for each in skill.slots]
    return {"name": with_slots(name, named), "wording": with_slots(name, named), "slots": slots}


def _steps(hop: Hop, slots: Slots, name: str) -> list[SkillStep]:
    if not hop.moves:
        return [opening(hop.after)] if hop.after else []
    steps = line_up([hop.moves], slots)
    for step in steps:
        if step.role == "link" and step.name and (found := find_phrase(name, step.name)) and found.start():
            step.name, step.words = None, [slot(slots.add("name", "name", [step.name]).name)]
    typed = {move.key: move.value for move in hop.moves}
    for step, value in zip(steps, typed.values(), strict=True):
        for day in (each for each in slots.all if each.kind == "date" and step.value == slot(each.name)):
            day.values = {value: value} if value else {}
    if hop.is_change:
        mark_changes(steps)
    if hop.after and not any(SLOT.search(each) for step in steps for each in step.words):
        steps[-1].then.address = address_pattern([hop.after], has_names=any(it.kind == "name" for it in slots.all))
    return steps


def _as_shown(each: SkillSlot) -> SkillSlot:
    """A day other than today is no default: it would soon be past."""
    default = each.default or (None if each.kind == "date" else next(iter(each.values), None))
    return each.model_copy(update={"default": default, "why": "as you showed it"})


def _as_named(each: SkillSlot, is_named: bool) -> SkillSlot:
    """A request gives a day as the site writes it, and may choose what was never chosen before."""
    if each.format and (is_named or each.kind == "text"):
        return each.model_copy(update={"kind": "text" if is_named else "date", "default": None})
    return each.model_copy(update={"kind": "name"}) if is_named and each.kind == "choice" else each
