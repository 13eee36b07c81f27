"""Turns an episode's events into the pages that a person would remember: items, and lists as they were left."""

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

PageType = Literal["thing", "view", "side", "transit"]
"""The role of a page in a visit.

- "thing": one item or article.
- "view": a list or a route.
- "side": a subpage of an item, such as its reviews.
- "transit": a page on the way to others, such as a home page or a login.
"""
# A department has a name of a word or two; a product or an article has a longer one.
MIN_ITEM_NAME_WORDS = 3


@dataclass
class VisitedPage:
    event: Event
    """The first event on the page."""
    episode_id: str
    name: str
    search: str | None = None
    choices: list[SiteChoice] = field(default_factory=list)
    page_type: PageType = "thing"
    later_states: int = 0
    """For a view, how many times it was changed after this state and before it was left."""
    activities: set[str] = field(default_factory=set)
    reached_by: str = ""
    """The text of the search or list that led to the page."""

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
        """The index terms of the page's text, title, URL and attributes."""
        texts = [self.text, self.event.title, self.event.site, *self.path, *url_words(self.url)]
        texts += self.event.attributes.values()
        is_route = sum(choice.kind == "location" for choice in self.choices) > 1
        texts += [parse_travel_mode(str(choice.value)) for choice in self.choices if choice.kind == "mode"]
        return set(index_terms(join_unique([*texts, "route" if is_route else None], " ")))


def visited_pages_in(episode_id: str, events: Sequence[Event]) -> list[VisitedPage]:
    names = titles_without_site(events)
    pages = []
    for segment in split_into_segments(events):
        by_url: dict[str | None, VisitedPage] = {}
        last_view = None
        for event in segment.events:
            if event.url not in by_url:
                by_url[event.url] = _classify_page(event, episode_id, names)
            page = by_url[event.url]
            page.activities |= _activities_of(event)
            last_view = page if page.page_type == "view" else last_view
        ordered = list(by_url.values())
        _relate_pages(ordered, last_view)
        pages += ordered
    return pages


def _classify_page(event: Event, episode_id: str, names: dict[str, str]) -> VisitedPage:
    name = names.get(event.title or "") or event_text(event)
    page = VisitedPage(event, episode_id, join_unique([event.text, name]), search_query_of(event))
    if not event.url:
        return page
    page.choices = [choice for choice in choices_in_url(event.url, event.title) if not choice.default]
    path = set(singular_words(" ".join(page.path)))
    name_terms = topic_terms(name) - topic_terms(page.search or "")
    # An item's URL may carry its colour or the search that led to it, like a list's. It is told from a list by a long
    # name that is repeated in the path, or by an id in the path.
    is_item = len(name_terms) >= MIN_ITEM_NAME_WORDS and (
        len(name_terms & path) > 1 or bool(re.search(r"\d{3}", "".join(page.path)))
    )
    is_sorted = any(choice.kind == "sort" for choice in page.choices)
    if event.action in ("purchase", "book", "review"):
        return page
    if is_sorted or ((page.search or page.choices or path & set(word_list("recall.list_paths"))) and not is_item):
        page.page_type = "view"
    elif not is_item and (path & set(word_list("recall.utility_pages")) or _is_section(page)):
        page.page_type = "transit"
    return page


def _is_section(page: VisitedPage) -> bool:
    """Returns whether this is the home page, or a page directly below it with a one-word name."""
    return not re.search(r"[?#].", page.url) and (not page.path or (len(page.path) == len(split_words(page.name)) == 1))


def _activities_of(event: Event) -> set[str]:
    label = event.target.name if event.action == "click" and event.target else None
    activities = {
        event.action,
        search_query_of(event) and "search",
        label and parse_keep_destination(label) and "keep",
        find_meaning(label or event.title or "", "recall.action_markers"),
    }
    return {activity for activity in activities if activity}


def _relate_pages(pages: list[VisitedPage], last_view: VisitedPage | None) -> None:
    """Refines the pages of one segment by how they relate to each other."""
    _reclassify_by_path(pages)
    _count_later_states(pages, last_view)
    _link_to_earlier_pages(pages)


def _reclassify_by_path(pages: list[VisitedPage]) -> None:
    """Corrects the type of a page that looked like an item, by the later pages at or below its path."""
    for position, page in enumerate(pages):
        for later in pages[position + 1 :]:
            is_below = len(later.path) > len(page.path) and later.path[: len(page.path)] == page.path
            if page.page_type == "thing" and is_below and _is_subpage_of(later, page):
                later.page_type = "side"
                page.activities |= later.activities
            elif page.page_type == "thing" and later.page_type == "view" and later.path == page.path:
                page.page_type = "view"
            elif page.page_type == "thing" and is_below:
                page.page_type = "transit"


def _count_later_states(pages: list[VisitedPage], last_view: VisitedPage | None) -> None:
    views = [page for page in pages if page.page_type == "view"]
    # If the user went back to an earlier state, that is the final one.
    views.sort(key=lambda view: view is last_view)
    for position, view in enumerate(views):
        view.later_states = sum(_is_later_state_of(later, view) for later in views[position + 1 :])


def _link_to_earlier_pages(pages: list[VisitedPage]) -> None:
    """Sets the view that led to each page, and credits a purchase or booking to the item that came before it."""
    referrer, item = "", None
    for page in pages:
        if page.page_type == "view":
            referrer = page.text
            continue
        page.reached_by = referrer
        if page.page_type == "thing":
            item = page
        elif item and page.page_type == "transit":  # such as the checkout
            item.activities |= page.activities & {"purchase", "book"}


def _is_subpage_of(page: VisitedPage, thing: VisitedPage) -> bool:
    is_named_after = len(split_words(thing.name)) >= MIN_ITEM_NAME_WORDS and thing.name in page.name
    return is_named_after or (
        len(thing.path) > 1 and set(singular_words(page.path[-1])) <= set(word_list("recall.side_pages"))
    )


def _is_later_state_of(later: VisitedPage, view: VisitedPage) -> bool:
    """Returns whether `later` refines `view`. Another department, or a route to somewhere else, does not."""
    if later.path[:1] != view.path[:1] or (later.path != view.path and later.name != view.name):
        return bool(later.search) and later.search == view.search
    places, later_places = (
        {str(choice.value) for choice in page.choices if choice.kind == "location"} for page in (view, later)
    )
    return len(places) < 2 or places <= later_places
