"""Whether a filter, a mode or a field's value is in force."""

import re
from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.meanings import travel_meaning
from asusual.core.page import Element, Page
from asusual.core.text import mentions, words
from asusual.core.vocabulary import says, sense, terms
from asusual.memory.urls.read import search_text
from asusual.nodes.checks.items import STRAY_SHARE, fits, is_empty
from asusual.nodes.checks.labels import about, bare, is_yes, numbers, roots, same, span_in, span_of, values_of
from asusual.nodes.checks.offers import Offer, carried, fields, is_field, offers, wording
from asusual.nodes.checks.sight import UNKNOWN, Sight

_CROSS = re.compile(r"[×✕✖✗⨯]\s*(?!\s*\d)|\sx$")
_SIGNS = {"!=": "not", "≠": "not", "<=": "lte", "≤": "lte", ">=": "gte", "≥": "gte", "<": "lte", ">": "gte", "=": "eq"}
_MAX_STATEMENT = 200
_ROW_WIDTH = 3
"""A filter builder's row is a column, perhaps an operator, and a value."""


class Entry(NamedTuple):
    """A text that belongs in a field."""

    field: Element
    text: str

    @property
    def filled(self) -> bool:
        held = self.field.value or ""
        if any(map(str.isalpha, self.text)):
            return mentions(held, self.text) or bool(roots(self.text) and roots(self.text) <= roots(held))
        return bool(held) and numbers(held) == numbers(self.text)


class Row(NamedTuple):
    """One rule of a filter builder."""

    column: Element | None
    operator: Element | None
    value: Element


def operator_in(label: str) -> str | None:
    if "not" in words(label):
        return "not"
    return next((op for sign, op in _SIGNS.items() if sign in label), None) or sense(label, "page.operators")


def choice_of(element: Element) -> str:
    return next((option.label for option in element.options if option.selected), element.value or "")


def _names(offer: Offer, constraint: Constraint, value: str) -> bool:
    label, keyed = offer.label, about(offer.context, constraint.key)
    if constraint.op == "not":
        return operator_in(label) == "not" and mentions(label, value)
    if constraint.op in ("eq", "in"):
        if is_yes(value) and (same(label, constraint.key) or (keyed and is_yes(bare(label)))):
            return True
        if value.casefold() in terms("page.no") and keyed and bare(label).casefold() in terms("page.no"):
            return True
        if same(label, value) or (keyed and offer.option is not None and offer.option.value == value):
            return keyed or not (is_yes(value) or value.isdigit())
        if constraint.kind == "mode" and (meaning := travel_meaning(value)):
            return len(words(label)) < 3 and travel_meaning(label or offer.element.hint) == meaning
    wanted = span_of(constraint)
    given = wanted and (keyed or about(label, constraint.key)) and span_in(label)
    return bool(wanted and given and given.equals(wanted))


def choices(constraint: Constraint, value: str, page: Page) -> list[Offer]:
    """The controls that choose this value, likeliest first."""
    single = len(values_of(constraint)) == 1 or constraint.op == "between"
    found = [
        offer
        for offer in offers(page)
        if not (offer.column and not offer.option)
        and (_names(offer, constraint, value) or (single and _replays(offer, constraint, page)))
    ]
    keyed = [offer for offer in found if offer.option and offer.is_remembered(constraint.via)]
    keyed = keyed or [offer for offer in found if is_sure(offer, constraint)]
    return sorted(keyed or found, key=lambda o: (o.element.item is not None, o.element.hidden, not o.has_state))


def _replays(offer: Offer, constraint: Constraint, page: Page) -> bool:
    """Whether it is the remembered control. Buttons that merely send a form are remembered too, and are not."""
    if offer.is_remembered(constraint.via):
        if offer.element.role == "combobox" and not offer.option:
            return False
        return not says(offer.label, "page.apply") or same(offer.label, values_of(constraint)[0])
    return offer.element.item is None and carried(offer.element.href or "", constraint) > carried(page.url, constraint)


