"""The actions that work one control."""

from collections.abc import Iterator

from asusual.core.page import Action, Element, Expectation, Page
from asusual.nodes.policy.offline.controls.choices import CHECKABLE_ROLES, Selectable, links_to_other_page

_MAX_WAIT_SECONDS = "1.5"
"""A wait ends at the first change, so only a page that has nothing more to show takes this long."""


def wait_action() -> Action:
    return Action(kind="wait", value=_MAX_WAIT_SECONDS, expect=Expectation(kind="nothing"))


def click_action(element: Element) -> Action:
    return Action(kind="click", element=element.id, target=element.target)


def navigate_action(url: str) -> Action:
    return Action(kind="navigate", value=url, expect=Expectation(kind="nothing"))


def type_action(field: Element, text: str, *, submit: bool = False) -> Action:
    expect = Expectation(kind="value", value=text)
    return Action(kind="type", element=field.id, target=field.target, value=text, submit=submit, expect=expect)


def select_action(element: Element, label: str) -> Action:
    expect = Expectation(kind="value", value=label)
    return Action(kind="select", element=element.id, target=element.target, value=label, expect=expect)


def checkbox_action(element: Element, on: bool = True) -> Action:
    expect = Expectation(kind="checked" if on else "unchecked")
    return Action(kind="check" if on else "uncheck", element=element.id, target=element.target, expect=expect)


def actions_to_reveal(element: Element, page: Page) -> Iterator[Action]:
    """Ways to bring a control out of its closed menu, outermost menu first."""
    opener, passed = page.element(element.opener), {element.id}
    while opener and opener.hidden and opener.id not in passed:
        passed.add(opener.id)
        opener = page.element(opener.opener)
    if opener and not opener.hidden:
        if not links_to_other_page(opener, page):
            yield click_action(opener)
        yield Action(kind="hover", element=opener.id, target=opener.target)


def actions_to_activate(element: Element, page: Page) -> Iterator[Action]:
    """Ways to set off a link or button, each for when the one before had no effect."""
    if not (element.hidden and links_to_other_page(element, page)):
        yield click_action(element)
    if links_to_other_page(element, page):
        yield navigate_action(element.href or "").model_copy(update={"target": element.target})
    elif element.hidden:
        yield from actions_to_reveal(element, page)
    else:
        yield Action(kind="press", element=element.id, target=element.target, value="Enter")


def actions_to_choose(offer: Selectable, page: Page) -> Iterator[Action]:
    """Ways to choose what a control offers."""
    element = offer.element
    if not offer.is_enabled:
        return
    if offer.option or element.role in CHECKABLE_ROLES:
        yield select_action(element, offer.option.label) if offer.option else checkbox_action(element)
        yield from actions_to_reveal(element, page)
    else:
        yield from actions_to_activate(element, page)
