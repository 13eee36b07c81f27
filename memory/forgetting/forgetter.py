"""Forgets events and all that was made from them, so that no byte of them stays in the user's folder."""

import json
import re
import secrets
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import Any

from asusual.core.errors import InputError
from asusual.core.habits import Habit
from asusual.core.history import ForgetPreview, Forgotten
from asusual.memory.database import UserDatabase
from asusual.memory.database.records import Record
from asusual.memory.database.sites import ALL_SITES
from asusual.memory.documents.forgetting import DocumentsToForget, document_ids_by_prefix
from asusual.memory.documents.records import DOCUMENT_KIND, DOCUMENT_RECORD_KINDS
from asusual.memory.filesystem import storage_error
from asusual.memory.forgetting import browser_data
from asusual.memory.forgetting.preview import ForgetPreviewBuilder
from asusual.memory.forgetting.selection import ForgetSelection, record_texts, unquote_and_casefold
from asusual.memory.habits.opaque_codes.store import CODES_RECORD_KIND, CodeLabelStore
from asusual.memory.habits.wording import format_habit
from asusual.memory.index.local import ChromaError, VectorIndex
from asusual.memory.ingestion.excluded_sites import EXCLUDED_SITE_KIND, ExcludedSiteStore
from asusual.memory.ingestion.import_log import IMPORT_KIND, ImportLog
from asusual.memory.ingestion.screenshots import SCREENSHOT_KIND, EventScreenshots
from asusual.memory.learning.quarantine import SessionQuarantine
from asusual.memory.profile.change_log import PROFILE_CHANGE_KIND, ChangeLog
from asusual.memory.profile.habit_edits import DELETED_HABIT_KIND, HABIT_EDIT_KIND, ORIGINAL_HABIT_KEY, HabitEdits
from asusual.memory.runs.approval_screenshots import ApprovalScreenshots, is_approval_screenshot
from asusual.memory.runs.report_files import clear_reports
from asusual.memory.skills.forgetting import SkillsToForget
from asusual.memory.skills.store import SKILL_RECORD_KIND, SKILL_RECORD_KINDS, SkillStore
from asusual.memory.things.store import THING_KIND, TitleAttributeStore
from asusual.memory.user_names import USER_NAME_KIND

_EVENT_ID = re.compile(r"[0-9a-f]{20}(?![0-9a-f])")

# Records of any other kind belong to a run.
_NON_RUN_KINDS = {
    HABIT_EDIT_KIND,
    DELETED_HABIT_KIND,
    THING_KIND,
    CODES_RECORD_KIND,
    PROFILE_CHANGE_KIND,
    EXCLUDED_SITE_KIND,
    IMPORT_KIND,
    SCREENSHOT_KIND,
    *SKILL_RECORD_KINDS,
}
_NON_RUN_KINDS |= {*DOCUMENT_RECORD_KINDS, USER_NAME_KIND}


def _searchable_json(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False).replace("\\n", " ").replace('\\"', '"').replace("\\\\", "\\")


def _requests_of(run: list[Record]) -> list[str]:
    return [
        request for record in run if record.kind == "run" and (request := record.data.get("result", {}).get("request"))
    ]


