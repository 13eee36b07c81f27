"""Finds a site's search, and the ways to send it a query."""

from collections.abc import Iterator
from urllib.parse import quote_plus

from asusual.core.constraints import Constraint
from asusual.core.execution import Situation
from asusual.core.page import Action, Element
from asusual.core.sites import on_site
from asusual.core.text import mentions, words
from asusual.core.vocabulary import says
from asusual.nodes.checks.filters import choices
from asusual.nodes.checks.items import cell, fits
from asusual.nodes.checks.labels import same
from asusual.nodes.checks.offers import fields, wording
from asusual.nodes.policy.offline.moves import click, go, reveal, write


def search_with(constraint: Constraint, situation: Situation) -> Iterator[Action]:
    """A stated word that no control offers may still be searched for, unless a result can be picked by it."""
    page, value, box = situation.page, constraint.value, search_box(situation)
    pickable = any(step.kind == "pick" for step in situation.job.plan.steps) and any(
        fits(i, constraint) for i in page.items
    )
    stated = constraint.hard and constraint.source != "history" and constraint.kind in ("attribute", "filter")
    if box and stated and constraint.op == "eq" and isinstance(value, str):
        variant = any(step.kind == "act" for step in situation.job.plan.steps) and constraint.kind == "attribute"
        query = box.value or situation.trail.findings.query or ""
        listed = any(cell(item, constraint.key) is not None for item in page.items[:1])
        if not (pickable or listed or variant or mentions(query, value) or choices(constraint, value, page)):
            yield write(box, f"{value} {query}".strip(), submit=True)


def search_box(situation: Situation) -> Element | None:
    known = [
        notes.search for notes in situation.job.sites if notes.search and on_site(situation.page.url, [notes.site])
    ]

    def worth(field: Element) -> tuple[bool, ...]:
        remembered = any(via.name and same(field.name, via.name) for via in known)
        named = (
            field.role == "searchbox" or field.region == "search" or says(f"{field.name} {field.hint}", "page.search")
        )
        narrows = field.column is None and says(field.name, "page.narrowing") and len(words(field.name)) < 3
        plain = named and not says(field.name, "page.narrowing")
        inner = field.region in (None, "main")
        return remembered or named or narrows, remembered, not field.hidden, plain, named, inner

    boxes = [field for field in fields(situation.page) if field.item is None and field.role != "spinbutton"]
    best = max(boxes, key=worth, default=None)
    return best if best and worth(best)[0] else None


def ways_to_search(query: str, situation: Situation) -> Iterator[Action]:
    page, box = situation.page, search_box(situation)
    if box and not box.hidden:
        yield write(box, query, submit=True)
    for notes in situation.job.sites:
        if notes.search_url and on_site(page.url, [notes.site]):
            yield go(notes.search_url.replace("{query}", quote_plus(query)))
    if box and box.hidden:
        yield from reveal(box, page)
    if box is None or box.hidden:
        openers = (e for e in page.elements if e.role in ("link", "button") and e.item is None and not e.hidden)
        yield from (click(e) for e in openers if len(words(e.name)) < 3 and says(e.name or wording(e), "page.search"))
