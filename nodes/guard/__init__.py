"""Decides whether an action may run, from the control and its page. A policy can raise the ruling, never lower it."""

import re
from typing import get_args

from asusual.core.execution import Clearance
from asusual.core.page import Action, Element, Page, Risk
from asusual.core.text.matching import split_words
from asusual.core.vocabulary import contains_listed_phrase, word_list
from asusual.core.web.aria import FIELD_ROLES, TOGGLE_ROLES
from asusual.core.web.fingerprint import normalise_url
from asusual.nodes.common.prices import find_control_price, find_main_price, find_price, find_total
from asusual.nodes.guard.risk_words import RISKS_NEEDING_APPROVAL, is_imperative, risk_of_label, risk_of_url

APPROVAL_REASONS = {
    "pay": "It pays for or orders something.",
    "send": "It sends or posts something.",
    "delete": "It deletes or cancels something.",
    "unknown": "I cannot tell what it does, and it may be hard to undo.",
}
UNRECOGNISED = "unread"
"""A script's button whose words say nothing that is known. Its surroundings decide whether to ask."""
_RISKS_BY_SEVERITY = (*APPROVAL_REASONS, "keep", UNRECOGNISED)
# A label that starts with one of these closes, unfolds or chooses something.
_HARMLESS_WORD_LISTS = (
    "risk.context.view_verbs",
    "controls.show_more",
    "controls.remove",
    "controls.placeholder",
    "obstacles.dismiss",
)
_RISKS: dict[str | None, Risk] = {risk: risk for risk in get_args(Risk)}
_CHOICE_ROLES = (*TOGGLE_ROLES, "option", "tab", "slider", "listbox")
_URL_SCHEME = re.compile(r"\s*([a-z][a-z+.-]*):(?!\d+(?:/|$))", re.IGNORECASE)
MIN_TITLE_CHARS = 12  # a shorter title, such as "Pay", may be the label's own verb


class RuleGuard:
    """Asks before paying, ordering, sending, posting and deleting, and before what it cannot read but may do so."""

    async def assess(self, action: Action, page: Page) -> Clearance:
        if action.kind == "tool":
            return Clearance(ruling="ask", changes_state=True, reason=f"The tool {action.value} may change something.")
        if action.kind == "navigate" and not _is_web_url(action.value or ""):
            return Clearance(ruling="deny", reason="Only http and https addresses may be opened.")
        element = page.element(action.element)
        deed = _risk_of_action(action, element, page)
        if action.risk in RISKS_NEEDING_APPROVAL and deed not in RISKS_NEEDING_APPROVAL:
            deed = action.risk
        if deed == UNRECOGNISED and _may_need_approval(element, page):
            deed = "unknown"
        if deed not in APPROVAL_REASONS:
            changes_state = deed == "keep" or action.accept_dialog is not None
            return Clearance(changes_state=changes_state, risk="unknown" if deed == UNRECOGNISED else _RISKS.get(deed))
        amount = find_control_price(element, page) if deed in ("pay", "unknown") else None
        amount = amount or (find_main_price(page) if deed == "pay" else None)
        return Clearance(
            ruling="ask", changes_state=True, amount=amount, risk=_RISKS[deed], reason=APPROVAL_REASONS[deed]
        )


def _may_need_approval(element: Element | None, page: Page) -> bool:
    """Whether an unread control stands where one would pay, confirm, or act on many things at once."""
    if element is None:  # a key, pressed wherever the focus is
        return find_total(page) is not None
    name = split_words(element.name)
    if element.checked is not None or element.current or element.container or element.column == element.name:
        return False
    if find_price(element.name):
        return True
    is_symbol = bool(element.name) and not any(letter.isalpha() for letter in element.name)
    starts_harmless = any(
        name[: len(split_words(each))] == split_words(each)
        for table in _HARMLESS_WORD_LISTS
        for each in word_list(table)
    )
    opens_item = any(item.element == element.id for item in page.items)
    if is_symbol or starts_harmless or element.region in ("nav", "header", "search") or opens_item:
        return False
    confirms = len(name) > 1 and risk_of_label(element.name) == "agree"
    ticked_rows = {
        e.row for e in page.elements if e.role == "checkbox" and e.checked and e.row and not _is_filter_control(e)
    }
    is_bulk = "all" in name[1:] or len(ticked_rows) > 1
    return (
        confirms
        or is_bulk
        or find_control_price(element, page) is not None
        or any(map(_is_payment_field, page.elements))
    )


def _is_web_url(url: str) -> bool:
    scheme = _URL_SCHEME.match(url)
    return not scheme or scheme[1].lower() in ("http", "https") or url == "about:blank"


def _risk_of_action(action: Action, element: Element | None, page: Page) -> str | None:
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
        return "delete" if target and risk_of_label(_label_without_title(target, page)) == "delete" else None
    if action.kind == "upload":
        # With no form to submit later, a page sends the file as soon as it is chosen.
        return "send" if element.form is None else None
    if action.kind == "type" and element.role in FIELD_ROLES:
        return _risk_of_enter(element, page) if action.submit or ("\n" in value and not _is_textarea(element)) else None
    if action.kind == "select" and is_imperative(value) and risk_of_label(value) == "delete":
        return "delete"
    # Typing into, ticking or choosing from anything else begins with a click on it.
    return _risk_of_click(element, page)


