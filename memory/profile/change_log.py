"""The log of a user's changes to their habits and skills, from which each can be undone."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.core.history import ProfileChange
from asusual.memory.database import UserDatabase
from asusual.memory.database.records import Record
from asusual.memory.documents.records import INFERENCE_EDIT_KIND, StoredInference, load_inferences
from asusual.memory.forgetting.selection import ForgetSelection, record_texts
from asusual.memory.profile.diff import ProfileSnapshot, diff_profiles, format_differences
from asusual.memory.profile.habit_edits import DELETED_HABIT_KIND, FEEDBACK_KIND, HABIT_EDIT_KIND, HabitEdits
from asusual.memory.skills.store import SKILL_RECORD_KIND, SKILL_RECORD_KINDS, SKILL_STATE_RECORD_KIND, SkillStore

PROFILE_CHANGE_KIND = "profile_change"
MAX_LOGGED_CHANGES = 500
_HABIT_KINDS = (HABIT_EDIT_KIND, DELETED_HABIT_KIND)
_UNEDITED_SKILL_STATE, _LEARNED_SKILL_FIELDS = {"failures_in_a_row": 0}, {"site", "support"}

RecordData = dict[str, Any]


class _RecordWrite(BaseModel):
    """One record before and after a change. None means that it did not exist."""

    kind: str
    id: str
    before: RecordData | None
    after: RecordData | None

    def holds(self, now: RecordData | None) -> bool:
        """Whether the record is still as the change left it. Runs go on counting a skill's uses in its record."""
        if self.kind in SKILL_RECORD_KINDS and now and self.after:
            return all(now.get(name) == self.after.get(name) for name in self._fields())
        return now == self.after

    def reverted(self, now: RecordData | None) -> RecordData | None:
        if (
            self.kind in SKILL_RECORD_KINDS
            and now
            and self.after
            and (self.before or self.kind == SKILL_STATE_RECORD_KIND)
        ):
            before, fields = self.before or _UNEDITED_SKILL_STATE, self._fields()
            return {name: now[name] for name in now.keys() - fields} | {n: before[n] for n in before.keys() & fields}
        return self.before

    def _fields(self) -> set[str]:
        """Those that the change altered. A learned skill's first record also gets fields that are only defaults."""
        before, after = self.before or _UNEDITED_SKILL_STATE, self.after or {}
        return {
            name for name in before.keys() | after.keys() if before.get(name) != after.get(name)
        } - _LEARNED_SKILL_FIELDS


class _ChangeEntry(BaseModel):
    text: str
    undoes: str | None = None
    writes: list[_RecordWrite]
    sources: list[dict[str, Any]] = []
    """The site and evidence of each habit or skill that the text is about, by which forgetting finds the entry."""


@dataclass
class PendingProfileChange:
    describe: Callable[[], str]
    """What has changed so far, in plain words. It is empty if nothing has."""
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    text: str = ""
    """What the log is to say instead."""
    undoes: str | None = None