def is_sure(offer: Offer, constraint: Constraint) -> bool:
    """Whether more than its label ties the control to the constraint."""
    return offer.is_remembered(constraint.via) or about(offer.context, constraint.key)


def entries(constraint: Constraint, page: Page) -> list[Entry]:
    """The fields that take the constraint, each with its text."""
    via, values = constraint.via, values_of(constraint)
    ruled = {row.value.id for row in rows(constraint, page) if row.operator}
    free = [field for field in fields(page) if field.item is None and field.id not in ruled]
    known = [
        field
        for field in free
        if via and via.name and same(field.name, via.name) and (not via.group or about(wording(field), via.group))
    ]
    named = [field for field in free if about(field.name, constraint.key)]
    keyed = named or [field for field in free if about(wording(field), constraint.key)]
    if constraint.op in ("eq", "in"):
        return [Entry(field, values[0]) for field in (known or keyed)[:1]]
    bounds = {"lte": values[-1], "gte": values[0]} if constraint.op == "between" else {constraint.op: values[0]}
    found = []
    for side, text in bounds.items():
        pair = keyed[side == "lte" :][:1] if len(keyed) == 2 else []
        sided = [
            field for field in keyed if side == (sense(field.name, "page.bounds") or sense(field.hint, "page.bounds"))
        ]
        found += [Entry(field, text) for field in (known if len(bounds) == 1 and known else sided or pair)[:1]]
    return found if len(found) == len(bounds) else []


def rows(constraint: Constraint, page: Page) -> list[Row]:
    """The builder's rules in which the constraint's key can be, or is, the column."""
    key, shown = roots(constraint.key), [e for e in page.elements if not e.hidden and e.item is None]
    inputs = [(at, e) for at, e in enumerate(shown) if e.options or is_field(e)]
    found = []
    for index, (at, first) in enumerate(inputs):
        rest = [e for _, e in inputs[index + 1 : index + _ROW_WIDTH] if e.form == first.form]
        if not rest or says(wording(first), "sort.controls"):
            continue
        if any(roots(option.label) == key for option in first.options):
            if _is_operator(rest[0]):
                found += [Row(first, rest[0], value) for value in rest[1:]]
            elif is_field(rest[0]):
                found.append(Row(first, None, rest[0]))
        elif _is_operator(first):
            # The column was chosen from a menu, and now only labels the rule.
            before = [e.name for e in shown[max(at - _ROW_WIDTH + 1, 0) : at] if not (e.options or e.column)]
            if any(roots(label or "") == key for label in (first.name, first.group, *before)):
                found.append(Row(None, first, rest[0]))
    return found


def _is_operator(element: Element) -> bool:
    return len({operator_in(option.label) for option in element.options} - {None}) > 1


def rules_of(constraint: Constraint) -> list[tuple[str, str]]:
    """The operator and value of each builder rule that the constraint takes."""
    values = values_of(constraint)
    if constraint.op == "between":
        return [("gte", values[0]), ("lte", values[-1])]
    return [("eq" if constraint.op == "in" else constraint.op, values[0])]


def is_for(row: Row, key: str) -> bool:
    return row.column is None or roots(choice_of(row.column)) == roots(key)


def row_holds(row: Row, key: str, op: str, value: str) -> bool:
    operator = operator_in(choice_of(row.operator)) if row.operator else "eq"
    return is_for(row, key) and operator == op and same(choice_of(row.value), value)


