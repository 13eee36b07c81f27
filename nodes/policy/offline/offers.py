"""A page's controls as the choices that they offer, whatever the widget."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urldefrag

from asusual.core.constraints import Constraint
from asusual.core.habits import Via
from asusual.core.page import Element, Option, Page
from asusual.core.text import stems
from asusual.core.vocabulary import says
from asusual.memory.urls.write import carries
from asusual.nodes.policy.offline.labels import bare, roots, same

# A header's accessible name often goes on to say what a click would do.
_SORT_HINT = re.compile(r"\s*:.*sort.*|[▲▼△▽↑↓⬆⬇]", re.IGNORECASE)
FIELD_ROLES = ("textbox", "searchbox", "spinbutton", "combobox", "slider")
TICK_ROLES = ("checkbox", "radio", "switch", "menuitemcheckbox", "menuitemradio")
LIST_KINDS = ("attribute", "filter", "mode", "location", "sort")


class Offer(NamedTuple):
    """One thing that can be chosen: a link, a button, a tick box, or one option of a select."""

    element: Element
    option: Option | None = None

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
        return column_of(self.element)

    @property
    def chosen(self) -> bool:
        return self.option.selected if self.option else bool(self.element.checked or self.element.current)

    @property
    def has_state(self) -> bool:
        """Whether not being marked as chosen proves that it is not."""
        return self.option is not None or (self.element.role in TICK_ROLES and self.element.checked is not None)

    @property
    def usable(self) -> bool:
        return not (self.element.disabled or (self.option and self.option.disabled))

    def is_remembered(self, via: Via | None) -> bool:
        if via is None:
            return False
        if self.option:
            named = bool(via.option and same(self.label, via.option))
            return named and (not via.name or same(self.element.name, via.name))
        grouped = not (via.group and self.element.group) or same(self.element.group, via.group)
        return bool(via.name and not via.option and grouped and same(self.label, bare(via.name)))


def offers(page: Page) -> Iterator[Offer]:
    for element in page.elements:
        if element.options:
            yield from (Offer(element, option) for option in element.options)
        elif not is_field(element):
            yield Offer(element)


def is_field(element: Element) -> bool:
    """Whether text can be typed into it."""
    typed = element.role != "combobox" or element.input_type not in (None, "custom")
    return element.role in FIELD_ROLES and typed and not element.options


def column_of(element: Element) -> str | None:
    """The column whose header it is. A field in a header filters the column, and does not sort it."""
    heads = element.column is not None and element.item is None and not (is_field(element) or element.options)
    heads &= same(element.name, element.column or "") or not says(element.name, "page.narrowing")
    return _SORT_HINT.sub("", element.column or element.name) if heads and element.role not in TICK_ROLES else None


def fields(page: Page) -> list[Element]:
    return [e for e in page.elements if is_field(e) and not (e.disabled or e.readonly) and e.input_type != "password"]


def wording(element: Element) -> str:
    return f"{element.name} | {element.group or ''} | {element.column or ''} | {element.hint}"


def leads_away(element: Element, page: Page) -> bool:
    """Whether it is a link to another address, and not a script's hook."""
    href = element.href or ""
    target, fragment = urldefrag(href)
    moves = target != urldefrag(page.url).url or (fragment.startswith(("/", "!")) and href != page.url)
    return href.startswith("http") and moves


def carried(url: str, constraint: Constraint) -> bool:
    """Whether the address holds the choice as the site is known to spell it."""
    via = constraint.via
    return bool(via and via.param and carries(url, via))


def apply_button(page: Page, control: Element) -> Element | None:
    """The button that sends what was entered in a control, if it needs one."""
    buttons = [e for e in page.elements if e.role == "button" and not (e.disabled or e.hidden) and e.item is None]
    if control.form is not None:
        near = [e for e in buttons if e.form == control.form]
    else:
        near = [e for e in buttons if e.form is None and (e.group, e.region) == (control.group, control.region)]
    named = [e for e in near if says(e.name, "page.apply") and not says(e.name, "page.more")]
    fitting = named or [e for e in near if e.input_type == "submit" and e.form is not None and not e.posts]
    fitting = [e for e in fitting if not (says(e.name, "page.remove") or says(e.name, "page.opening") or e.column)]
    order = {element.id: index for index, element in enumerate(page.elements)}
    return next((e for e in fitting if order[e.id] > order[control.id]), fitting[0] if fitting else None)


def suggestion(typed: str, page: Page) -> Element | None:
    """The autocomplete's entry that is most nearly the text itself; among equals, the site's first."""
    wanted = stems(typed)
    offered = [e for e in page.elements if wanted and _is_suggestion(e, page) and roots(typed) <= roots(e.name)]

    def distance(element: Element) -> tuple[bool, ...]:
        name = stems(element.name)
        return element.role != "option", name != wanted, name[: len(wanted)] != wanted

    return min(offered, key=distance, default=None)


def _is_suggestion(element: Element, page: Page) -> bool:
    if element.hidden or is_field(element) or element.posts:
        return False
    if element.role in ("option", "menuitem") or says(element.hint, "page.suggestion"):
        return True
    in_row = element.item is not None and bool(page.items[element.item].cells)
    plain = element.role == "button" and not (element.current or in_row or leads_away(element, page))
    return plain and not says(f"{element.name} {element.hint}", "page.remove") and "×" not in element.name
