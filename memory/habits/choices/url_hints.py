"""Learns from recorded controls where a site keeps its search text, and which path segments are choices."""

from collections.abc import Iterable

from asusual.core.text.matching import singular_words
from asusual.memory.habits.choices.page_views import PageView
from asusual.memory.urls.param_names import SORT_KEY, parse_param_name
from asusual.memory.urls.parsing import UrlHints


def learn_url_hints(views: Iterable[PageView]) -> UrlHints:
    search = None
    segments: dict[str, str] = {}
    for view in views:
        if view.previous is None or not view.actions:
            continue
        if segment := _chosen_path_segment(view.previous, view):
            segments.update([segment])
        if not view.search_text:
            typed = {control.entered for control in view.actions if control.is_search}
            search = next(
                (part.param for part in view.new_parts() if part.raw in typed and part.pointer is None), search
            )
    return UrlHints(search, frozenset(segments.items()))


def _chosen_path_segment(before: PageView, view: PageView) -> tuple[str, str] | None:
    """Returns the last path segment and its key, if a sort or filter control with that label changed only it."""
    control, page = view.actions[-1], view.parsed.page_path
    if not page or view.is_same_page or page[:-1] not in (before.parsed.page_path, before.parsed.page_path[:-1]):
        return None
    heading = parse_param_name(control.heading)
    narrows = (
        heading.has_word_in("url.filter.words") or heading.has_word_in("url.filter.containers")
    ) and not heading.has_word_in("url.filter.categories")
    if not (narrows or control.is_sort) or set(singular_words(control.label)).isdisjoint(singular_words(page[-1])):
        return None
    return page[-1], SORT_KEY if control.is_sort else heading.key
