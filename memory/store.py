"""One user's memory."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from asusual.core.events import Event, ImportReport
from asusual.core.feedback import Feedback
from asusual.core.habits import Habit, SiteNotes
from asusual.core.history import Entries, Episode, EpisodeTrail, Exported, Forgotten, Recalled
from asusual.core.logs import get_logger
from asusual.core.page import Page
from asusual.core.settings import Settings
from asusual.core.sites import site_of
from asusual.core.skills import Skill
from asusual.memory.change_log import ChangeLog, OpenChange
from asusual.memory.documents.edits import InferenceEdits
from asusual.memory.documents.exporting import DocumentExport
from asusual.memory.documents.library import Documents
from asusual.memory.edits import EDIT, FEEDBACK, HIDDEN, Edits
from asusual.memory.excluded_sites import ExcludedSites
from asusual.memory.forgetting import Forgetting
from asusual.memory.habits.code_links import labels_on
from asusual.memory.habits.codes import CodeLabels
from asusual.memory.import_log import ImportLog
from asusual.memory.importers.source import EXPORT_VERSION, Skipped
from asusual.memory.index import Index, IndexInUse
from asusual.memory.intake import Intake
from asusual.memory.learning import Learner
from asusual.memory.ledger import Ledger
from asusual.memory.recall.episodes import Recall
from asusual.memory.recall.names import with_names_joined
from asusual.memory.recall.pages import Pages
from asusual.memory.recall.questions import Questions
from asusual.memory.recall.search import Search
from asusual.memory.recall.trails import Trails
from asusual.memory.screenshots import Screenshots
from asusual.memory.selection import Selection
from asusual.memory.shared_index import REST_SECONDS, ChromaError
from asusual.memory.skills.stored import SKILL_KINDS, Skills
from asusual.memory.statements import after_statements
from asusual.memory.things.stored import ReadTitles
from asusual.memory.things.titles import is_thing
from asusual.tools.embedder import Embedder

MOST_FOUND = 1000
"""No search gives more, whatever it is asked for."""

Step = TypeVar("Step")
log = get_logger(__name__)


class UserStore:
    """Implements `History`. Every method blocks, and is safe among threads and processes."""

    def __init__(self, folder: Path, ledger: Ledger, index: Index, embedder: Embedder, settings: Settings) -> None:
        self.folder = folder
        self.ledger = ledger
        self.index = index
        self.records = ledger.records
        self.screenshots = Screenshots(ledger)
        self.learner = Learner(ledger, embedder)
        self._settings = settings
        self._forgetting = Forgetting(folder, ledger, index, self.learner.set_aside)
        self._edits = Edits(ledger)
        self.change_log = ChangeLog(ledger)
        self.import_log = ImportLog(ledger)
        self.excluded_sites = ExcludedSites(ledger)
        self._titles = ReadTitles(ledger)
        self._codes = CodeLabels(ledger)
        self.skill_store = Skills(ledger, settings.excluded_sites)
        self.documents = Documents(ledger, embedder)
        self.inference_edits = InferenceEdits(self.documents, ledger.records, self.change)
        self._document_export = DocumentExport(self.documents, ledger)
        self._search = Search(ledger, index, embedder)
        self._pages = Pages(ledger, self._search)
        self._recall = Recall(ledger, self._search)
        self._questions = Questions(ledger, self._search)
        self._trails = Trails(ledger, self._search)
        self.shred = self._forgetting.shred
        self._next_shred = 0.0

    def habits(self) -> list[Habit]:
        self._catch_up()
        return self._edits.applied_to(self.ledger.sites.habits())

    def deleted_habits(self) -> list[Habit]:
        self._catch_up()
        return self._edits.deleted(self.ledger.sites.habits())

    def is_learned(self, habit_id: str) -> bool:
        return self._edits.is_learned(habit_id)

    def skills(self) -> list[Skill]:
        self._catch_up()
        return self.skill_store.all()

    def recall(self, request: str, k: int = 5, now: datetime | None = None) -> list[Episode]:
        self._catch_up()
        now = self._local(now)
        request = with_names_joined(request, now, self.ledger)
        return self._recall.episodes(request, min(k, MOST_FOUND), now, meant=self._pages.meant(request, now))

    def pages_meant(self, request: str, now: datetime) -> list[Recalled]:
        self._catch_up()
        now = self._local(now)
        return self._pages.meant(with_names_joined(request, now, self.ledger), now)

    def entries(self, question: str, now: datetime) -> Entries:
        self._catch_up()
        now = self._local(now)
        return self._questions.entries(with_names_joined(question, now, self.ledger), now)

    def search(self, text: str, k: int = 20, site: str | None = None) -> list[Event]:
        self._catch_up()
        return self._search.events(text, min(k, MOST_FOUND), site)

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
        k = min(k, MOST_FOUND)
        return self._trails.matching(text, k, site, since and self._local(since), until and self._local(until))

    def trails_holding(self, event_ids: Sequence[str], *, following: bool = False) -> list[EpisodeTrail]:
        self._catch_up()
        return self._trails.holding(event_ids, following=following)

    def events_by_id(self, ids: Sequence[str]) -> list[Event]:
        return self.ledger.events.by_id(ids)

    def latest(self, limit: int, site: str | None = None) -> list[Event]:
        return self.ledger.events.latest(limit, site)

    def things(self, limit: int) -> list[Event]:
        return self._titles.added_to([event for event in self.ledger.events.things(limit) if is_thing(event)])

    def sites(self) -> dict[str, int]:
        self._catch_up()
        return self.ledger.sites.counts()

    def site_notes(self, site: str) -> SiteNotes | None:
        self._catch_up()
        return self.ledger.sites.notes(site)

    def notices(self) -> list[str]:
        self._catch_up()
        return self.learner.set_aside.notices(self._settings.zone)

    def learn_labels(self, page: Page) -> None:
        """Takes from a page that a run sees the labels of its site's opaque codes."""
        if not (site := site_of(page.url)):
            return
        wanted, choices = self._codes.unconfirmed(site)
        if wanted and (labels := labels_on(page, wanted, choices)):
            # A run does not wait for an import or a forgetting: it will see the link again.
            with self.ledger.lock("learn", wait=False) as is_free:
                if is_free and self._codes.unconfirmed(site)[0] == wanted:
                    with self.ledger.transaction():
                        self._codes.save(site, labels)

    def change(self) -> AbstractContextManager[OpenChange]:
        """What is done to habits and skills inside it is one transaction, and can be undone as one change."""
        self._catch_up()
        return self.change_log.change()

    def save_edit(self, habit: Habit) -> None:
        with self.change():
            self._edits.save(habit)

    def save_statements(self, statements: Sequence[Habit]) -> list[Habit]:
        """Gives them as they now stand in the profile."""
        with self.change():
            before = self._edits.applied_to(self.ledger.sites.habits())
            after = after_statements(before, statements)
            for id in {habit.id for habit in before} - {habit.id for habit in after}:
                self._edits.drop(id)
            saved = [habit for habit in after if habit not in before]
            for habit in saved:
                self._edits.save(habit)
        return saved

    def drop_edit(self, habit_id: str) -> None:
        with self.change():
            self._edits.drop(habit_id)

    def hide(self, habit_id: str) -> None:
        with self.change():
            self._edits.hide(habit_id)

    def unhide(self, habit_id: str) -> None:
        with self.change():
            self._edits.unhide(habit_id)

    def save_feedback(self, feedback: Feedback) -> None:
        self._edits.save_feedback(feedback)

    def feedback(self) -> list[Feedback]:
        """Oldest first."""
        return self._edits.feedback()

    def take(
        self, items: Iterable[Event | Skipped], report: ImportReport, extras: Sequence[dict[str, Any]] = ()
    ) -> Iterator[int]:
        """Stores events without learning from them, and yields the number of rows so far after each batch."""
        intake = Intake(self.ledger, self._settings.excluded_sites, report, screenshots=self._settings.keep_screenshots)
        yield from self.importing(intake.take(items))
        if not extras:
            return
        with self.change_log.change() as change:
            change.text = "Imported the edits and skills of an export."
            for _ in range(self._edits.restore(extras)):
                intake.skip("an edit that cannot be read")
            for _ in range(self.skill_store.restore(extras)):
                intake.skip("a skill that cannot be read")
        for _ in range(self._titles.restore(extras)):
            intake.skip("a title's attributes that cannot be read")
        for _ in range(self._codes.restore(extras)):
            intake.skip("a site's labels that cannot be read")
        for _ in range(self.excluded_sites.restore(extras)):
            intake.skip("an excluded site that cannot be read")
        report.documents, unreadable = self._document_export.restore(extras)
        for _ in range(unreadable):
            intake.skip("a document or an entry of the research profile that cannot be read")

    def importing(self, steps: Iterator[Step]) -> Iterator[Step]:
        """While these steps run, readers answer from what has been learned, rather than wait for the rest."""
        with self.ledger.lock("import", wait=False):
            yield from steps

    def learn(self) -> None:
        for _ in chain(self.learner.episodes(), self.learner.habits()):
            pass

    def forget(self, selection: Selection, *, dry_run: bool = False, exclude: bool = False) -> Forgotten:
        forgotten = self._forgetting.forget(selection, dry_run=dry_run, exclude=exclude)
        if not dry_run:
            self._catch_up()
        return forgotten

    def exported(self, counts: Exported | None = None, *, screenshots: bool = False) -> Iterator[str]:
        """The lines of a file that gives this memory back when it is imported. They are counted in `counts`."""
        counts = counts or Exported()
        yield json.dumps({"asusual": "export", "version": EXPORT_VERSION})
        for event in self.ledger.events.salvage():
            if event:
                counts.events += 1
                line = event.model_dump_json(exclude_defaults=True)
                jpeg = self.screenshots.get(event.id) if screenshots else None
                yield json.dumps(json.loads(line) | {"screenshot": jpeg}) if jpeg else line
            else:
                counts.skipped += 1
        for kind in (EDIT, HIDDEN, FEEDBACK, *SKILL_KINDS):
            counts.skipped += len(self.records.times(kind)) - len(self.records.list(kind))
        for part in (self._edits, self._titles, self._codes, self.skill_store, self.excluded_sites):
            yield from map(json.dumps, part.exported())
        yield from map(json.dumps, self._document_export.exported(counts))

    def close(self) -> None:
        self.index.close()
        self.ledger.close()

    def _catch_up(self) -> None:
        """Finishes what a killed process left."""
        if self.change_log.is_open:  # the learn lock is never taken inside a transaction
            return
        if self.ledger.meta().get("unshredded") and time.monotonic() >= self._next_shred:
            try:
                with self.ledger.lock("learn"):
                    self.shred()
            except (ChromaError, IndexInUse) as error:
                self._next_shred = time.monotonic() + REST_SECONDS
                log.warning("a forgetting is not finished", cause=str(error))
        if self.learner.outdated():
            self.learn()
        elif self.learner.behind():
            # One at a time, or two readers would each take the other for an import.
            with self.ledger.lock("probe"), self.ledger.lock("import", wait=False) as is_idle:
                pass
            if is_idle:
                self.learn()

    def _local(self, now: datetime | None) -> datetime:
        if now is None:
            return datetime.now(self._settings.zone)
        return now if now.tzinfo else now.replace(tzinfo=self._settings.zone)
