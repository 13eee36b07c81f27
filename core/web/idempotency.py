"""Identifies what an action does to a site, so that it is approved and carried out once."""

import hashlib
import json
from urllib.parse import urlsplit

from asusual.core.execution import Step
from asusual.core.page import Action, Element, Page
from asusual.core.web.aria import PLAIN_MENU_ENTRY_ROLES
from asusual.core.web.sites import site_of


def idempotency_key(action: Action, page: Page, steps: list[Step]) -> str:
    """Two parts: the control with all that its form would send, and the thing that it is used on."""
    element = page.element(action.element)
    return f"{_digest(_control_identity(action, element, page))}-{_digest(_operand_identity(action, element, page, steps))}"


def idempotency_key_variants(key: str) -> tuple[str, str]:
    """The key, and the key as stored format 1 wrote it: the first part alone."""
    return key, key.partition("-")[0]


def item_title(element: Element | None, page: Page) -> str | None:
    return page.items[element.item].title if element and element.item is not None else None


def is_in_popup(element: Element) -> bool:
    return element.region == "dialog" or element.role in PLAIN_MENU_ENTRY_ROLES


def _control_identity(action: Action, element: Element | None, page: Page) -> object:
    form = element.form if element else None
    fields = [(e.name, e.value, e.checked) for e in page.elements if form is not None and e.form == form]
    where = None if action.kind in ("tool", "navigate") else (site_of(page.url), urlsplit(page.url).path, page.heading)
    what = action.model_dump(include={"kind", "target", "value", "arguments"})
    return [where, what, item_title(element, page), fields]


def _operand_identity(action: Action, element: Element | None, page: Page, steps: list[Step]) -> object:
    """One "Delete" button serves many things: the row that it is in, the ticked rows, or the dialog's subject."""
    if element is None:
        return None
    if element.item is not None and (href := page.items[element.item].href):
        return href  # the row's words may change with the action, as its stock does
    loose = [e for e in page.elements if e.form is None and not e.hidden and e.role != "searchbox"]
    ticked = [(e.row, e.name) for e in page.elements if e.role == "checkbox" and e.checked]
    typed = [(e.name, e.value) for e in loose if e.value and element.form is None]
    opener = None
    if is_in_popup(element):
        others = (s.action for s in reversed(steps) if s.action.kind == "click" and s.verdict.outcome != "blocked")
        opener = next((each.row for each in others if each.row and each.row != action.row), None)
    return [urlsplit(page.url).fragment, action.row, ticked, typed, opener]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
