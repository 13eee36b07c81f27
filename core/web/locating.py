"""Finds a control again after the page was drawn anew or loaded again."""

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
    """The same action with this page's element ids. None if its control is gone, or could be one of several.

    `seen_on` is the page on which the action was chosen, if that is still at hand. Ids start again with each
    document, so they only say which control of `seen_on` was meant.
    """
    if action.element is None:
        return action
    was = seen_on.element(action.element) if seen_on else None
    if was and action.target and (was.role, was.name) != (action.target.role or was.role, action.target.name):
        was = None
    target = was.target if was else action.target
    found = target and _find_element(target, was.row if was else action.row, was, page, seen_on)
    if not found:
        return None
    if action.onto is None:
        return action.model_copy(update={"element": found.id})
    goal = seen_on.element(action.onto) if seen_on else None
    onto = goal and _find_element(goal.target, goal.row, goal, page, seen_on)
    return action.model_copy(update={"element": found.id, "onto": onto.id}) if onto else None


def _find_element(
    target: Target, row: str | None, was: Element | None, page: Page, seen_on: Page | None
) -> Element | None:
    def namesakes(on: Page, *, counted: bool) -> list[Element]:
        name = _strip_count(target.name) if counted else target.name
        # With no row to go by, and no page that shows that it had none, any row will do if the name is unique.
        rowed = [e for e in on.elements if target.role in (None, e.role) and (e.row == row or not (row or was))]
        return [e for e in rowed if (_strip_count(e.name) if counted else e.name) == name]

    earlier = namesakes(seen_on, counted=False) if seen_on and was else []
    twins = namesakes(page, counted=False)
    if not twins and _strip_count(target.name):
        # Among "Page 2" and "Page 3" the number is the name, and so it is in a link that now leads elsewhere.
        alike = namesakes(page, counted=True)
        alone = len(alike) == 1 and (not seen_on or len(namesakes(seen_on, counted=True)) <= 1)
        twins = alike if alone and (not was or was.href == alike[0].href) else []
    if not twins and was and seen_on:
        twins = _find_unique_by_name(was, page, seen_on)
    if len(twins) > 1 or len(earlier) > 1:
        twins, earlier = ([e for e in each if e.group == target.group] for each in (twins, earlier))
    if was and was.href and len({twin.href for twin in (*twins, *earlier)}) > 1 and max(len(twins), len(earlier)) > 1:
        twins, earlier = ([e for e in each if e.href == was.href] for each in (twins, earlier))
    if was and len(earlier) > 1:
        return twins[earlier.index(was)] if len(twins) == len(earlier) else None
    if len(twins) > 1:
        twins = [twin for twin in twins if not (twin.hidden or twin.covered)]
    same_link = len({twin.href for twin in twins}) == 1 and twins[0].href
    return twins[0] if len(twins) == 1 or same_link else None


def _find_unique_by_name(was: Element, page: Page, seen_on: Page) -> list[Element]:
    """A control that has no namesake, and whose row has changed only as a form's or a toolbar's does."""
    then, now = ([e for e in on.elements if (e.role, e.name) == (was.role, was.name)] for on in (seen_on, page))
    if len(then) != 1 or len(now) != 1 or was.item is not None or now[0].item is not None:
        return []
    is_field = was.role in FIELD_ROLES
    same_words = re.sub(r"\d+", "", was.row or "") == re.sub(r"\d+", "", now[0].row or "")
    return now if is_field or (same_words and was.opener is not None) else []


def _strip_count(name: str | None) -> str:
    return strip_badges(name or "", leading=True)
