"""Helpers for the baselines. They work from raw events, without our habits or our notes on sites."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary, proxy

import numpy as np

from asusual.core.constraints import Evidence, Request
from asusual.core.errors import SettingsError
from asusual.core.events import Event
from asusual.core.habits import Habit, SiteNotes, habit_id
from asusual.core.history import Episode, EpisodeTrail, History
from asusual.core.settings import load_settings
from asusual.core.skills import Skill
from asusual.core.web.sites import site_of
from asusual.nodes.common.event_text import summarise_event
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.role_models import RoleModels
from asusual.tools.embedder import Embedder, Vectors

ALL_EVENTS = 10**9
"""A limit for `History.latest` that returns the whole history."""
T = TypeVar("T")


@dataclass(frozen=True)
class _CacheEntry:
    version: object
    memory: Any


_cache: WeakKeyDictionary[History, dict[object, _CacheEntry]] = WeakKeyDictionary()
_cache_lock = threading.Lock()
_views: WeakKeyDictionary[History, dict[type, "HistoryView"]] = WeakKeyDictionary()


class HistoryView:
    """Forwards everything to a history. A subclass overrides the methods whose results it hides."""

    def __init__(self, history: History) -> None:
        self._history = history

    @classmethod
    def of(cls, history: History) -> History:
        """Returns the history's one view of this class. Baselines cache by identity, so it must not be made anew."""
        views = _views.setdefault(history, {})
        # A strong reference from the view would keep the history in `_views` for ever.
        return cast(History, views.setdefault(cls, cls(proxy(history))))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._history, name)


class HistoryWithoutSkills(HistoryView):
    def skills(self) -> list[Skill]:
        return []


def embedder_or_default(embedder: Embedder | None) -> Embedder:
    return embedder or Embedder(load_settings().embedder)


def chat_or_default(chat: Chat | None, baseline: str, counted_as: str = "extractor") -> Chat:
    """Returns `chat`, or by default the extractor's model, which the user already allows to see the history.

    `counted_as` is the name under which its calls appear in a run's `usage`.
    """
    chat = chat or RoleModels(load_settings()).for_role(counted_as, "extractor")
    if chat is None:
        raise SettingsError(f"The baseline {baseline} needs a model. Set ASUSUAL_MODEL.")
    return chat


def get_or_build_memory(history: History, embedder: Embedder, build: Callable[[list[Event], Embedder], T]) -> T:
    """Returns `build(events, embedder)` for the whole history, cached until the history changes. Blocking."""
    version = (embedder.name, history.sites(), history.latest(1))
    with _cache_lock:
        entries = _cache.setdefault(history, {})
        if build not in entries or entries[build].version != version:
            entries[build] = _CacheEntry(version, build(history.latest(ALL_EVENTS), embedder))
        memory: T = entries[build].memory
    return memory


def events_to_text(events: Sequence[Event]) -> str:
    return "; ".join(dict.fromkeys(f"{event.action}: {summarise_event(event)}" for event in events))


def nearest_rows(vectors: Vectors, query: Vectors, count: int) -> list[int]:
    """Returns the indexes of the `count` vectors that are most similar to the query, best first."""
    return [int(row) for row in np.argsort(-(vectors @ query), kind="stable")[:count]]


def episode_from_events(events: Sequence[Event]) -> Episode:
    first, last = events[0], events[-1]
    title = last.title or summarise_event(last)
    return Episode(id=first.id, title=title, start=first.time, end=last.time, event_ids=[event.id for event in events])


def habit_from_description(text: str, site: str | None = None, evidence: Sequence[str] = ()) -> Habit:
    """Wraps a model's prose description of a preference in a `Habit`, so that `Evidence` can carry it."""
    return Habit(
        id=habit_id(None, "attribute", text),
        kind="attribute",
        key="pattern",
        value=text,
        description=text,
        site=site,
        evidence=list(evidence),
    )


def rank_event_sites(request: Request, events: Sequence[Event]) -> list[SiteNotes]:
    """Returns the site of the request's start URL, then the events' sites, most frequent first."""
    urls = [request.start_url, *(event.url for event in events)]
    home_urls = {site_of(url): "{}://{}/".format(*urlsplit(url)) for url in urls if url}
    by_frequency = [site for site, _ in Counter(event.site for event in events).most_common()]
    sites = dict.fromkeys([site_of(request.start_url or ""), *by_frequency])
    return [SiteNotes(site=site, home_url=home_urls.get(site, f"https://{site}/")) for site in sites if site]


def evidence_from_trails(request: Request, trails: Sequence[Sequence[Event]]) -> Evidence:
    events = list({event.id: event for trail in trails for event in trail}.values())
    return Evidence(
        episodes=[episode_from_events(trail) for trail in trails],
        trails=[EpisodeTrail(episode_id=trail[0].id, events=list(trail)) for trail in trails],
        events=events,
        sites=rank_event_sites(request, events),
    )
