"""A page's controls as the choices that they offer, whatever the widget."""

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

# A header's accessible name often goes on to say what a click would do.
_SORT_HINT = re.compile(r"\s*:.*sort.*|[▲▼△▽↑↓⬆⬇]", re.IGNORECASE)
REFINEMENT_KINDS = ("attribute", "filter", "mode", "location", "sort")


class Selectable(NamedTuple):
    """One thing that can be chosen: a link, a button, a tick box, or one option of a select."""

    element: Element
    option: SelectOption | None = None

    @property
    def label(self) -> str:
        return self.option.label if self.option else self.element.name

    @property
    def context(self) -> str:
        """The words around it that say what it chooses."""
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
        """Whether not being marked as chosen proves that it is not."""
        return self.option is not None or (self.element.role in CHECKABLE_ROLES and self.element.checked is not None)

    @property
    def is_enabled(self) -> bool:
        return not (self.element.disabled or (self.option and self.option.disabled))

    def is_remembered(self, via: Via | None) -> bool:
        if via is None:
            return False
        if self.option:
            named = bool(via.option and label_matches_exactly(self.label, via.option))
            return named and (not via.name or label_matches_exactly(self.element.name, via.name))
        grouped = not (via.group and self.element.group) or label_matches_exactly(self.element.group, via.group)
        return bool(
            via.name
            and not via.option
            and grouped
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
    typed = element.role != "combobox" or element.input_type not in (None, "custom")
    return element.role in VALUE_ROLES and typed and not element.options


def header_column_of(element: Element) -> str | None:
    """The column whose header it is. A field in a header filters the column, and does not sort it."""
    heads = element.column is not None and element.item is None and not (is_text_field(element) or element.options)
    heads &= label_matches_exactly(element.name, element.column or "") or not contains_listed_phrase(
        element.name, "controls.filter"
    )
    return _SORT_HINT.sub("", element.column or element.name) if heads and element.role not in CHECKABLE_ROLES else None


def editable_fields(page: Page) -> list[Element]:
    return [
        e for e in page.elements if is_text_field(e) and not (e.disabled or e.readonly) and e.input_type != "password"
    ]


def descriptive_text(element: Element) -> str:
    return f"{element.name} | {element.group or ''} | {element.column or ''} | {element.hint}"


def links_to_other_page(element: Element, page: Page) -> bool:
    """Whether it is a link to another address, and not a script's hook."""
    href = element.href or ""
    target, fragment = urldefrag(href)
    moves = target != urldefrag(page.url).url or (fragment.startswith(("/", "!")) and href != page.url)
    return href.startswith("http") and moves


def find_apply_button(page: Page, control: Element) -> Element | None:
    """The button that sends what was entered in a control, if it needs one."""
    buttons = [e for e in page.elements if e.role == "button" and not (e.disabled or e.hidden) and e.item is None]
    if control.form is not None:
        near = [e for e in buttons if e.form == control.form]
    else:
        near = [e for e in buttons if e.form is None and (e.group, e.region) == (control.group, control.region)]
    named = [
        e
        for e in near
        if contains_listed_phrase(e.name, "controls.apply") and not contains_listed_phrase(e.name, "controls.show_more")
    ]
    fitting = named or [e for e in near if e.input_type == "submit" and e.form is not None and not e.posts]
    fitting = [
        e
        for e in fitting
        if not (
            contains_listed_phrase(e.name, "controls.remove")
            or contains_listed_phrase(e.name, "controls.open")
            or e.column
        )
    ]
    order = {element.id: index for index, element in enumerate(page.elements)}
    return next((e for e in fitting if order[e.id] > order[control.id]), fitting[0] if fitting else None)


def find_suggestion(typed: str, page: Page) -> Element | None:
    """The autocomplete's entry that is most nearly the text itself; among equals, the site's first."""
    wanted = singular_words(typed)
    offered = [
        e for e in page.elements if wanted and _is_suggestion(e, page) and content_roots(typed) <= content_roots(e.name)
    ]

    def distance(element: Element) -> tuple[bool, ...]:
        name = singular_words(element.name)
        return element.role != "option", name != wanted, name[: len(wanted)] != wanted

    return min(offered, key=distance, default=None)


def _is_suggestion(element: Element, page: Page) -> bool:
    if element.hidden or is_text_field(element) or element.posts:
        return False
    if element.role in PLAIN_MENU_ENTRY_ROLES or contains_listed_phrase(element.hint, "controls.suggestion"):
        return True
    in_row = element.item is not None and bool(page.items[element.item].cells)
    plain = element.role == "button" and not (element.current or in_row or links_to_other_page(element, page))
    return (
        plain
        and not contains_listed_phrase(f"{element.name} {element.hint}", "controls.remove")
        and "×" not in element.name
    )
