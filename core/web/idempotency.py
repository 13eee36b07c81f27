"""Identifies what an action does to a site, so that it is approved and carried out once.

Journals and paused runs store these keys, so what goes into a digest, and in which order, must not change. For that
reason the key lists the action's fields itself and does not follow `ActionSignature`.
"""

import hashlib
import json
from urllib.parse import urlsplit

from asusual.core.execution import Step
from asusual.core.page import Action, Element, Page
from asusual.core.web.aria import PLAIN_MENU_ENTRY_ROLES
from asusual.core.web.sites import site_of


def idempotency_key(action: Action, page: Page, steps: list[Step]) -> str:
    """Returns two digests joined by a hyphen: of the control with its form's values, and of what it is used on."""
    element = page.element(action.element)
    control = _control_identity(action, element, page)
    operand = _operand_identity(action, element, page, steps)
    return f"{_digest(control)}-{_digest(operand)}"


def idempotency_key_variants(key: str) -> tuple[str, str]:
    """Returns the key, and the key as version 1 of the stored format has it: the first digest alone."""
    return key, key.partition("-")[0]


def item_title(element: Element | None, page: Page) -> str | None:
    """Returns the title of the list item that the control belongs to, if any."""
    return page.items[element.item].title if element and element.item is not None else None


def is_in_popup(element: Element) -> bool:
    """Returns whether the control is in a dialog or a menu."""
    return element.region == "dialog" or element.role in PLAIN_MENU_ENTRY_ROLES


def _control_identity(action: Action, element: Element | None, page: Page) -> object:
    form = element.form if element else None
    fields = []
    if form is not None:
        fields = [(field.name, field.value, field.checked) for field in page.elements if field.form == form]
    location = None
    if action.kind not in ("tool", "navigate"):
        location = (site_of(page.url), urlsplit(page.url).path, page.heading)
    operation = action.model_dump(include={"kind", "target", "value", "arguments"})
    return [location, operation, item_title(element, page), fields]


def _operand_identity(action: Action, element: Element | None, page: Page, steps: list[Step]) -> object:
    """Identifies what the control acts on.

    The same "Delete" button may delete its own row, the checked rows, or the row that its dialog was opened from.
    """
    if element is None:
        return None
    if element.item is not None and (href := page.items[element.item].href):
        return href  # the row's text, such as the number in stock, may change with the action
    checked = [(box.row, box.name) for box in page.elements if box.role == "checkbox" and box.checked]
    typed = _values_outside_forms(page) if element.form is None else []
    opening_row = _row_that_opened_popup(action, steps) if is_in_popup(element) else None
    return [urlsplit(page.url).fragment, action.row, checked, typed, opening_row]


def _values_outside_forms(page: Page) -> list[tuple[str, str]]:
    return [
        (field.name, field.value)
        for field in page.elements
        if field.value and field.form is None and not field.hidden and field.role != "searchbox"
    ]


def _row_that_opened_popup(action: Action, steps: list[Step]) -> str | None:
    """Returns the row of the latest click outside the popup."""
    for step in reversed(steps):
        earlier = step.action
        if earlier.kind == "click" and step.verdict.outcome != "blocked" and earlier.row and earlier.row != action.row:
            return earlier.row
    return None


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
