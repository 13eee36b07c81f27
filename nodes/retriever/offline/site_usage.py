"""Summarises from a site's latest events how often it is used and what kind of site it is."""

from collections import Counter
from typing import NamedTuple

from asusual.core.events import Event
from asusual.core.habits import SiteChoice, SiteNotes
from asusual.core.history import History
from asusual.core.text.labels import split_title
from asusual.core.text.matching import contains_phrase
from asusual.core.vocabulary import contains_listed_phrase
from asusual.memory.episodes.event_text import search_query_of
from asusual.memory.habits.scope import MIN_SAME_KIND_SIMILARITY
from asusual.memory.urls.parsing import parse_url
from asusual.tools.embedder import Embedder

SHOP = "shop"
MAX_RECENT_EVENTS = 150
# The name of a well-known site has at least this cosine similarity to the word for its kind.
MIN_SITE_KIND_SIMILARITY = 0.45
# Nearly all of a search engine's pages are result pages, because the results lead to other sites.
MIN_RESULT_PAGE_SHARE = 0.7
# Fewer searches than this are too few to tell a search engine from a site whose results were not opened.
MIN_SEARCHES = 3


class SiteUsage(NamedTuple):
    days: int
    """The number of different days among the latest events."""
    names: list[str]
    """What the site calls itself: the most common part of its titles, and the title of its home page."""
    is_shop: bool
    is_search_engine: bool


def site_usage_of(site: str, history: History) -> SiteUsage:
    events = history.latest(MAX_RECENT_EVENTS, site)
    notes = history.site_notes(site)
    choices = [choice for choice in notes.choices if not choice.opaque] if notes else []
    is_shop = _is_shop(events, choices)
    has_sort = any(choice.kind == "sort" for choice in choices)
    return SiteUsage(
        days=len({event.time.date() for event in events}),
        names=_site_names(events, notes),
        is_shop=is_shop,
        is_search_engine=not is_shop and not has_sort and _is_mostly_result_pages(events),
    )


def _site_names(events: list[Event], notes: SiteNotes | None) -> list[str]:
    titles = dict.fromkeys(event.title for event in events if event.title)
    parts = Counter(part for title in titles for part in reversed(split_title(title, at_colon=True)))
    names = [part for part, _ in parts.most_common(1)]
    if notes and notes.title:
        names.append(notes.title)
    return names


def _is_shop(events: list[Event], choices: list[SiteChoice]) -> bool:
    """Judges by purchases, URL paths and filters. Titles are ignored, because mail and videos mention prices too."""
    folders = {folder for event in events if event.url for folder in parse_url(event.url).page_path if folder.isalpha()}
    labels = " | ".join([*folders, *(f"{choice.key} {choice.value}" for choice in choices)])
    return any(event.action == "purchase" for event in events) or contains_listed_phrase(labels, "site_genres.shop")


def site_kind_from_name(name: str, embedder: Embedder) -> str:
    """Returns the kind of site that "my usual `name`" asks for.

    For example, "news site" gives "news", "store" gives `SHOP`, and "website" gives an empty string.
    """
    *modifiers, noun = name.split()
    noun_vector, shop_vector = embedder.embed([noun, SHOP])
    return SHOP if noun_vector @ shop_vector >= MIN_SAME_KIND_SIMILARITY else " ".join(modifiers)


def is_site_of_kind(usage: SiteUsage, kind: str, embedder: Embedder) -> bool:
    is_in_name = any(contains_phrase(name, kind) for name in usage.names)
    return (
        is_in_name
        or (kind == SHOP and usage.is_shop)
        or site_name_similarity(usage, kind, embedder) >= MIN_SITE_KIND_SIMILARITY
    )


def site_name_similarity(usage: SiteUsage, text: str, embedder: Embedder) -> float:
    text_vector, *name_vectors = embedder.embed([text, *usage.names])
    return max((float(text_vector @ vector) for vector in name_vectors), default=0.0)


def _is_mostly_result_pages(events: list[Event]) -> bool:
    pages = {event.title: event for event in events if event.url and event.title}.values()
    # An item's URL may also contain the query that led to it, but result pages all share one path.
    results = Counter(parse_url(event.url or "").page_path for event in pages if search_query_of(event))
    return max(results.values(), default=0) >= max(MIN_SEARCHES, MIN_RESULT_PAGE_SHARE * len(pages))
