"""Works out the risk of an action from its control, the control's form and the page."""

import re

from asusual.core.page import Action, Element, Page
from asusual.core.text.matching import split_words
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.web.aria import FIELD_ROLES, TOGGLE_ROLES
from asusual.nodes.common.prices import find_price, find_total
from asusual.nodes.guard.controls import (
    form_controls,
    is_filter_control,
    is_message_field,
    is_named_by_data,
    is_payment_field,
    is_search_field,
    is_sign_in_form,
    is_textarea,
    label_without_title,
    links_to_other_page,
    selected_bulk_action,
    submits_personal_details,
    submits_post_form,
)
from asusual.nodes.guard.risk_words import RISKS_NEEDING_APPROVAL, is_imperative, risk_of_label, risk_of_url

UNRECOGNISED = "unread"
"""The risk of a scripted button whose label is not in the vocabulary. Its surroundings decide whether to ask."""
_RISKS_BY_SEVERITY = ("pay", "send", "delete", "unknown", "keep", UNRECOGNISED)
_CHOICE_ROLES = (*TOGGLE_ROLES, "option", "tab", "slider", "listbox")
MAX_LINK_COMMAND_WORDS = 3  # a longer link is a headline


def risk_of_action(action: Action, element: Element | None, page: Page) -> str | None:
    """Returns "pay", "send", "delete", "unknown", "keep" or `UNRECOGNISED`, or None if the action is harmless."""
    value = action.value or ""
    if action.kind == "navigate":
        return risk_of_url(value)
    if action.kind == "press":
        return _risk_of_key_press(value, element, page)
    if element is None or action.kind in ("hover", "scroll", "wait", "back", "read", "edit"):
        return None
    if action.kind == "drag":
        # Dropping a thing on "Trash" deletes it. Elsewhere it is only moved.
        target = page.element(action.onto)
        return "delete" if target and risk_of_label(label_without_title(target, page)) == "delete" else None
    if action.kind == "upload":
        # With no form to submit later, a page sends the file as soon as it is chosen.
        return "send" if element.form is None else None
    if action.kind == "type" and element.role in FIELD_ROLES:
        presses_enter = action.submit or ("\n" in value and not is_textarea(element))
        return _risk_of_enter(element, page) if presses_enter else None
    if action.kind == "select" and is_imperative(value) and risk_of_label(value) == "delete":
        return "delete"
    # Typing into, checking or choosing from anything else begins with a click on it.
    return _risk_of_click(element, page)


def _risk_of_key_press(key: str, element: Element | None, page: Page) -> str | None:
    """Returns the most severe risk among the controls that Enter or Space could activate."""
    is_enter = bool(re.search(r"enter|return|[\r\n]", key, re.IGNORECASE))
    is_space = bool(re.search(r"space|^ $", key, re.IGNORECASE))
    if not (is_enter or is_space):
        return None
    targets = [element] if element else [control for control in page.elements if control.focused]
    if not targets:
        # The focus is not known, so the key might reach any control.
        targets = [control for control in page.elements if control.role != "link"]
    risks = set()
    for target in targets:
        if is_enter and target.role in (*FIELD_ROLES, *_CHOICE_ROLES):
            risks.add(_risk_of_enter(target, page))
        else:
            risks.add(_risk_of_click(target, page))
    return next((risk for risk in _RISKS_BY_SEVERITY if risk in risks), None)


def _risk_of_enter(field: Element, page: Page) -> str | None:
    """Returns the risk of pressing Enter in a field, which activates its form's first submit button."""
    buttons = [control for control in form_controls(field, page) if control.role == "button"]
    submit = next((control for control in buttons if control.input_type != "button"), buttons[0] if buttons else None)
    risk = _risk_of_click(submit, page) if submit else _risk_of_form(field, page)
    if is_search_field(field):
        return None if risk in ("unknown", UNRECOGNISED) else risk
    return "send" if risk in (None, UNRECOGNISED) and is_message_field(field) else risk


def _risk_of_click(element: Element, page: Page) -> str | None:
    if element.role in FIELD_ROLES:
        return None
    label = label_without_title(element, page)
    risk = risk_of_label(label)
    if risk in RISKS_NEEDING_APPROVAL and is_named_by_data(element, page):
        risk = risk_of_label(f"for {label}")  # "Rent" and "Post" count as verbs only as the first word
    if element.role in _CHOICE_ROLES:
        return "keep" if risk == "keep" and element.role in ("checkbox", "switch") else None
    if links_to_other_page(element, page):
        return _risk_of_link(element, label, risk, page)
    # A control that expands something, or is a question such as "Delete your account?", only reveals more.
    if not submits_post_form(element) and (element.expanded is not None or label.rstrip().endswith("?")):
        return "keep" if risk == "keep" and contains_listed_phrase(label, "risk.context.add_verbs") else None
    return _risk_of_button(element, label, risk, page)


