"""`UserStore`, the facade over one user's database, index, learner and searches."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from asusual.core.events import Event, ImportReport
from asusual.core.feedback import Feedback
from asusual.core.habits import Habit, SiteNotes
from asusual.core.history import Episode, EpisodeTrail, Exported, Forgotten, HistoryEntries, RecalledPage
from asusual.core.page import Page
from asusual.core.settings import Settings
from asusual.core.skills import Skill
from asusual.core.utils.logs import get_logger
from asusual.core.web.sites import site_of
from asusual.memory.database import UserDatabase
from asusual.memory.documents.export import DocumentExport
from asusual.memory.documents.inference_edits import InferenceEdits
from asusual.memory.documents.store import DocumentStore
from asusual.memory.export_file import ExportLine, export_line
from asusual.memory.forgetting.forgetter import Forgetter
from asusual.memory.forgetting.selection import ForgetSelection
from asusual.memory.habits.opaque_codes.from_page import find_code_labels
from asusual.memory.habits.opaque_codes.store import CodeLabelStore
from asusual.memory.importers.source import EXPORT_VERSION, SkippedRow
from asusual.memory.index.local import CHROMA_BACKOFF_SECONDS, ChromaError, IndexInUse, VectorIndex
from asusual.memory.ingestion.event_writer import EventWriter
from asusual.memory.ingestion.excluded_sites import ExcludedSiteStore
from asusual.memory.ingestion.import_log import ImportLog
from asusual.memory.ingestion.screenshots import EventScreenshots
from asusual.memory.learning.learner import Learner
from asusual.memory.profile.change_log import ChangeLog, PendingProfileChange
from asusual.memory.profile.habit_edits import DELETED_HABIT_KIND, FEEDBACK_KIND, HABIT_EDIT_KIND, HabitEdits
from asusual.memory.profile.statements import merge_statements
from asusual.memory.skills.store import SKILL_RECORD_KINDS, SkillStore
from asusual.memory.things.store import TitleAttributeStore
from asusual.memory.things.titles import is_thing
from asusual.tools.embedder import Embedder

if TYPE_CHECKING:
    from asusual.memory.recall.history_search import HistorySearch

MAX_SEARCH_RESULTS = 1000
"""The cap on the results of any search, whatever number the caller asks for."""

Step = TypeVar("Step")
log = get_logger(__name__)


class UserStore:
    """One user's memory. Implements `History`, which documents the methods for reading it.

    Every method blocks, and is safe to call from several threads and processes.
    """

    def __init__(
        self, folder: Path, database: UserDatabase, index: VectorIndex, embedder: Embedder, settings: Settings
    ) -> None:
        self.folder = folder
        self.database = database
        self.index = index
        self.records = database.records
        self.screenshots = EventScreenshots(database)
        self.learner = Learner(database, embedder)
        self._settings = settings
        self._embedder = embedder
        self._forgetter = Forgetter(folder, database, index, self.learner.quarantine)
        self._edits = HabitEdits(database)
        self.change_log = ChangeLog(database)
        self.import_log = ImportLog(database)
        self.excluded_sites = ExcludedSiteStore(database)
        self._titles = TitleAttributeStore(database)
        self._codes = CodeLabelStore(database)
        self.skill_store = SkillStore(database, settings.excluded_sites)
        self.documents = DocumentStore(database, embedder)
        self.inference_edits = InferenceEdits(self.documents, database.records, self.profile_change)
        self._document_export = DocumentExport(self.documents, database)
        self._next_purge_attempt = 0.0

    @cached_property
    def _search(self) -> "HistorySearch":
        # Imported on first use: it compiles the patterns for dates, which commands that search nothing do not need.
        from asusual.memory.recall.history_search import HistorySearch

        return HistorySearch(self.database, self.index, self._embedder)

    def habits(self) -> list[Habit]:
        self._catch_up()
        return self._edits.apply_to(self.database.sites.habits())

    def deleted_habits(self) -> list[Habit]:
        self._catch_up()
        return self._edits.deleted_habits(self.database.sites.habits())

    def is_learned(self, habit_id: str) -> bool:
        return self._edits.is_learned(habit_id)

    def skills(self) -> list[Skill]:
        self._catch_up()
        return self.skill_store.all()

    def recall(self, request: str, k: int = 5, now: datetime | None = None) -> list[Episode]:
        self._catch_up()
        return self._search.episodes(request, min(k, MAX_SEARCH_RESULTS), self._local_time(now))

    def pages_meant(self, request: str, now: datetime) -> list[RecalledPage]:
        self._catch_up()
        return self._search.pages(request, self._local_time(now))

    def entries(self, question: str, now: datetime) -> HistoryEntries:
        self._catch_up()
        return self._search.entries(question, self._local_time(now))

    def search(self, text: str, k: int = 20, site: str | None = None) -> list[Event]:
        self._catch_up()
        return self._search.hybrid.events(text, min(k, MAX_SEARCH_RESULTS), site)

    def trails(
        self,
        text: str,
        k: int = 5,
        *,
        site: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> list[EpisodeTrail]:
        self._catch_up()
        k = min(k, MAX_SEARCH_RESULTS)
        return self._search.trails.matching(
            text, k, site, since and self._local_time(since), until and self._local_time(until)
        )

    def trails_holding(self, event_ids: Sequence[str], *, following: bool = False) -> list[EpisodeTrail]:
        self._catch_up()
        return self._search.trails.containing_events(event_ids, following=following)

    def events_by_id(self, ids: Sequence[str]) -> list[Event]:
        return self.database.events.by_id(ids)

    def latest(self, limit: int, site: str | None = None) -> list[Event]:
        return self.database.events.latest(limit, site)

    def things(self, limit: int) -> list[Event]:
        return self._titles.add_attributes([event for event in self.database.events.things(limit) if is_thing(event)])

    def sites(self) -> dict[str, int]:
        self._catch_up()
        return self.database.sites.counts()

    def site_notes(self, site: str) -> SiteNotes | None:
        self._catch_up()
        return self.database.sites.notes(site)

    def notices(self) -> list[str]:
        self._catch_up()
        return self.learner.quarantine.notices(self._settings.zone)

    def learn_labels(self, page: Page) -> None:
        """Learns labels for the site's opaque codes from a page that a run has seen."""
        if not (site := site_of(page.url)):
            return
        codes, choices = self._codes.unconfirmed(site)
        if codes and (labels := find_code_labels(page, codes, choices)):
            # A run should not wait for an import or a forget operation. It can learn the label on a later visit.
            with self.database.lock("learn", wait=False) as acquired:
                if acquired and self._codes.unconfirmed(site)[0] == codes:
                    with self.database.transaction():
                        self._codes.save(site, labels)

    def profile_change(self) -> AbstractContextManager[PendingProfileChange]:
        """Returns a context in which all edits to habits and skills form one transaction and one undoable change."""
        self._catch_up()
        return self.change_log.change()

    def save_edit(self, habit: Habit) -> None:
        with self.profile_change():
            self._edits.save(habit)

    def save_statements(self, statements: Sequence[Habit]) -> list[Habit]:
        """Merges the user's statements into the profile, and returns them as they were saved."""
        with self.profile_change():
            before = self._edits.apply_to(self.database.sites.habits())
            after = merge_statements(before, statements)
            for habit_id in {habit.id for habit in before} - {habit.id for habit in after}:
                self._edits.reset_habit(habit_id)
            saved = [habit for habit in after if habit not in before]
            for habit in saved:
                self._edits.save(habit)
        return saved

    def reset_habit(self, habit_id: str) -> None:
        with self.profile_change():
            self._edits.reset_habit(habit_id)

    def delete_habit(self, habit_id: str) -> None:
        with self.profile_change():
            self._edits.delete_habit(habit_id)

    def restore_habit(self, habit_id: str) -> None:
        with self.profile_change():
            self._edits.restore_habit(habit_id)

    def save_feedback(self, feedback: Feedback) -> None:
        self._edits.save_feedback(feedback)

    def feedback(self) -> list[Feedback]:
        """Returns the user's feedback on runs, oldest first."""
        return self._edits.feedback()

    def store_events(
        self, items: Iterable[Event | SkippedRow], report: ImportReport, extras: Sequence[ExportLine] = ()
    ) -> Iterator[int]:
        """Stores events without learning from them, and yields the number of rows read so far after each batch.

        `extras` are the lines of an asusual export that are not events, such as edits and skills.
        """
        writer = EventWriter(
            self.database, self._settings.excluded_sites, report, screenshots=self._settings.keep_screenshots
        )
        yield from self.with_import_lock(writer.store_events(items))
        if extras:
            self._restore_extras(extras, writer, report)

    def _restore_extras(self, extras: Sequence[ExportLine], writer: EventWriter, report: ImportReport) -> None:
        def skip(count: int, reason: str) -> None:
            for _ in range(count):
                writer.skip(reason)

        with self.change_log.change() as change:
            change.text = "Imported the edits and skills of an export."
            skip(self._edits.restore(extras), "an edit that cannot be read")
            skip(self.skill_store.restore(extras), "a skill that cannot be read")
        skip(self._titles.restore(extras), "a title's attributes that cannot be read")
        skip(self._codes.restore(extras), "a site's labels that cannot be read")
        skip(self.excluded_sites.restore(extras), "an excluded site that cannot be read")
        report.documents, unreadable = self._document_export.restore(extras)
        skip(unreadable, "a document or an entry of the research profile that cannot be read")

    def with_import_lock(self, steps: Iterator[Step]) -> Iterator[Step]:
        """Runs the steps under the import lock.

        While the lock is held, readers answer from what is already learned instead of learning the backlog themselves.
        """
        with self.database.lock("import", wait=False):
            yield from steps

    def learn(self) -> None:
        """Brings episodes, habits and skills up to date with the stored events."""
        for _ in chain(self.learner.learn_episodes(), self.learner.learn_habits()):
            pass

    def forget(self, selection: ForgetSelection, *, dry_run: bool = False, exclude: bool = False) -> Forgotten:
        forgotten = self._forgetter.forget(selection, dry_run=dry_run, exclude=exclude)
        if not dry_run:
            self._catch_up()
        return forgotten

    def purge_deleted(self) -> None:
        """Removes what is left of deleted data in the database's files and in the index."""
        self._forgetter.purge_deleted()

    def export_lines(self, counts: Exported | None = None, *, screenshots: bool = False) -> Iterator[str]:
        """Yields the JSON lines of an export, which restores this memory when imported. Updates `counts` as it goes."""
        counts = counts or Exported()
        yield json.dumps(export_line("export", {"version": EXPORT_VERSION}))
        for event in self.database.events.scan_with_damaged():
            if event:
                counts.events += 1
                line = event.model_dump_json(exclude_defaults=True)
                jpeg = self.screenshots.get(event.id) if screenshots else None
                yield json.dumps(json.loads(line) | {"screenshot": jpeg}) if jpeg else line
            else:
                counts.skipped += 1
        for kind in (HABIT_EDIT_KIND, DELETED_HABIT_KIND, FEEDBACK_KIND, *SKILL_RECORD_KINDS):
            counts.skipped += len(self.records.updated_times(kind)) - len(self.records.list(kind))
        for part in (self._edits, self._titles, self._codes, self.skill_store, self.excluded_sites):
            yield from map(json.dumps, part.export_lines())
        yield from map(json.dumps, self._document_export.export_lines(counts))

    def close(self) -> None:
        self.index.close()
        self.database.close()

    def _catch_up(self) -> None:
        """Finishes work that an interrupted process left behind: a pending purge, or events not yet learned from."""
        if self.change_log.is_open:  # the learn lock is never taken inside a transaction
            return
        if self.database.meta().get("unshredded") and time.monotonic() >= self._next_purge_attempt:
            try:
                with self.database.lock("learn"):
                    self.purge_deleted()
            except (ChromaError, IndexInUse) as error:
                self._next_purge_attempt = time.monotonic() + CHROMA_BACKOFF_SECONDS
                log.warning("a forgetting is not finished", cause=str(error))
        if self.learner.is_outdated():
            self.learn()
        elif self.learner.has_backlog():
            # Readers test the import lock one at a time. Otherwise each could mistake the other's test for an import.
            with self.database.lock("probe"), self.database.lock("import", wait=False) as is_idle:
                pass
            if is_idle:
                self.learn()

    def _local_time(self, now: datetime | None) -> datetime:
        if now is None:
            return datetime.now(self._settings.zone)
        return now if now.tzinfo else now.replace(tzinfo=self._settings.zone)
