"""Builds a site's notes from its history: where to start, how to search, and which choices the site offers."""

from collections import Counter
from collections.abc import Sequence

from asusual.core.events import Event
from asusual.core.habits import SiteNotes, Via
from asusual.memory.habits.choices.catalogue import ChoiceCatalogue
from asusual.memory.habits.choices.controls import ControlUse
from asusual.memory.habits.choices.page_views import ChoiceId, PageView, choice_id_of, page_views_in
from asusual.memory.habits.dominant_values import MIN_SHARE, MIN_SUPPORT
from asusual.memory.urls.editing import search_url_template, url_without_parts
from asusual.memory.urls.parts import UrlPart

# Far more than a site has controls; the rest are values typed once.
MAX_CHOICES = 300
# Only the latest searches show the current form of the site's search URL.
MAX_RECENT_SEARCHES = 20


def build_site_notes(
    site: str,
    events: Sequence[Event],
    timelines: Sequence[Sequence[PageView | ControlUse]],
    catalogue: ChoiceCatalogue,
    defaults: set[ChoiceId],
) -> SiteNotes:
    segments = [page_views_in(timeline) for timeline in timelines]
    home_url, title = _find_home_page(site, [views[0] for views in segments if views], defaults)
    notes = SiteNotes(site=site, home_url=home_url, title=title, events=len(events))
    notes.last_seen = max((event.time for event in events), default=None)
    searches = [view for views in segments for view in views if view.search_text][-MAX_RECENT_SEARCHES:]
    boxes = [item for timeline in timelines for item in timeline if isinstance(item, ControlUse) and item.is_search]
    boxes += [view.search_box for views in segments for view in views if view.search_box]
    if boxes:
        notes.search = Via(role=boxes[-1].role or None, name=boxes[-1].name or None)
    if searches:
        simplest, dispensable = _simplest_search(searches, defaults)
        notes.search = notes.search or Via()
        notes.search.param = simplest.parsed.search.param if simplest.parsed.search else None
        notes.search_url = search_url_template(url_without_parts(simplest.parsed, dispensable), notes.search.param)
    notes.list_url = _find_list_url(segments, defaults)
    latest = sorted(catalogue.latest_uses.values(), key=lambda observed: observed.event.time)[-MAX_CHOICES:]
    for observed in latest:
        choice = catalogue.choice(observed.choice_id)
        choice.default = observed.choice_id in defaults or bool(
            observed.part and observed.part.neutral and not observed.control
        )
        notes.choices.append(choice)
    return notes


def _simplest_search(searches: Sequence[PageView], defaults: set[ChoiceId]) -> tuple[PageView, list[UrlPart]]:
    """Returns the search with the least in its URL, which is likeliest the site's main one, and its unneeded parts."""

    def unneeded(view: PageView) -> list[UrlPart]:
        return _removable_parts(view, defaults) + _optional_unknown_parts(view, searches)

    def complexity(view: PageView) -> tuple[int, int, int]:
        return len(_chosen_parts(view, defaults)), len(view.parsed.page_path), len(unneeded(view))

    simplest = min(reversed(searches), key=complexity)
    return simplest, unneeded(simplest)


def _chosen_parts(view: PageView, defaults: set[ChoiceId]) -> list[UrlPart]:
    return [part for part in view.parsed.choices if not part.neutral and choice_id_of(part) not in defaults]


def _removable_parts(view: PageView, defaults: set[ChoiceId]) -> list[UrlPart]:
    noise = [part for part in view.parsed.parts if part.use == "tracking" or part.is_later_page]
    return _chosen_parts(view, defaults) + noise


def _optional_unknown_parts(view: PageView, searches: Sequence[PageView]) -> list[UrlPart]:
    """Returns the unknown parts that another search on this page did without, or all if there was no other."""
    others = [
        other
        for other in searches
        if other.parsed.page_path == view.parsed.page_path and other.search_text != view.search_text
    ]
    unknown = {(part.param, part.raw): part for part in view.parsed.parts if part.use == "unsure"}
    always = set(unknown).intersection(*({(part.param, part.raw) for part in other.parsed.parts} for other in others))
    return [part for pair, part in unknown.items() if not others or pair not in always]


def _find_list_url(segments: Sequence[Sequence[PageView]], defaults: set[ChoiceId]) -> str | None:
    """Returns the URL of the list on which most choices are made, with the user's choices removed.

    A page that is only ever seen as search results does not qualify.
    """
    pages = [{view.parsed.page_path for view in views if _chosen_parts(view, defaults)} for views in segments]
    for page, times in Counter(page for segment_pages in pages for page in segment_pages).most_common(1):
        list_views = [
            view for views in segments for view in views if view.parsed.page_path == page and not view.search_text
        ]
        # One path may serve a form and its results, told apart by a parameter that only the form has.
        known = {part.param for view in list_views if _chosen_parts(view, defaults) for part in view.parsed.parts}
        list_views = [
            view for view in list_views if not known or known.issuperset(part.param for part in view.parsed.parts)
        ]
        if list_views and times >= max(MIN_SUPPORT, MIN_SHARE * sum(map(bool, pages))):
            # A list may drop its own default filters, such as "not closed", once it is given another, so prefer the
            # view that has most of them.
            simplest = min(
                reversed(list_views), key=lambda view: (-_count_default_filters(view, defaults), len(view.parsed.parts))
            )
            dispensable = _removable_parts(simplest, defaults)
            return url_without_parts(
                simplest.parsed, [part for part in dispensable if part.use != "paging" or "size" not in part.key]
            )
    return None


def _count_default_filters(view: PageView, defaults: set[ChoiceId]) -> int:
    filters = (part for part in view.unfiltered.choices if part.use == "filter" and not part.neutral)
    return sum(choice_id_of(part) in defaults or part not in view.parsed.choices for part in filters)


def _find_home_page(site: str, first_views: Sequence[PageView], defaults: set[ChoiceId]) -> tuple[str, str | None]:
    """Returns the URL and title of the page on which segments most often begin, or else the site's root.

    A deep page that began only one segment does not count.
    """
    if not first_views:
        return f"https://{site}/", None
    non_searches = [view for view in first_views if not view.search_text]
    urls = [
        url_without_parts(view.parsed, _removable_parts(view, defaults)) if view.parsed.parts else view.event.url
        for view in non_searches
    ]
    for url, times in Counter(reversed(urls)).most_common(1):
        if url and (times > 1 or len(non_searches[urls.index(url)].parsed.page_path) <= 1):
            return url, non_searches[urls.index(url)].event.title
    return f"{first_views[-1].parsed.split_url.origin}/", None
