"""The ways in which a page may take a sort or a filter: remembered or plainly labelled controls, surest first."""

from collections.abc import Iterator

from asusual.core.constraints import Constraint
from asusual.core.page import Action, Element, Page
from asusual.core.text.matching import split_words
from asusual.core.vocabulary import contains_listed_phrase, find_meaning
from asusual.core.web.aria import TOGGLE_ROLES
from asusual.memory.urls.editing import url_has_constraint, url_with_choice
from asusual.nodes.policy.actions import click_action, navigate_action, select_action, type_action
from asusual.nodes.policy.offline.actions import actions_to_choose, actions_to_reveal
from asusual.nodes.policy.offline.controls.choices import (
    Selectable,
    descriptive_text,
    editable_fields,
    header_column_of,
    is_text_field,
    links_to_other_page,
)
from asusual.nodes.policy.offline.controls.filters import find_field_inputs, find_filter_choices, is_confident_match
from asusual.nodes.policy.offline.controls.sorting import find_sort_controls
from asusual.nodes.policy.offline.labels import content_roots, label_matches_exactly, relates_to_key


def actions_to_apply(constraint: Constraint, page: Page) -> Iterator[Action]:
    return _actions_to_sort(constraint, page) if constraint.kind == "sort" else _actions_to_filter(constraint, page)


def _apply_by_url(constraint: Constraint, page: Page) -> Iterator[Action]:
    """The address as the site spelled it in the history."""
    if constraint.via and constraint.via.param and not url_has_constraint(page.url, constraint):
        url = url_with_choice(page.url, constraint.via)
        if url and url != page.url:
            yield navigate_action(url)


def _actions_to_sort(constraint: Constraint, page: Page) -> Iterator[Action]:
    found = [o for o in find_sort_controls(constraint, page) if not (o.has_state and o.is_selected)]
    exact = [o for o in found if o.has_state or url_has_constraint(o.element.href or "", constraint)]
    for offer in (o for o in exact if not o.element.hidden):
        yield from actions_to_choose(offer, page)
    yield from _apply_by_url(constraint, page)
    for offer in found:
        yield from actions_to_choose(offer, page)
    if not found:
        menus = [e for e in _possible_openers(page) if not header_column_of(e)]
        menus += [e for e in editable_fields(page) if e.role == "combobox" and not e.expanded]
        yield from _click_openers(
            [
                e
                for e in menus
                if contains_listed_phrase(descriptive_text(e), "sort.controls") or _has_remembered_name(e, constraint)
            ]
        )


def _actions_to_filter(constraint: Constraint, page: Page) -> Iterator[Action]:
    values = constraint.texts
    found = [offer for value in values for offer in _unselected_choices(constraint, value, page)]
    sure = [offer for offer in found if is_confident_match(offer, constraint) and not offer.element.hidden]
    for offer in sure:
        yield from actions_to_choose(offer, page)
    yield from _apply_by_url(constraint, page)
    for offer in found:
        yield from actions_to_choose(offer, page)
    for menu in (e for e in page.elements if e.input_type == "custom" and e.item is None and not (found or e.options)):
        if constraint.op in ("eq", "in") and (
            relates_to_key(menu.name, constraint.key) or _has_remembered_name(menu, constraint)
        ):
            yield select_action(menu, values[0])
    yield from _actions_to_type(constraint, page)
    if not found:
        yield from _actions_to_uncover(constraint, page)


def _unselected_choices(constraint: Constraint, value: str, page: Page) -> list[Selectable]:
    found = find_filter_choices(constraint, value, page)
    return [] if any(offer.is_selected and offer.element.item is None for offer in found) else found[:3]


def _actions_to_type(constraint: Constraint, page: Page) -> Iterator[Action]:
    waiting = [entry for entry in find_field_inputs(constraint, page) if not entry.is_filled]
    for field, text in waiting[:1]:
        if field.hidden:
            yield from actions_to_reveal(field, page)
        else:
            # A field that offers suggestions wants one of them chosen, not Enter.
            yield type_action(field, text, submit=len(waiting) == 1 and field.role != "combobox" and not field.posts)


def _possible_openers(page: Page) -> list[Element]:
    """Controls that may hide others."""
    return [
        element
        for element in page.elements
        if element.item is None
        and element.expanded is not True
        and not (
            element.options
            or element.disabled
            or element.role in TOGGLE_ROLES
            or element.checked
            or links_to_other_page(element, page)
        )
        and (not is_text_field(element) or element.readonly)
        and not element.posts
        and (element.input_type != "submit" or element.form is None)
        and not contains_listed_phrase(f"{element.name} {element.hint}", "controls.remove")
    ]


def _has_remembered_name(element: Element, constraint: Constraint) -> bool:
    return bool(constraint.via and constraint.via.name and label_matches_exactly(element.name, constraint.via.name))


def _is_named_for(element: Element, constraint: Constraint) -> bool:
    """As "Weight" is, and "Max weight" for a cap on it."""
    side = find_meaning(element.name, "amounts.bound_labels") if len(split_words(element.name)) < 4 else None
    return content_roots(element.name) == content_roots(constraint.key) or (
        side == constraint.op and relates_to_key(element.name, constraint.key)
    )


def _click_openers(openers: list[Element]) -> Iterator[Action]:
    yield from map(click_action, sorted(openers, key=lambda element: element.hidden))


def _actions_to_uncover(constraint: Constraint, page: Page) -> Iterator[Action]:
    """Opens what may hold the value: its group's "show more", a menu named for the key, a panel of filters."""
    key, closed = constraint.key, [e for e in _possible_openers(page) if not header_column_of(e)]
    yield from _click_openers(
        [
            e
            for e in closed
            if contains_listed_phrase(e.name, "controls.show_more") and relates_to_key(descriptive_text(e), key)
        ]
    )
    if constraint.kind == "attribute" and constraint.op == "eq":
        # A request need not say which filter its word belongs to.
        yield from _click_openers(
            [
                e
                for e in closed
                if e.group and contains_listed_phrase(e.name, "controls.show_more") and e.region != "nav"
            ]
        )
    if not find_field_inputs(constraint, page):
        menus = [e for e in closed if e.expanded is False or e.role == "combobox"]
        named = [e for e in closed if _has_remembered_name(e, constraint) or _is_named_for(e, constraint)]
        yield from _click_openers([*(e for e in menus if relates_to_key(descriptive_text(e), key)), *named])
        panels = [e for e in closed if e.column is None and contains_listed_phrase(e.name or e.hint, "controls.filter")]
        yield from _click_openers([e for e in panels if sum(other.name == e.name for other in panels) < 3])
