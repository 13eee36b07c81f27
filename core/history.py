"""Factual memory, and the view of one user's memory that a retriever gets."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

from pydantic import BaseModel, Field

from asusual.core.documents import Passage
from asusual.core.events import Event
from asusual.core.habits import Habit, SiteNotes
from asusual.core.skills import Skill


class Episode(BaseModel):
    """Events that served one goal."""

    id: str
    title: str
    start: datetime
    end: datetime
    sites: list[str] = Field(default_factory=list)
    """Their hosts."""
    urls: list[str] = Field(default_factory=list)
    event_ids: list[str] = Field(default_factory=list)
    """Give them to `History.events_by_id` for the events."""
    score: float = 0.0
    """How well it matched the request that recalled it."""
    matches: list[Event] = Field(default_factory=list)
    """The pages that matched that request, best first. Their addresses come first in `urls`."""
    fits: bool = True
    """False if it is not about what was asked for, and only the nearest that there is."""
    in_time: bool = True
    """False if the request named a day or a time, and the episode is from another."""
    passages: list[Passage] = Field(default_factory=list)
    """If `Memory.recall` found a document instead of events: its passages that matched, best first."""


class EpisodeTrail(BaseModel):
    """What the user did in one episode, whole and in order."""

    episode_id: str
    """An `Episode.id`."""
    events: list[Event]
    repeats: list[Event] = Field(default_factory=list)
    """The first event of each other episode in which the user did just the same, newest first."""


class RecalledPage(BaseModel):
    """One page of the past that a request points back to."""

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
    """Those that lack the words but are near in meaning, nearest first."""
    others: list[Event] = Field(default_factory=list)
    """Some other events of that action and time. A model may know a thing by its name, where the embedder does not."""
    is_whole: bool = True
    """False if there were too many to read, so that `found` may lack older ones."""


class ForgetPreview(BaseModel):
    """What a forgetting selects, listed so that a person can check it."""

    sites: dict[str, int] = Field(default_factory=dict)
    """The number of events on each site, the largest first. Those with no site are under ""."""
    words: dict[str, int] = Field(default_factory=dict)
    """The whole words in which the text was found, with their numbers of events."""
    pages: list[Event] = Field(default_factory=list)
    """The latest event of each of the latest pages, newest first."""
    start: datetime | None = None
    end: datetime | None = None
    searches: dict[str, int] = Field(default_factory=dict)
    """The searches elsewhere that led to the site or the result, with counts. These go only `with_searches`."""
    habits: list[str] = Field(default_factory=list)
    """In plain words: the habits whose evidence all goes, and the user's own that go."""
    skills: list[str] = Field(default_factory=list)
    runs: list[str] = Field(default_factory=list)
    """Their requests."""
    documents: list[str] = Field(default_factory=list)
    """Their titles."""
    inferences: list[str] = Field(default_factory=list)
    """The entries of the research profile that go."""
    changes: int = 0
    """The changes to the profile that can no longer be undone afterwards."""


class Forgotten(BaseModel):
    """What one forgetting removed, apart from what was learned from it."""

    events: int = 0
    runs: int = 0
    edits: int = 0
    skills: int = 0
    """Those kept from runs or shown, and those of the history whose every doing went."""
    screenshots: int = 0
    documents: int = 0
    counted: bool = True
    """False if the ledger was too damaged, or the disk too full, for counting. Everything goes all the same."""
    preview: ForgetPreview = Field(default_factory=ForgetPreview)


class ExcludedSite(BaseModel):
    """A site that the user keeps out of their imports."""

    site: str
    subdomains: bool = True
    keep_sites: list[str] = Field(default_factory=list)
    """Sites that are imported all the same."""


class PastImport(BaseModel):
    """A recent import of a file. `forget(ids=[id])` takes it back."""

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
    """Stored events, skills and edits that are damaged, and so are not in it."""


class History(Protocol):
    """One user's memory, read-only. Every method blocks: call it through `asyncio.to_thread`."""

    def habits(self) -> list[Habit]:
        """Every habit, with the user's edits applied; those switched off are included."""

    def skills(self) -> list[Skill]:
        """Every skill, those switched off and retired included."""

    def recall(self, request: str, k: int = 5, now: datetime | None = None) -> list[Episode]:
        """The episodes that match best, by meaning, words and any time cue. Those that fit come first."""

    def pages_meant(self, request: str, now: datetime) -> list[RecalledPage]:
        """The pages that a request such as "the recipe I read last Friday" may mean, best first."""

    def entries(self, question: str, now: datetime) -> HistoryEntries:
        """The events that a question such as "what did I order in November?" asks for."""

    def search(self, text: str, k: int = 20, site: str | None = None) -> list[Event]:
        """The single events that match best, by meaning and words."""

    def trails(
        self,
        text: str,
        k: int = 5,
        *,
        site: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> list[EpisodeTrail]:
        """The whole episodes that match best, among those of a site and a time. With no text, the newest."""

    def trails_holding(self, event_ids: Sequence[str], *, following: bool = False) -> list[EpisodeTrail]:
        """The whole episodes of those events, in the order given. `following` adds the steps taken just after each."""

    def events_by_id(self, ids: Sequence[str]) -> list[Event]:
        """Those events, oldest first."""

    def latest(self, limit: int, site: str | None = None) -> list[Event]:
        """The newest events, oldest first."""

    def things(self, limit: int) -> list[Event]:
        """The newest events that are of a product or a work, oldest first, with the attributes that a model read."""

    def sites(self) -> dict[str, int]:
        """Every site with its number of events."""

    def site_notes(self, site: str) -> SiteNotes | None:
        """What is known about working this site."""


# Aliases that are part of the public API.
Recalled = RecalledPage
Entries = HistoryEntries
