"""Finds a site's search box, and generates the actions that submit a query."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote_plus

from asusual.core.page import Action, Element
from asusual.core.text.matching import split_words
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.web.sites import is_on_sites
from asusual.nodes.policy.actions import click_action, navigate_action, type_action
from asusual.nodes.policy.offline.actions import actions_to_reveal
from asusual.nodes.policy.offline.controls.choices import descriptive_text, editable_fields
from asusual.nodes.policy.offline.labels import label_matches_exactly
from asusual.nodes.policy.offline.turn import OfflineTurn


class _SearchBoxRank(NamedTuple):
    """How well a field serves as the search box. The fields are compared in this order."""

    can_search: bool
    is_remembered: bool
    is_visible: bool
    is_search_only: bool
    is_marked_as_search: bool
    is_in_main_content: bool


def find_search_box(turn: OfflineTurn) -> Element | None:
    searches = [notes.search for notes in turn.job.sites if notes.search and is_on_sites(turn.page.url, [notes.site])]
    remembered_names = [via.name for via in searches if via.name]
    fields = [field for field in editable_fields(turn.page) if field.item is None and field.role != "spinbutton"]
    best = max(fields, key=lambda field: _rank(field, remembered_names), default=None)
    return best if best and _rank(best, remembered_names).can_search else None


def _rank(field: Element, remembered_names: list[str]) -> _SearchBoxRank:
    is_remembered = any(label_matches_exactly(field.name, name) for name in remembered_names)
    is_search = (
        field.role == "searchbox"
        or field.region == "search"
        or contains_listed_phrase(f"{field.name} {field.hint}", "controls.search")
    )
    is_filter = contains_listed_phrase(field.name, "controls.filter")
    filters_whole_list = is_filter and field.column is None and len(split_words(field.name)) < 3
    return _SearchBoxRank(
        can_search=is_remembered or is_search or filters_whole_list,
        is_remembered=is_remembered,
        is_visible=not field.hidden,
        is_search_only=is_search and not is_filter,
        is_marked_as_search=is_search,
        is_in_main_content=field.region in (None, "main"),
    )


def actions_to_search(query: str, turn: OfflineTurn) -> Iterator[Action]:
    """Yields actions that type in the search box, open the remembered search URL, or reveal a hidden box."""
    page, box = turn.page, find_search_box(turn)
    if box and not box.hidden:
        yield type_action(box, query, submit=True)
    for notes in turn.job.sites:
        if notes.search_url and is_on_sites(page.url, [notes.site]):
            yield navigate_action(notes.search_url.replace("{query}", quote_plus(query)))
    if box and box.hidden:
        yield from actions_to_reveal(box, page)
    if box is None or box.hidden:
        openers = (e for e in page.elements if e.role in ("link", "button") and e.item is None and not e.hidden)
        for opener in openers:
            label = opener.name or descriptive_text(opener)
            if len(split_words(opener.name)) < 3 and contains_listed_phrase(label, "controls.search"):
                yield click_action(opener)
