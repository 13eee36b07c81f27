"""Generates the candidate actions that apply a sort order or a filter, most reliable first."""

from collections.abc import Iterable, Iterator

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

# Leaves some of a purpose's attempts for the other ways to apply the filter.
_MAX_CHOICES_PER_VALUE = 3


def actions_to_apply(constraint: Constraint, page: Page) -> Iterator[Action]:
    return _actions_to_sort(constraint, page) if constraint.kind == "sort" else _actions_to_filter(constraint, page)


def _apply_by_url(constraint: Constraint, page: Page) -> Iterator[Action]:
    """Yields a navigation to the current URL with the parameter that applied this choice in the history."""
    if constraint.via and constraint.via.param and not url_has_constraint(page.url, constraint):
        url = url_with_choice(page.url, constraint.via)
        if url and url != page.url:
            yield navigate_action(url)


def _actions_to_sort(constraint: Constraint, page: Page) -> Iterator[Action]:
    choices = [
        choice for choice in find_sort_controls(constraint, page) if not (choice.has_state and choice.is_selected)
    ]
    for choice in choices:
        is_exact = choice.has_state or url_has_constraint(choice.element.href or "", constraint)
        if is_exact and not choice.element.hidden:
            yield from actions_to_choose(choice, page)
    yield from _apply_by_url(constraint, page)
    for choice in choices:
        yield from actions_to_choose(choice, page)
    if not choices:
        menus = [e for e in _possible_openers(page) if not header_column_of(e)]
        menus += [e for e in editable_fields(page) if e.role == "combobox" and not e.expanded]
        yield from _click_openers(
            menu
            for menu in menus
            if contains_listed_phrase(descriptive_text(menu), "sort.controls") or _has_remembered_name(menu, constraint)
        )


def _actions_to_filter(constraint: Constraint, page: Page) -> Iterator[Action]:
    values = constraint.texts
    choices = [choice for value in values for choice in _unselected_choices(constraint, value, page)]
    confident = [choice for choice in choices if is_confident_match(choice, constraint) and not choice.element.hidden]
    for choice in confident:
        yield from actions_to_choose(choice, page)
    yield from _apply_by_url(constraint, page)
    for choice in choices:
        yield from actions_to_choose(choice, page)
    if not choices and constraint.op in ("eq", "in"):
        # A custom menu may render its options only once it is open.
        menus = [e for e in page.elements if e.input_type == "custom" and e.item is None and not e.options]
        for menu in menus:
            if relates_to_key(menu.name, constraint.key) or _has_remembered_name(menu, constraint):
                yield select_action(menu, values[0])
    yield from _actions_to_type(constraint, page)
    if not choices:
        yield from _actions_to_uncover(constraint, page)


def _unselected_choices(constraint: Constraint, value: str, page: Page) -> list[Selectable]:
    """Returns the best controls for a value, or none if it is already selected."""
    choices = find_filter_choices(constraint, value, page)
    return (
        []
        if any(choice.is_selected and choice.element.item is None for choice in choices)
        else choices[:_MAX_CHOICES_PER_VALUE]
    )


def _actions_to_type(constraint: Constraint, page: Page) -> Iterator[Action]:
    """Yields the actions for the first field that still lacks its text. Only the last field is submitted."""
    unfilled = [entry for entry in find_field_inputs(constraint, page) if not entry.is_filled]
    if not unfilled:
        return
    field, text = unfilled[0]
    if field.hidden:
        yield from actions_to_reveal(field, page)
    else:
        # A combobox is completed by choosing a suggestion, and not by pressing Enter.
        yield type_action(field, text, submit=len(unfilled) == 1 and field.role != "combobox" and not field.posts)


def _possible_openers(page: Page) -> list[Element]:
    """Returns the controls that may open a menu or panel, and whose click should have no other effect."""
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
    """Returns whether the control is named after the key ("Weight") or its bound ("Max weight" for `lte`)."""
    bound = find_meaning(element.name, "amounts.bound_labels") if len(split_words(element.name)) < 4 else None
    return content_roots(element.name) == content_roots(constraint.key) or (
        bound == constraint.op and relates_to_key(element.name, constraint.key)
    )


def _click_openers(openers: Iterable[Element]) -> Iterator[Action]:
    yield from map(click_action, sorted(openers, key=lambda element: element.hidden))


def _actions_to_uncover(constraint: Constraint, page: Page) -> Iterator[Action]:
    """Yields clicks on whatever may hide the value: a "show more" button, a menu named for the key, a filter panel."""
    key = constraint.key
    openers = [element for element in _possible_openers(page) if not header_column_of(element)]
    show_more = [opener for opener in openers if contains_listed_phrase(opener.name, "controls.show_more")]
    yield from _click_openers(button for button in show_more if relates_to_key(descriptive_text(button), key))
    if constraint.kind == "attribute" and constraint.op == "eq":
        # The request may not say which filter the value belongs to, so every group is expanded.
        yield from _click_openers(button for button in show_more if button.group and button.region != "nav")
    if find_field_inputs(constraint, page):
        return

    menus = [opener for opener in openers if opener.expanded is False or opener.role == "combobox"]
    related = [menu for menu in menus if relates_to_key(descriptive_text(menu), key)]
    named = [e for e in openers if _has_remembered_name(e, constraint) or _is_named_for(e, constraint)]
    yield from _click_openers([*related, *named])
    panels = [e for e in openers if e.column is None and contains_listed_phrase(e.name or e.hint, "controls.filter")]
    # Three or more buttons with one name probably belong to rows or columns, and not to the whole list.
    yield from _click_openers(panel for panel in panels if sum(other.name == panel.name for other in panels) < 3)
