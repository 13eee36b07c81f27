"""Deletes events and everything derived from them, so that no trace of them stays in the user's folder."""

import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from asusual.core.history import Forgotten
from asusual.memory.database import UserDatabase
from asusual.memory.database.records import Record
from asusual.memory.database.sites import ALL_SITES
from asusual.memory.documents.records import DOCUMENT_KIND
from asusual.memory.filesystem import as_storage_error
from asusual.memory.forgetting import browser_data
from asusual.memory.forgetting.plan import NON_RUN_KINDS, ForgetPlan, ForgetPlanner, RecordUpdate, searchable_json
from asusual.memory.forgetting.selection import ForgetSelection
from asusual.memory.habits.opaque_codes.store import CodeLabelStore
from asusual.memory.index.local import ChromaError, VectorIndex
from asusual.memory.ingestion.excluded_sites import ExcludedSiteStore
from asusual.memory.ingestion.import_log import ImportLog
from asusual.memory.ingestion.screenshots import SCREENSHOT_KIND, EventScreenshots
from asusual.memory.learning.quarantine import SessionQuarantine
from asusual.memory.profile.habit_edits import DELETED_HABIT_KIND, HABIT_EDIT_KIND
from asusual.memory.runs.approval_screenshots import ApprovalScreenshots
from asusual.memory.runs.records import RUN_KIND, run_id_of
from asusual.memory.runs.report_files import clear_reports
from asusual.memory.skills.store import SKILL_RECORD_KIND, SkillStore
from asusual.memory.things.store import TitleAttributeStore


def empty_user_folder(folder: Path) -> None:
    """Empties a user's folder without reading any file or needing free disk space."""
    with as_storage_error(folder):
        browser_data.clear_run_files(folder)
        for path in folder.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            elif path.suffix != ".lock":  # empty, and another process may be holding it
                path.unlink(missing_ok=True)


class Forgetter:
    """Carries out forget operations for one user.

    Events are deleted after the files, so an operation that is interrupted finds the same data when it is run again.
    """

    def __init__(self, folder: Path, database: UserDatabase, index: VectorIndex, quarantine: SessionQuarantine) -> None:
        self._folder = folder
        self._database = database
        self._index = index
        self._quarantine = quarantine

    def forget(self, selection: ForgetSelection, *, dry_run: bool = False, exclude: bool = False) -> Forgotten:
        """Deletes the selected data and returns what was deleted. With `dry_run`, only returns what would be.

        `exclude` also keeps the selection's site out of later imports.
        """
        with self._database.lock("learn"):
            if selection.is_everything:
                return self._forget_everything(dry_run)
            planner = ForgetPlanner(self._database)
            plan = planner.plan(selection)
            forgotten = planner.summarise(plan)
            if not dry_run:
                self._apply(plan, exclude=exclude)
            return forgotten

    def _apply(self, plan: ForgetPlan, *, exclude: bool) -> None:
        database, selection, events = self._database, plan.selection, plan.events
        with as_storage_error(self._folder):
            self._clear_files(selection, plan.runs)
        updates: list[RecordUpdate] = [
            *((record, None) for run in plan.runs.values() for record in run),
            *plan.edits,
            *plan.skills.changes,
            *((record, None) for record in plan.changes),
        ]
        with database.transaction():
            for record, kept in updates:
                database.records.delete(record.kind, record.id)
                if kept is not None:
                    database.records.put(record.kind, record.id, kept)
            EventScreenshots(database).delete(plan.screenshots)
            plan.documents.delete()
            self._delete_events(list(events.ids), events.sites)
            CodeLabelStore(database).forget(
                events.sites, lambda text: bool(selection.matching) and selection.matches_text(text)
            )
            self._quarantine.drop(events.ids)
            ApprovalScreenshots(database.records).clear()
            if exclude:
                ExcludedSiteStore(database).add(selection, events.search_ids)
            database.set_meta(epoch=secrets.token_hex(8), unshredded="yes")
        self.purge_deleted()

    def purge_deleted(self) -> None:
        self._database.purge_deleted()
        # Chroma keeps deleted vectors on disk, so the whole index goes, and is built again when next used.
        self._index.drop()
        self._database.set_meta(unshredded="")

    def _forget_everything(self, dry_run: bool) -> Forgotten:
        """Deletes all of the user's data. It works even if rows are damaged, since it only counts them."""
        database = self._database
        ids = {kind: database.records.updated_times(kind).keys() for kind in database.records.kinds()}
        edits = sum(len(ids.pop(kind, ())) for kind in (HABIT_EDIT_KIND, DELETED_HABIT_KIND))
        screenshots = len(ids.pop(SCREENSHOT_KIND, ()))
        skills = len(ids.pop(SKILL_RECORD_KIND, ()))
        with suppress(ValueError):
            skills += len(SkillStore(database).learned())
        runs = {run_id_of(record_id) for kind in ids.keys() - NON_RUN_KINDS for record_id in ids[kind]}
        forgotten = Forgotten(events=database.events.count(), runs=len(runs), edits=edits, skills=skills)
        forgotten.preview.sites = database.sites.counts() if dry_run else {}
        forgotten.screenshots, forgotten.documents = screenshots, len(ids.get(DOCUMENT_KIND, ()))
        if not dry_run:
            with as_storage_error(self._folder):
                browser_data.clear_run_files(self._folder)
            database.checkpoints.clear()
            # Drop the index now as well, in case clearing is interrupted. `purge_deleted` reports a server that is
            # down.
            with suppress(ChromaError):
                self._index.drop()
            with database.transaction():
                database.clear()
                self._quarantine.drop()
                database.set_meta(epoch=secrets.token_hex(8), unshredded="yes")
            self.purge_deleted()
        return forgotten

    def _delete_events(self, ids: list[str], sites: set[str]) -> None:
        database = self._database
        database.drop_episodes_of(ids)
        database.events.delete(ids)
        ImportLog(database).trim()
        TitleAttributeStore(database).drop_unused()
        database.sites.delete([*sites, ALL_SITES])
        database.sites.mark_stale(site for site in sites if database.events.latest(1, site))

    def _clear_files(self, selection: ForgetSelection, runs: dict[str, list[Record]]) -> None:
        browser_data.clear_browser_profile(self._folder, selection)
        run_text = searchable_json([record.data for run in runs.values() for record in run])
        browser_data.clear_downloads(
            self._folder, lambda name, source: name in run_text or selection.matches_download(name, source)
        )
        spared = {record.id for record in self._database.records.list(RUN_KIND)} - runs.keys()
        clear_reports(self._folder, spared)
        self._database.checkpoints.clear(spared)
