"""Decides whether an action may run, from the control and its page. A policy can raise the ruling, never lower it."""

import re
from typing import get_args

from asusual.core.execution import Clearance
from asusual.core.fingerprint import address
from asusual.core.page import Action, Element, Page, Risk
from asusual.core.text import words
from asusual.core.vocabulary import says, terms
from asusual.nodes.deeds import BINDING, deed_at, deed_in, is_command
from asusual.nodes.money import first_price, money_in, price_for, total_on

REASONS = {
    "pay": "It pays for or orders something.",
    "send": "It sends or posts something.",
    "delete": "It deletes or cancels something.",
    "unknown": "I cannot tell what it does, and it may be hard to undo.",
}
UNREAD = "unread"
"""A script's button whose words say nothing that is known. Its surroundings decide whether to ask."""
_BY_WEIGHT = (*REASONS, "keep", UNREAD)
# A label that starts with one of these closes, unfolds or chooses something.
_HARMLESS = ("deeds.words.viewing", "page.more", "page.remove", "page.unset", "obstacle.dismiss")
_RISKS: dict[str | None, Risk] = {risk: risk for risk in get_args(Risk)}
_TYPED = ("textbox", "searchbox", "combobox", "spinbutton")
_CHOSEN = ("checkbox", "radio", "switch", "option", "tab", "slider", "listbox")
_SCHEME = re.compile(r"\s*([a-z][a-z+.-]*):(?!\d+(?:/|$))", re.IGNORECASE)
HEADING_CHARS = 12  # a shorter title, such as "Pay", may be the label's own verb


class RuleGuard:
    """Asks before paying, ordering, sending, posting and deleting, and before what it cannot read but may do so."""

    async def assess(self, action: Action, page: Page) -> Clearance:
        if action.kind == "tool":
            return Clearance(ruling="ask", changes_state=True, reason=f"The tool {action.value} may change something.")
        if action.kind == "navigate" and not _is_web(action.value or ""):
            return Clearance(ruling="deny", reason="Only http and https addresses may be opened.")
        element = page.element(action.element)
        deed = _deed_of(action, element, page)
        if action.risk in BINDING and deed not in BINDING:
            deed = action.risk
        if deed == UNREAD and _may_bind(element, page):
            deed = "unknown"
        if deed not in REASONS:
            changes_state = deed == "keep" or action.accept_dialog is not None
            return Clearance(changes_state=changes_state, risk="unknown" if deed == UNREAD else _RISKS.get(deed))
        amount = price_for(element, page) if deed in ("pay", "unknown") else None
        amount = amount or (first_price(page) if deed == "pay" else None)
        return Clearance(ruling="ask", changes_state=True, amount=amount, risk=_RISKS[deed], reason=REASONS[deed])


def _may_bind(element: Element | None, page: Page) -> bool:
    """Whether an unread control stands where one would pay, confirm, or act on many things at once."""
    if element is None:  # a key, pressed wherever the focus is
        return total_on(page) is not None
    name = words(element.name)
    if element.checked is not None or element.current or element.container or element.column == element.name:
        return False
    if money_in(element.name):
        return True
    is_symbol = bool(element.name) and not any(letter.isalpha() for letter in element.name)
    starts_harmless = any(name[: len(words(each))] == words(each) for table in _HARMLESS for each in terms(table))
    opens_item = any(item.element == element.id for item in page.items)
    if is_symbol or starts_harmless or element.region in ("nav", "header", "search") or opens_item:
        return False
    confirms = len(name) > 1 and deed_in(element.name) == "agree"
    ticked_rows = {
        e.row for e in page.elements if e.role == "checkbox" and e.checked and e.row and not _is_on_filter(e)
    }
    is_bulk = "all" in name[1:] or len(ticked_rows) > 1
    return confirms or is_bulk or price_for(element, page) is not None or any(map(_is_payment, page.elements))


def _is_web(url: str) -> bool:
    scheme = _SCHEME.match(url)
    return not scheme or scheme[1].lower() in ("http", "https") or url == "about:blank"


def _deed_of(action: Action, element: Element | None, page: Page) -> str | None:
    value = action.value or ""
    if action.kind == "navigate":
        return deed_at(value)
    if action.kind == "press":
        return _keystroke(value, element, page)
    if element is None or action.kind in ("hover", "scroll", "wait", "back", "read", "edit"):
        return None
    if action.kind == "drag":
        # Dropping a thing on "Trash" deletes it. Elsewhere it is only moved.
        target = page.element(action.onto)
        return "delete" if target and deed_in(_label(target, page)) == "delete" else None
    if action.kind == "upload":
        # With no form to submit later, a page sends the file as soon as it is chosen.
        return "send" if element.form is None else None
    if action.kind == "type" and element.role in _TYPED:
        return _entered(element, page) if action.submit or ("\n" in value and not _is_long_text(element)) else None
    if action.kind == "select" and is_command(value) and deed_in(value) == "delete":
        return "delete"
    # Typing into, ticking or choosing from anything else begins with a click on it.
    return _pressed(element, page)


