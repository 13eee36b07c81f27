"""Summarises the events that a forget operation selects, so that the user can check them before they are deleted."""

from collections import Counter, deque
from datetime import timedelta

from asusual.core.events import Event
from asusual.core.history import ForgetPreview
from asusual.memory.database import UserDatabase
from asusual.memory.episodes.event_text import search_query_of, topic_terms
from asusual.memory.episodes.segments import SESSION_TIMEOUT
from asusual.memory.forgetting.selection import ForgetSelection

MAX_PREVIEW_PAGES = 50
# Long enough to read a page of results. An older search, or one that was not the previous event, counts as leading to a
# page only if it shares a word with the page's title.
SEARCH_TO_VISIT_WINDOW = timedelta(minutes=2)
MAX_LOOKBACK_EVENTS = 20


class ForgetPreviewBuilder:
    """Builds a `ForgetPreview`. It must be given every event in the selected time range, oldest first."""

    def __init__(self, selection: ForgetSelection) -> None:
        self._selection = selection
        self._sites: Counter[str] = Counter()
        self._words: Counter[str] = Counter()
        self._pages: dict[object, Event] = {}
        self._first: Event | None = None
        self._recent_unselected: deque[Event] = deque(maxlen=MAX_LOOKBACK_EVENTS)
        self._searches: set[tuple[str | None, str]] = set()

    def add_unselected(self, event: Event) -> None:
        self._recent_unselected.append(event)

    def add_selected(self, event: Event) -> None:
        self._first = self._first or event
        self._sites[event.site or ""] += 1
        self._words.update(self._selection.matched_words(event))
        page = (event.site, event.title or event.text or event.url)
        self._pages.pop(page, None)
        self._pages[page] = event
        if len(self._pages) > MAX_PREVIEW_PAGES:
            del self._pages[next(iter(self._pages))]
        if self._selection.site or self._selection.ids:
            self._note_searches(event)

    def referring_searches(self, database: UserDatabase, selected: set[str]) -> list[Event]:
        """Returns the unselected searches that have the same site and query as one that led to a selected page."""
        engines, selection = {site for site, _ in self._searches}, self._selection
        events = database.events.scan(selection.after, selection.before) if engines else ()
        others = (event for event in events if event.site in engines and event.id not in selected)
        return [event for event in others if (event.site, search_query_of(event)) in self._searches]

    def preview(self, searches: list[Event]) -> ForgetPreview:
        pages = list(self._pages.values())[::-1]
        return ForgetPreview(
            sites=dict(self._sites.most_common()),
            words=dict(self._words.most_common()),
            pages=pages,
            start=self._first.time if self._first else None,
            end=pages[0].time if pages else None,
            searches=dict(Counter(search_query_of(event) or "" for event in searches).most_common()),
        )

    def _note_searches(self, arrival: Event) -> None:
        """Records the recent searches on other sites that probably led to a selected event."""
        for earlier in self._recent_unselected:
            waited = arrival.time - earlier.time
            if waited <= SESSION_TIMEOUT and earlier.site != arrival.site and (query := search_query_of(earlier)):
                is_just_before = earlier is self._recent_unselected[-1] and waited <= SEARCH_TO_VISIT_WINDOW
                if is_just_before or topic_terms(query) & topic_terms(arrival.title or ""):
                    self._searches.add((earlier.site, query))
        self._recent_unselected.clear()
