"""Finds everything that a forget operation has to delete, without changing anything."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import Any, NamedTuple

from asusual.core.errors import InputError
from asusual.core.habits import Habit
from asusual.core.history import ForgetPreview, Forgotten
from asusual.memory.database import UserDatabase
from asusual.memory.database.records import Record
from asusual.memory.documents.forgetting import DocumentsToForget, document_ids_by_prefix
from asusual.memory.documents.records import DOCUMENT_RECORD_KINDS
from asusual.memory.forgetting.preview import ForgetPreviewBuilder
from asusual.memory.forgetting.selection import ForgetSelection, checkpoints_mention, record_texts, unquote_and_casefold
from asusual.memory.habits.opaque_codes.store import CODES_RECORD_KIND
from asusual.memory.habits.wording import format_habit
from asusual.memory.ingestion.excluded_sites import EXCLUDED_SITE_KIND
from asusual.memory.ingestion.import_log import IMPORT_KIND, ImportLog
from asusual.memory.ingestion.screenshots import SCREENSHOT_KIND, EventScreenshots
from asusual.memory.profile.change_log import PROFILE_CHANGE_KIND, ChangeLog
from asusual.memory.profile.habit_edits import DELETED_HABIT_KIND, HABIT_EDIT_KIND, ORIGINAL_HABIT_KEY, HabitEdits
from asusual.memory.runs.approval_screenshots import is_approval_screenshot
from asusual.memory.runs.records import RUN_KIND, run_id_of
from asusual.memory.skills.forgetting import SkillsToForget
from asusual.memory.skills.store import SKILL_RECORD_KINDS
from asusual.memory.things.store import THING_KIND
from asusual.memory.user_names import USER_NAME_KIND

_EVENT_ID = re.compile(r"[0-9a-f]{20}(?![0-9a-f])")

# Records of any other kind belong to a run.
NON_RUN_KINDS = {
    HABIT_EDIT_KIND,
    DELETED_HABIT_KIND,
    THING_KIND,
    CODES_RECORD_KIND,
    PROFILE_CHANGE_KIND,
    EXCLUDED_SITE_KIND,
    IMPORT_KIND,
    SCREENSHOT_KIND,
    *SKILL_RECORD_KINDS,
    *DOCUMENT_RECORD_KINDS,
    USER_NAME_KIND,
}

RecordUpdate = tuple[Record, dict[str, Any] | None]
"""A record and the data to keep in it, or None if it is to be deleted."""


class SelectedEvents(NamedTuple):
    ids: set[str]
    sites: set[str]
    search_ids: list[str]
    """The searches among them that were selected only for leading to another selected event."""
    preview: ForgetPreview


@dataclass
class ForgetPlan:
    """Everything that one forget operation will delete or change."""

    selection: ForgetSelection
    """The conditions, with any ids expanded to those of events and documents."""
    events: SelectedEvents
    documents: DocumentsToForget
    runs: dict[str, list[Record]]
    edits: list[RecordUpdate]
    skills: SkillsToForget
    changes: list[Record]
    screenshots: set[str]


def searchable_json(data: Any) -> str:
    """Returns the data as JSON without the escapes that would keep a phrase from matching."""
    return json.dumps(data, ensure_ascii=False).replace("\\n", " ").replace('\\"', '"').replace("\\\\", "\\")


def _requests_of(run: list[Record]) -> list[str]:
    return [
        request
        for record in run
        if record.kind == RUN_KIND and (request := record.data.get("result", {}).get("request"))
    ]


class ForgetPlanner:
    def __init__(self, database: UserDatabase) -> None:
        self._database = database

    def plan(self, selection: ForgetSelection) -> ForgetPlan:
        selection = self._with_event_ids(selection)
        events = self._select_events(selection)
        documents = DocumentsToForget(self._database.records, selection)
        runs = self._select_runs(selection, events.ids | documents.ids, events.sites)
        edits = self._select_edits(selection, events.ids)
        skills = SkillsToForget(self._database, selection, events.ids, events.sites, runs.keys())
        record_ids = {record.id for record, _ in [*edits, *skills.changes]}
        affected_ids = {*events.ids, *record_ids, *runs, *documents.ids}
        changes = ChangeLog(self._database).entries_to_forget(
            selection, affected_ids, events.sites, skills.selects_saved_skill
        )
        screenshots = self._select_screenshots(selection, events.ids)
        return ForgetPlan(selection, events, documents, runs, edits, skills, changes, screenshots)

    def summarise(self, plan: ForgetPlan) -> Forgotten:
        """Returns the counts and the preview for a plan. Call it before the plan is applied."""
        deleted_edit_ids = [record.id for record, kept in plan.edits if kept is None]
        preview = plan.events.preview
        preview.skills = plan.skills.names
        preview.changes = len(plan.changes)
        preview.habits = self._describe_lost_habits(plan.events.ids, set(deleted_edit_ids))
        preview.runs = [request for run in plan.runs.values() for request in _requests_of(run)]
        preview.inferences = [entry.current_text for entry in plan.documents.entries]
        preview.documents = [document.title for document in plan.documents.documents]
        return Forgotten(
            events=len(plan.events.ids),
            runs=len(plan.runs),
            edits=len(deleted_edit_ids),
            skills=len(plan.skills.names),
            documents=len(plan.documents.documents),
            screenshots=len(plan.screenshots),
            preview=preview,
        )

    def _with_event_ids(self, selection: ForgetSelection) -> ForgetSelection:
        """Returns the selection with episode and import ids expanded to event ids, and document ids in full."""
        if selection.ids is None:
            return selection
        database, requested = self._database, list(selection.ids)
        expanded = {event.id: [event.id] for event in database.events.by_id(requested)}
        expanded |= {stored.id: stored.episode.event_ids for stored in database.episodes.by_id(requested)}
        for other_id in selection.ids - expanded.keys():
            ids = ImportLog(database).event_ids(other_id) or document_ids_by_prefix(database.records, other_id)
            if not ids:
                raise InputError(
                    f"Nothing in your history has the id “{other_id}”. It may have been forgotten already."
                )
            expanded[other_id] = ids
        return replace(selection, ids=frozenset().union(*expanded.values()))

    def _select_events(self, selection: ForgetSelection) -> SelectedEvents:
        event_ids: set[str] = set()
        sites: set[str] = set()
        orders: set[str] = set()
        builder = ForgetPreviewBuilder(selection)

        def check_damaged(event_id: str, text: str) -> None:
            if selection.matches_text(text):
                event_ids.add(event_id)

        for event in self._database.events.scan(selection.after, selection.before, check_damaged):
            if not selection.matches_event(event):
                builder.add_unselected(event)
                continue
            builder.add_selected(event)
            event_ids.add(event.id)
            if event.site:
                sites.add(event.site)
            if event.order and event.action == "purchase":
                orders.add(event.order)
        if orders:
            # A return may not name its shop or item, so it is deleted along with the last purchase of its order.
            remaining = [event for event in self._database.events.with_order_key() if event.id not in event_ids]
            orders -= {event.order or "" for event in remaining if event.action == "purchase"}
            event_ids.update(event.id for event in remaining if event.order in orders)
            sites.update(event.site for event in remaining if event.order in orders and event.site)
        searches = builder.referring_searches(self._database, event_ids)
        selected_searches = searches if selection.with_searches else []
        event_ids.update(event.id for event in selected_searches)
        sites.update(event.site for event in selected_searches if event.site)
        search_ids = [event.id for event in selected_searches]
        return SelectedEvents(event_ids, sites, search_ids, builder.preview(searches))

    def _describe_lost_habits(self, event_ids: set[str], edit_ids: set[str]) -> list[str]:
        """Describes the habits that lose all their evidence or whose edit is deleted. The rest are only recounted."""
        habits: list[Habit] = []
        with suppress(ValueError):  # they may be damaged, and are only listed here
            stored, learned = HabitEdits(self._database), self._database.sites.habits()
            habits = [
                *(habit for habit in stored.apply_to(learned) if not habit.deleted),
                *stored.deleted_habits(learned),
            ]
        return [
            f"{format_habit(habit)} (deleted)" if habit.deleted else format_habit(habit)
            for habit in habits
            if habit.id in edit_ids or (habit.evidence and event_ids.issuperset(habit.evidence))
        ]

    def _select_screenshots(self, selection: ForgetSelection, event_ids: set[str]) -> set[str]:
        """Returns the ids of the events whose screenshots are to be deleted.

        An image cannot be searched, so forgetting a text deletes every screenshot that meets the other conditions.
        """
        ids = EventScreenshots(self._database).event_ids()
        if not selection.matching:
            return ids & event_ids
        without_text = replace(selection, matching=None)
        kept = {
            event.id
            for event in self._database.events.by_id(list(ids - event_ids))
            if not (without_text.matches_time(event.time) and without_text.matches_event(event))
        }
        return ids - kept

    def _select_runs(self, selection: ForgetSelection, event_ids: set[str], sites: set[str]) -> dict[str, list[Record]]:
        """Returns, by run id, the records of each run that cites forgotten data or itself meets the conditions."""
        records = self._database.records
        runs: defaultdict[str, list[Record]] = defaultdict(list)
        for kind in set(records.kinds()) - NON_RUN_KINDS:
            for record in filterfalse(is_approval_screenshot, records.list(kind)):
                runs[run_id_of(record.id)].append(record)
        selected = {}
        for run_id, run_records in runs.items():
            # A paused run's checkpoints hold whatever it retrieved about its sites, cited or not.
            checkpoints = unquote_and_casefold(self._database.checkpoints.raw_text(run_id))
            text = searchable_json([(record.id, record.data) for record in run_records]) + checkpoints
            is_match = selection.matches_text(text) and any(
                selection.matches_time(record.updated) for record in run_records
            )
            mentions_site = any(checkpoints_mention(checkpoints, site) for site in sites)
            if is_match or mentions_site or event_ids.intersection(_EVENT_ID.findall(text)):
                selected[run_id] = run_records
        return selected

    def _select_edits(self, selection: ForgetSelection, event_ids: set[str]) -> list[RecordUpdate]:
        """Returns the habit edits that cite forgotten events or match the site or text, each with what is left of it.

        An edit's own age is no reason to delete it, since an old edit still applies.
        """
        records = self._database.records
        updates: list[RecordUpdate] = []
        for record in [*records.list(HABIT_EDIT_KIND), *records.list(DELETED_HABIT_KIND)]:
            text = "\n".join(record_texts(record.data))
            if event_ids.intersection(_EVENT_ID.findall(text)):
                updates.append((record, _edit_without_events(record, event_ids, selection)))
            elif (
                selection.matches_record(record.data)
                and selection.matches_time(record.updated)
                and record.data.get("site") not in selection.keep_sites
            ):
                updates.append((record, None))
        return updates


def _edit_without_events(record: Record, event_ids: set[str], selection: ForgetSelection) -> dict[str, Any] | None:
    """Returns what can be kept of a habit edit that cites forgotten events, or None if nothing can."""
    evidence = [event_id for event_id in record.data.get("evidence", []) if event_id not in event_ids]
    trimmed = record.data | {"evidence": evidence, "topics": [], "rivals": [], "description": None}
    if selection.matches_record(trimmed):
        return None
    if evidence:
        return trimmed
    if record.kind == DELETED_HABIT_KIND and ORIGINAL_HABIT_KEY in trimmed:
        # Keep the deleted habit's identity, so that it is not learned again.
        return {ORIGINAL_HABIT_KEY: trimmed[ORIGINAL_HABIT_KEY]}
    return None
