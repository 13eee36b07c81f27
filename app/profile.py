"""Edits to a user's profile."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TypeVar, get_args

from asusual.core.constraints import Constraint
from asusual.core.errors import InputError
from asusual.core.habits import Choice, Habit, Kind, Op, ProfileEntry, Value, habit_id
from asusual.core.history import ProfileChange
from asusual.core.sites import on_site, site_of
from asusual.core.text import stems
from asusual.memory.habits.wording import evidence_words, plain_words
from asusual.memory.store import UserStore
from asusual.nodes.common.habits import candidates_of, kind_for
from asusual.nodes.extractor.restating import restated
from asusual.nodes.reading.allusions import slot_named
from asusual.profile_order import most_useful_first

Named = TypeVar("Named", Habit, ProfileChange)
_CHOSEN = ("op", "value", "unit", "via", "evidence")
# A page to go back to belongs to one request.
_KINDS = [kind for kind in get_args(Kind) if kind != "episode"]


class Profile:
    """Every method blocks. A habit is named by its id, or by enough of the id's start."""

    def __init__(self, store: UserStore) -> None:
        self._store = store

    def habits(self) -> list[Habit]:
        return [habit for habit in self._store.habits() if not habit.deleted]

    def entries(self, site: str | None) -> list[ProfileEntry]:
        def holds(habit: Habit) -> bool:
            return not site or not habit.site or on_site(habit.site, [site]) or on_site(site, [habit.site])

        return most_useful_first([entry_of(habit) for habit in filter(holds, self.habits())])

    def find(self, name: str) -> Habit:
        return _named(name, self.habits(), "habit")

    def add(
        self,
        key: str,
        value: Value,
        kind: Kind | None,
        op: Op | None,
        unit: str | None,
        site: str | None,
        topic: str | None,
    ) -> Habit:
        key, topic, host = key.strip(), (topic or "").strip(), site_of(site.strip()) if site else None
        if not stems(key):
            raise InputError("A habit needs a name for what is chosen, such as size, brand or sort.")
        if site and (not host or " " in host):
            raise InputError(f"{site!r} is not a site. Give a host, such as shop.example.")
        kind = kind or kind_for(slot_named(key))
        _one_of("kind", kind, _KINDS)
        _one_of("op", op or "eq", get_args(Op))
        said = restated(Constraint(kind=kind, key=key, value="", unit=unit), value, op, self._choices(host))
        return self.keep(habit_like(said, host, topic))

    def edit(self, habit: Habit, value: Value | None, op: Op | None, enabled: bool | None) -> Habit:
        if value is None and op is None and enabled is None:
            raise InputError("Say what to change: the value, how it is compared, or whether it is on.")
        if value is not None or op is not None:
            _one_of("op", op or "eq", get_args(Op))
            old, *rivals = candidates_of(habit)
            new = restated(old, habit.value if value is None else value, op, self._choices(habit.site), rivals)
            same = (new.op, new.value) == (habit.op, habit.value)
            if habit.said and not same:
                habit = habit.model_copy(
                    update={"said": new.describe(), "said_before": [habit.said, *habit.said_before]}
                )
            habit = pinned(habit if same else habit.model_copy(update=_chosen(new) | {"support": 0, "chances": 0}))
        if enabled is not None:
            habit = habit.model_copy(update={"enabled": enabled})
        if habit.source == "user" or not habit.enabled:
            return self.keep(habit)
        self._store.drop_edit(habit.id)
        return habit

    def keep(self, habit: Habit) -> Habit:
        self._store.save_edit(habit)
        return habit

    def delete(self, name: str) -> None:
        self._store.hide(self.find(name).id)

    def reset(self, name: str) -> None:
        """A deleted habit comes back, and one that the user added, of which the history says nothing, goes."""
        deleted = {habit.id: habit for habit in self._store.deleted_habits()}
        habit = _named(name, [*self.habits(), *deleted.values()], "habit")
        if habit.id in deleted and not self._store.is_learned(habit.id):
            self._store.unhide(habit.id)
        else:
            self._store.drop_edit(habit.id)

    def restore(self, name: str) -> Habit:
        habit = _named(name, self._store.deleted_habits(), "deleted habit")
        self._store.unhide(habit.id)
        return next((it for it in self.habits() if it.id == habit.id), habit.model_copy(update={"deleted": False}))

    def undo(self, name: str | None) -> ProfileChange:
        log = self._store.change_log
        changes = log.all()
        if name is None:
            name = next((change.id for change in changes if change.can_undo and not change.undoes), None)
        if name is None:
            raise InputError("There is no change to undo.")
        log.undo(_named(name, changes, "recent change").id)
        return log.all(1)[0]

    def _choices(self, site: str | None) -> list[Choice]:
        notes = self._store.site_notes(site) if site else None
        return notes.choices if notes else []


def entry_of(habit: Habit) -> ProfileEntry:
    return ProfileEntry(habit=habit, text=plain_words(habit), why=evidence_words(habit))


def pinned(habit: Habit) -> Habit:
    """As the user's own word, which later history does not change."""
    own = {"source": "user", "confidence": 1.0, "split": False, "opaque": False, "description": None}
    return habit.model_copy(update=own)


def habit_like(constraint: Constraint, site: str | None, topic: str) -> Habit:
    # One may avoid any number of things, but prefers one.
    avoided = [str(constraint.value)] if constraint.op == "not" else []
    return Habit(
        id=habit_id(site, constraint.kind, constraint.key, *stems(topic), *avoided),
        kind=constraint.kind,
        key=constraint.key,
        **constraint.model_dump(include=set(_CHOSEN)),
        site=site,
        scope="topic" if topic else "site" if site else "everywhere",
        topics=[topic] if topic else [],
        confidence=1.0,
        last_seen=datetime.now(UTC),
        source="user",
    )


def _named(name: str, among: Sequence[Named], what: str) -> Named:
    found = [it for it in among if it.id == name] or [it for it in among if name and it.id.startswith(name)]
    if len(found) > 1:
        raise InputError(f"{len(found)} {what}s have ids that start with “{name}”. Give more of the id.")
    if not found:
        raise InputError(f"There is no {what} with the id “{name}”. It may have been deleted or forgotten.")
    return found[0]


def _chosen(constraint: Constraint) -> dict[str, object]:
    return {name: getattr(constraint, name) for name in _CHOSEN}


def _one_of(name: str, given: str, known: list[str] | tuple[str, ...]) -> None:
    if given not in known:
        raise InputError(f"A habit's {name} cannot be {given!r}. Choose from {', '.join(known)}.")
