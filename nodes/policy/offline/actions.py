"""Candidate actions for using one control, in the order in which to try them."""

from collections.abc import Iterator

from asusual.core.page import Action, Element, Page
from asusual.core.web.aria import CHECKABLE_ROLES
from asusual.core.web.locating import point_at
from asusual.nodes.policy.actions import checkbox_action, click_action, navigate_action, select_action
from asusual.nodes.policy.offline.controls.choices import Selectable, links_to_other_page


def actions_to_reveal(element: Element, page: Page) -> Iterator[Action]:
    """Yields actions that open the menu around a hidden control, starting from its nearest visible opener."""
    opener, visited = page.element(element.opener), {element.id}
    while opener and opener.hidden and opener.id not in visited:
        visited.add(opener.id)
        opener = page.element(opener.opener)
    if opener and not opener.hidden:
        if not links_to_other_page(opener, page):
            yield click_action(opener)
        yield point_at(opener, Action(kind="hover"))


def actions_to_activate(element: Element, page: Page) -> Iterator[Action]:
    """Yields actions that activate a link or button. Each is a fallback in case the previous one had no effect."""
    if not (element.hidden and links_to_other_page(element, page)):
        yield click_action(element)
    if links_to_other_page(element, page):
        yield navigate_action(element.href or "").model_copy(update={"target": element.target})
    elif element.hidden:
        yield from actions_to_reveal(element, page)
    else:
        yield point_at(element, Action(kind="press", value="Enter"))


def actions_to_choose(selectable: Selectable, page: Page) -> Iterator[Action]:
    """Yields actions that select an option, check a box or follow a link, as the control requires."""
    element = selectable.element
    if not selectable.is_enabled:
        return
    if selectable.option or element.role in CHECKABLE_ROLES:
        yield select_action(element, selectable.option.label) if selectable.option else checkbox_action(element)
        yield from actions_to_reveal(element, page)
    else:
        yield from actions_to_activate(element, page)