def _keystroke(key: str, element: Element | None, page: Page) -> str | None:
    enter, space = (bool(re.search(pattern, key, re.IGNORECASE)) for pattern in (r"enter|return|[\r\n]", r"space|^ $"))
    if not (enter or space):
        return None
    focused = [element] if element else [each for each in page.elements if each.focused]
    # Where the focus is not known, the key might land on anything.
    deeds = {
        _entered(each, page) if enter and each.role in (*_TYPED, *_CHOSEN) else _pressed(each, page)
        for each in focused or [each for each in page.elements if each.role != "link"]
    }
    return next((deed for deed in _BY_WEIGHT if deed in deeds), None)


def _entered(field: Element, page: Page) -> str | None:
    """Enter in a field presses its form's first submit button."""
    buttons = [each for each in _form_of(field, page) if each.role == "button"]
    submit = next((each for each in buttons if each.input_type != "button"), buttons[0] if buttons else None)
    deed = _pressed(submit, page) if submit else _by_form(field, page)
    if _is_search(field):
        return None if deed in ("unknown", UNREAD) else deed
    return "send" if deed in (None, UNREAD) and _is_message(field) else deed


def _pressed(element: Element, page: Page) -> str | None:
    if element.role in _TYPED:
        return None
    label = _label(element, page)
    deed = deed_in(label)
    if deed in BINDING and _is_named_by_data(element, page):
        deed = deed_in(f"for {label}")  # no longer the first word, "Rent" or "Post" is a noun
    if element.role in _CHOSEN:
        return "keep" if deed == "keep" and element.role in ("checkbox", "switch") else None
    if _leads_elsewhere(element, page):
        return _followed(element, label, deed, page)
    if not _submits(element) and (element.expanded is not None or label.rstrip().endswith("?")):
        return "keep" if deed == "keep" and says(label, "deeds.words.adding") else None
    return _pushed(element, label, deed, page)


def _is_named_by_data(element: Element, page: Page) -> bool:
    """A column's header, or an autocomplete's entry that goes on from what is being typed."""
    if _submits(element) or money_in(element.name):
        return False
    if element.column is not None and element.item is None:
        return words(element.name) == words(element.column)
    typed = next((words(each.value or "") for each in page.elements if each.focused and each.role in _TYPED), ())
    name = words(element.name)
    completes = len(typed) > 1 and name[: len(typed)] == typed and len(name) > len(typed) + 1
    return completes and not any(each.value and (_is_message(each) or _is_payment(each)) for each in page.elements)


def _followed(link: Element, label: str, deed: str | None, page: Page) -> str | None:
    """Most links only lead somewhere, whatever their words: a headline, or "Reply" that opens a form."""
    if by_address := deed_at(link.href or ""):
        return by_address
    if any(item.element == link.id for item in page.items):
        return None
    if deed == "keep":
        return "keep" if says(label, "deeds.words.adding") else None
    terse = len(words(label)) <= 3 and is_command(label)
    return deed if terse and deed in ("pay", "delete") and link.region not in ("nav", "footer") else None


def _pushed(button: Element, label: str, deed: str | None, page: Page) -> str | None:
    if deed == "remove" or (deed == "delete" and not words(button.name) and _is_on_filter(button)):
        return _removed(button, label, page)
    if deed in BINDING:
        return deed
    if deed == "cancel" and len(words(label)) > 1:  # on its own it only closes a dialog
        return "delete"
    form = _form_of(button, page)
    if deed == "keep":
        return _kept(button, label, form)
    if any(map(_is_payment, form)) and (_submits(button) or deed != "look"):
        return "pay"
    if deed is None and says(label, "deeds.words.updating") and deed_in(page.heading) == "keep":
        return "keep"
    if _submits(button) and (command := _chosen_command(form)):
        return chosen if (chosen := deed_in(command)) in (*BINDING, "keep") else "unknown"
    if deed == "look":
        # Even "Go" sends what was written beside it.
        return "send" if _submits(button) and any(_is_message(each) and each.value for each in form) else None
    if deed == "onward" and any(each.role in (*_TYPED, "radio") for each in form):
        return None  # one page of a longer form
    if deed in ("agree", "onward") and (asked := _question_put(button, page)):
        return asked
    if deed == "agree" and _hands_in_details(button, page):
        return "send"
    return _by_form(button, page)


