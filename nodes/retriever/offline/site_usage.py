"""How a site is used, going by its latest events: how often, and as what kind of site."""

from collections import Counter
from typing import NamedTuple

from asusual.core.events import Event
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
# A well-known site's name is at least this like the word for its kind.
MIN_SITE_KIND_SIMILARITY = 0.45
# A search engine has little but pages of results: what they lead to is on other sites.
MIN_RESULT_PAGE_SHARE = 0.7
# Fewer searches than this do not show that nothing is ever opened.
MIN_SEARCHES = 3


class SiteUsage(NamedTuple):
    days: int
    names: list[str]
    """What it calls itself: the commonest piece of its titles, and the title of its home page."""
    is_shop: bool
    is_search_engine: bool


def site_usage_of(site: str, history: History) -> SiteUsage:
    events, notes = history.latest(MAX_RECENT_EVENTS, site), history.site_notes(site)
    titles = dict.fromkeys(event.title for event in events if event.title)
    pieces = Counter(piece for title in titles for piece in reversed(split_title(title, at_colon=True)))
    names = [piece for piece, _ in pieces.most_common(1)] + ([notes.title] if notes and notes.title else [])
    choices = [choice for choice in notes.choices if not choice.opaque] if notes else []
    # Titles are no sign of a shop: mail and videos are about prices too.
    folders = {folder for event in events if event.url for folder in parse_url(event.url).page_path if folder.isalpha()}
    signs = " | ".join([*folders, *(f"{choice.key} {choice.value}" for choice in choices)])
    sells = any(event.action == "purchase" for event in events) or contains_listed_phrase(signs, "site_genres.shop")
    is_engine = not sells and all(choice.kind != "sort" for choice in choices) and _is_mostly_result_pages(events)
    return SiteUsage(len({event.time.date() for event in events}), names, sells, is_engine)


def site_kind_from_name(name: str, embedder: Embedder) -> str:
    """The kind of site that "my usual `name`" asks for: "news" for "news site", and nothing for "website"."""
    *kind, noun = name.split()
    wanted, shop = embedder.embed([noun, SHOP])
    return SHOP if wanted @ shop >= MIN_SAME_KIND_SIMILARITY else " ".join(kind)


def is_site_of_kind(use: SiteUsage, kind: str, embedder: Embedder) -> bool:
    is_said = any(contains_phrase(name, kind) for name in use.names)
    return (
        is_said
        or (kind == SHOP and use.is_shop)
        or site_name_similarity(use, kind, embedder) >= MIN_SITE_KIND_SIMILARITY
    )


def site_name_similarity(use: SiteUsage, text: str, embedder: Embedder) -> float:
    wanted, *names = embedder.embed([text, *use.names])
    return max((float(wanted @ name) for name in names), default=0.0)


def _is_mostly_result_pages(events: list[Event]) -> bool:
    pages = {event.title: event for event in events if event.url and event.title}.values()
    # An item's address may repeat the search that led to it, but results all have the same path.
    results = Counter(parse_url(event.url or "").page_path for event in pages if search_query_of(event))
    return max(results.values(), default=0) >= max(MIN_SEARCHES, MIN_RESULT_PAGE_SHARE * len(pages))
