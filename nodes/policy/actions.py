"""Builds the actions that the offline policy, the model policy and skill replay all take."""

from typing import Any

from asusual.core.page import Action, Element, Expectation
from asusual.core.web.locating import point_at

EXPECTATION_BY_KIND: dict[str, Any] = {"type": "value", "select": "value", "check": "checked", "uncheck": "unchecked"}
"""The `Expectation.kind` for each kind of action that sets a control's state."""

_MAX_WAIT_SECONDS = "1.5"
"""A wait ends at the first change, so only a page that has nothing more to show takes this long."""


def wait_action() -> Action:
    return Action(kind="wait", value=_MAX_WAIT_SECONDS, expect=Expectation(kind="nothing"))


def navigate_action(url: str) -> Action:
    return Action(kind="navigate", value=url, expect=Expectation(kind="nothing"))


def click_action(element: Element) -> Action:
    return point_at(element, Action(kind="click"))


def type_action(field: Element, text: str, *, submit: bool = False) -> Action:
    return point_at(field, Action(kind="type", value=text, submit=submit, expect=Expectation(kind="value", value=text)))


def select_action(element: Element, label: str) -> Action:
    return point_at(element, Action(kind="select", value=label, expect=Expectation(kind="value", value=label)))


def checkbox_action(element: Element, on: bool = True) -> Action:
    expect = Expectation(kind="checked" if on else "unchecked")
    return point_at(element, Action(kind="check" if on else "uncheck", expect=expect))


def bind_to_element(element: Element, action: Action) -> Action:
    """Returns the action pointed at the element. If it submits a POST form, it expects the site to accept that."""
    bound = point_at(element, action)
    if element.posts and (action.submit or (action.kind == "click" and element.input_type == "submit")):
        bound.expect = Expectation(kind="accepted")
    return bound
