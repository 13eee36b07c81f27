"""The ways in which a page may take a sort or a filter: remembered or plainly labelled controls, surest first."""

from collections.abc import Iterator

from asusual.core.constraints import Constraint
from asusual.core.page import Action, Element, Page
from asusual.core.text import words
from asusual.core.vocabulary import says, sense
from asusual.memory.urls.write import with_choice
from asusual.nodes.policy.offline.actions import click, go, reveal, select, take, write
from asusual.nodes.policy.offline.filters import choices, entries, is_sure
from asusual.nodes.policy.offline.labels import about, roots, same
from asusual.nodes.policy.offline.offers import Offer, carried, column_of, fields, is_field, leads_away, wording
from asusual.nodes.policy.offline.sorting import sorters

_STATEFUL = ("checkbox", "radio", "switch")


def ways(constraint: Constraint, page: Page) -> Iterator[Action]:
    return _sort_ways(constraint, page) if constraint.kind == "sort" else _filter_ways(constraint, page)


def _replay(constraint: Constraint, page: Page) -> Iterator[Action]:
    """The address as the site spelled it in the history."""
    if constraint.via and constraint.via.param and not carried(page.url, constraint):
        url = with_choice(page.url, constraint.via)
        if url and url != page.url:
            yield go(url)


def _sort_ways(constraint: Constraint, page: Page) -> Iterator[Action]:
    found = [o for o in sorters(constraint, page) if not (o.has_state and o.chosen)]
    exact = [o for o in found if o.has_state or carried(o.element.href or "", constraint)]
    for offer in (o for o in exact if not o.element.hidden):
        yield from take(offer, page)
    yield from _replay(constraint, page)
    for offer in found:
        yield from take(offer, page)
    if not found:
        menus = [e for e in _closed(page) if not column_of(e)]
        menus += [e for e in fields(page) if e.role == "combobox" and not e.expanded]
        yield from _open([e for e in menus if says(wording(e), "sort.controls") or _is_known(e, constraint)])


def _filter_ways(constraint: Constraint, page: Page) -> Iterator[Action]:
    values = constraint.texts
    found = [offer for value in values for offer in _unchosen(constraint, value, page)]
    sure = [offer for offer in found if is_sure(offer, constraint) and not offer.element.hidden]
    for offer in sure:
        yield from take(offer, page)
    yield from _replay(constraint, page)
    for offer in found:
        yield from take(offer, page)
    for menu in (e for e in page.elements if e.input_type == "custom" and e.item is None and not (found or e.options)):
        if constraint.op in ("eq", "in") and (about(menu.name, constraint.key) or _is_known(menu, constraint)):
            yield select(menu, values[0])
    yield from _enter(constraint, page)
    if not found:
        yield from _uncover(constraint, page)


def _unchosen(constraint: Constraint, value: str, page: Page) -> list[Offer]:
    found = choices(constraint, value, page)
    return [] if any(offer.chosen and offer.element.item is None for offer in found) else found[:3]


def _enter(constraint: Constraint, page: Page) -> Iterator[Action]:
    waiting = [entry for entry in entries(constraint, page) if not entry.filled]
    for field, text in waiting[:1]:
        if field.hidden:
            yield from reveal(field, page)
        else:
            # A field that offers suggestions wants one of them chosen, not Enter.
            yield write(field, text, submit=len(waiting) == 1 and field.role != "combobox" and not field.posts)


def _closed(page: Page) -> list[Element]:
    """Controls that may hide others."""
    return [
        element
        for element in page.elements
        if element.item is None
        and element.expanded is not True
        and not (
            element.options
            or element.disabled
            or element.role in _STATEFUL
            or element.checked
            or leads_away(element, page)
        )
        and (not is_field(element) or element.readonly)
        and not element.posts
        and (element.input_type != "submit" or element.form is None)
        and not says(f"{element.name} {element.hint}", "page.remove")
    ]


def _is_known(element: Element, constraint: Constraint) -> bool:
    return bool(constraint.via and constraint.via.name and same(element.name, constraint.via.name))


def _is_named_for(element: Element, constraint: Constraint) -> bool:
    """As "Weight" is, and "Max weight" for a cap on it."""
    side = sense(element.name, "page.bounds") if len(words(element.name)) < 4 else None
    return roots(element.name) == roots(constraint.key) or (
        side == constraint.op and about(element.name, constraint.key)
    )


def _open(openers: list[Element]) -> Iterator[Action]:
    yield from map(click, sorted(openers, key=lambda element: element.hidden))


def _uncover(constraint: Constraint, page: Page) -> Iterator[Action]:
    """Opens what may hold the value: its group's "show more", a menu named for the key, a panel of filters."""
    key, closed = constraint.key, [e for e in _closed(page) if not column_of(e)]
    yield from _open([e for e in closed if says(e.name, "page.more") and about(wording(e), key)])
    if constraint.kind == "attribute" and constraint.op == "eq":
        # A request need not say which filter its word belongs to.
        yield from _open([e for e in closed if e.group and says(e.name, "page.more") and e.region != "nav"])
    if not entries(constraint, page):
        menus = [e for e in closed if e.expanded is False or e.role == "combobox"]
        named = [e for e in closed if _is_known(e, constraint) or _is_named_for(e, constraint)]
        yield from _open([*(e for e in menus if about(wording(e), key)), *named])
        panels = [e for e in closed if e.column is None and says(e.name or e.hint, "page.narrowing")]
        yield from _open([e for e in panels if sum(other.name == e.name for other in panels) < 3])
