"""Whether a list is in the order asked for."""

import re
from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.meanings import sort_meaning
from asusual.core.page import Element, Page
from asusual.core.text import mentions, stems, words
from asusual.core.vocabulary import says, senses, terms
from asusual.nodes.checks.items import STRAY_SHARE, disorder, is_empty, ranks, stated_number
from asusual.nodes.checks.labels import roots, same, values_of
from asusual.nodes.checks.offers import Offer, carried, column_of, offers
from asusual.nodes.checks.sight import UNKNOWN, Sight

_MIN_TO_REFUTE = 4
"""Fewer results than this may stand the wrong way round because one of them is pinned."""
_MAX_STATEMENT = 200


class Ordering(NamedTuple):
    """A sort as its column and its direction."""

    column: str
    field: str | None
    direction: str | None

    @property
    def key(self) -> str:
        return self.column or self.field or ""


def ordering_in(label: str) -> Ordering:
    field, direction = sort_meaning(label)
    noise = " ".join([*terms("sort.controls"), *senses("sort.directions")["asc"], *senses("sort.directions")["desc"]])
    column = " ".join(word for word in words(label) if word not in {*words(noise), "first", "column", "activate"})
    return Ordering(column, field, direction)


def ordering_of(constraint: Constraint) -> Ordering:
    wanted = ordering_in(values_of(constraint)[0])
    via = constraint.via
    if wanted.direction is None and via and via.raw:
        spelled = "desc" if via.raw.startswith("-") else sort_meaning(f"{via.param} {via.raw}").direction
        return wanted._replace(direction=spelled)
    return wanted


def is_sorter(offer: Offer) -> bool:
    element = offer.element
    if element.item is not None or (says(offer.label, "page.remove") and not same(offer.label, offer.column or "")):
        return False
    link = re.split(r"[?#]", element.href or "", maxsplit=1)[-1] if sort_meaning(offer.label).direction else ""
    return bool(offer.column) or says(f"{offer.context} {offer.label} {link}", "sort.controls")


def _likeness(offer: Offer, constraint: Constraint, wanted: Ordering) -> int:
    """3 for the very label, 2 for the same column, 1 for the same meaning, else 0."""
    label = offer.label or offer.column or ""
    given = ordering_in(offer.column or label)
    stated = None if offer.column else given.direction
    if stated and wanted.direction and stated != wanted.direction:
        return 0
    raw = constraint.via.raw if constraint.via else None
    if offer.is_remembered(constraint.via) or (offer.option and offer.option.value == raw and is_sorter(offer)):
        return 3
    if not (is_sorter(offer) or (stated and offer.element.item is None and not offer.element.href)):
        return 0
    if same(label, values_of(constraint)[0]):
        return 3
    if roots(given.column) and roots(given.column) == roots(wanted.column):
        return 2
    return int(given.field is not None and given.field == wanted.field)


def sorters(constraint: Constraint, page: Page) -> list[Offer]:
    """The controls that best match the order."""
    wanted = ordering_of(constraint)
    scored = [(_likeness(o, constraint, wanted), o) for o in offers(page) if o.element.item is None]
    best = max((score for score, _ in scored), default=0)
    fitting = [offer for score, offer in scored if score and score == best]
    # A second select with the same options only breaks ties.
    first = next((offer.element for offer in fitting if offer.option), None)
    return [offer for offer in fitting if not offer.option or offer.element is first]


def _is_grouped(page: Page) -> bool:
    """A grouped list is in order only within each group."""
    groupers = (e for e in page.elements if words(e.name)[:1] == ("group",))
    return any(option.selected and option.value for element in groupers for option in element.options)


def direction_switch(page: Page) -> Offer | None:
    """A tick box that turns the order round, as forms have beside a select of columns."""
    ticks = (o for o in offers(page) if o.has_state and not o.option and o.element.role == "checkbox")
    return next(
        (
            o
            for o in ticks
            if {"descending", "desc", "reverse"} & set(words(f"{o.label or o.element.group} {o.element.hint}"))
        ),
        None,
    )


def _direction_shown(offer: Offer, page: Page) -> str | None:
    if offer.element.sorted:
        return offer.element.sorted
    if offer.column is None and (stated := sort_meaning(offer.label).direction):
        return stated
    if offer.option and (switch := direction_switch(page)):
        return "desc" if switch.chosen else "asc"
    return None


def _by_results(wanted: Ordering, page: Page) -> Sight:
    if len(page.items) == 1 and not is_empty(page):
        return Sight("implied", "there is only one result")
    values = ranks(page.items, wanted.key)
    wrong = disorder(values, wanted.direction)
    if wrong == 0:
        first, last = (f"{v:.10g}" if isinstance(v, float) else v for v in (values[0], values[-1]))
        span = f", from {first} to {last}" if isinstance(values[0], float) else ""
        return Sight("implied", f"the results are in order of {wanted.key}{span}")
    # Text may be ranked by a scale of the site's own, and a number read from prose may be another one.
    certain = sum(stated_number(item, wanted.key) is not None for item in page.items) >= _MIN_TO_REFUTE
    if wrong is not None and wrong > STRAY_SHARE and certain and not _is_grouped(page):
        return Sight("refuted", f"the results are not in order of {wanted.key}")
    return UNKNOWN


def _stated(constraint: Constraint, wanted: Ordering, page: Page) -> str | None:
    """A line or a closed menu's button that names the order in force."""
    closed = [e for e in page.elements if _is_menu_button(e)]
    lines = [line for line in page.text.splitlines() if len(line) < _MAX_STATEMENT and mentions(line, "sorted by")]
    for text in [*(e.value or e.name for e in closed), *(line[line.lower().find("sorted") :] for line in lines)]:
        given = ordering_in(text)
        named = roots(given.column) == roots(wanted.column) if given.column else given.field == wanted.field
        one_way = wanted.direction in (None, given.direction)
        if stems(text) == stems(values_of(constraint)[0]) or (named and one_way and given.key):
            return text
    return None


def _is_menu_button(element: Element) -> bool:
    opens = element.expanded is not None or element.role == "combobox"
    return opens and not (element.options or column_of(element) or element.hidden) and element.item is None


def see_sort(constraint: Constraint, page: Page) -> Sight:
    wanted = ordering_of(constraint)
    results = _by_results(wanted, page)
    if results.status == "refuted":
        return results
    found = sorters(constraint, page)
    remembered = bool(constraint.via and constraint.via.param)
    for offer in (o for o in found if o.chosen or o.element.sorted):
        direction = _direction_shown(offer, page)
        shown = Sight("shown", f'sorted by "{offer.column or offer.label}"')
        if direction and wanted.direction and direction != wanted.direction:
            # Sites disagree on which way an arrow points, so the results' own order counts for more.
            return shown if results.holds and len(page.items) > 2 else Sight("refuted", "sorted the other way round")
        if (direction and wanted.direction) or carried(page.url, constraint) or offer.has_state:
            return shown
        if (results.holds and wanted.direction and len(page.items) > 2) or not (wanted.direction or remembered):
            return shown
    if statement := _stated(constraint, wanted, page):
        return Sight("shown", f'the page says "{statement}"')
    if found and all(offer.has_state for offer in found) and not (results.holds and carried(page.url, constraint)):
        return Sight("refuted", f'"{found[0].label}" is not chosen')
    return results