def _risk_of_key_press(key: str, element: Element | None, page: Page) -> str | None:
    enter, space = (bool(re.search(pattern, key, re.IGNORECASE)) for pattern in (r"enter|return|[\r\n]", r"space|^ $"))
    if not (enter or space):
        return None
    focused = [element] if element else [each for each in page.elements if each.focused]
    # Where the focus is not known, the key might land on anything.
    deeds = {
        _risk_of_enter(each, page)
        if enter and each.role in (*FIELD_ROLES, *_CHOICE_ROLES)
        else _risk_of_click(each, page)
        for each in focused or [each for each in page.elements if each.role != "link"]
    }
    return next((deed for deed in _RISKS_BY_SEVERITY if deed in deeds), None)


def _risk_of_enter(field: Element, page: Page) -> str | None:
    """Enter in a field presses its form's first submit button."""
    buttons = [each for each in _form_controls(field, page) if each.role == "button"]
    submit = next((each for each in buttons if each.input_type != "button"), buttons[0] if buttons else None)
    deed = _risk_of_click(submit, page) if submit else _risk_of_form(field, page)
    if _is_search_field(field):
        return None if deed in ("unknown", UNRECOGNISED) else deed
    return "send" if deed in (None, UNRECOGNISED) and _is_message_field(field) else deed


def _risk_of_click(element: Element, page: Page) -> str | None:
    if element.role in FIELD_ROLES:
        return None
    label = _label_without_title(element, page)
    deed = risk_of_label(label)
    if deed in RISKS_NEEDING_APPROVAL and _is_named_by_data(element, page):
        deed = risk_of_label(f"for {label}")  # no longer the first word, "Rent" or "Post" is a noun
    if element.role in _CHOICE_ROLES:
        return "keep" if deed == "keep" and element.role in ("checkbox", "switch") else None
    if _links_to_other_page(element, page):
        return _risk_of_link(element, label, deed, page)
    if not _submits_post_form(element) and (element.expanded is not None or label.rstrip().endswith("?")):
        return "keep" if deed == "keep" and contains_listed_phrase(label, "risk.context.add_verbs") else None
    return _risk_of_button(element, label, deed, page)


def _is_named_by_data(element: Element, page: Page) -> bool:
    """A column's header, or an autocomplete's entry that goes on from what is being typed."""
    if _submits_post_form(element) or find_price(element.name):
        return False
    if element.column is not None and element.item is None:
        return split_words(element.name) == split_words(element.column)
    typed = next(
        (split_words(each.value or "") for each in page.elements if each.focused and each.role in FIELD_ROLES), ()
    )
    name = split_words(element.name)
    completes = len(typed) > 1 and name[: len(typed)] == typed and len(name) > len(typed) + 1
    return completes and not any(
        each.value and (_is_message_field(each) or _is_payment_field(each)) for each in page.elements
    )


def _risk_of_link(link: Element, label: str, deed: str | None, page: Page) -> str | None:
    """Most links only lead somewhere, whatever their words: a headline, or "Reply" that opens a form."""
    if by_address := risk_of_url(link.href or ""):
        return by_address
    if any(item.element == link.id for item in page.items):
        return None
    if deed == "keep":
        return "keep" if contains_listed_phrase(label, "risk.context.add_verbs") else None
    terse = len(split_words(label)) <= 3 and is_imperative(label)
    return deed if terse and deed in ("pay", "delete") and link.region not in ("nav", "footer") else None


def _risk_of_button(button: Element, label: str, deed: str | None, page: Page) -> str | None:
    if deed == "remove" or (deed == "delete" and not split_words(button.name) and _is_filter_control(button)):
        return _risk_of_remove_button(button, label, page)
    if deed in RISKS_NEEDING_APPROVAL:
        return deed
    if deed == "cancel" and len(split_words(label)) > 1:  # on its own it only closes a dialog
        return "delete"
    form = _form_controls(button, page)
    if deed == "keep":
        return _risk_of_keep_button(button, label, form)
    if any(map(_is_payment_field, form)) and (_submits_post_form(button) or deed != "look"):
        return "pay"
    if (
        deed is None
        and contains_listed_phrase(label, "risk.context.update_verbs")
        and risk_of_label(page.heading) == "keep"
    ):
        return "keep"
    if _submits_post_form(button) and (command := _selected_bulk_action(form)):
        return chosen if (chosen := risk_of_label(command)) in (*RISKS_NEEDING_APPROVAL, "keep") else "unknown"
    if deed == "look":
        # Even "Go" sends what was written beside it.
        return (
            "send"
            if _submits_post_form(button) and any(_is_message_field(each) and each.value for each in form)
            else None
        )
    if deed == "onward" and any(each.role in (*FIELD_ROLES, "radio") for each in form):
        return None  # one page of a longer form
    if deed in ("agree", "onward") and (asked := _risk_of_confirmation(button, page)):
        return asked
    if deed == "agree" and _submits_personal_details(button, page):
        return "send"
    return _risk_of_form(button, page)


