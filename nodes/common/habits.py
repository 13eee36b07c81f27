"""Which counted habits a request calls on, and whether they are firm enough to act on."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint
from asusual.core.habits import Habit, Kind
from asusual.core.meanings import travel_meaning
from asusual.core.sites import on_site
from asusual.core.text import mentions, stems
from asusual.core.vocabulary import sense
from asusual.memory.habits.wording import evidence_words
from asusual.memory.urls.names import DIRECTION
from asusual.nodes.common.choices import journey_end, same_choice
from asusual.nodes.reading.allusions import Slot, sort_of
from asusual.nodes.reading.amounts import amounts_in
from asusual.nodes.reading.sentence import is_a
from asusual.tools.embedder import Embedder

# Unasked, a habit has to be right clearly more often than not.
STRONG = 0.6
# When the user says that there is a habit, a plain lead is enough.
LIKELY = 0.45
# Two names for one filter, such as "fabric" and "material", are at least this alike; two filters are less.
SAME_NAME = 0.68

SCOPES = ("topic", "site", "everywhere")  # the narrowest first

_KINDS: dict[str, Kind] = {
    "site": "site",
    "sort": "sort",
    "action": "terminal_action",
    "mode": "mode",
    "place": "location",
}


def kind_for(slot: Slot) -> Kind:
    if slot.end:
        return "location"
    return _KINDS.get(slot.sort, "filter" if slot.sort in ("price", "rating", "reviews") else "attribute")


def from_habit(habit: Habit, *, hard: bool) -> Constraint:
    edited = habit.source == "user"
    # Once the user alludes to it, the times that they made no such choice do not count against it.
    if_chosen = round((habit.support + 1) / (habit.chances + 2), 3) if hard and habit.occasional else 0
    return Constraint(
        **habit.model_dump(include={"kind", "key", "op", "value", "unit", "source", "evidence", "via"}),
        confidence=max(habit.confidence, if_chosen),
        # Nobody can tell what a bare code asks for, so a run cannot fail for want of it.
        hard=hard and not habit.opaque,
        why="you set this" if edited and not habit.said else evidence_words(habit),
        habit_id=habit.id,
    )


def candidates_of(habit: Habit) -> list[Constraint]:
    """Every value that the user has chosen, the leader first."""
    leader = from_habit(habit, hard=True)
    rivals = [{"value": rival.value, "via": rival.via, "evidence": rival.evidence} for rival in habit.rivals]
    return [leader, *(leader.model_copy(update=rival) for rival in rivals)]


def is_firm(habit: Habit, bar: float) -> bool:
    return habit.enabled and (habit.source == "user" or (not habit.split and habit.confidence >= bar))


def direction_of(sort: Habit, habits: Sequence[Habit]) -> Habit | None:
    """The habit that goes with a sort, on a site that takes the direction apart from the column."""
    if sort.kind != "sort" or sort.source != "history":
        return None
    own = (each for each in habits if (each.key, each.site) == (DIRECTION, sort.site))
    return next((each for each in own if each.enabled and not each.split), None)


def habits_at(site: str | None, habits: Sequence[Habit]) -> list[Habit]:
    """The habits that can hold on a site: edits before inference, and the narrower scope before the wider."""
    near = [habit for habit in habits if habit.site is None or (site and on_site(site, [habit.site]))]
    return sorted(near, key=lambda habit: (habit.source != "user", SCOPES.index(habit.scope), -habit.confidence))


def habits_for(slot: Slot, habits: Sequence[Habit], embedder: Embedder) -> list[Habit]:
    """The habits that a slot may refer to, in the order given."""
    if slot.sort == "mode":
        return [habit for habit in habits if habit.kind == "mode" and travel_meaning(str(habit.value))]
    if slot.sort in ("site", "sort", "action"):
        return [habit for habit in habits if habit.kind == _KINDS[slot.sort] and habit.key != DIRECTION]
    keyed = [habit for habit in habits if habit.kind in ("filter", "attribute", "location", "mode")]
    if slot.end:
        places = [habit for habit in keyed if habit.kind == "location"]
        named = [habit for habit in places if stems(habit.key) == stems(f"{slot.end} {slot.name}")]
        return named or [habit for habit in places if journey_end(habit.key) == slot.end and len(stems(habit.key)) == 1]
    if named := [habit for habit in keyed if _is_about(slot, habit)]:
        return named
    keyed = [habit for habit in keyed if sort_of(habit.key) in (None, "choice")]
    if slot.sort != "choice" or not keyed:
        return []
    name, *keys = embedder.embed([slot.name, *(habit.key for habit in keyed)])
    return [habit for habit, key in zip(keyed, keys, strict=True) if name @ key >= SAME_NAME]


def _is_about(slot: Slot, habit: Habit) -> bool:
    if same_choice(kind_for(slot), slot.name, habit.kind, habit.key):
        return True
    if slot.sort == "choice":
        telling = [
            word for word in stems(slot.name) if not is_a(word, "@amounts.several|option|preference|type|filter")
        ]
        ours, theirs = (sense(name, "request.synonyms") for name in (slot.name, habit.key))
        return (ours is not None and ours == theirs) or any(mentions(habit.key, word) for word in telling)
    measures = {amount.measure for amount in amounts_in(str(habit.value))}
    return sort_of(habit.key) == slot.sort or (sort_of(habit.key) is None and slot.sort in measures)