class ChangeLog:
    """An undo is logged as a change too, so it can itself be undone."""

    def __init__(self, ledger: UserDatabase) -> None:
        self._ledger = ledger
        self._records = ledger.records
        self._open = threading.local()

    @property
    def is_open(self) -> bool:
        return getattr(self._open, "change", None) is not None

    @contextmanager
    def change(self) -> Iterator[PendingProfileChange]:
        """One transaction, logged as one change if it alters a habit or a skill. An inner one joins the outer."""
        if self.is_open:
            yield replace(self._open.change)
            return
        try:
            with self._ledger.transaction():
                records, profile = self._snapshot(), self._profile()
                change = self._open.change = PendingProfileChange(
                    lambda: format_differences(diff_profiles(profile, self._profile()))
                )
                yield change
                self._log(change, records, profile)
        finally:
            self._open.change = None

    def all(self, limit: int | None = None) -> list[ProfileChange]:
        """Newest first."""
        entries, now = list(self._entries(limit)), self._snapshot()
        undone = _undone_ids(entries)
        return [
            ProfileChange(
                id=record.id,
                time=record.updated,
                text=entry.text,
                undoes=entry.undoes,
                can_undo=record.id not in undone and _is_unchanged_since(entry, now),
                undone=record.id in undone,
            )
            for record, entry in entries
        ]

    def undo(self, change_id: str) -> None:
        with self.change() as change:
            entries, now = list(self._entries()), self._snapshot()
            entry = next((it for record, it in entries if record.id == change_id), None)
            if entry is None:
                raise InputError("That change is no longer among your recent changes, so it cannot be undone.")
            if change_id in _undone_ids(entries):
                raise InputError("That change has been undone already.")
            if not _is_unchanged_since(entry, now):
                raise InputError("That has been changed again since. Undo the later change first.")
            change.undoes = change_id
            for write in entry.writes:
                if write.holds(current := now.get((write.kind, write.id))):
                    self._records.delete(write.kind, write.id)
                    if (data := write.reverted(current)) is not None:
                        self._records.put(write.kind, write.id, data)

    def entries_to_forget(
        self, selection: ForgetSelection, ids: set[str], sites: set[str], is_skill_gone: Callable[[Record], bool]
    ) -> list[Record]:
        """The entries that could bring back, or tell of, anything that a forgetting takes.

        `ids` are of the events, runs and records that go, and `sites` are those that lose events.
        """
        cited, readable = ids | {f"//{site}/" for site in sites}, {record.id: it for record, it in self._entries()}

        def is_selected(record: Record) -> bool:
            if (entry := readable.get(record.id)) is None:
                return True
            skills = (
                it
                for write in entry.writes
                if write.kind == SKILL_RECORD_KIND
                for it in (write.before, write.after)
                if it
            )
            return (
                (
                    selection.matches_record(record.data)
                    if selection.patterns
                    else selection.matches_time(record.updated)
                )
                or not cited.isdisjoint([*record_texts(record.data), *(write.id for write in entry.writes)])
                or any(is_skill_gone(replace(record, data=data)) for data in skills)
            )

        return list(filter(is_selected, self._records.list(PROFILE_CHANGE_KIND)))

    def _log(
        self, change: PendingProfileChange, before: dict[tuple[str, str], RecordData], profile: ProfileSnapshot
    ) -> None:
        after = self._snapshot()
        keys = {key for key in before.keys() | after.keys() if before.get(key) != after.get(key)}
        if all(kind == FEEDBACK_KIND for kind, _ in keys):
            return
        # A habit has a record of one kind or the other, so an undo must check and restore both.
        keys |= {(other, id) for kind, id in keys if kind in _HABIT_KINDS for other in _HABIT_KINDS}
        found = list(diff_profiles(profile, self._profile()))
        if not (text := change.text or "Undone. " * bool(change.undoes) + format_differences(found)):
            return
        entry = _ChangeEntry(
            text=text.strip(),
            undoes=change.undoes,
            writes=[
                _RecordWrite(kind=k, id=id, before=before.get((k, id)), after=after.get((k, id))) for k, id in keys
            ],
            sources=[_provenance_of(it) for _, about in found for it in about],
        )
        self._records.put(PROFILE_CHANGE_KIND, change.id, entry.model_dump())
        times = self._records.updated_times(PROFILE_CHANGE_KIND)
        for id in sorted(times, key=times.__getitem__)[:-MAX_LOGGED_CHANGES]:
            self._records.delete(PROFILE_CHANGE_KIND, id)

    def _entries(self, limit: int | None = None) -> Iterator[tuple[Record, _ChangeEntry]]:
        for record in self._records.list(PROFILE_CHANGE_KIND, limit):
            with suppress(ValueError):
                yield record, _ChangeEntry.model_validate(record.data)

    def _snapshot(self) -> dict[tuple[str, str], RecordData]:
        kinds = (*_HABIT_KINDS, FEEDBACK_KIND, INFERENCE_EDIT_KIND, *SKILL_RECORD_KINDS)
        return {(kind, record.id): record.data for kind in kinds for record in self._records.list(kind)}

    def _profile(self) -> ProfileSnapshot:
        edits, learned = HabitEdits(self._ledger), self._ledger.sites.habits()
        skills, inferences = SkillStore(self._ledger).all(), load_inferences(self._records)
        return ProfileSnapshot(edits.apply_to(learned), edits.deleted_habits(learned), skills, inferences)


def _undone_ids(newest_first: list[tuple[Record, _ChangeEntry]]) -> set[str]:
    """The ids of the changes whose undo has not been undone in turn."""
    undone: set[str] = set()
    for record, entry in newest_first:
        if entry.undoes and record.id not in undone:
            undone.add(entry.undoes)
    return undone


def _provenance_of(about: BaseModel) -> RecordData:
    if isinstance(about, StoredInference):
        return {"evidence": sorted(about.document_ids)}
    return about.model_dump(include={"site", "evidence"})


def _is_unchanged_since(entry: _ChangeEntry, now: dict[tuple[str, str], RecordData]) -> bool:
    return all(write.holds(now.get((write.kind, write.id))) for write in entry.writes if write.kind != FEEDBACK_KIND)
