"""Stores the labels of a site's opaque codes, such as "4 stars and up" for `rating=419153031`, and applies them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal, TypeVar
from urllib.parse import unquote_plus

from pydantic import BaseModel

from asusual.core.habits import ConstraintKind, Habit, RivalValue, SiteChoice, Via
from asusual.memory.database import UserDatabase
from asusual.memory.export_file import ExportLine, export_line, lines_of_kind, restore_lines
from asusual.memory.habits.learn import SiteHabits
from asusual.memory.urls.param_names import SORT_DIRECTION_KEY, SORT_KEY
from asusual.memory.urls.readable_values import strip_param_index

CODES_RECORD_KIND = "codes"
"""The record kind for code labels. There is one record for each site."""
# A code that is in none of this many latest events is in no habit either.
MAX_EVENTS_SEARCHED = 3000

OpaqueCode = tuple[str, str]
"""A parameter and its value."""
HabitOrChoice = TypeVar("HabitOrChoice", Habit, SiteChoice)


class CodeLabel(BaseModel):
    param: str
    raw: str
    source: Literal["site", "model"]
    label: str
    """Empty if the model did not know the code. That is stored too, so that it is not asked again."""
    kind: ConstraintKind | None = None
    key: str | None = None
    control: Via | None = None
    """The control that had this label on the site."""


class _SiteCodes(BaseModel):
    site: str
    labels: list[CodeLabel]


def opaque_code_of(via: Via | None) -> OpaqueCode:
    return (strip_param_index(via.param or ""), via.raw or "") if via else ("", "")


class CodeLabelStore:
    def __init__(self, database: UserDatabase) -> None:
        self._database = database
        self._records = database.records

    def for_site(self, site: str) -> dict[OpaqueCode, CodeLabel]:
        record = self._records.get(CODES_RECORD_KIND, site)
        return (
            {(label.param, label.raw): label for label in _SiteCodes.model_validate(record.data).labels}
            if record
            else {}
        )

    def save(self, site: str, labels: Iterable[CodeLabel]) -> None:
        """Saves labels, and must be called in a transaction. A model's label never replaces an existing one."""
        known = self.for_site(site)
        new = {
            (label.param, label.raw): label
            for label in labels
            if label.source == "site" or (label.param, label.raw) not in known
        }
        self._put(site, list((known | new).values()))
        if any(label.label for label in new.values()):
            self._database.sites.mark_stale([site])

    def unconfirmed(self, site: str) -> tuple[set[OpaqueCode], set[OpaqueCode]]:
        """Returns the codes with no label from the site itself, and all the choices that it is known to accept."""
        notes = self._database.sites.notes(site)
        choices = [choice for choice in notes.choices if not choice.default] if notes else []
        known = {opaque_code_of(choice.via) for choice in choices}
        labels = self.for_site(site) if choices else {}
        by_site = {code for code, label in labels.items() if label.source == "site"}
        return (
            {opaque_code_of(choice.via) for choice in choices if choice.opaque} | (labels.keys() & known)
        ) - by_site, known

    def applied_to(self, site_habits: SiteHabits) -> SiteHabits:
        """Returns the habits and notes with labels in place of opaque codes."""
        habits, notes = site_habits
        if not any(choice.opaque for choice in notes.choices) or not (labels := self.for_site(notes.site)):
            return site_habits
        labels = {code: label for code, label in labels.items() if label.label}
        habits = [
            _apply_label(habit, labels).model_copy(
                update={"rivals": [_apply_label_to_rival(rival, labels) for rival in habit.rivals]}
            )
            for habit in habits
        ]
        return SiteHabits(
            habits, notes.model_copy(update={"choices": [_apply_label(choice, labels) for choice in notes.choices]})
        )

    def forget(self, sites: set[str], is_named: Callable[[str], bool]) -> None:
        """Deletes the labels that `is_named` matches, and those whose codes are no longer in the events of `sites`."""
        for site in self._records.updated_times(CODES_RECORD_KIND):
            labels = list(self.for_site(site).values())
            kept = [label for label in labels if not is_named(f"//{site}/ {label.model_dump_json()}")]
            if site in sites:
                kept = self._in_use(site, kept)
            if len(kept) < len(labels):
                self._put(site, kept)
                self._database.sites.delete([site])
                self._database.sites.mark_stale([site] if self._database.events.latest(1, site) else [])

    def export_lines(self) -> Iterator[ExportLine]:
        return (
            export_line(CODES_RECORD_KIND, record.data) for record in reversed(self._records.list(CODES_RECORD_KIND))
        )

    def restore(self, lines: Iterable[ExportLine]) -> int:
        """Restores an export's labels, after its events. Returns the number of unreadable lines."""
        return restore_lines(lines_of_kind(lines, CODES_RECORD_KIND), self._restore_line)

    def _restore_line(self, line: ExportLine) -> None:
        site_codes = _SiteCodes.model_validate(line)
        with self._database.transaction():
            # Keep only labels in use: the events of an excluded site were not imported.
            self.save(site_codes.site, self._in_use(site_codes.site, site_codes.labels))

    def _in_use(self, site: str, labels: list[CodeLabel]) -> list[CodeLabel]:
        urls = [unquote_plus(event.url or "") for event in self._database.events.latest(MAX_EVENTS_SEARCHED, site)]
        return [label for label in labels if any(label.raw in url for url in urls)]

    def _put(self, site: str, labels: list[CodeLabel]) -> None:
        if labels:
            self._records.put(CODES_RECORD_KIND, site, _SiteCodes(site=site, labels=labels).model_dump(mode="json"))
        else:
            self._records.delete(CODES_RECORD_KIND, site)


def _apply_label(chosen: HabitOrChoice, labels: dict[OpaqueCode, CodeLabel]) -> HabitOrChoice:
    if not (chosen.opaque and (code_label := labels.get(opaque_code_of(chosen.via)))):
        return chosen
    # If the URL says that it is a sort order, trust that over the heading above the link.
    kind = "sort" if chosen.kind == "sort" else code_label.kind or chosen.kind
    if chosen.key == SORT_DIRECTION_KEY:
        key = SORT_DIRECTION_KEY
    elif kind == "sort":
        key = SORT_KEY
    else:
        key = code_label.key or chosen.key
    via = _with_control(chosen.via, code_label)
    return chosen.model_copy(
        update={"kind": kind, "key": key, "op": "eq", "value": code_label.label, "via": via, "opaque": False}
    )


def _apply_label_to_rival(rival: RivalValue, labels: dict[OpaqueCode, CodeLabel]) -> RivalValue:
    code_label = labels.get(opaque_code_of(rival.via))
    return (
        rival.model_copy(update={"value": code_label.label, "via": _with_control(rival.via, code_label)})
        if code_label
        else rival
    )


def _with_control(via: Via | None, code_label: CodeLabel) -> Via | None:
    return (
        via.model_copy(update=code_label.control.model_dump(exclude_defaults=True))
        if via and code_label.control
        else via
    )
