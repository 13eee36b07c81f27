"""What the baselines share. None of them sees a counted habit, or what memory has learned of a site."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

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
T = TypeVar("T")

_cache: WeakKeyDictionary[History, dict[object, Any]] = WeakKeyDictionary()
_cache_lock = threading.Lock()


class HistoryView:
    """Forwards everything to a history. A subclass overrides the methods whose results it hides."""

    def __init__(self, history: History) -> None:
        self._history = history

    def __getattr__(self, name: str) -> Any:
        return getattr(self._history, name)


class HistoryWithoutSkills(HistoryView):
    def skills(self) -> list[Skill]:
        return []


def embedder_or_default(embedder: Embedder | None) -> Embedder:
    return embedder or Embedder(load_settings().embedder)


def chat_or_default(chat: Chat | None, baseline: str, counted_as: str = "extractor") -> Chat:
    """The extractor's model, since that one is shown the history anyway."""
    if (chat := chat or RoleModels(load_settings()).for_role(counted_as, "extractor")) is None:
        raise SettingsError(f"The baseline {baseline} needs a model. Set ASUSUAL_MODEL.")
    return chat


def get_or_build_memory(history: History, embedder: Embedder, build: Callable[[list[Event], Embedder], T]) -> T:
    """A baseline's own memory of a history. It is built again when the history has changed."""
    stamp = (embedder.name, history.sites(), history.latest(1))
    with _cache_lock:
        kept = _cache.setdefault(history, {})
        if build not in kept or kept[build][0] != stamp:
            kept[build] = stamp, build(history.latest(ALL_EVENTS), embedder)
        memory: T = kept[build][1]
    return memory


def events_to_text(events: Sequence[Event]) -> str:
    return "; ".join(dict.fromkeys(f"{event.action}: {summarise_event(event)}" for event in events))


def nearest_rows(vectors: Vectors, query: Vectors, count: int) -> list[int]:
    return [int(row) for row in np.argsort(-(vectors @ query), kind="stable")[:count]]


def episode_from_events(events: Sequence[Event]) -> Episode:
    first, last = events[0], events[-1]
    title = last.title or summarise_event(last)
    return Episode(id=first.id, title=title, start=first.time, end=last.time, event_ids=[each.id for each in events])


def habit_from_description(text: str, site: str | None = None, evidence: Sequence[str] = ()) -> Habit:
    """A model's description of a preference, in the form in which evidence carries one."""
    id = habit_id(None, "attribute", text)
    return Habit(id=id, kind="attribute", key="pattern", value=text, description=text, site=site, evidence=[*evidence])


def rank_event_sites(request: Request, events: Sequence[Event]) -> list[SiteNotes]:
    """The request's own site, and then those of the events, the most frequent first."""
    urls = [request.start_url, *(event.url for event in events)]
    homes = {site_of(url): "{}://{}/".format(*urlsplit(url)) for url in urls if url}
    named = [site_of(request.start_url or ""), *(site for site, _ in Counter(e.site for e in events).most_common())]
    return [SiteNotes(site=s, home_url=homes.get(s, f"https://{s}/")) for s in dict.fromkeys(named) if s]


def evidence_from_trails(request: Request, trails: Sequence[Sequence[Event]]) -> Evidence:
    events = list({event.id: event for trail in trails for event in trail}.values())
    return Evidence(
        episodes=[episode_from_events(trail) for trail in trails],
        trails=[EpisodeTrail(episode_id=trail[0].id, events=list(trail)) for trail in trails],
        events=events,
        sites=rank_event_sites(request, events),
    )
