"""Labels for a site's opaque codes: "4 stars and up" for `rating=419153031`. They come from the site or a model."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, TypeVar
from urllib.parse import unquote_plus

from pydantic import BaseModel, ValidationError

from asusual.core.habits import ConstraintKind, Habit, RivalValue, SiteChoice, Via
from asusual.memory.database import UserDatabase
from asusual.memory.habits.learn import SiteHabits
from asusual.memory.urls.param_names import SORT_DIRECTION_KEY, SORT_KEY
from asusual.memory.urls.readable_values import strip_param_index

CODES_RECORD_KIND = "codes"
"""The kind of their records. There is one for each site."""
# A code that none of a site's latest events holds is in no habit either.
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
    """The control that bore the label on the site."""


class _SiteCodes(BaseModel):
    site: str
    labels: list[CodeLabel]


def opaque_code_of(via: Via | None) -> OpaqueCode:
    return (strip_param_index(via.param or ""), via.raw or "") if via else ("", "")


class CodeLabelStore:
    def __init__(self, ledger: UserDatabase) -> None:
        self._ledger = ledger
        self._records = ledger.records

    def for_site(self, site: str) -> dict[OpaqueCode, CodeLabel]:
        record = self._records.get(CODES_RECORD_KIND, site)
        return {(it.param, it.raw): it for it in _SiteCodes.model_validate(record.data).labels} if record else {}

    def save(self, site: str, labels: Iterable[CodeLabel]) -> None:
        """Call it in a transaction. A model's label never replaces one that is there."""
        known = self.for_site(site)
        new = {(it.param, it.raw): it for it in labels if it.source == "site" or (it.param, it.raw) not in known}
        self._put(site, list((known | new).values()))
        if any(it.label for it in new.values()):
            self._ledger.sites.mark_stale([site])

    def unconfirmed(self, site: str) -> tuple[set[OpaqueCode], set[OpaqueCode]]:
        """The codes that the site has not been seen to label, and all the choices that it is known to take."""
        notes = self._ledger.sites.notes(site)
        choices = [choice for choice in notes.choices if not choice.default] if notes else []
        known = {opaque_code_of(choice.via) for choice in choices}
        labels = self.for_site(site) if choices else {}
        by_site = {code for code, it in labels.items() if it.source == "site"}
        return ({opaque_code_of(it.via) for it in choices if it.opaque} | (labels.keys() & known)) - by_site, known

    def applied_to(self, learning: SiteHabits) -> SiteHabits:
        habits, notes = learning
        if not any(choice.opaque for choice in notes.choices) or not (labels := self.for_site(notes.site)):
            return learning
        labels = {code: it for code, it in labels.items() if it.label}
        habits = [
            _apply_label(habit, labels).model_copy(
                update={"rivals": [_apply_label_to_rival(it, labels) for it in habit.rivals]}
            )
            for habit in habits
        ]
        return SiteHabits(
            habits, notes.model_copy(update={"choices": [_apply_label(it, labels) for it in notes.choices]})
        )

    def forget(self, sites: set[str], is_named: Callable[[str], bool]) -> None:
        """Deletes the labels that a forgetting names, and those whose codes have left the events of `sites`."""
        for site in self._records.updated_times(CODES_RECORD_KIND):
            labels = list(self.for_site(site).values())
            kept = [it for it in labels if not is_named(f"//{site}/ {it.model_dump_json()}")]
            if site in sites:
                kept = self._in_use(site, kept)
            if len(kept) < len(labels):
                self._put(site, kept)
                self._ledger.sites.delete([site])
                self._ledger.sites.mark_stale([site] if self._ledger.events.latest(1, site) else [])

    def export_lines(self) -> Iterator[dict[str, Any]]:
        return (
            {"asusual": CODES_RECORD_KIND, **record.data} for record in reversed(self._records.list(CODES_RECORD_KIND))
        )

    def restore(self, lines: Iterable[dict[str, Any]]) -> int:
        """Takes in an export's labels, after its events. Returns how many lines were unreadable."""
        unreadable = 0
        for line in (line for line in lines if line.get("asusual") == CODES_RECORD_KIND):
            try:
                given = _SiteCodes.model_validate(line)
            except ValidationError:
                unreadable += 1
                continue
            with self._ledger.transaction():
                # Those of an excluded site came without their events.
                self.save(given.site, self._in_use(given.site, given.labels))
        return unreadable

    def _in_use(self, site: str, labels: list[CodeLabel]) -> list[CodeLabel]:
        urls = [unquote_plus(event.url or "") for event in self._ledger.events.latest(MAX_EVENTS_SEARCHED, site)]
        return [it for it in labels if any(it.raw in url for url in urls)]

    def _put(self, site: str, labels: list[CodeLabel]) -> None:
        if labels:
            self._records.put(CODES_RECORD_KIND, site, _SiteCodes(site=site, labels=labels).model_dump(mode="json"))
        else:
            self._records.delete(CODES_RECORD_KIND, site)


def _apply_label(chosen: HabitOrChoice, labels: dict[OpaqueCode, CodeLabel]) -> HabitOrChoice:
    if not (chosen.opaque and (found := labels.get(opaque_code_of(chosen.via)))):
        return chosen
    # An order's name in the address is surer than the heading over its link.
    kind = "sort" if chosen.kind == "sort" else found.kind or chosen.kind
    key = chosen.key if chosen.key == SORT_DIRECTION_KEY else SORT_KEY if kind == "sort" else found.key or chosen.key
    said = {"kind": kind, "key": key, "op": "eq", "value": found.label, "via": _with_control(chosen.via, found)}
    return chosen.model_copy(update=said | {"opaque": False})


def _apply_label_to_rival(rival: RivalValue, labels: dict[OpaqueCode, CodeLabel]) -> RivalValue:
    found = labels.get(opaque_code_of(rival.via))
    return rival.model_copy(update={"value": found.label, "via": _with_control(rival.via, found)}) if found else rival


def _with_control(via: Via | None, found: CodeLabel) -> Via | None:
    return via.model_copy(update=found.control.model_dump(exclude_defaults=True)) if via and found.control else via
