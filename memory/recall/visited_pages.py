"""The pages of an episode as a person remembers them: things looked at, and lists or routes as they were left."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from asusual.core.events import Event
from asusual.core.habits import SiteChoice
from asusual.core.text.matching import singular_words, split_words
from asusual.core.vocabulary import find_meaning, word_list
from asusual.core.vocabulary.meanings import parse_keep_destination, parse_travel_mode
from asusual.memory.episodes.event_text import (
    event_text,
    index_terms,
    join_unique,
    search_query_of,
    titles_without_site,
    topic_terms,
    url_words,
)
from asusual.memory.episodes.segments import split_into_segments
from asusual.memory.urls.parsing import choices_in_url

PageType = Literal["thing", "view", "side", "passage"]
"""One item or article; a list or route; a page that hangs off a thing; a home page, a login or the like."""
# A department has a name of a word or two; a product or an article has a longer one.
MIN_ITEM_NAME_WORDS = 3


@dataclass
class VisitedPage:
    event: Event
    """The first arrival."""
    episode_id: str
    name: str
    search: str | None = None
    choices: list[SiteChoice] = field(default_factory=list)
    page_type: PageType = "thing"
    later_states: int = 0
    """How many times this view was changed before it was left."""
    activities: set[str] = field(default_factory=set)
    reached_by: str = ""
    """The search or list that led here."""

    @property
    def url(self) -> str:
        return self.event.url or ""

    @property
    def path(self) -> list[str]:
        return [piece for piece in re.split(r"[?#]", self.url)[0].split("/")[3:] if piece]

    @property
    def text(self) -> str:
        if self.page_type != "view":
            return self.name
        chosen = [str(choice.value) for choice in self.choices if choice.kind != "sort"]
        return join_unique([self.search, *chosen, None if self.search else self.name])

    @cached_property
    def words(self) -> set[str]:
        said = [self.text, self.event.title, self.event.site, *self.path, *url_words(self.url)]
        said += self.event.attributes.values()
        is_route = sum(choice.kind == "location" for choice in self.choices) > 1
        said += [parse_travel_mode(str(choice.value)) for choice in self.choices if choice.kind == "mode"]
        return set(index_terms(join_unique([*said, "route" if is_route else None], " ")))


def visited_pages_in(episode_id: str, events: Sequence[Event]) -> list[VisitedPage]:
    names = titles_without_site(events)
    stops = []
    for segment in split_into_segments(events):
        by_url: dict[str | None, VisitedPage] = {}
        last_view = None
        for event in segment.events:
            stop = by_url.get(event.url) or by_url.setdefault(event.url, _classify_page(event, episode_id, names))
            stop.activities |= _activities_of(event)
            last_view = stop if stop.page_type == "view" else last_view
        ordered = list(by_url.values())
        _relate_pages(ordered, last_view)
        stops += ordered
    return stops


def _classify_page(event: Event, episode_id: str, names: dict[str, str]) -> VisitedPage:
    name = names.get(event.title or "") or event_text(event)
    stop = VisitedPage(event, episode_id, join_unique([event.text, name]), search_query_of(event))
    if not event.url:
        return stop
    stop.choices = [choice for choice in choices_in_url(event.url, event.title) if not choice.default]
    path = set(singular_words(" ".join(stop.path)))
    own_words = topic_terms(name) - topic_terms(stop.search or "")
    # An item's address may carry the search that led to it, or its colour.
    is_named = len(own_words) >= MIN_ITEM_NAME_WORDS and (
        len(own_words & path) > 1 or bool(re.search(r"\d{3}", "".join(stop.path)))
    )
    is_sorted = any(choice.kind == "sort" for choice in stop.choices)
    if event.action in ("purchase", "book", "review"):
        return stop
    if is_sorted or ((stop.search or stop.choices or path & set(word_list("recall.list_paths"))) and not is_named):
        stop.page_type = "view"
    elif not is_named and (path & set(word_list("recall.utility_pages")) or _is_section(stop)):
        stop.page_type = "passage"
    return stop


def _is_section(stop: VisitedPage) -> bool:
    """The home page, or one just below it that has a name of one word."""
    return not re.search(r"[?#].", stop.url) and (not stop.path or (len(stop.path) == len(split_words(stop.name)) == 1))


def _activities_of(event: Event) -> set[str]:
    label = event.target.name if event.action == "click" and event.target else None
    deeds = {
        event.action,
        search_query_of(event) and "search",
        label and parse_keep_destination(label) and "keep",
        find_meaning(label or event.title or "", "recall.action_markers"),
    }
    return {deed for deed in deeds if deed}


def _relate_pages(stops: list[VisitedPage], last_view: VisitedPage | None) -> None:
    """What the pages of one segment tell of each other."""
    for position, stop in enumerate(stops):
        for later in stops[position + 1 :]:
            is_below = len(later.path) > len(stop.path) and later.path[: len(stop.path)] == stop.path
            if stop.page_type == "thing" and is_below and _is_subpage_of(later, stop):
                later.page_type = "side"
                stop.activities |= later.activities
            elif stop.page_type == "thing" and later.page_type == "view" and later.path == stop.path:
                stop.page_type = "view"
            elif stop.page_type == "thing" and is_below:
                stop.page_type = "passage"
    views = [stop for stop in stops if stop.page_type == "view"]
    # Going back to an earlier state makes it the one that was left.
    views.sort(key=lambda view: view is last_view)
    for position, view in enumerate(views):
        view.later_states = sum(_is_later_state_of(later, view) for later in views[position + 1 :])
    led, thing = "", None
    for stop in stops:
        stop.reached_by = led if stop.page_type != "view" else ""
        led = stop.text if stop.page_type == "view" else led
        if thing and stop.page_type == "passage":
            # Paying happens on the checkout's pages, but it is the thing that was bought.
            thing.activities |= stop.activities & {"purchase", "book"}
        thing = stop if stop.page_type == "thing" else thing


def _is_subpage_of(page: VisitedPage, thing: VisitedPage) -> bool:
    is_named_after = len(split_words(thing.name)) >= MIN_ITEM_NAME_WORDS and thing.name in page.name
    return is_named_after or (
        len(thing.path) > 1 and set(singular_words(page.path[-1])) <= set(word_list("recall.side_pages"))
    )


def _is_later_state_of(later: VisitedPage, view: VisitedPage) -> bool:
    """Another department, or a route to somewhere else, is not a later state of this one."""
    if later.path[:1] != view.path[:1] or (later.path != view.path and later.name != view.name):
        return bool(later.search) and later.search == view.search
    places, later_places = ({str(it.value) for it in stop.choices if it.kind == "location"} for stop in (view, later))
    return len(places) < 2 or places <= later_places