def _chosen_command(form: list[Element]) -> str | None:
    """What a list's menu of actions will do to the ticked rows."""
    menus = (each for each in form if says(each.name, "habit.action_controls"))
    return next((option.label for menu in menus for option in menu.options if option.selected and option.value), None)


def _hands_in_details(button: Element, page: Page) -> bool:
    """Scripts send forms that have no method, and fields that have no form."""
    fields = [each for each in page.elements if each.form == button.form and each.role in _TYPED]
    personal = any(each.value and (each.input_type in ("email", "tel") or _is_message(each)) for each in fields)
    return personal and not _signs_in(fields)


def _signs_in(fields: list[Element]) -> bool:
    return len(fields) <= 2 and sum(field.input_type == "password" for field in fields) == 1


def _kept(button: Element, label: str, form: list[Element]) -> str | None:
    if says(label, "deeds.words.adding"):
        return "keep"
    if says(label, "keep.places.follow"):
        if money_in(label) or any(map(_is_payment, form)):
            return "pay"
        return "send" if any(each.input_type == "email" for each in form) else "keep"
    shows = says(label, "deeds.words.viewing") or button.region in ("nav", "header")
    return None if shows and not _submits(button) else "keep"


def _removed(button: Element, label: str, page: Page) -> str | None:
    if _is_on_filter(button):
        return None
    return "keep" if "keep" in (deed_in(re.sub(r"^\W*\w+", "", label)), deed_in(page.heading)) else "delete"


def _is_on_filter(button: Element) -> bool:
    return says(f"{button.name} {button.group or ''} {button.hint}", "deeds.words.filters")


def _question_put(button: Element, page: Page) -> str | None:
    """What a bare "Yes" or "Continue" agrees to."""
    questions = re.findall(r"[^.!?\n]{1,200}\?", page.text) if button.region == "dialog" else []
    for text in (button.group or "", *questions, "" if button.region == "dialog" else page.heading):
        if (deed := deed_in(text)) in (*BINDING, "remove"):
            return "delete" if deed == "remove" else deed
    return "pay" if total_on(page) and button.region != "dialog" else None


def _by_form(element: Element, page: Page) -> str | None:
    """For a control whose own words say nothing: judges by what its form holds."""
    fields = [each for each in _form_of(element, page) if each.role in _TYPED]
    if any(map(_is_payment, fields)):
        return "pay"
    if any(_is_message(field) and field.value for field in fields):
        return "send"
    searches = bool(fields) and all(map(_is_search, fields))
    searches |= says(element.name, "page.apply") and sum(map(_is_on_filter, fields)) * 2 > len(fields)
    if _signs_in(fields) or searches or _is_on_filter(element):
        return None
    return "unknown" if _submits(element) else UNREAD


def _label(element: Element, page: Page) -> str:
    """Its name without the item's, which may hold any word; for an icon, the words of its markup."""
    label = element.name if words(element.name) else element.hint
    own = page.items[element.item].title if element.item is not None and page.items else page.heading
    if len(own) >= HEADING_CHARS and own != label and deed_in(label.replace(own, " ")):
        return label.replace(own, " ")
    return label


def _form_of(element: Element, page: Page) -> list[Element]:
    return [] if element.form is None else [each for each in page.elements if each.form == element.form]


def _leads_elsewhere(element: Element, page: Page) -> bool:
    href = element.href or ""
    if not href or not _is_web(href) or href.endswith("#"):
        return False
    return element.role == "link" or address(href) != address(page.url)


def _submits(element: Element) -> bool:
    return element.posts and element.input_type not in (None, "button", "reset")


def _described(field: Element) -> str:
    return f"{field.name} {field.hint}"


def _is_search(field: Element) -> bool:
    marked = field.role == "searchbox" or field.input_type == "search" or field.region == "search"
    return marked or not set(words(_described(field))).isdisjoint(terms("deeds.words.searching"))


def _is_long_text(field: Element) -> bool:
    return field.input_type == "textarea"


def _is_message(field: Element) -> bool:
    if field.role != "textbox" or _is_search(field):
        return False
    return _is_long_text(field) or says(_described(field), "deeds.words.message_fields")


def _is_payment(field: Element) -> bool:
    return field.role in _TYPED and says(_described(field), "deeds.words.payment_fields")