def _selected_bulk_action(form: list[Element]) -> str | None:
    """What a list's menu of actions will do to the ticked rows."""
    menus = (each for each in form if contains_listed_phrase(each.name, "controls.bulk_actions"))
    return next((option.label for menu in menus for option in menu.options if option.selected and option.value), None)


def _submits_personal_details(button: Element, page: Page) -> bool:
    """Scripts send forms that have no method, and fields that have no form."""
    fields = [each for each in page.elements if each.form == button.form and each.role in FIELD_ROLES]
    personal = any(each.value and (each.input_type in ("email", "tel") or _is_message_field(each)) for each in fields)
    return personal and not _is_sign_in_form(fields)


def _is_sign_in_form(fields: list[Element]) -> bool:
    return len(fields) <= 2 and sum(field.input_type == "password" for field in fields) == 1


def _risk_of_keep_button(button: Element, label: str, form: list[Element]) -> str | None:
    if contains_listed_phrase(label, "risk.context.add_verbs"):
        return "keep"
    if contains_listed_phrase(label, "keep.destinations.follow"):
        if find_price(label) or any(map(_is_payment_field, form)):
            return "pay"
        return "send" if any(each.input_type == "email" for each in form) else "keep"
    shows = contains_listed_phrase(label, "risk.context.view_verbs") or button.region in ("nav", "header")
    return None if shows and not _submits_post_form(button) else "keep"


def _risk_of_remove_button(button: Element, label: str, page: Page) -> str | None:
    if _is_filter_control(button):
        return None
    return "keep" if "keep" in (risk_of_label(re.sub(r"^\W*\w+", "", label)), risk_of_label(page.heading)) else "delete"


def _is_filter_control(button: Element) -> bool:
    return contains_listed_phrase(f"{button.name} {button.group or ''} {button.hint}", "risk.context.filter_controls")


def _risk_of_confirmation(button: Element, page: Page) -> str | None:
    """What a bare "Yes" or "Continue" agrees to."""
    questions = re.findall(r"[^.!?\n]{1,200}\?", page.text) if button.region == "dialog" else []
    for text in (button.group or "", *questions, "" if button.region == "dialog" else page.heading):
        if (deed := risk_of_label(text)) in (*RISKS_NEEDING_APPROVAL, "remove"):
            return "delete" if deed == "remove" else deed
    return "pay" if find_total(page) and button.region != "dialog" else None


def _risk_of_form(element: Element, page: Page) -> str | None:
    """For a control whose own words say nothing: judges by what its form holds."""
    fields = [each for each in _form_controls(element, page) if each.role in FIELD_ROLES]
    if any(map(_is_payment_field, fields)):
        return "pay"
    if any(_is_message_field(field) and field.value for field in fields):
        return "send"
    searches = bool(fields) and all(map(_is_search_field, fields))
    searches |= contains_listed_phrase(element.name, "controls.apply") and sum(
        map(_is_filter_control, fields)
    ) * 2 > len(fields)
    if _is_sign_in_form(fields) or searches or _is_filter_control(element):
        return None
    return "unknown" if _submits_post_form(element) else UNRECOGNISED


def _label_without_title(element: Element, page: Page) -> str:
    """Its name without the item's, which may hold any word; for an icon, the words of its markup."""
    label = element.name if split_words(element.name) else element.hint
    own = page.items[element.item].title if element.item is not None and page.items else page.heading
    if len(own) >= MIN_TITLE_CHARS and own != label and risk_of_label(label.replace(own, " ")):
        return label.replace(own, " ")
    return label


def _form_controls(element: Element, page: Page) -> list[Element]:
    return [] if element.form is None else [each for each in page.elements if each.form == element.form]


def _links_to_other_page(element: Element, page: Page) -> bool:
    href = element.href or ""
    if not href or not _is_web_url(href) or href.endswith("#"):
        return False
    return element.role == "link" or normalise_url(href) != normalise_url(page.url)


def _submits_post_form(element: Element) -> bool:
    return element.posts and element.input_type not in (None, "button", "reset")


def _name_and_hint(field: Element) -> str:
    return f"{field.name} {field.hint}"


def _is_search_field(field: Element) -> bool:
    marked = field.role == "searchbox" or field.input_type == "search" or field.region == "search"
    return marked or not set(split_words(_name_and_hint(field))).isdisjoint(word_list("risk.context.search_fields"))


def _is_textarea(field: Element) -> bool:
    return field.input_type == "textarea"


def _is_message_field(field: Element) -> bool:
    if field.role != "textbox" or _is_search_field(field):
        return False
    return _is_textarea(field) or contains_listed_phrase(_name_and_hint(field), "risk.context.message_fields")


def _is_payment_field(field: Element) -> bool:
    return field.role in FIELD_ROLES and contains_listed_phrase(_name_and_hint(field), "risk.context.payment_fields")