def _chip(constraint: Constraint, value: str, page: Page) -> str | None:
    """A chip, a closed menu, a heading or a line that names the value as being in force."""
    wanted = constraint.key if is_yes(value) else value
    vague = constraint.op not in ("eq", "in") or not any(map(str.isalpha, wanted))

    def names(text: str) -> bool:
        if not mentions(text, wanted):
            return False
        return not vague or (about(text, constraint.key) and constraint.op in (operator_in(text), "between", "eq"))

    for element in page.elements:
        if element.item is not None or element.hidden or element.options or is_field(element):
            continue
        label = f"{element.name} {element.value or ''}".strip()
        removes = _CROSS.search(label) or says(f"{label} {element.hint}", "page.remove")
        menu = (element.expanded is False or element.role == "combobox") and about(wording(element), constraint.key)
        if (removes or (menu and roots(label) != roots(constraint.key))) and names(label):
            return label
    if mentions(search_text(page.url, page.title) or "", wanted):
        return None
    if not vague and same(page.heading, wanted):
        return page.heading
    lines = (line for line in page.text.splitlines() if len(line) < _MAX_STATEMENT and names(line))
    listed = " ".join(item.text for item in page.items)
    for line in lines:
        stating = says(line, "page.stating") and (about(line, constraint.key) or mentions(line, "tagged"))
        if (_CROSS.search(line) or (stating and carried(page.url, constraint))) and line not in listed:
            return line
    return None


def _by_results(constraint: Constraint, page: Page) -> Sight:
    verdicts = [] if is_empty(page) else [fits(item, constraint) for item in page.items]
    if verdicts and all(verdicts):
        return Sight("implied", f"all {len(verdicts)} results on show fit")
    one_of_several = constraint.via and constraint.via.spelling and constraint.via.spelling.multiple
    if not one_of_several and verdicts.count(False) > max(1, STRAY_SHARE * len(verdicts)):
        return Sight("refuted", f"{verdicts.count(False)} of {len(verdicts)} results do not fit")
    return UNKNOWN


def _by_controls(constraint: Constraint, value: str, page: Page) -> Sight:
    found = [offer for offer in choices(constraint, value, page) if offer.element.item is None]
    if chosen := next((offer for offer in found if offer.chosen), None):
        return Sight("shown", f'"{bare(chosen.label)}" is chosen')
    if any(offer.has_state and is_sure(offer, constraint) for offer in found):
        return Sight("refuted", f'"{bare(found[0].label)}" is not chosen')
    held = entries(constraint, page)
    # A facet's own search box narrows its values, and not the results.
    sifts = any(entry.field.role == "searchbox" and mentions(entry.field.hint, "facet") for entry in held)
    if held and not sifts and all(entry.filled for entry in held):
        return Sight("shown", " and ".join(f'"{e.field.name or constraint.key}" holds "{e.field.value}"' for e in held))
    if held and constraint.kind == "location" and not _chip(constraint, value, page):
        return Sight("refuted", f'"{held[0].field.name}" holds "{held[0].field.value or ""}"')
    built = rows(constraint, page)
    if all(any(row_holds(row, constraint.key, *rule) for row in built) for rule in rules_of(constraint)):
        return Sight("shown", f"the filter has a rule for {constraint.describe()}")
    if chip := _chip(constraint, value, page):
        return Sight("shown", f'the page says "{chip}"')
    return Sight("refuted", f'"{bare(found[0].label)}" is not chosen') if any(o.has_state for o in found) else UNKNOWN


def see_filter(constraint: Constraint, page: Page) -> Sight:
    results = _by_results(constraint, page) if constraint.kind in ("filter", "attribute") else UNKNOWN
    if results.status == "refuted":
        return results
    values = values_of(constraint)
    sights = [_by_controls(constraint, value, page) for value in (values[:1] if constraint.op == "between" else values)]
    shown = [sight for sight in sights if sight.holds]
    if shown and (constraint.op == "in" or len(shown) == len(sights)):
        return Sight("shown", ", ".join(dict.fromkeys(sight.seen for sight in shown)))
    refuted = next((sight for sight in sights if sight.status == "refuted"), None)
    return results if refuted is None or (results.holds and carried(page.url, constraint)) else refuted