@contextmanager
def _as_storage_error(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise storage_error(Path(error.filename or folder), error) from error


def empty_user_folder(folder: Path) -> None:
    """Empties a user's folder. It reads nothing and needs no free space."""
    with _as_storage_error(folder):
        browser_data.clear_run_files(folder)
        for path in folder.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            elif path.suffix != ".lock":  # empty, and another process may be holding it
                path.unlink(missing_ok=True)


class Forgetter:
    """The ledger's events go last, so a forgetting that was cut short finds the same things when it is run again."""

    def __init__(self, folder: Path, ledger: UserDatabase, index: VectorIndex, set_aside: SessionQuarantine) -> None:
        self._folder = folder
        self._ledger = ledger
        self._index = index
        self._set_aside = set_aside

    def forget(self, selection: ForgetSelection, *, dry_run: bool = False, exclude: bool = False) -> Forgotten:
        """`exclude` also keeps the selection's site out of later imports."""
        with self._ledger.lock("learn"):
            if selection.is_everything:
                return self._forget_everything(dry_run)
            selection = self._with_event_ids(selection)
            doomed, sites, searches, preview = self._events(selection)
            documents = DocumentsToForget(self._ledger.records, selection)
            runs, edits = self._runs(selection, doomed | documents.ids, sites), self._edits(selection, doomed)
            forgotten = Forgotten(events=len(doomed), runs=len(runs), edits=sum(kept is None for _, kept in edits))
            skills = SkillsToForget(self._ledger, selection, doomed, sites, runs.keys())
            touched = {record.id for record, _ in [*edits, *skills.changes]}
            cited = {*doomed, *touched, *runs, *documents.ids}
            changes = ChangeLog(self._ledger).entries_to_forget(selection, cited, sites, skills.selects_saved_skill)
            forgotten.skills, forgotten.preview = len(skills.names), preview
            preview.skills, preview.changes = skills.names, len(changes)
            preview.habits = self._habits(doomed, {record.id for record, kept in edits if kept is None})
            preview.runs = [request for run in runs.values() for request in _requests_of(run)]
            preview.inferences = [entry.current_text for entry in documents.entries]
            forgotten.documents, preview.documents = len(documents.documents), [it.title for it in documents.documents]
            screenshots = self._screenshots(selection, doomed)
            forgotten.screenshots = len(screenshots)
            if dry_run:
                return forgotten
            with _as_storage_error(self._folder):
                self._clear_files(selection, runs)
            with self._ledger.transaction():
                for record, kept in [
                    *((record, None) for run in runs.values() for record in run),
                    *edits,
                    *skills.changes,
                    *((record, None) for record in changes),
                ]:
                    self._ledger.records.delete(record.kind, record.id)
                    if kept is not None:
                        self._ledger.records.put(record.kind, record.id, kept)
                EventScreenshots(self._ledger).delete(screenshots)
                documents.delete()
                self._delete_events(list(doomed), sites)
                CodeLabelStore(self._ledger).forget(
                    sites, lambda it: bool(selection.matching) and selection.matches_text(it)
                )
                self._set_aside.drop(doomed)
                ApprovalScreenshots(self._ledger.records).clear()
                if exclude:
                    ExcludedSiteStore(self._ledger).add(selection, searches)
                self._ledger.set_meta(epoch=secrets.token_hex(8), unshredded="yes")
            self.purge_deleted()
            return forgotten

    def purge_deleted(self) -> None:
        self._ledger.purge_deleted()
        # Chroma keeps deleted vectors on disk, so the whole index goes, and is built again when next used.
        self._index.drop()
        self._ledger.set_meta(unshredded="")

    def _forget_everything(self, dry_run: bool) -> Forgotten:
        """Any row may be damaged, so none has to be readable."""
        ledger = self._ledger
        ids = {kind: ledger.records.updated_times(kind).keys() for kind in ledger.records.kinds()}
        edits = sum(len(ids.pop(kind, ())) for kind in (HABIT_EDIT_KIND, DELETED_HABIT_KIND))
        screenshots = len(ids.pop(SCREENSHOT_KIND, ()))
        skills = len(ids.pop(SKILL_RECORD_KIND, ()))
        with suppress(ValueError):
            skills += len(SkillStore(ledger).learned())
        runs = {id.partition(":")[0] for kind in ids.keys() - _NON_RUN_KINDS for id in ids[kind]}
        forgotten = Forgotten(events=ledger.events.count(), runs=len(runs), edits=edits, skills=skills)
        forgotten.preview.sites = ledger.sites.counts() if dry_run else {}
        forgotten.screenshots, forgotten.documents = screenshots, len(ids.get(DOCUMENT_KIND, ()))
        if not dry_run:
            with _as_storage_error(self._folder):
                browser_data.clear_run_files(self._folder)
            ledger.checkpoints.clear()
            # First too, while the ledger still names the index. A server that is down is reported by `shred`.
            with suppress(ChromaError):
                self._index.drop()
            with ledger.transaction():
                ledger.clear()
                self._set_aside.drop()
                ledger.set_meta(epoch=secrets.token_hex(8), unshredded="yes")
            self.purge_deleted()
        return forgotten

    def _with_event_ids(self, selection: ForgetSelection) -> ForgetSelection:
        """With the ids of episodes and imports replaced by those of their events."""
        if selection.ids is None:
            return selection
        ledger, given = self._ledger, list(selection.ids)
        found = {event.id: [event.id] for event in ledger.events.by_id(given)}
        found |= {stored.id: stored.episode.event_ids for stored in ledger.episodes.by_id(given)}
        for id in selection.ids - found.keys():
            found[id] = ImportLog(ledger).event_ids(id) or document_ids_by_prefix(ledger.records, id)
            if not found[id]:
                raise InputError(f"Nothing in your history has the id “{id}”. It may have been forgotten already.")
        return replace(selection, ids=frozenset(id for ids in found.values() for id in ids))

    def _events(self, selection: ForgetSelection) -> tuple[set[str], set[str], list[str], ForgetPreview]:
        """The ids of the events to forget, their sites, the ids of the leading searches among them, and a preview."""
        doomed, sites, orders, builder = set(), set(), set(), ForgetPreviewBuilder(selection)

        def damaged(id: str, text: str) -> None:
            if selection.matches_text(text):
                doomed.add(id)

        for event in self._ledger.events.scan(selection.after, selection.before, damaged):
            if not selection.matches_event(event):
                builder.add_unselected(event)
                continue
            builder.add_selected(event)
            doomed.add(event.id)
            sites.update([event.site] if event.site else [])
            orders.update([event.order] if event.order and event.action == "purchase" else [])
        if orders:
            # A return may not name its shop or its item, so it goes with the last purchase of its order.
            left = [event for event in self._ledger.events.with_order_key() if event.id not in doomed]
            orders -= {event.order or "" for event in left if event.action == "purchase"}
            doomed.update(event.id for event in left if event.order in orders)
            sites.update(event.site for event in left if event.order in orders and event.site)
        searches = builder.referring_searches(self._ledger, doomed)
        taken = searches if selection.with_searches else []
        doomed.update(event.id for event in taken)
        sites.update(event.site for event in taken if event.site)
        return doomed, sites, [event.id for event in taken], builder.preview(searches)

    def _habits(self, doomed: set[str], edits: set[str]) -> list[str]:
        """Those that lose all their evidence, or are among the edits that go. Others are only counted again."""
        habits: list[Habit] = []
        with suppress(ValueError):  # they may be damaged, and are only listed here
            stored, learned = HabitEdits(self._ledger), self._ledger.sites.habits()
            habits = [*(it for it in stored.apply_to(learned) if not it.deleted), *stored.deleted_habits(learned)]
        gone = (it for it in habits if it.id in edits or (it.evidence and doomed.issuperset(it.evidence)))
        return [format_habit(habit) + " (deleted)" * habit.deleted for habit in gone]

    def _screenshots(self, selection: ForgetSelection, doomed: set[str]) -> set[str]:
        """A picture cannot be searched for a text, so a text takes every screenshot that meets the other conditions."""
        ids, others = EventScreenshots(self._ledger).event_ids(), replace(selection, matching=None)
        if not selection.matching:
            return ids & doomed
        events = self._ledger.events.by_id(list(ids - doomed))
        return ids - {
            event.id for event in events if not (others.matches_time(event.time) and others.matches_event(event))
        }

    def _delete_events(self, ids: list[str], sites: set[str]) -> None:
        ledger = self._ledger
        ledger.drop_episodes_of(ids)
        ledger.events.delete(ids)
        ImportLog(ledger).trim()
        TitleAttributeStore(ledger).drop_unused()
        ledger.sites.delete([*sites, ALL_SITES])
        ledger.sites.mark_stale(site for site in sites if ledger.events.latest(1, site))

    def _runs(self, selection: ForgetSelection, doomed: set[str], sites: set[str]) -> dict[str, list[Record]]:
        """The records of each run that cites a forgotten event, or itself meets the conditions."""
        records = self._ledger.records
        runs: defaultdict[str, list[Record]] = defaultdict(list)
        for kind in set(records.kinds()) - _NON_RUN_KINDS:
            for record in filterfalse(is_approval_screenshot, records.list(kind)):
                runs[record.id.partition(":")[0]].append(record)
        doomed_runs = {}
        for run, its in runs.items():
            # A paused run's checkpoints hold whatever it retrieved about its sites, cited or not.
            kept = unquote_and_casefold(self._ledger.checkpoints.raw_text(run))
            text = _searchable_json([(record.id, record.data) for record in its]) + kept
            is_picked = selection.matches_text(text) and any(selection.matches_time(record.updated) for record in its)
            if is_picked or doomed.intersection(_EVENT_ID.findall(text)) or any(site in kept for site in sites):
                doomed_runs[run] = its
        return doomed_runs

    def _edits(self, selection: ForgetSelection, doomed: set[str]) -> list[tuple[Record, dict[str, Any] | None]]:
        """The edits to change, each with what is left of it. Age alone is no reason: an old edit still holds."""
        changed: list[tuple[Record, dict[str, Any] | None]] = []
        for record in [*self._ledger.records.list(HABIT_EDIT_KIND), *self._ledger.records.list(DELETED_HABIT_KIND)]:
            text = "\n".join(record_texts(record.data))
            is_cited = bool(doomed.intersection(_EVENT_ID.findall(text)))
            if is_cited:
                evidence = [id for id in record.data.get("evidence", []) if id not in doomed]
                kept = record.data | {"evidence": evidence, "topics": [], "rivals": [], "description": None}
                is_left = bool(evidence) and not selection.matches_record(kept)
                if (
                    not is_left
                    and record.kind == DELETED_HABIT_KIND
                    and ORIGINAL_HABIT_KEY in kept
                    and not selection.matches_record(kept)
                ):
                    is_left, kept = (
                        True,
                        {ORIGINAL_HABIT_KEY: kept[ORIGINAL_HABIT_KEY]},
                    )  # so that a deleted habit is not learned again
                changed.append((record, kept if is_left else None))
            elif selection.matches_record(record.data) and selection.matches_time(record.updated):
                changed += [(record, None)] if record.data.get("site") not in selection.keep_sites else []
        return changed

    def _clear_files(self, selection: ForgetSelection, runs: dict[str, list[Record]]) -> None:
        browser_data.clear_browser_profile(
            self._folder, selection.host if not selection.matching else None, selection.matching
        )
        of_runs = _searchable_json([record.data for run in runs.values() for record in run])
        browser_data.clear_downloads(
            self._folder, lambda name, source: name in of_runs or selection.matches_download(name, source)
        )
        spared = {record.id for record in self._ledger.records.list("run")} - runs.keys()
        clear_reports(self._folder, spared)
        self._ledger.checkpoints.clear(spared)
