"""Finds the control that an action means on a page, which may have been re-rendered or reloaded since.

The policies, skill replay, the verifier and the action pipeline use this module. The checker does not choose controls
with it: code that proved a result with the matcher that picked the control would confirm its own mistakes.
"""

import re
from collections.abc import Callable, Iterable

from asusual.core.events import Target
from asusual.core.page import Action, Element, Page
from asusual.core.text.labels import strip_badges
from asusual.core.text.matching import split_words
from asusual.core.web.aria import FIELD_ROLES


def point_at(element: Element, action: Action) -> Action:
    """Returns a copy of the action with the element's id, and with the target and row that find it again."""
    return action.model_copy(update={"element": element.id, "target": element.target, "row": element.row})


def has_valid_ids(action: Action, page: Page) -> bool:
    """Returns whether the action's element ids still mean, on this page, the controls that it was chosen for."""
    element = page.element(action.element)
    if element is None or (element.target, element.row) != (action.target, action.row):
        return False
    return action.onto is None or page.element(action.onto) is not None


def find_by_target(action: Action, elements: Iterable[Element]) -> list[Element]:
    """Returns every element with exactly the role, name and group of the action's control, in any row."""
    return [element for element in elements if element.target == action.target]


def find_by_label(action: Action, page: Page) -> list[Element]:
    """Returns the controls that an action may mean if it has only a label, as a model may give it.

    Case and punctuation are ignored. The result holds covered controls only if all with that label are covered.
    """
    label = (action.target.name if action.target else None) or ""
    wanted = split_words(label) or label
    labelled = [element for element in page.elements if (split_words(element.name) or element.name) == wanted]
    candidates = [element for element in labelled if not element.covered]
    if not candidates:
        return labelled
    if action.kind in ("type", "edit"):
        candidates = [element for element in candidates if element.role in (*FIELD_ROLES, "listbox")]
    elif action.kind == "select":
        candidates = prefer(candidates, lambda element: bool(element.options))
    elif action.kind in ("check", "uncheck"):
        candidates = prefer(candidates, lambda element: element.checked is not None)
    candidates = prefer(candidates, lambda element: not element.hidden)
    return prefer(candidates, lambda element: element.region == "dialog")


def prefer(candidates: list[Element], condition: Callable[[Element], bool]) -> list[Element]:
    """Returns the candidates that meet the condition, or all of them if none does."""
    return [element for element in candidates if condition(element)] or candidates


def is_one_control(candidates: list[Element]) -> bool:
    """Returns whether there is just one candidate, counting links to the same URL as one."""
    return len({element.href or element.id for element in candidates}) == 1


def find_again(action: Action, page: Page, seen_on: Page | None = None) -> Action | None:
    """Returns the same action with this page's element ids, or None if its control is gone or ambiguous.

    `seen_on` is the page on which the action was chosen, if it is still available. Ids start again with each
    document, so the action's ids only say which control of `seen_on` was meant.
    """
    if action.element is None:
        return action
    original = seen_on.element(action.element) if seen_on else None
    if original and action.target and not _has_role_and_name(original, action.target):
        original = None
    target, row = (original.target, original.row) if original else (action.target, action.row)
    element = _find_element(target, row, original, page, seen_on) if target else None
    if element is None:
        return None
    if action.onto is None:
        return action.model_copy(update={"element": element.id})
    drop_area = seen_on.element(action.onto) if seen_on else None
    onto = _find_element(drop_area.target, drop_area.row, drop_area, page, seen_on) if drop_area else None
    return action.model_copy(update={"element": element.id, "onto": onto.id}) if onto else None


def _has_role_and_name(element: Element, target: Target) -> bool:
    return (element.role, element.name) == (target.role or element.role, target.name)


def _find_element(
    target: Target, row: str | None, original: Element | None, page: Page, seen_on: Page | None
) -> Element | None:
    """Finds a control by role, name and row. `original` is the control as it was on `seen_on`, if that is known."""

    def same_role_and_row(on_page: Page) -> list[Element]:
        # If the row is not known, as opposed to known to be none, a control in any row will do.
        any_row = not row and original is None
        return [
            element
            for element in on_page.elements
            if target.role in (None, element.role) and (any_row or element.row == row)
        ]

    peers = same_role_and_row(page)
    peers_before = same_role_and_row(seen_on) if seen_on else []
    matches = [element for element in peers if element.name == target.name]
    matches_before = [element for element in peers_before if original and element.name == target.name]
    if not matches:
        matches = _find_with_other_count(target, original, peers, peers_before)
    if not matches and original and seen_on:
        matches = _find_in_reworded_row(original, page, seen_on)
    return _choose_match(matches, matches_before, target, original)


def _find_with_other_count(
    target: Target, original: Element | None, peers: list[Element], peers_before: list[Element]
) -> list[Element]:
    """Finds a control whose name differs only in a count, as when "Inbox 12" has become "Inbox 11".

    The number is no count if there are several such controls ("Page 2", "Page 3"), or if a link's URL has changed.
    """
    name = _strip_count(target.name)
    if not name:
        return []
    matches = [element for element in peers if _strip_count(element.name) == name]
    if len(matches) != 1 or sum(_strip_count(element.name) == name for element in peers_before) > 1:
        return []
    return matches if original is None or original.href == matches[0].href else []


def _find_in_reworded_row(original: Element, page: Page, seen_on: Page) -> list[Element]:
    """Finds a control whose row text has changed, if it is the only one of its name and belongs to no list item.

    A field's row may change in any way as its form is filled in. The row of a menu's entry may change only in its
    numbers, as a toolbar's "2 selected" does.
    """
    before = [element for element in seen_on.elements if _has_role_and_name(element, original.target)]
    after = [element for element in page.elements if _has_role_and_name(element, original.target)]
    if len(before) != 1 or len(after) != 1 or original.item is not None or after[0].item is not None:
        return []
    only_numbers_changed = re.sub(r"\d+", "", original.row or "") == re.sub(r"\d+", "", after[0].row or "")
    return after if original.role in FIELD_ROLES or (only_numbers_changed and original.opener is not None) else []


def _choose_match(
    matches: list[Element], matches_before: list[Element], target: Target, original: Element | None
) -> Element | None:
    """Chooses among controls of the same name: by group, then by URL, then by position, then by visibility."""
    if len(matches) > 1 or len(matches_before) > 1:
        matches = [element for element in matches if element.group == target.group]
        matches_before = [element for element in matches_before if element.group == target.group]
    is_ambiguous = len(matches) > 1 or len(matches_before) > 1
    urls = {element.href for element in (*matches, *matches_before)}
    if original and original.href and is_ambiguous and len(urls) > 1:
        matches = [element for element in matches if element.href == original.href]
        matches_before = [element for element in matches_before if element.href == original.href]
    if original and len(matches_before) > 1:
        return matches[matches_before.index(original)] if len(matches) == len(matches_before) else None
    if len(matches) > 1:
        matches = [element for element in matches if not (element.hidden or element.covered)]
    return matches[0] if is_one_control(matches) else None


def _strip_count(name: str | None) -> str:
    return strip_badges(name or "", leading=True)
