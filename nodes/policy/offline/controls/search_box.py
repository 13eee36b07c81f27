"""Finds a site's search, and the ways to send it a query."""

from collections.abc import Iterator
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


def find_search_box(turn: OfflineTurn) -> Element | None:
    known = [notes.search for notes in turn.job.sites if notes.search and is_on_sites(turn.page.url, [notes.site])]

    def worth(field: Element) -> tuple[bool, ...]:
        remembered = any(via.name and label_matches_exactly(field.name, via.name) for via in known)
        named = (
            field.role == "searchbox"
            or field.region == "search"
            or contains_listed_phrase(f"{field.name} {field.hint}", "controls.search")
        )
        narrows = (
            field.column is None
            and contains_listed_phrase(field.name, "controls.filter")
            and len(split_words(field.name)) < 3
        )
        plain = named and not contains_listed_phrase(field.name, "controls.filter")
        inner = field.region in (None, "main")
        return remembered or named or narrows, remembered, not field.hidden, plain, named, inner

    boxes = [field for field in editable_fields(turn.page) if field.item is None and field.role != "spinbutton"]
    best = max(boxes, key=worth, default=None)
    return best if best and worth(best)[0] else None


def actions_to_search(query: str, turn: OfflineTurn) -> Iterator[Action]:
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
        yield from (
            click_action(e)
            for e in openers
            if len(split_words(e.name)) < 3 and contains_listed_phrase(e.name or descriptive_text(e), "controls.search")
        )
