"""Presents a page's controls as things that can be selected, whatever the kind of widget."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urldefrag

from asusual.core.habits import Via
from asusual.core.page import Element, Page, SelectOption
from asusual.core.text.labels import strip_trailing_count
from asusual.core.text.matching import singular_words
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.web.aria import CHECKABLE_ROLES, PLAIN_MENU_ENTRY_ROLES, VALUE_ROLES
from asusual.nodes.policy.offline.labels import content_roots, label_matches_exactly

# The part of a header's accessible name that is not the column: "Price: activate to sort", "Price ▲".
_SORT_HINT = re.compile(r"\s*:.*sort.*|[▲▼△▽↑↓⬆⬇]", re.IGNORECASE)
REFINEMENT_KINDS = ("attribute", "filter", "mode", "location", "sort")


class Selectable(NamedTuple):
    """One thing that can be selected: a link, a button, a checkbox, or one option of a select."""

    element: Element
    option: SelectOption | None = None

    @property
    def label(self) -> str:
        return self.option.label if self.option else self.element.name

    @property
    def context(self) -> str:
        """The surrounding text that says what it selects, such as its group's name."""
        element = self.element
        return (
            f"{element.group or ''} | {element.column or ''} | {element.name if self.option else ''} | {element.hint}"
        )

    @property
    def column(self) -> str | None:
        return header_column_of(self.element)

    @property
    def is_selected(self) -> bool:
        return self.option.selected if self.option else bool(self.element.checked or self.element.current)

    @property
    def has_state(self) -> bool:
        """Whether the control reports its state, so that `is_selected` is reliable when false."""
        return self.option is not None or (self.element.role in CHECKABLE_ROLES and self.element.checked is not None)

    @property
    def is_enabled(self) -> bool:
        return not (self.element.disabled or (self.option and self.option.disabled))

    def is_remembered(self, via: Via | None) -> bool:
        """Returns whether this is the control, and option, that the user used in their history."""
        if via is None:
            return False
        if self.option:
            has_option = bool(via.option and label_matches_exactly(self.label, via.option))
            return has_option and (not via.name or label_matches_exactly(self.element.name, via.name))
        in_group = not (via.group and self.element.group) or label_matches_exactly(self.element.group, via.group)
        return bool(
            via.name
            and not via.option
            and in_group
            and label_matches_exactly(self.label, strip_trailing_count(via.name))
        )


def selectables_on(page: Page) -> Iterator[Selectable]:
    for element in page.elements:
        if element.options:
            yield from (Selectable(element, option) for option in element.options)
        elif not is_text_field(element):
            yield Selectable(element)


def is_text_field(element: Element) -> bool:
    """Whether text can be typed into it."""
    accepts_text = element.role != "combobox" or element.input_type not in (None, "custom")
    return element.role in VALUE_ROLES and accepts_text and not element.options


def header_column_of(element: Element) -> str | None:
    """Returns the column's name if the element is a header that may sort it, and not a filter inside the header."""
    if element.column is None or element.item is not None:
        return None
    if is_text_field(element) or element.options or element.role in CHECKABLE_ROLES:
        return None
    is_column_name = label_matches_exactly(element.name, element.column)
    if not is_column_name and contains_listed_phrase(element.name, "controls.filter"):
        return None
    return _SORT_HINT.sub("", element.column or element.name)


def editable_fields(page: Page) -> list[Element]:
    return [
        e for e in page.elements if is_text_field(e) and not (e.disabled or e.readonly) and e.input_type != "password"
    ]


def descriptive_text(element: Element) -> str:
    return f"{element.name} | {element.group or ''} | {element.column or ''} | {element.hint}"


def links_to_other_page(element: Element, page: Page) -> bool:
    """Returns whether the element links to another URL. `#/route` and `#!route` count, and other fragments do not."""
    href = element.href or ""
    target, fragment = urldefrag(href)
    changes_page = target != urldefrag(page.url).url or (fragment.startswith(("/", "!")) and href != page.url)
    return href.startswith("http") and changes_page


def find_apply_button(page: Page, control: Element) -> Element | None:
    """Returns the button that submits what was entered in a control, preferring the first one after it."""
    buttons = [e for e in page.elements if e.role == "button" and not (e.disabled or e.hidden) and e.item is None]
    if control.form is not None:
        nearby = [e for e in buttons if e.form == control.form]
    else:
        nearby = [e for e in buttons if e.form is None and (e.group, e.region) == (control.group, control.region)]
    labelled = [button for button in nearby if _is_apply_label(button.name)]
    submits = [e for e in nearby if e.input_type == "submit" and e.form is not None and not e.posts]
    candidates = [button for button in labelled or submits if not _has_other_purpose(button)]
    if not candidates:
        return None
    position = {element.id: index for index, element in enumerate(page.elements)}
    return next((button for button in candidates if position[button.id] > position[control.id]), candidates[0])


def _is_apply_label(label: str) -> bool:
    return contains_listed_phrase(label, "controls.apply") and not contains_listed_phrase(label, "controls.show_more")


def _has_other_purpose(button: Element) -> bool:
    return (
        contains_listed_phrase(button.name, "controls.remove")
        or contains_listed_phrase(button.name, "controls.open")
        or bool(button.column)
    )


def find_suggestion(text: str, page: Page) -> Element | None:
    """Returns the autocomplete suggestion that is closest to the typed text. In a tie, the site's first wins."""
    wanted = singular_words(text)
    suggestions = [
        e for e in page.elements if wanted and _is_suggestion(e, page) and content_roots(text) <= content_roots(e.name)
    ]

    def distance(element: Element) -> tuple[bool, ...]:
        name = singular_words(element.name)
        return element.role != "option", name != wanted, name[: len(wanted)] != wanted

    return min(suggestions, key=distance, default=None)


def _is_suggestion(element: Element, page: Page) -> bool:
    if element.hidden or is_text_field(element) or element.posts:
        return False
    if element.role in PLAIN_MENU_ENTRY_ROLES or contains_listed_phrase(element.hint, "controls.suggestion"):
        return True
    in_row = element.item is not None and bool(page.items[element.item].cells)
    is_plain_button = element.role == "button" and not (element.current or in_row or links_to_other_page(element, page))
    return (
        is_plain_button
        and not contains_listed_phrase(f"{element.name} {element.hint}", "controls.remove")
        and "×" not in element.name
    )
