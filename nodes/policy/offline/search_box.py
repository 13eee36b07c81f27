"""Finds a site's search, and the ways to send it a query."""

from collections.abc import Iterator
from urllib.parse import quote_plus

from asusual.core.page import Action, Element
from asusual.core.sites import on_site
from asusual.core.text import words
from asusual.core.vocabulary import says
from asusual.nodes.policy.offline.actions import click, go, reveal, write
from asusual.nodes.policy.offline.labels import same
from asusual.nodes.policy.offline.offers import fields, wording
from asusual.nodes.policy.offline.turn import Turn


def search_box(turn: Turn) -> Element | None:
    known = [notes.search for notes in turn.job.sites if notes.search and on_site(turn.page.url, [notes.site])]

    def worth(field: Element) -> tuple[bool, ...]:
        remembered = any(via.name and same(field.name, via.name) for via in known)
        named = (
            field.role == "searchbox" or field.region == "search" or says(f"{field.name} {field.hint}", "page.search")
        )
        narrows = field.column is None and says(field.name, "page.narrowing") and len(words(field.name)) < 3
        plain = named and not says(field.name, "page.narrowing")
        inner = field.region in (None, "main")
        return remembered or named or narrows, remembered, not field.hidden, plain, named, inner

    boxes = [field for field in fields(turn.page) if field.item is None and field.role != "spinbutton"]
    best = max(boxes, key=worth, default=None)
    return best if best and worth(best)[0] else None


def ways_to_search(query: str, turn: Turn) -> Iterator[Action]:
    page, box = turn.page, search_box(turn)
    if box and not box.hidden:
        yield write(box, query, submit=True)
    for notes in turn.job.sites:
        if notes.search_url and on_site(page.url, [notes.site]):
            yield go(notes.search_url.replace("{query}", quote_plus(query)))
    if box and box.hidden:
        yield from reveal(box, page)
    if box is None or box.hidden:
        openers = (e for e in page.elements if e.role in ("link", "button") and e.item is None and not e.hidden)
        yield from (click(e) for e in openers if len(words(e.name)) < 3 and says(e.name or wording(e), "page.search"))
