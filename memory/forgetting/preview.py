"""Collects what a forgetting selects, in a form that a person can check before it goes."""

from collections import Counter, deque
from datetime import timedelta

from asusual.core.events import Event
from asusual.core.history import ForgetPreview
from asusual.memory.database import UserDatabase
from asusual.memory.episodes.event_text import search_query_of, topic_terms
from asusual.memory.episodes.segments import SESSION_TIMEOUT
from asusual.memory.forgetting.selection import ForgetSelection

MAX_PREVIEW_PAGES = 50
# Long enough to read a page of results. A search that is older, or was not the last page, must share a word.
SEARCH_TO_VISIT_WINDOW = timedelta(minutes=2)
MAX_LOOKBACK_EVENTS = 20


class ForgetPreviewBuilder:
    """Is shown every event of the selected time, oldest first."""

    def __init__(self, selection: ForgetSelection) -> None:
        self._selection = selection
        self._sites: Counter[str] = Counter()
        self._words: Counter[str] = Counter()
        self._pages: dict[object, Event] = {}
        self._first: Event | None = None
        self._passed: deque[Event] = deque(maxlen=MAX_LOOKBACK_EVENTS)
        self._searches: set[tuple[str | None, str]] = set()

    def add_unselected(self, event: Event) -> None:
        self._passed.append(event)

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

    def referring_searches(self, ledger: UserDatabase, selected: set[str]) -> list[Event]:
        """Every search that is not selected itself, and has the words of one that led to a selected page."""
        engines, selection = {site for site, _ in self._searches}, self._selection
        events = ledger.events.scan(selection.after, selection.before) if engines else ()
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
        for earlier in self._passed:
            waited = arrival.time - earlier.time
            if waited <= SESSION_TIMEOUT and earlier.site != arrival.site and (query := search_query_of(earlier)):
                is_just_before = earlier is self._passed[-1] and waited <= SEARCH_TO_VISIT_WINDOW
                if is_just_before or topic_terms(query) & topic_terms(arrival.title or ""):
                    self._searches.add((earlier.site, query))
        self._passed.clear()
