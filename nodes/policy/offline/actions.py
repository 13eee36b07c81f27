"""The actions that work one control."""

from collections.abc import Iterator

from asusual.core.page import Action, Element, Expectation, Page
from asusual.nodes.policy.offline.offers import TICK_ROLES, Offer, leads_away

_PATIENCE_S = "1.5"
"""A wait ends at the first change, so only a page that has nothing more to show takes this long."""


def pause() -> Action:
    return Action(kind="wait", value=_PATIENCE_S, expect=Expectation(kind="nothing"))


def click(element: Element) -> Action:
    return Action(kind="click", element=element.id, target=element.target)


def go(url: str) -> Action:
    return Action(kind="navigate", value=url, expect=Expectation(kind="nothing"))


def write(field: Element, text: str, *, submit: bool = False) -> Action:
    expect = Expectation(kind="value", value=text)
    return Action(kind="type", element=field.id, target=field.target, value=text, submit=submit, expect=expect)


def select(element: Element, label: str) -> Action:
    expect = Expectation(kind="value", value=label)
    return Action(kind="select", element=element.id, target=element.target, value=label, expect=expect)


def tick(element: Element, on: bool = True) -> Action:
    expect = Expectation(kind="checked" if on else "unchecked")
    return Action(kind="check" if on else "uncheck", element=element.id, target=element.target, expect=expect)


def reveal(element: Element, page: Page) -> Iterator[Action]:
    """Ways to bring a control out of its closed menu, outermost menu first."""
    opener, passed = page.element(element.opener), {element.id}
    while opener and opener.hidden and opener.id not in passed:
        passed.add(opener.id)
        opener = page.element(opener.opener)
    if opener and not opener.hidden:
        if not leads_away(opener, page):
            yield click(opener)
        yield Action(kind="hover", element=opener.id, target=opener.target)


def press(element: Element, page: Page) -> Iterator[Action]:
    """Ways to set off a link or button, each for when the one before had no effect."""
    if not (element.hidden and leads_away(element, page)):
        yield click(element)
    if leads_away(element, page):
        yield go(element.href or "").model_copy(update={"target": element.target})
    elif element.hidden:
        yield from reveal(element, page)
    else:
        yield Action(kind="press", element=element.id, target=element.target, value="Enter")


def take(offer: Offer, page: Page) -> Iterator[Action]:
    """Ways to choose what a control offers."""
    element = offer.element
    if not offer.usable:
        return
    if offer.option or element.role in TICK_ROLES:
        yield select(element, offer.option.label) if offer.option else tick(element)
        yield from reveal(element, page)
    else:
        yield from press(element, page)
