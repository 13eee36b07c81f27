"""Logs the user's changes to their profile, so that each can be undone."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.core.history import ProfileChange
from asusual.memory.database import UserDatabase
from asusual.memory.database.records import Record, parse_records
from asusual.memory.documents.records import INFERENCE_EDIT_KIND, StoredInference, load_inferences
from asusual.memory.forgetting.selection import ForgetSelection, record_texts
from asusual.memory.profile.diff import ProfileSnapshot, diff_profiles, format_differences
from asusual.memory.profile.habit_edits import DELETED_HABIT_KIND, FEEDBACK_KIND, HABIT_EDIT_KIND, HabitEdits
from asusual.memory.skills.store import SKILL_RECORD_KIND, SKILL_RECORD_KINDS, SKILL_STATE_RECORD_KIND, SkillStore

PROFILE_CHANGE_KIND = "profile_change"
MAX_LOGGED_CHANGES = 500
_HABIT_KINDS = (HABIT_EDIT_KIND, DELETED_HABIT_KIND)
# The state of a learned skill that has no record yet.
_UNEDITED_SKILL_STATE = {"failures_in_a_row": 0}
# A learned skill's first record copies these from the skill, so they are not part of the user's change.
_LEARNED_SKILL_FIELDS = {"site", "support"}

RecordData = dict[str, Any]
_RecordsByKey = dict[tuple[str, str], RecordData]
"""The data of records, by kind and id."""


class _RecordWrite(BaseModel):
    """One record before and after a change. None means that it did not exist."""

    kind: str
    id: str
    before: RecordData | None
    after: RecordData | None

    def is_intact(self, current: RecordData | None) -> bool:
        """Returns whether the record is still as the change left it.

        Runs keep counting a skill's uses in its record, so for a skill only the changed fields are compared.
        """
        if self.kind in SKILL_RECORD_KINDS and current and self.after:
            return all(current.get(name) == self.after.get(name) for name in self._changed_fields())
        return current == self.after

    def reverted(self, current: RecordData | None) -> RecordData | None:
        """Returns the record with this write undone. A skill keeps the fields that the write did not change."""
        existed_before = self.before or self.kind == SKILL_STATE_RECORD_KIND
        if self.kind in SKILL_RECORD_KINDS and current and self.after and existed_before:
            before, changed = self.before or _UNEDITED_SKILL_STATE, self._changed_fields()
            kept = {name: current[name] for name in current.keys() - changed}
            return kept | {name: before[name] for name in before.keys() & changed}
        return self.before

    def _changed_fields(self) -> set[str]:
        before, after = self.before or _UNEDITED_SKILL_STATE, self.after or {}
        changed = {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
        return changed - _LEARNED_SKILL_FIELDS


class _ChangeEntry(BaseModel):
    text: str
    undoes: str | None = None
    writes: list[_RecordWrite]
    sources: list[dict[str, Any]] = []
    """The site and evidence of each habit or skill that `text` mentions. Forgetting finds the entry by these."""


@dataclass
class PendingProfileChange:
    describe: Callable[[], str]
    """Returns a description of what has changed so far, or an empty string if nothing has."""
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    text: str = ""
    """If set, it is logged in place of the generated description."""
    undoes: str | None = None


class ChangeLog:
    """The history of profile changes. An undo is logged as a change too, so it can itself be undone."""

    def __init__(self, database: UserDatabase) -> None:
        self._database = database
        self._records = database.records
        self._thread_state = threading.local()

    @property
    def is_open(self) -> bool:
        return getattr(self._thread_state, "change", None) is not None

    @contextmanager
    def change(self) -> Iterator[PendingProfileChange]:
        """Opens a transaction that is logged as one change if it alters the profile. A nested one joins the outer."""
        if self.is_open:
            yield replace(self._thread_state.change)
            return
        try:
            with self._database.transaction():
                records, profile = self._snapshot(), self._profile()
                change = self._thread_state.change = PendingProfileChange(
                    lambda: format_differences(diff_profiles(profile, self._profile()))
                )
                yield change
                self._log(change, records, profile)
        finally:
            self._thread_state.change = None

    def all(self, limit: int | None = None) -> list[ProfileChange]:
        """Returns the logged changes, newest first."""
        entries, records = self._entries(limit), self._snapshot()
        undone = _undone_ids(entries)
        return [
            ProfileChange(
                id=record.id,
                time=record.updated,
                text=entry.text,
                undoes=entry.undoes,
                can_undo=record.id not in undone and _is_unchanged_since(entry, records),
                undone=record.id in undone,
            )
            for record, entry in entries
        ]

    def undo(self, change_id: str) -> None:
        with self.change() as change:
            entries, records = self._entries(), self._snapshot()
            entry = next((logged for record, logged in entries if record.id == change_id), None)
            if entry is None:
                raise InputError("That change is no longer among your recent changes, so it cannot be undone.")
            if change_id in _undone_ids(entries):
                raise InputError("That change has been undone already.")
            if not _is_unchanged_since(entry, records):
                raise InputError("That has been changed again since. Undo the later change first.")
            change.undoes = change_id
            for write in entry.writes:
                if write.is_intact(current := records.get((write.kind, write.id))):
                    self._records.delete(write.kind, write.id)
                    if (data := write.reverted(current)) is not None:
                        self._records.put(write.kind, write.id, data)

    def entries_to_forget(
        self, selection: ForgetSelection, ids: set[str], sites: set[str], is_skill_gone: Callable[[Record], bool]
    ) -> list[Record]:
        """Returns the entries that mention, or could restore, anything that a forget operation deletes.

        `ids` are those of the deleted events, runs and records, and `sites` are the sites that lose events.
        """
        references = ids | {f"//{site}/" for site in sites}
        readable = {record.id: entry for record, entry in self._entries()}

        def is_selected(record: Record) -> bool:
            entry = readable.get(record.id)
            if entry is None:  # a damaged entry cannot be checked
                return True
            if selection.matches_record(record.data) if selection.patterns else selection.matches_time(record.updated):
                return True
            if not references.isdisjoint([*record_texts(record.data), *(write.id for write in entry.writes)]):
                return True
            skill_writes = (write for write in entry.writes if write.kind == SKILL_RECORD_KIND)
            versions = (data for write in skill_writes for data in (write.before, write.after) if data)
            return any(is_skill_gone(replace(record, data=data)) for data in versions)

        return list(filter(is_selected, self._records.list(PROFILE_CHANGE_KIND)))

    def _log(self, change: PendingProfileChange, before: _RecordsByKey, profile: ProfileSnapshot) -> None:
        """Logs the change, given the records and the profile from before it, and drops the oldest entries."""
        after = self._snapshot()
        keys = {key for key in before.keys() | after.keys() if before.get(key) != after.get(key)}
        if all(kind == FEEDBACK_KIND for kind, _ in keys):
            return
        # A habit has a record of one kind or the other, so an undo must check and restore both.
        keys |= {(other, record_id) for kind, record_id in keys if kind in _HABIT_KINDS for other in _HABIT_KINDS}
        differences = list(diff_profiles(profile, self._profile()))
        prefix = "Undone. " if change.undoes else ""
        text = change.text or prefix + format_differences(differences)
        if not text:
            return
        entry = _ChangeEntry(
            text=text.strip(),
            undoes=change.undoes,
            writes=[
                _RecordWrite(
                    kind=kind, id=record_id, before=before.get((kind, record_id)), after=after.get((kind, record_id))
                )
                for kind, record_id in keys
            ],
            sources=[_provenance_of(subject) for _, subjects in differences for subject in subjects],
        )
        self._records.put(PROFILE_CHANGE_KIND, change.id, entry.model_dump())
        times = self._records.updated_times(PROFILE_CHANGE_KIND)
        for change_id in sorted(times, key=times.__getitem__)[:-MAX_LOGGED_CHANGES]:
            self._records.delete(PROFILE_CHANGE_KIND, change_id)

    def _entries(self, limit: int | None = None) -> list[tuple[Record, _ChangeEntry]]:
        records = self._records.list(PROFILE_CHANGE_KIND, limit)
        return parse_records(records, lambda record: (record, _ChangeEntry.model_validate(record.data)))

    def _snapshot(self) -> _RecordsByKey:
        kinds = (*_HABIT_KINDS, FEEDBACK_KIND, INFERENCE_EDIT_KIND, *SKILL_RECORD_KINDS)
        return {(kind, record.id): record.data for kind in kinds for record in self._records.list(kind)}

    def _profile(self) -> ProfileSnapshot:
        edits, learned = HabitEdits(self._database), self._database.sites.habits()
        skills, inferences = SkillStore(self._database).all(), load_inferences(self._records)
        return ProfileSnapshot(edits.apply_to(learned), edits.deleted_habits(learned), skills, inferences)


def _undone_ids(newest_first: list[tuple[Record, _ChangeEntry]]) -> set[str]:
    """Returns the ids of the changes that were undone, unless that undo was itself undone."""
    undone: set[str] = set()
    for record, entry in newest_first:
        if entry.undoes and record.id not in undone:
            undone.add(entry.undoes)
    return undone


def _provenance_of(subject: BaseModel) -> RecordData:
    if isinstance(subject, StoredInference):
        return {"evidence": sorted(subject.document_ids)}
    return subject.model_dump(include={"site", "evidence"})


def _is_unchanged_since(entry: _ChangeEntry, records: _RecordsByKey) -> bool:
    return all(
        write.is_intact(records.get((write.kind, write.id))) for write in entry.writes if write.kind != FEEDBACK_KIND
    )
