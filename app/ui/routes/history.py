"""The view that summarises and searches the user's history."""

from collections import Counter
from typing import NamedTuple

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from asusual.core.errors import AsusualError
from asusual.core.events import Event
from asusual.core.history import Episode
from asusual.memory.recall.episodes import recall_caveat
from asusual.ui.state import UserStateDep
from asusual.user_memory import Memory

MAX_EPISODES_SHOWN = 10
MAX_SITES_SHOWN = 12
# An episode can be a whole day of browsing. Only its last events are shown, because they contain its outcome.
MAX_EVENTS_PER_EPISODE = 60

router = APIRouter()


class SearchResult(NamedTuple):
    episode: Episode
    events: list[Event]
    pages: list[Event]
    """One event per page: those that matched the query or, if none did, the latest first."""


@router.get("/view/history")
def history_view(user_state: UserStateDep, q: str = "", every: bool = False) -> HTMLResponse:
    """Shows the results for the query `q`, or else the most visited sites (all of them with `every`)."""
    memory = user_state.memory
    sites = memory.sites()
    document_count = len(memory.documents())
    episodes: list[Episode] = []
    error = None
    if q.strip() and (sites or document_count):
        try:
            episodes = memory.recall(q, MAX_EPISODES_SHOWN)
        except AsusualError as recall_error:
            error = str(recall_error)
    return user_state.render(
        "history",
        q=q,
        results=[_build_search_result(memory, episode) for episode in episodes],
        error=error,
        caveat=recall_caveat(episodes),
        sites=sites,
        document_count=document_count,
        top_sites=Counter(sites).most_common(None if every else MAX_SITES_SHOWN),
    )


def _build_search_result(memory: Memory, episode: Episode) -> SearchResult:
    events = memory.evidence(episode.event_ids)[-MAX_EVENTS_PER_EPISODE:]
    pages: dict[str | None, Event] = {}
    for event in episode.matches or reversed(events):
        pages.setdefault(event.title or event.url, event)
    return SearchResult(episode, events, list(pages.values()))
