"""Episodes, the `History` protocol through which a retriever reads memory, and the results of managing a memory."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

from pydantic import BaseModel, Field

from asusual.core.documents import Passage
from asusual.core.events import Event
from asusual.core.habits import Habit, SiteNotes
from asusual.core.skills import Skill


class Episode(BaseModel):
    """A group of events that served one goal."""

    id: str
    title: str
    start: datetime
    end: datetime
    sites: list[str] = Field(default_factory=list)
    """The hosts of its events."""
    urls: list[str] = Field(default_factory=list)
    event_ids: list[str] = Field(default_factory=list)
    """Pass these to `History.events_by_id` to get the events."""
    score: float = 0.0
    """How well it matched the request that recalled it."""
    matches: list[Event] = Field(default_factory=list)
    """The pages that matched that request, best first. Their URLs come first in `urls`."""
    fits: bool = True
    """False if it does not match the request, and was returned only as the nearest episode."""
    in_time: bool = True
    """False if the request named a day or a time, and the episode is from another."""
    passages: list[Passage] = Field(default_factory=list)
    """If `Memory.recall` found a document instead of events: its passages that matched, best first."""


class EpisodeTrail(BaseModel):
    """All the events of one episode, in order."""

    episode_id: str
    """An `Episode.id`."""
    events: list[Event]
    repeats: list[Event] = Field(default_factory=list)
    """The first event of each other episode in which the user did just the same, newest first."""


class RecalledPage(BaseModel):
    """A page from the history that a request may refer to."""

    event: Event
    """The visit to the page."""
    episode_id: str
    score: float
    """Higher is a better match."""
    why: str
    """The time or the other event that singled it out, in words."""


class HistoryEntries(BaseModel):
    """What the history holds for a question about it."""

    found: list[Event] = Field(default_factory=list)
    """The events that fit the question's action (such as a purchase), time and words, newest first."""
    similar: list[Event] = Field(default_factory=list)
    """The events that lack the words but are near in meaning, nearest first."""
    others: list[Event] = Field(default_factory=list)
    """Some other events with that action and time. A model may recognise a name that the embedder does not."""
    is_whole: bool = True
    """False if there were too many to read, so that `found` may lack older ones."""


class ForgetPreview(BaseModel):
    """What a call to `forget` would remove, for the user to check."""

    sites: dict[str, int] = Field(default_factory=dict)
    """The number of events on each site, the largest first. Those with no site are under ""."""
    words: dict[str, int] = Field(default_factory=dict)
    """The whole words in which the text was found, with their numbers of events."""
    pages: list[Event] = Field(default_factory=list)
    """The latest event of each of the latest pages, newest first."""
    start: datetime | None = None
    end: datetime | None = None
    searches: dict[str, int] = Field(default_factory=dict)
    """The searches on other sites that led to the site or the result, with counts. They are removed only
    `with_searches`.
    """
    habits: list[str] = Field(default_factory=list)
    """The habits that lose all their evidence, and the user's own habits that are removed, in plain words."""
    skills: list[str] = Field(default_factory=list)
    runs: list[str] = Field(default_factory=list)
    """The requests of the runs that are removed."""
    documents: list[str] = Field(default_factory=list)
    """The titles of the documents that are removed."""
    inferences: list[str] = Field(default_factory=list)
    """The entries of the research profile that are removed."""
    changes: int = 0
    """The changes to the profile that can no longer be undone afterwards."""


class Forgotten(BaseModel):
    """What a call to `forget` removed, not counting what was learned from it."""

    events: int = 0
    runs: int = 0
    edits: int = 0
    skills: int = 0
    """The skills from runs or demonstrations, and those from the history that lost all their evidence."""
    screenshots: int = 0
    documents: int = 0
    counted: bool = True
    """False if the database was too damaged, or the disk too full, to count. Everything is still removed."""
    preview: ForgetPreview = Field(default_factory=ForgetPreview)


class ExcludedSite(BaseModel):
    """A site that the user keeps out of their imports."""

    site: str
    subdomains: bool = True
    keep_sites: list[str] = Field(default_factory=list)
    """Sites that are imported all the same."""


class PastImport(BaseModel):
    """A recent import of a file. `forget(ids=[id])` undoes it."""

    id: str
    time: datetime
    format: str
    events: int
    """How many of the events that it added are still kept."""
    finished: bool
    """False if it was stopped before the end of the file."""


class ProfileChange(BaseModel):
    """One change that the user made to their habits or skills."""

    id: str
    time: datetime
    text: str
    """What it did, in plain words."""
    can_undo: bool
    """False once it is undone, or while a later change to the same habit or skill stands."""
    undone: bool = False
    undoes: str | None = None
    """The id of the change that it undid, if it is an undo."""


class Exported(BaseModel):
    """What one export wrote."""

    events: int = 0
    documents: int = 0
    skipped: int = 0
    """The number of stored events, skills and edits that were left out because they are damaged."""


class History(Protocol):
    """One user's memory, read-only. Every method blocks: call it through `asyncio.to_thread`."""

    def habits(self) -> list[Habit]:
        """Returns every habit, with the user's edits applied, including those that are switched off."""

    def skills(self) -> list[Skill]:
        """Returns every skill, including those that are switched off or retired."""

    def recall(self, request: str, k: int = 5, now: datetime | None = None) -> list[Episode]:
        """Returns the episodes that best match by meaning, words and time. Those that fit come first."""

    def pages_meant(self, request: str, now: datetime) -> list[RecalledPage]:
        """Returns the pages that a request such as "the recipe I read last Friday" may mean, best first."""

    def entries(self, question: str, now: datetime) -> HistoryEntries:
        """Returns the events that a question such as "what did I order in November?" asks for."""

    def search(self, text: str, k: int = 20, site: str | None = None) -> list[Event]:
        """Returns the single events that best match by meaning and words."""

    def trails(
        self,
        text: str,
        k: int = 5,
        *,
        site: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> list[EpisodeTrail]:
        """Returns the whole episodes that match best, within a site and a period. With no text, returns the newest."""

    def trails_holding(self, event_ids: Sequence[str], *, following: bool = False) -> list[EpisodeTrail]:
        """Returns the episodes of these events, in the order given. `following` adds the steps just after each."""

    def events_by_id(self, ids: Sequence[str]) -> list[Event]:
        """Returns the events with these ids, oldest first."""

    def latest(self, limit: int, site: str | None = None) -> list[Event]:
        """Returns the newest events, oldest first."""

    def things(self, limit: int) -> list[Event]:
        """Returns the newest events about a product or a work, oldest first, with any attributes that a model added."""

    def sites(self) -> dict[str, int]:
        """Returns the number of events on each site."""

    def site_notes(self, site: str) -> SiteNotes | None:
        """Returns what is known about how to use this site."""


# Aliases that are part of the public API.
Recalled = RecalledPage
Entries = HistoryEntries
