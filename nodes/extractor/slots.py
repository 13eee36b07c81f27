"""An open slot is filled from a firm habit or from recurring evidence, or else asked about. It is never guessed."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint
from asusual.core.habits import Habit, Kind
from asusual.core.text import mentions, stems
from asusual.core.vocabulary import sense
from asusual.memory.habits.orders import PRODUCT, is_of_things
from asusual.nodes.common.choices import journey_end, same_choice
from asusual.nodes.common.habits import LIKELY, candidates_of, habits_for, is_firm, kind_for
from asusual.nodes.common.vetoes import is_vetoed
from asusual.nodes.extractor.case import Case
from asusual.nodes.reading.allusions import Slot, sort_of
from asusual.nodes.reading.statements import KEEP_LABELS, stated

# "My brand" carries over to things this much like those it was chosen for: less than an unspoken habit needs.
NEIGHBOURING_KIND = 0.4
# The usual one of several places has been gone to this many times as often as the others together.
CLEAR_LEAD = 2

_COUNTED_ONLY = ("sort", "action", "mode")


def fill_slots(case: Case, slots: Sequence[Slot]) -> None:
    unknown = []
    for slot in slots:
        if slot.sort in ("site", "everything"):
            continue
        habits = [each for each in habits_for(slot, case.habits, case.embedder) if not _is_recounted(case, each)]
        kind, key = (habits[0].kind, habits[0].key) if habits else (kind_for(slot), slot.end or slot.name)
        if case.draft.settles(kind, key):
            continue
        if slot.end and sort_of(slot.name) != "place" and not slot.needed:
            _fill_place(case, slot, habits)
        elif habits or slot.sort in _COUNTED_ONLY or slot.end or _offered(case, kind, key):
            _fill_from_habits(case, slot, habits)
        else:
            unknown.append(slot)
    if unknown:
        _fill_from_events(case, unknown)


def _is_recounted(case: Case, habit: Habit) -> bool:
    """The orders of the request's own kind are counted afresh, from all shops, beside any edit that is for them."""
    if is_of_things(habit):
        return habit.scope == "topic" and not (habit.key == PRODUCT and case.in_scope(habit))
    return bool(case.evidence.things) and not case.in_scope(habit)


def _fill_from_habits(case: Case, slot: Slot, habits: list[Habit]) -> None:
    # A place that is often gone to is no reason to go there now.
    usable = [] if slot.end == "to" and slot.needed else habits
    reaching = [each for each in usable if case.in_scope(each)] or [each for each in usable if _is_near(case, each)]
    # A topic is chosen in place of a subject, not for one.
    if len(usable) == 1 and (not case.intent.subject or sense(slot.name, "request.synonyms") == "shelf"):
        reaching = usable
    if reaching and is_firm(reaching[0], LIKELY) and _on_offer(slot, str(reaching[0].value)):
        case.apply(reaching[0], hard=True)
        return
    kind, key = (habits[0].kind, habits[0].key) if habits else (kind_for(slot), slot.end or slot.name)
    candidates = [each for habit in habits if habit.enabled for each in candidates_of(habit)]
    candidates = candidates or _offered(case, kind, key)
    if kind == "terminal_action" and not candidates:
        candidates = [stated(kind, key, KEEP_LABELS[place]) for place in ("cart", "wish list")]
    candidates = [stated(kind, key, option) for option in slot.options] or candidates
    overridden = reaching[0].id if reaching else None
    case.draft.ask(kind, key, _question(slot, bool(habits or _offered(case, kind, key))), candidates, overridden)


def _offered(case: Case, kind: Kind, key: str) -> list[Constraint]:
    """The values that the user has chosen on the site, too seldom for a habit; the latest first."""
    chosen = [each for each in case.draft.choices if not each.default and same_choice(kind, key, each.kind, each.key)]
    return [
        Constraint(**each.model_dump(exclude={"default"}, include=set(Constraint.model_fields)))
        for each in reversed(chosen)
    ]


def _is_near(case: Case, habit: Habit) -> bool:
    if not case.intent.subject or not habit.topics or habit.source == "user" or habit.kind == "location":
        return False
    subject, *topics = case.embedder.embed([case.intent.subject, *habit.topics])
    return any(subject @ topic >= NEIGHBOURING_KIND for topic in topics)


def _on_offer(slot: Slot, value: str) -> bool:
    return not slot.options or any(mentions(option, value) or mentions(value, option) for option in slot.options)


def _fill_place(case: Case, slot: Slot, habits: list[Habit]) -> None:
    """Of the places gone to, "my usual gym" is the one that bears the name, if it clearly leads."""
    end, noun = str(slot.end), " ".join(stems(slot.name)[-1:])
    if habits and habits[0].key != end and habits[0].enabled:
        case.apply(habits[0].model_copy(update={"key": end}), hard=True)
        return
    places = {str(each.value): each for habit in habits if habit.enabled for each in candidates_of(habit)}
    for choice in case.draft.choices:
        if choice.kind == "location" and journey_end(choice.key) == end:
            places.setdefault(str(choice.value), stated("location", end, choice.value))
    named = sorted(
        (each for name, each in places.items() if mentions(name, noun)), key=lambda each: -len(each.evidence)
    )
    times = [len(each.evidence) or 1 for each in named]
    if times and times[0] > max(CLEAR_LEAD * sum(times[1:]), 1):
        counted = {
            "confidence": round(times[0] / (sum(times) + 1), 2),
            "why": f"{times[0]} of your {sum(times)} trips to one",
        }
        case.draft.add(named[0].model_copy(update=counted))
    else:
        case.draft.ask("location", end, _question(slot, bool(named)), named or list(places.values()), about=slot.name)


def _fill_from_events(case: Case, slots: list[Slot]) -> None:
    for slot, found in case.filler.fill(slots).items():
        values = [each for each in found.values if not is_vetoed(each, case.habits)]
        if found.is_sure and found.values[0] in values and not case.draft.answered(kind_for(slot), slot.name):
            case.draft.add(case.known(values[0]))
        elif slot.tentative:
            case.intent.not_understood.append(slot.name)
        else:
            options = [stated(kind_for(slot), slot.name, option) for option in slot.options]
            case.draft.ask(kind_for(slot), slot.name, _question(slot, bool(values)), options or values)


def _question(slot: Slot, has_evidence: bool) -> str:
    if slot.sort == "action":
        return "What should I do with the item?"
    name = "sort order" if slot.sort == "sort" else slot.name
    if slot.needed:
        return f"Which {name.lower()} do you want?"
    if slot.sort == "avoid":
        return f"Your history does not settle your {name}. What should I leave out?"
    return f"Your history does not {'settle' if has_evidence else 'show'} your usual {name}. Which do you want?"
