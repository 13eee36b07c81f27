"""Formats a control for an outline, as `[id] kind name = "value" (state)`, with its options or closed menu."""

import re
from collections import defaultdict
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from asusual.core.page import Element, Page
from asusual.core.text.matching import singular_words
from asusual.core.text.strings import collapse_whitespace

MAX_INLINE_VALUE_CHARS = 200  # a longer value, or one with line breaks, gets lines of its own
MAX_CHOICES_CHARS = 320  # for the options of a select or the entries of a closed menu
CHOICES_TOLERANCE = 1.25  # a list may be this many times as long, since leaving out a choice or two saves nothing
MAX_REPEATED_CHOICES_CHARS = 90  # for choices that an earlier control had too, as the rows of a table often do
MAX_HINT_WORDS = 5
MAX_HREF_CHARS = 60

ELEMENT_ID = re.compile(r"\[(\d+)\]")
"""A control's id as an outline writes it, such as `[12]`."""
# Links, buttons and plain text fields are so common that naming their role or type would only add length.
_IMPLICIT_ROLES = ("link", "button", "menuitem", "columnheader")
_IMPLICIT_INPUT_TYPES = (None, "text", "search", "submit", "button", "reset", "image", "custom", "checkbox", "radio")
_ROLE_LABELS = {"combobox": "select", "menuitemcheckbox": "checkbox", "menuitemradio": "radio", "region": "drop area"}


def escape_element_ids(text: str) -> str:
    """Rewrites "[12]" in a page's own text as "(12)", so that it cannot pass for the id of a control."""
    return ELEMENT_ID.sub(r"(\1)", text) if "[" in text else text


def has_long_value(element: Element) -> bool:
    value = element.value or ""
    return not element.options and (len(value) > MAX_INLINE_VALUE_CHARS or "\n" in value.strip())


class ChoicesFormatter:
    """Formats the options and closed menus of one page's controls. Call it in reading order.

    When a long list of choices is shortened, those that contain `keywords` are kept first. A list that an earlier
    control has too is replaced by a reference to that control, unless `searching`, when it may not be shown.
    """

    def __init__(self, page: Page, keywords: frozenset[str], *, searching: bool) -> None:
        self._searching = searching
        self._keywords = keywords
        self._entries_by_opener: dict[int | None, list[Element]] = defaultdict(list)
        self._first_id_by_choices: dict[tuple[str, ...], int] = {}
        for element in page.elements:
            if element.hidden:
                self._entries_by_opener[element.opener].append(element)

    def format_choices(self, element: Element) -> str:
        """Returns the control's options and its closed menu, if it has any, with a space before each."""
        if not element.options and not self.has_menu(element):
            return ""
        return self._format_options(element) + self._format_menu(element)

    def has_menu(self, element: Element) -> bool:
        return element.id in self._entries_by_opener

    def menu_entries(self, opener: int) -> list[Element]:
        """Returns the controls in the closed menu that a control opens, including those of its submenus."""
        entries = []
        for entry in self._entries_by_opener.get(opener, ()):
            entries += [entry, *self.menu_entries(entry.id)]
        return entries

    def _format_options(self, element: Element) -> str:
        labels = [
            escape_element_ids(option.label) for option in element.options if option.label and not option.disabled
        ]
        menu_has_them = any(entry.role == "option" for entry in self._entries_by_opener.get(element.id, ()))
        if not labels or menu_has_them:
            return ""
        return f" {{options{self._format_list(element, labels, labels)}}}"

    def _format_menu(self, element: Element) -> str:
        entries = self.menu_entries(element.id)
        if not entries:
            return ""
        entries = [entry for entry, after in pairwise(entries) if not _wraps(entry, after)] + entries[-1:]
        names = [entry.name or entry.hint for entry in entries]
        texts = [format_control(entry) for entry in entries]
        return f" {{closed menu{self._format_list(element, names, texts)}}}"

    def _format_list(self, owner: Element, names: list[str], texts: list[str]) -> str:
        """Joins `texts`, one for each choice. `names` are the choices without ids or states, for comparing."""
        first_id = self._first_id_by_choices.setdefault(tuple(names), owner.id)
        length = sum(map(len, texts))
        if first_id != owner.id and length > MAX_REPEATED_CHOICES_CHARS and not self._searching:
            return f" as in [{first_id}]"
        if length <= MAX_CHOICES_CHARS * CHOICES_TOLERANCE:
            return f": {' / '.join(texts)}"
        matches = [len(self._keywords.intersection(singular_words(name))) for name in names]
        kept: list[int] = []
        budget = MAX_CHOICES_CHARS
        for index in sorted(range(len(names)), key=lambda index: -matches[index]):
            budget -= len(texts[index])
            if budget < 0 and kept:
                break
            kept.append(index)
        return f": {' / '.join(texts[index] for index in sorted(kept))} / ... {len(names) - len(kept)} more"


def _wraps(entry: Element, following: Element) -> bool:
    """Returns whether a menu's entry only wraps the next control, as an option may a radio button of the same name."""
    return bool(entry.name) and entry.name == following.name and entry.role != following.role


def format_control(element: Element) -> str:
    """Returns the control as text, such as `[7] textbox Email = "" (required)`."""
    parts = [f"[{element.id}]", _format_kind(element), _format_name(element), _format_value(element)]
    if states := _state_labels(element):
        parts.append(f"({', '.join(states)})")
    return " ".join(filter(None, parts))


def _format_kind(element: Element) -> str:
    if element.input_type not in _IMPLICIT_INPUT_TYPES:
        return element.input_type or ""
    if element.role == "combobox" and element.input_type in ("text", "search"):
        return "combobox"
    return "" if element.role in _IMPLICIT_ROLES else _ROLE_LABELS.get(element.role, element.role)


def _format_name(element: Element) -> str:
    """Returns the control's name. One without letters or digits is followed by its URL or hints, in `<>`."""
    is_named_by_its_text = element.container and element.role != "region"
    is_named_by_its_value = element.input_type == "custom" and element.value and element.value == element.name
    if is_named_by_its_text or is_named_by_its_value:
        return ""
    name = escape_element_ids(element.name)
    if any(map(str.isalnum, name)):
        return f"{name} <{escape_element_ids(element.icon)}>" if element.icon else name
    if element.href:
        parts = urlsplit(element.href)
        path = unquote(f"{parts.path}?{parts.query}#{parts.fragment}".rstrip("#").replace("?#", "#").rstrip("?"))
        return f"{name} <{escape_element_ids(collapse_whitespace(path))[-MAX_HREF_CHARS:]}>".strip()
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
    return f'= "{value.strip()}"' if value or element.value is not None else ""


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
    return [state for state, applies in states.items() if applies]
