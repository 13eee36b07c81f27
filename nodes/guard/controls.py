"""Tells what kind of control or field an element is, for judging the risk of using it."""

import re

from asusual.core.page import Element, Page
from asusual.core.text.matching import split_words
from asusual.core.vocabulary import contains_listed_phrase, word_list
from asusual.core.web.aria import FIELD_ROLES
from asusual.core.web.fingerprint import normalise_url
from asusual.nodes.common.prices import find_price
from asusual.nodes.guard.risk_words import risk_of_label

# Matches "https:" and "javascript:", but not a host with a port, such as "localhost:8000/".
_URL_SCHEME = re.compile(r"\s*([a-z][a-z+.-]*):(?!\d+(?:/|$))", re.IGNORECASE)
MIN_TITLE_CHARS = 12  # a shorter title, such as "Pay", may be the label's own verb


def is_web_url(url: str) -> bool:
    scheme = _URL_SCHEME.match(url)
    return not scheme or scheme[1].lower() in ("http", "https") or url == "about:blank"


def is_named_by_data(element: Element, page: Page) -> bool:
    """Returns whether the label is data and not a command: a column header, or an autocomplete suggestion."""
    if submits_post_form(element) or find_price(element.name):
        return False
    if element.column is not None and element.item is None:
        return split_words(element.name) == split_words(element.column)
    typed_words = next(
        (
            split_words(control.value or "")
            for control in page.elements
            if control.focused and control.role in FIELD_ROLES
        ),
        (),
    )
    label_words = split_words(element.name)
    completes_typed_text = (
        len(typed_words) > 1
        and label_words[: len(typed_words)] == typed_words
        and len(label_words) > len(typed_words) + 1
    )
    return completes_typed_text and not any(
        control.value and (is_message_field(control) or is_payment_field(control)) for control in page.elements
    )


def selected_bulk_action(form: list[Element]) -> str | None:
    """Returns the option selected in a list's menu of actions, such as "Delete selected"."""
    menus = (control for control in form if contains_listed_phrase(control.name, "controls.bulk_actions"))
    return next((option.label for menu in menus for option in menu.options if option.selected and option.value), None)


def submits_personal_details(button: Element, page: Page) -> bool:
    """Returns whether the button may send an email address, a phone number or a message, other than to sign in.

    It need not submit a POST form, since scripts also send forms with no method, and fields with no form.
    """
    fields = [control for control in page.elements if control.form == button.form and control.role in FIELD_ROLES]
    has_details = any(
        control.value and (control.input_type in ("email", "tel") or is_message_field(control)) for control in fields
    )
    return has_details and not is_sign_in_form(fields)


def is_sign_in_form(fields: list[Element]) -> bool:
    return len(fields) <= 2 and sum(field.input_type == "password" for field in fields) == 1


def is_filter_control(control: Element) -> bool:
    return contains_listed_phrase(
        f"{control.name} {control.group or ''} {control.hint}", "risk.context.filter_controls"
    )


def label_without_title(element: Element, page: Page) -> str:
    """Returns the control's name without its item's title, which may contain any word.

    For an icon with no name, the words of its markup are used.
    """
    label = element.name if split_words(element.name) else element.hint
    title = page.items[element.item].title if element.item is not None and page.items else page.heading
    if len(title) >= MIN_TITLE_CHARS and title != label and risk_of_label(label.replace(title, " ")):
        return label.replace(title, " ")
    return label


def form_controls(element: Element, page: Page) -> list[Element]:
    return [] if element.form is None else [control for control in page.elements if control.form == element.form]


def links_to_other_page(element: Element, page: Page) -> bool:
    href = element.href or ""
    if not href or not is_web_url(href) or href.endswith("#"):
        return False
    return element.role == "link" or normalise_url(href) != normalise_url(page.url)


def submits_post_form(element: Element) -> bool:
    return element.posts and element.input_type not in (None, "button", "reset")


def _name_and_hint(field: Element) -> str:
    return f"{field.name} {field.hint}"


def is_search_field(field: Element) -> bool:
    is_marked_as_search = field.role == "searchbox" or field.input_type == "search" or field.region == "search"
    return is_marked_as_search or not set(split_words(_name_and_hint(field))).isdisjoint(
        word_list("risk.context.search_fields")
    )


def is_textarea(field: Element) -> bool:
    return field.input_type == "textarea"


def is_message_field(field: Element) -> bool:
    if field.role != "textbox" or is_search_field(field):
        return False
    return is_textarea(field) or contains_listed_phrase(_name_and_hint(field), "risk.context.message_fields")


def is_payment_field(field: Element) -> bool:
    return field.role in FIELD_ROLES and contains_listed_phrase(_name_and_hint(field), "risk.context.payment_fields")
