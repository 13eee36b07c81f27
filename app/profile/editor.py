"""Lists, adds, edits, deletes and restores a user's habits."""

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
# An "episode" constraint names a page to return to. That is specific to one request, so it cannot be a habit.
_HABIT_KINDS = [kind for kind in get_args(ConstraintKind) if kind != "episode"]


class ProfileEditor:
    """Reads and edits one user's habits. All methods block, and accept a unique prefix in place of an id."""

    def __init__(self, store: UserStore) -> None:
        self._store = store

    def habits(self) -> list[Habit]:
        return [habit for habit in self._store.habits() if not habit.deleted]

    def entries(self, site: str | None) -> list[ProfileEntry]:
        """Returns the habits in plain words, most useful first, optionally only those that apply to `site`."""

        def applies(habit: Habit) -> bool:
            return not site or not habit.site or is_on_sites(habit.site, [site]) or is_on_sites(site, [habit.site])

        return rank_profile_entries([to_profile_entry(habit) for habit in filter(applies, self.habits())])

    def find(self, id_prefix: str) -> Habit:
        return _find_by_id_prefix(id_prefix, self.habits(), "habit")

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
        """Validates and saves a habit of the user's own. It replaces one with the same key, site and topic."""
        # Only adding and editing need the request parser, which is slow to import.
        from asusual.nodes.common.habits import constraint_kind_of
        from asusual.nodes.extractor.edits import edit_constraint
        from asusual.nodes.parsing.parts.slots import slot_from_name

        key = key.strip()
        topic = (topic or "").strip()
        host = site_of(site.strip()) if site else None
        if not singular_words(key):
            raise InputError("A habit needs a name for what is chosen, such as size, brand or sort.")
        if site and (not host or " " in host):
            raise InputError(f"{site!r} is not a site. Give a host, such as shop.example.")
        kind = kind or constraint_kind_of(slot_from_name(key))
        _require_one_of("kind", kind, _HABIT_KINDS)
        _require_one_of("op", op or "eq", get_args(ConstraintOp))
        constraint = edit_constraint(
            Constraint(kind=kind, key=key, value="", unit=unit), value, op, self._choices(host)
        )
        return self.save(habit_from_constraint(constraint, host, topic))

    def edit(self, habit: Habit, value: ConstraintValue | None, op: ConstraintOp | None, enabled: bool | None) -> Habit:
        """Changes a habit's value, operator or enabled state. None leaves a field as it is.

        Giving a value or an operator pins the habit. A learned habit that is only switched on needs no stored edit.
        """
        from asusual.nodes.common.habits import candidate_constraints
        from asusual.nodes.extractor.edits import edit_constraint

        if value is None and op is None and enabled is None:
            raise InputError("Say what to change: the value, how it is compared, or whether it is on.")
        if value is not None or op is not None:
            _require_one_of("op", op or "eq", get_args(ConstraintOp))
            old, *rivals = candidate_constraints(habit)
            new = edit_constraint(old, habit.value if value is None else value, op, self._choices(habit.site), rivals)
            if (new.op, new.value) != (habit.op, habit.value):
                habit = _with_new_value(habit, new)
            habit = pin_habit(habit)
        if enabled is not None:
            habit = habit.model_copy(update={"enabled": enabled})
        if habit.source == "user" or not habit.enabled:
            return self.save(habit)
        self._store.reset_habit(habit.id)
        return habit

    def save(self, habit: Habit) -> Habit:
        self._store.save_edit(habit)
        return habit

    def delete(self, id_prefix: str) -> None:
        self._store.delete_habit(self.find(id_prefix).id)

    def reset(self, id_prefix: str) -> None:
        """Discards the user's edits of a habit, including its deletion.

        A habit that the user added has no learned version to return to. It is removed, or restored if it was deleted.
        """
        deleted = {habit.id: habit for habit in self._store.deleted_habits()}
        habit = _find_by_id_prefix(id_prefix, [*self.habits(), *deleted.values()], "habit")
        if habit.id in deleted and not self._store.is_learned(habit.id):
            self._store.restore_habit(habit.id)
        else:
            self._store.reset_habit(habit.id)

    def restore(self, id_prefix: str) -> Habit:
        habit = _find_by_id_prefix(id_prefix, self._store.deleted_habits(), "deleted habit")
        self._store.restore_habit(habit.id)
        return next(
            (current for current in self.habits() if current.id == habit.id),
            habit.model_copy(update={"deleted": False}),
        )

    def undo(self, id_prefix: str | None) -> ProfileChange:
        """Undoes a change, by default the latest that can be undone and is not an undo. Returns the new log entry."""
        log = self._store.change_log
        changes = log.all()
        if id_prefix is None:
            id_prefix = next((change.id for change in changes if change.can_undo and not change.undoes), None)
        if id_prefix is None:
            raise InputError("There is no change to undo.")
        log.undo(_find_by_id_prefix(id_prefix, changes, "recent change").id)
        return log.all(1)[0]

    def _choices(self, site: str | None) -> list[SiteChoice]:
        """Returns the options that the site is known to offer, against which a typed value is matched."""
        notes = self._store.site_notes(site) if site else None
        return notes.choices if notes else []


def to_profile_entry(habit: Habit) -> ProfileEntry:
    return ProfileEntry(habit=habit, text=format_habit(habit), why=format_habit_evidence(habit))


def pin_habit(habit: Habit) -> Habit:
    """Returns the habit as the user's own setting, which later history does not change."""
    pinned = {"source": "user", "confidence": 1.0, "split": False, "opaque": False, "description": None}
    return habit.model_copy(update=pinned)


def habit_from_constraint(constraint: Constraint, site: str | None, topic: str) -> Habit:
    """Returns a user's own habit that sets this constraint, limited to the site and topic if they are given."""
    # An avoided value is part of the id, so a user can avoid several brands. A new preferred value replaces the old.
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


def _find_by_id_prefix(prefix: str, candidates: Sequence[HasId], noun: str) -> HasId:
    """Returns the candidate with this exact id, or else the only one whose id starts with it."""
    matches = [item for item in candidates if item.id == prefix] or [
        item for item in candidates if prefix and item.id.startswith(prefix)
    ]
    if len(matches) > 1:
        raise InputError(f"{len(matches)} {noun}s have ids that start with “{prefix}”. Give more of the id.")
    if not matches:
        raise InputError(f"There is no {noun} with the id “{prefix}”. It may have been deleted or forgotten.")
    return matches[0]


def _with_new_value(habit: Habit, constraint: Constraint) -> Habit:
    """Returns the habit with the constraint's value. Its counts are cleared, since they were for the old value."""
    update = {name: getattr(constraint, name) for name in _VALUE_FIELDS} | {"support": 0, "chances": 0}
    if habit.said:
        update |= {"said": constraint.describe(), "said_before": [habit.said, *habit.said_before]}
    return habit.model_copy(update=update)


def _require_one_of(name: str, value: str, allowed: list[str] | tuple[str, ...]) -> None:
    if value not in allowed:
        raise InputError(f"A habit's {name} cannot be {value!r}. Choose from {', '.join(allowed)}.")
