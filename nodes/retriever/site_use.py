"""How a site is used, going by its latest events: how often, and as what kind of site."""

import re
from collections import Counter
from typing import NamedTuple

from asusual.core.events import Event
from asusual.core.history import History
from asusual.core.text import mentions
from asusual.core.vocabulary import says
from asusual.memory.gist import searched_for
from asusual.memory.habits.scope import SAME_KIND
from asusual.memory.urls.read import parse
from asusual.tools.embedder import Embedder

SHOP = "shop"
RECENT_EVENTS = 150
# A well-known site's name is at least this like the word for its kind.
ALIKE = 0.45
# A search engine has little but pages of results: what they lead to is on other sites.
RESULTS_SHARE = 0.7
# Fewer searches than this do not show that nothing is ever opened.
LEAST_SEARCHES = 3
_TITLE_BREAK = re.compile(r"\s+[|\-–—·•»]+\s+|:\s+")


class SiteUse(NamedTuple):
    days: int
    names: list[str]
    """What it calls itself: the commonest piece of its titles, and the title of its home page."""
    sells: bool
    is_search_engine: bool


def use_of(site: str, history: History) -> SiteUse:
    events, notes = history.latest(RECENT_EVENTS, site), history.site_notes(site)
    titles = dict.fromkeys(event.title for event in events if event.title)
    pieces = Counter(piece for title in titles for piece in reversed(_TITLE_BREAK.split(title)))
    names = [piece for piece, _ in pieces.most_common(1)] + ([notes.title] if notes and notes.title else [])
    choices = [choice for choice in notes.choices if not choice.opaque] if notes else []
    # Titles are no sign of a shop: mail and videos are about prices too.
    folders = {folder for event in events if event.url for folder in parse(event.url).page if folder.isalpha()}
    signs = " | ".join([*folders, *(f"{choice.key} {choice.value}" for choice in choices)])
    sells = any(event.action == "purchase" for event in events) or says(signs, "genres.words.shop")
    is_engine = not sells and all(choice.kind != "sort" for choice in choices) and _is_only_searched(events)
    return SiteUse(len({event.time.date() for event in events}), names, sells, is_engine)


def kind_named(name: str, embedder: Embedder) -> str:
    """The kind of site that "my usual `name`" asks for: "news" for "news site", and nothing for "website"."""
    *kind, noun = name.split()
    wanted, shop = embedder.embed([noun, SHOP])
    return SHOP if wanted @ shop >= SAME_KIND else " ".join(kind)


def is_of_kind(use: SiteUse, kind: str, embedder: Embedder) -> bool:
    is_said = any(mentions(name, kind) for name in use.names)
    return is_said or (kind == SHOP and use.sells) or likeness_of_name(use, kind, embedder) >= ALIKE


def likeness_of_name(use: SiteUse, text: str, embedder: Embedder) -> float:
    wanted, *names = embedder.embed([text, *use.names])
    return max((float(wanted @ name) for name in names), default=0.0)


def _is_only_searched(events: list[Event]) -> bool:
    pages = {event.title: event for event in events if event.url and event.title}.values()
    # An item's address may repeat the search that led to it, but results all have the same path.
    results = Counter(parse(event.url or "").page for event in pages if searched_for(event))
    return max(results.values(), default=0) >= max(LEAST_SEARCHES, RESULTS_SHARE * len(pages))
