"""Makes a skill of a single showing."""

from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError

from asusual.core.errors import InputError
from asusual.core.events import Event
from asusual.core.skills import Skill, SkillSlot, SkillStep, skill_id
from asusual.core.templates import SLOT, find_phrase, slot, with_slots
from asusual.memory.scrub import scrub
from asusual.memory.skills.addresses import address_pattern
from asusual.memory.skills.alignment import Slots, line_up
from asusual.memory.skills.changes import mark_changes
from asusual.memory.skills.routes import opening
from asusual.memory.skills.stays import Hop, stays_of


def shown_skill(name: str, shown: Iterable[Event | dict[str, Any]]) -> Skill:
    """What was typed or chosen becomes slots. A value that the name holds is one that a request may replace."""
    name = " ".join(name.split())
    if not name:
        raise InputError("A skill needs a name: say what you would ask for.")
    try:
        given = sorted(map(Event.model_validate, shown), key=lambda event: event.time)
    except ValidationError as error:
        raise InputError(f"That showing holds something that is no event: {error.errors()[0]['msg']}.") from None
    events = [event for event in map(scrub, given) if event and event.url]
    if any(event.action == "type" and event.value is None for event in events):
        raise InputError("That showing typed a password or a card number, which no skill may hold. Sign in first.")
    stays = stays_of(events, titles_tell=False)
    hops = list({id(hop): hop for stay in stays for hop in (stay.entry, *stay.hops) if hop}.values())
    if not hops:
        raise InputError("Nothing was done in that showing, so there is no skill to keep.")
    slots, steps = Slots(), [opening(stays[0].url)]
    for hop in hops:
        steps += _steps(hop, slots, name)
    named = {each.name: value for each in slots.all for value in each.values if find_phrase(name, value)}
    for each in slots.all:
        each.kind = "name" if each.name in named and each.kind == "choice" else each.kind
    site = stays[0].event.site or ""
    return Skill(
        id=skill_id(site, "shown", name),
        site=site,
        name=with_slots(name, named),
        slots=[_as_shown(each) for each in slots.all],
        steps=steps,
        source="shown",
        wording=with_slots(name, named),
        support=1,
        evidence=[event.id for event in events if event.id],
        last_seen=events[-1].time,
    )


def _steps(hop: Hop, slots: Slots, name: str) -> list[SkillStep]:
    if not hop.moves:
        return [opening(hop.after)] if hop.after else []
    steps = line_up([hop.moves], slots)
    for step in steps:
        if step.role == "link" and step.name and (found := find_phrase(name, step.name)) and found.start():
            step.name, step.words = None, [slot(slots.add("name", "name", [step.name]).name)]
    if hop.is_change:
        mark_changes(steps)
    if hop.after and not any(SLOT.search(each) for step in steps for each in step.words):
        steps[-1].then.address = address_pattern([hop.after], has_names=any(it.kind == "name" for it in slots.all))
    return steps


def _as_shown(each: SkillSlot) -> SkillSlot:
    return each.model_copy(update={"default": each.default or next(iter(each.values), None), "why": "as you showed it"})
