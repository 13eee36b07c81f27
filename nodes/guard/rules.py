"""Turns an action's risk into a ruling: allow it, ask the user, or deny it."""

from typing import get_args

from asusual.core.execution import Clearance
from asusual.core.page import Action, Element, Page, Risk
from asusual.core.text.matching import split_words
from asusual.core.vocabulary import word_list
from asusual.nodes.common.prices import find_control_price, find_main_price, find_price, find_total
from asusual.nodes.guard.action_risk import UNRECOGNISED, risk_of_action
from asusual.nodes.guard.controls import (
    is_filter_control,
    is_payment_field,
    is_web_url,
)
from asusual.nodes.guard.risk_words import RISKS_NEEDING_APPROVAL, risk_of_label

APPROVAL_REASONS = {
    "pay": "It pays for or orders something.",
    "send": "It sends or posts something.",
    "delete": "It deletes or cancels something.",
    "unknown": "I cannot tell what it does, and it may be hard to undo.",
}
# A label that starts with one of these closes, unfolds or chooses something.
_HARMLESS_WORD_LISTS = (
    "risk.context.view_verbs",
    "controls.show_more",
    "controls.remove",
    "controls.placeholder",
    "obstacles.dismiss",
)
# Narrows a string to the `Risk` type.
_RISKS: dict[str | None, Risk] = {risk: risk for risk in get_args(Risk)}


class RuleGuard:
    """Asks before paying, ordering, sending, posting and deleting, and before an unrecognised control that might.

    The risk that a policy declares for its action can raise the ruling, but never lower it.
    """

    async def assess(self, action: Action, page: Page) -> Clearance:
        if action.kind == "tool":
            return Clearance(ruling="ask", changes_state=True, reason=f"The tool {action.value} may change something.")
        if action.kind == "navigate" and not is_web_url(action.value or ""):
            return Clearance(ruling="deny", reason="Only http and https addresses may be opened.")
        element = page.element(action.element)
        risk = risk_of_action(action, element, page)
        if action.risk in RISKS_NEEDING_APPROVAL and risk not in RISKS_NEEDING_APPROVAL:
            risk = action.risk
        if risk == UNRECOGNISED and _may_need_approval(element, page):
            risk = "unknown"
        if risk not in APPROVAL_REASONS:
            changes_state = risk == "keep" or action.accept_dialog is not None
            return Clearance(changes_state=changes_state, risk="unknown" if risk == UNRECOGNISED else _RISKS.get(risk))
        amount = find_control_price(element, page) if risk in ("pay", "unknown") else None
        if risk == "pay" and not amount:
            amount = find_main_price(page)
        return Clearance(
            ruling="ask", changes_state=True, amount=amount, risk=_RISKS[risk], reason=APPROVAL_REASONS[risk]
        )


def _may_need_approval(element: Element | None, page: Page) -> bool:
    """Returns whether an unrecognised control's surroundings suggest a payment, a confirmation or a bulk action."""
    if element is None:  # a key that is pressed wherever the focus is
        return find_total(page) is not None
    if element.checked is not None or element.current or element.container or element.column == element.name:
        return False
    if find_price(element.name):
        return True
    if _looks_harmless(element, page):
        return False
    words = split_words(element.name)
    confirms = len(words) > 1 and risk_of_label(element.name) == "agree"
    checked_rows = {
        e.row for e in page.elements if e.role == "checkbox" and e.checked and e.row and not is_filter_control(e)
    }
    is_bulk = "all" in words[1:] or len(checked_rows) > 1
    return (
        confirms
        or is_bulk
        or find_control_price(element, page) is not None
        or any(map(is_payment_field, page.elements))
    )


def _looks_harmless(element: Element, page: Page) -> bool:
    """Returns True for a symbol, a label such as "Show more", a navigation control, and one that opens an item."""
    words = split_words(element.name)
    is_symbol = bool(element.name) and not any(char.isalpha() for char in element.name)
    harmless_starts = (split_words(phrase) for table in _HARMLESS_WORD_LISTS for phrase in word_list(table))
    starts_harmless = any(words[: len(start)] == start for start in harmless_starts)
    opens_item = any(item.element == element.id for item in page.items)
    return is_symbol or starts_harmless or element.region in ("nav", "header", "search") or opens_item
