"""A control as it is written in an outline: `[number] kind name = "value" (state)`."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from asusual.core.page import Element, Page
from asusual.core.text.matching import singular_words
from asusual.core.text.strings import collapse_whitespace

MAX_INLINE_VALUE_CHARS = 200  # a longer value, or one with line breaks, gets lines of its own
MAX_CHOICES_CHARS = 320  # characters for the options of a select or the entries of a closed menu
MAX_REPEATED_CHOICES_CHARS = 90  # the same when an earlier control had the same choices
MAX_HINT_WORDS = 5
MAX_HREF_CHARS = 60

ELEMENT_ID = re.compile(r"\[(\d+)\]")
_IMPLICIT_ROLES = ("link", "button", "menuitem", "columnheader")
_IMPLICIT_INPUT_TYPES = (None, "text", "search", "submit", "button", "reset", "image", "custom", "checkbox", "radio")
_ROLE_LABELS = {"combobox": "select", "menuitemcheckbox": "checkbox", "menuitemradio": "radio", "region": "drop area"}


def escape_element_ids(text: str) -> str:
    """The page's own words, changed so that they cannot pass for the number of a control."""
    return ELEMENT_ID.sub(r"(\1)", text) if "[" in text else text


def has_long_value(element: Element) -> bool:
    value = element.value or ""
    return not element.options and (len(value) > MAX_INLINE_VALUE_CHARS or "\n" in value.strip())


class ChoicesFormatter:
    """Writes one page's controls, in reading order. Choices that hold a `sought` stem survive shortening."""

    def __init__(self, page: Page, sought: frozenset[str], *, searching: bool) -> None:
        self._searching = searching
        self._sought = sought
        self._menus: dict[int | None, list[Element]] = defaultdict(list)
        self._first_with: dict[tuple[str, ...], int] = {}
        for element in page.elements:
            if element.hidden:
                self._menus[element.opener].append(element)

    def format_choices(self, element: Element) -> str:
        """Its options and its closed menu, if it has any, with a space before each."""
        return self._options(element) + self._menu(element) if element.options or element.id in self._menus else ""

    def has_menu(self, element: Element) -> bool:
        return element.id in self._menus

    def menu_entries(self, opener: int) -> list[Element]:
        """The controls in its closed menu, those of submenus included."""
        return [each for entry in self._menus.get(opener, ()) for each in (entry, *self.menu_entries(entry.id))]

    def _options(self, element: Element) -> str:
        labels = [
            escape_element_ids(option.label) for option in element.options if option.label and not option.disabled
        ]
        if not labels or any(entry.role == "option" for entry in self._menus.get(element.id, ())):
            return ""
        return f" {{options{self._listed(element, labels, labels.__getitem__)}}}"

    def _menu(self, element: Element) -> str:
        if not (entries := self.menu_entries(element.id)):
            return ""
        # An entry is often an option with a radio button of the same name inside it.
        entries = [
            e
            for e, after in pairwise([*entries, None])
            if e and not (after and e.name == after.name != "" and e.role != after.role)
        ]
        names = [entry.name or entry.hint for entry in entries]
        return f" {{closed menu{self._listed(element, names, lambda at: format_control(entries[at]))}}}"

    def _listed(self, owner: Element, names: Sequence[str], write: Callable[[int], str]) -> str:
        """Rows often repeat one list of choices. A long one is written out only once."""
        first = self._first_with.setdefault(tuple(names), owner.id)
        texts = [write(at) for at in range(len(names))]
        if first != owner.id and sum(map(len, texts)) > MAX_REPEATED_CHOICES_CHARS and not self._searching:
            return f" as in [{first}]"
        if sum(map(len, texts)) <= MAX_CHOICES_CHARS * 1.25:  # to leave out one or two would save nothing
            return f": {' / '.join(texts)}"
        kept: list[int] = []
        room = MAX_CHOICES_CHARS
        for at in sorted(range(len(names)), key=lambda at: -len(self._sought.intersection(singular_words(names[at])))):
            if (room := room - len(texts[at])) < 0 and kept:
                break
            kept.append(at)
        return f": {' / '.join(texts[at] for at in sorted(kept))} / ... {len(names) - len(kept)} more"


def format_control(element: Element) -> str:
    states = ", ".join(_state_labels(element))
    parts = [
        f"[{element.id}]",
        _format_kind(element),
        _format_name(element),
        _format_value(element),
        states and f"({states})",
    ]
    return " ".join(filter(None, parts))


def _format_kind(element: Element) -> str:
    """Links and buttons are the commonest controls, so they go without."""
    if element.input_type not in _IMPLICIT_INPUT_TYPES:
        return element.input_type or ""
    if element.role == "combobox" and element.input_type in ("text", "search"):
        return "combobox"
    return "" if element.role in _IMPLICIT_ROLES else _ROLE_LABELS.get(element.role, element.role)


def _format_name(element: Element) -> str:
    name = escape_element_ids(element.name)
    if (element.container and element.role != "region") or (
        element.value and element.value == element.name and element.input_type == "custom"
    ):
        return ""
    if any(map(str.isalnum, name)):
        return f"{name} <{escape_element_ids(element.icon)}>" if element.icon else name
    if element.href:
        parts = urlsplit(element.href)
        address = unquote(f"{parts.path}?{parts.query}#{parts.fragment}".rstrip("#").replace("?#", "#").rstrip("?"))
        return f"{name} <{escape_element_ids(collapse_whitespace(address))[-MAX_HREF_CHARS:]}>".strip()
    words = element.hint.split()[:MAX_HINT_WORDS] if element.icon is None else element.icon.split()
    hint = " ".join(word for word in words if word not in element.marks)
    return f"{name} <{hint}>".strip() if hint else name


def _format_value(element: Element) -> str:
    # An open drop-down that holds its own list would give all the entries as its value.
    if element.checked is not None or (element.container and element.expanded):
        return ""
    if has_long_value(element):
        return f"= the {len(element.value or ''):,} characters below"
    value = element.value or ", ".join(option.label for option in element.options if option.selected)
    return f'= "{value.strip()}"' if value else '= ""' if element.value is not None else ""


def _state_labels(element: Element) -> list[str]:
    on, off = ("ticked", "unticked") if element.role.endswith(("checkbox", "radio")) else ("on", "off")
    states = {
        on if element.checked else off: element.checked is not None,
        "current": element.current and element.checked is None,
        "expanded" if element.expanded else "collapsed": element.expanded is not None,
        f"sorted {element.sorted}ending": element.sorted,
        element.marks: element.marks,
        "draggable": element.draggable,
        "disabled": element.disabled,
        "read-only": element.readonly,
        "required": element.required,
        f"{element.minimum or ''}..{element.maximum or ''}": element.minimum or element.maximum,
    }
    return [state for state, holds in states.items() if holds]
