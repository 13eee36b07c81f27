"""Edits to a user's profile."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TypeVar, get_args

from asusual.core.constraints import Constraint
from asusual.core.errors import InputError
from asusual.core.habits import ConstraintKind, ConstraintOp, ConstraintValue, Habit, ProfileEntry, SiteChoice, habit_id
from asusual.core.history import ProfileChange
from asusual.core.text.matching import singular_words
from asusual.core.web.sites import is_on_sites, site_of
from asusual.memory.habits.wording import format_habit, format_habit_evidence
from asusual.memory.store import UserStore
from asusual.profile.ranking import rank_profile_entries

HasId = TypeVar("HasId", Habit, ProfileChange)
_VALUE_FIELDS = ("op", "value", "unit", "via", "evidence")
# A page to go back to belongs to one request.
_HABIT_KINDS = [kind for kind in get_args(ConstraintKind) if kind != "episode"]


class ProfileEditor:
    """Every method blocks. A habit is named by its id, or by enough of the id's start."""

    def __init__(self, store: UserStore) -> None:
        self._store = store

    def habits(self) -> list[Habit]:
        return [habit for habit in self._store.habits() if not habit.deleted]

    def entries(self, site: str | None) -> list[ProfileEntry]:
        def holds(habit: Habit) -> bool:
            return not site or not habit.site or is_on_sites(habit.site, [site]) or is_on_sites(site, [habit.site])

        return rank_profile_entries([to_profile_entry(habit) for habit in filter(holds, self.habits())])

    def find(self, name: str) -> Habit:
        return _find_by_id_prefix(name, self.habits(), "habit")

    def add(
        self,
        key: str,
        value: ConstraintValue,
        kind: ConstraintKind | None,
        op: ConstraintOp | None,
        unit: str | None,
        site: str | None,
        topic: str | None,
    ) -> Habit:
        # Only adding and editing need the request parser, which is slow to import.
        from asusual.nodes.common.habits import constraint_kind_of
        from asusual.nodes.extractor.edits import edit_constraint
        from asusual.nodes.parsing.parts.slots import slot_from_name

        key, topic, host = key.strip(), (topic or "").strip(), site_of(site.strip()) if site else None
        if not singular_words(key):
            raise InputError("A habit needs a name for what is chosen, such as size, brand or sort.")
        if site and (not host or " " in host):
            raise InputError(f"{site!r} is not a site. Give a host, such as shop.example.")
        kind = kind or constraint_kind_of(slot_from_name(key))
        _require_one_of("kind", kind, _HABIT_KINDS)
        _require_one_of("op", op or "eq", get_args(ConstraintOp))
        said = edit_constraint(Constraint(kind=kind, key=key, value="", unit=unit), value, op, self._choices(host))
        return self.save(habit_from_constraint(said, host, topic))

    def edit(self, habit: Habit, value: ConstraintValue | None, op: ConstraintOp | None, enabled: bool | None) -> Habit:
        from asusual.nodes.common.habits import candidate_constraints
        from asusual.nodes.extractor.edits import edit_constraint

        if value is None and op is None and enabled is None:
            raise InputError("Say what to change: the value, how it is compared, or whether it is on.")
        if value is not None or op is not None:
            _require_one_of("op", op or "eq", get_args(ConstraintOp))
            old, *rivals = candidate_constraints(habit)
            new = edit_constraint(old, habit.value if value is None else value, op, self._choices(habit.site), rivals)
            same = (new.op, new.value) == (habit.op, habit.value)
            if habit.said and not same:
                habit = habit.model_copy(
                    update={"said": new.describe(), "said_before": [habit.said, *habit.said_before]}
                )
            habit = pin_habit(
                habit if same else habit.model_copy(update=_value_fields_of(new) | {"support": 0, "chances": 0})
            )
        if enabled is not None:
            habit = habit.model_copy(update={"enabled": enabled})
        if habit.source == "user" or not habit.enabled:
            return self.save(habit)
        self._store.reset_habit(habit.id)
        return habit

    def save(self, habit: Habit) -> Habit:
        self._store.save_edit(habit)
        return habit

    def delete(self, name: str) -> None:
        self._store.delete_habit(self.find(name).id)

    def reset(self, name: str) -> None:
        """A deleted habit comes back, and one that the user added, of which the history says nothing, goes."""
        deleted = {habit.id: habit for habit in self._store.deleted_habits()}
        habit = _find_by_id_prefix(name, [*self.habits(), *deleted.values()], "habit")
        if habit.id in deleted and not self._store.is_learned(habit.id):
            self._store.restore_habit(habit.id)
        else:
            self._store.reset_habit(habit.id)

    def restore(self, name: str) -> Habit:
        habit = _find_by_id_prefix(name, self._store.deleted_habits(), "deleted habit")
        self._store.restore_habit(habit.id)
        return next((it for it in self.habits() if it.id == habit.id), habit.model_copy(update={"deleted": False}))

    def undo(self, name: str | None) -> ProfileChange:
        log = self._store.change_log
        changes = log.all()
        if name is None:
            name = next((change.id for change in changes if change.can_undo and not change.undoes), None)
        if name is None:
            raise InputError("There is no change to undo.")
        log.undo(_find_by_id_prefix(name, changes, "recent change").id)
        return log.all(1)[0]

    def _choices(self, site: str | None) -> list[SiteChoice]:
        notes = self._store.site_notes(site) if site else None
        return notes.choices if notes else []


def to_profile_entry(habit: Habit) -> ProfileEntry:
    return ProfileEntry(habit=habit, text=format_habit(habit), why=format_habit_evidence(habit))


def pin_habit(habit: Habit) -> Habit:
    """As the user's own word, which later history does not change."""
    own = {"source": "user", "confidence": 1.0, "split": False, "opaque": False, "description": None}
    return habit.model_copy(update=own)


def habit_from_constraint(constraint: Constraint, site: str | None, topic: str) -> Habit:
    # One may avoid any number of things, but prefers one.
    avoided = [str(constraint.value)] if constraint.op == "not" else []
    return Habit(
        id=habit_id(site, constraint.kind, constraint.key, *singular_words(topic), *avoided),
        kind=constraint.kind,
        key=constraint.key,
        **constraint.model_dump(include=set(_VALUE_FIELDS)),
        site=site,
        scope="topic" if topic else "site" if site else "everywhere",
        topics=[topic] if topic else [],
        confidence=1.0,
        last_seen=datetime.now(UTC),
        source="user",
    )


def _find_by_id_prefix(name: str, among: Sequence[HasId], what: str) -> HasId:
    found = [it for it in among if it.id == name] or [it for it in among if name and it.id.startswith(name)]
    if len(found) > 1:
        raise InputError(f"{len(found)} {what}s have ids that start with “{name}”. Give more of the id.")
    if not found:
        raise InputError(f"There is no {what} with the id “{name}”. It may have been deleted or forgotten.")
    return found[0]


def _value_fields_of(constraint: Constraint) -> dict[str, object]:
    return {name: getattr(constraint, name) for name in _VALUE_FIELDS}


def _require_one_of(name: str, given: str, known: list[str] | tuple[str, ...]) -> None:
    if given not in known:
        raise InputError(f"A habit's {name} cannot be {given!r}. Choose from {', '.join(known)}.")