def _risk_of_link(link: Element, label: str, risk: str | None, page: Page) -> str | None:
    """Returns the risk of following a link. Most have none, whatever their words: "Reply" only opens a form."""
    if url_risk := risk_of_url(link.href or ""):
        return url_risk
    if any(item.element == link.id for item in page.items):
        return None
    if risk == "keep":
        return "keep" if contains_listed_phrase(label, "risk.context.add_verbs") else None
    is_command = len(split_words(label)) <= MAX_LINK_COMMAND_WORDS and is_imperative(label)
    return risk if is_command and risk in ("pay", "delete") and link.region not in ("nav", "footer") else None


def _risk_of_button(button: Element, label: str, risk: str | None, page: Page) -> str | None:
    """Refines `risk`, which was read from the label alone, by the button's form and page."""
    if risk == "remove" or (risk == "delete" and not split_words(button.name) and is_filter_control(button)):
        return _risk_of_remove_button(button, label, page)
    if risk in RISKS_NEEDING_APPROVAL:
        return risk
    if risk == "cancel" and len(split_words(label)) > 1:  # on its own it only closes a dialog
        return "delete"
    form = form_controls(button, page)
    if risk == "keep":
        return _risk_of_keep_button(button, label, form)
    if any(map(is_payment_field, form)) and (submits_post_form(button) or risk != "look"):
        return "pay"
    if (
        risk is None
        and contains_listed_phrase(label, "risk.context.update_verbs")
        and risk_of_label(page.heading) == "keep"
    ):
        return "keep"
    if submits_post_form(button) and (command := selected_bulk_action(form)):
        command_risk = risk_of_label(command)
        return command_risk if command_risk in (*RISKS_NEEDING_APPROVAL, "keep") else "unknown"
    if risk == "look":
        # Even "Go" sends what was written beside it.
        has_message = any(is_message_field(control) and control.value for control in form)
        return "send" if submits_post_form(button) and has_message else None
    if risk == "onward" and any(control.role in (*FIELD_ROLES, "radio") for control in form):
        return None  # one page of a longer form
    if risk in ("agree", "onward") and (confirmed_risk := _risk_of_confirmation(button, page)):
        return confirmed_risk
    if risk == "agree" and submits_personal_details(button, page):
        return "send"
    return _risk_of_form(button, page)


def _risk_of_keep_button(button: Element, label: str, form: list[Element]) -> str | None:
    """Returns the risk of a button that names a cart or a list, or subscribes, which may cost money or send an email
    address.
    """
    if contains_listed_phrase(label, "risk.context.add_verbs"):
        return "keep"
    if contains_listed_phrase(label, "keep.destinations.follow"):
        if find_price(label) or any(map(is_payment_field, form)):
            return "pay"
        return "send" if any(control.input_type == "email" for control in form) else "keep"
    only_shows = contains_listed_phrase(label, "risk.context.view_verbs") or button.region in ("nav", "header")
    return None if only_shows and not submits_post_form(button) else "keep"


def _risk_of_remove_button(button: Element, label: str, page: Page) -> str | None:
    """Returns None for removing a filter, "keep" for removing from a cart or the like, and otherwise "delete"."""
    if is_filter_control(button):
        return None
    after_first_word = re.sub(r"^\W*\w+", "", label)
    return "keep" if "keep" in (risk_of_label(after_first_word), risk_of_label(page.heading)) else "delete"


def _risk_of_confirmation(button: Element, page: Page) -> str | None:
    """Returns the risk of what a bare "Yes" or "Continue" agrees to, from its dialog's question or its page."""
    questions = re.findall(r"[^.!?\n]{1,200}\?", page.text) if button.region == "dialog" else []
    for text in (button.group or "", *questions, "" if button.region == "dialog" else page.heading):
        if (risk := risk_of_label(text)) in (*RISKS_NEEDING_APPROVAL, "remove"):
            return "delete" if risk == "remove" else risk
    return "pay" if find_total(page) and button.region != "dialog" else None


def _risk_of_form(element: Element, page: Page) -> str | None:
    """Judges a control by the fields of its form, for when its label says nothing."""
    fields = [control for control in form_controls(element, page) if control.role in FIELD_ROLES]
    if any(map(is_payment_field, fields)):
        return "pay"
    if any(is_message_field(field) and field.value for field in fields):
        return "send"
    is_search = bool(fields) and all(map(is_search_field, fields))
    is_mostly_filters = sum(map(is_filter_control, fields)) * 2 > len(fields)
    applies_filters = contains_listed_phrase(element.name, "controls.apply") and is_mostly_filters
    if is_sign_in_form(fields) or is_search or applies_filters or is_filter_control(element):
        return None
    return "unknown" if submits_post_form(element) else UNRECOGNISED
