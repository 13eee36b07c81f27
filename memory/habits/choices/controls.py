"""Interprets a recorded action on a control: what it chose, if anything."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from asusual.core.events import Event, Target
from asusual.core.habits import ConstraintKind, ConstraintOp, ConstraintValue, Via
from asusual.core.text.labels import strip_bracketed_count
from asusual.core.text.matching import split_words
from asusual.core.text.strings import collapse_whitespace
from asusual.core.vocabulary import contains_listed_phrase, word_list, word_set
from asusual.core.vocabulary.meanings import parse_keep_destination, parse_sort_order, parse_travel_mode
from asusual.core.web.aria import CHECKABLE_ROLES
from asusual.memory.urls.param_names import SORT_KEY, journey_end_of_param, parse_param_name
from asusual.memory.urls.readable_values import extract_place_name
from asusual.memory.urls.value_shapes import DATE_PATTERN, is_number

# Leaves room for the item's own name: "Add Oak side table to basket".
MAX_ACTION_LABEL_WORDS = 12
# Longer text is a title or a sentence, not the label of a choice.
MAX_LABEL_WORDS = 8
UNNAMED_SELECT_KEY = "choice"
"""The key of what is chosen in a select that has no label."""

_CHOOSING_ROLES = {*CHECKABLE_ROLES, "tab", "option", "columnheader"}
_ARROWS = " ▲▼△▽▴▾↑↓⬆⬇⇅↕"
# The hint in a column header's name: "Price: activate to sort".
_SORT_HINT = re.compile(r"(?<=\S): .*\bto (?:\w+ )?sort.*", re.IGNORECASE)
# The words around the key in "filter by colour" or "colour filter".
_FILTER_WORDS = re.compile(r"^(?:filter )?(?:by )?| filter(?: input)?$")
# The number that ends "Oak 12".
_BARE_COUNT = re.compile(r"(?<=[^\W\d]|\))\s+\d[\d,.]*[kK]?$")


@lru_cache(maxsize=8192)
def terminal_action_from_label(name: str, role: str) -> str | None:
    """Returns the terminal action that a control performs, such as `cart` or `follow`, or None if it is not one."""
    phrase = " ".join(split_words(name)) + " "
    if phrase.count(" ") > MAX_ACTION_LABEL_WORDS or contains_listed_phrase(name, "terminal_actions.undo_or_delete"):
        return None

    def leading_verb(list_name: str) -> str | None:
        return next((verb for verb in word_list(list_name) if phrase.startswith(f"{verb} ")), None)

    destination = parse_keep_destination(name)
    verb = leading_verb("terminal_actions.keep_verbs") or leading_verb("terminal_actions.other_verbs")
    if destination and verb:
        return destination
    if destination:
        # With no verb, `Basket` leads to the basket, whereas a heart button labelled `Wish list` adds to it.
        adds = role == "button" and destination != "cart" and not leading_verb("terminal_actions.view_verbs")
        return destination if adds else None
    # A longer link that starts with such a verb is more often the title of something.
    return leading_verb("terminal_actions.other_verbs") if role != "link" or phrase.count(" ") <= 2 else None


@dataclass(frozen=True, slots=True)
class ControlUse:
    """One use of a control."""

    event: Event
    role: str
    name: str
    group: str
    entered: str | None
    """What was typed or selected."""
    presses: int = 1
    """2 if a sort header was clicked a second time to reverse the order."""

    @classmethod
    def from_event(cls, event: Event) -> "ControlUse":
        target = event.target or Target()
        name = collapse_whitespace(target.name or "")
        entered = (event.value or "").strip() if event.action in ("type", "select") else None
        role = target.role or ""
        if entered is None and _SORT_HINT.search(name):
            role, name = "columnheader", _SORT_HINT.sub("", name)
        if entered is None and role != "columnheader":
            name = strip_bracketed_count(name) or name
        name = name.strip(_ARROWS) or name
        return cls(event, role, name, collapse_whitespace(target.group or ""), entered)

    @property
    def is_typed(self) -> bool:
        return self.event.action == "type"

    @property
    def label(self) -> str:
        """The chosen value: what was entered, or else the control's name."""
        return self.name if self.entered is None else strip_bracketed_count(self.entered)

    @property
    def heading(self) -> str:
        """The name of what is being chosen."""
        if self.entered is None:
            return self.group
        # A field named only "Min" or "Max" takes its meaning from its group.
        bare_bound = self.group and _bound_words().issuperset(split_words(self.name))
        return self.group if not self.name or (bare_bound and is_number(self.entered)) else self.name

    @property
    def has_generic_heading(self) -> bool:
        """Whether its heading says nothing of what is chosen, as in a filter builder's row."""
        members = word_set("url.filter.field_members") | word_set("url.filter.test_members") | word_set("url.wrappers")
        return (members - {"name", "type", "condition", "state"}).issuperset(split_words(self.heading))

    @property
    def is_search(self) -> bool:
        return self.is_typed and (
            self.role == "searchbox" or _cached_vocabulary_match(self.name, "controls.search_labels")
        )

    @property
    def is_sort(self) -> bool:
        if self.is_typed:
            return False
        if self.role == "columnheader" or _is_sort_label(self.heading) or self._reverses_sort:
            return True
        if self.entered is None and split_words(self.name)[:1] == ("sort",) and len(split_words(self.name)) > 2:
            return True
        return self.entered is not None and all(parse_sort_order(self.label))

    @property
    def is_plumbing(self) -> bool:
        """Whether it chooses nothing lasting: it submits, pages, opens a menu, or enters a date or private data."""
        if self.event.action == "submit" or not self.label:
            return True
        if self.entered is not None:
            return (
                _cached_vocabulary_match(self.name, "controls.private_fields")
                or bool(DATE_PATTERN.match(self.entered))
                or "page" in split_words(self.name)
            )
        opens_sort_menu = _is_sort_label(self.name) and len(split_words(self.name)) <= 2
        return opens_sort_menu or (
            len(split_words(self.name)) <= 3 and _cached_vocabulary_match(self.name, "controls.navigation")
        )

    @property
    def is_choice(self) -> bool:
        """Whether it is a choice even if the URL shows nothing of it."""
        if self.is_plumbing or self.is_search or len(split_words(self.label)) > MAX_LABEL_WORDS:
            return False
        if self.event.action == "select" and self.terminal_action:
            return False
        if self.event.action != "click" or self.role in _CHOOSING_ROLES or self.is_sort:
            return True
        if self.role == "link" or self.terminal_action:
            return False
        narrows = self.role == "menuitem" or parse_param_name(self.group).has_word_in("url.filter.words")
        return bool(self.group and narrows) or self._is_travel_mode

    @property
    def terminal_action(self) -> str | None:
        """The terminal action of a click, or of an entry chosen in a menu of bulk actions."""
        if self.event.action == "select":
            is_bulk_menu = _cached_vocabulary_match(self.heading, "controls.bulk_actions")
            return terminal_action_from_label(self.label, self.role) if is_bulk_menu else None
        return terminal_action_from_label(self.name, self.role) if self.event.action == "click" else None

    @property
    def is_undo(self) -> bool:
        return self.event.action == "click" and _cached_vocabulary_match(self.name, "terminal_actions.undo_or_delete")

    @property
    def _reverses_sort(self) -> bool:
        label = " ".join(split_words(self.name or self.group))
        return self.role == "checkbox" and label in word_set("url.sort.directions")

    @property
    def _is_travel_mode(self) -> bool:
        return not self.is_typed and len(split_words(self.label)) <= 2 and parse_travel_mode(self.label) is not None

    def without_count(self, raw: str = "") -> "ControlUse":
        """Returns the control without a trailing count of results: "Oak 12" becomes "Oak".

        The number stays if `raw`, the value in the URL, has it too, or if it follows a filter word or a bound ("Size
        12", "Under 50").
        """
        count = _BARE_COUNT.search(self.name) if self.entered is None else None
        if (
            not count
            or count[0].strip() in split_words(raw)
            or _cached_vocabulary_match(self.name[: count.start()], "url.filter.words")
        ):
            return self
        if not _bound_words().isdisjoint(split_words(self.name)[-2:-1]):
            return self
        return replace(self, name=self.name[: count.start()])

    def infer_choice(self) -> tuple[ConstraintKind, str, ConstraintOp, ConstraintValue]:
        """Returns the kind, key, op and value of the choice, judging by the control alone."""
        key = self.heading.casefold().rstrip(":* ")
        key = _FILTER_WORDS.sub("", key) or key or (UNNAMED_SELECT_KEY if self.event.action == "select" else "")
        name = parse_param_name(self.heading)
        if self.is_sort:
            is_reversed = self.presses == 2 and not parse_sort_order(self.label).direction
            return "sort", SORT_KEY, "eq", f"{self.label} desc" if is_reversed else self.label
        bound = parse_param_name(self.name).op
        if self.entered and is_number(self.entered) and bound in ("gte", "lte"):
            return "filter", name.key or key, bound, float(self.entered)
        if self.entered and (end := journey_end_of_param(name)) and (self.is_typed or key == end):
            return "location", end, "eq", extract_place_name(self.label)
        if name.has_word_in("url.location.words") or name.is_one_of("url.location.names"):
            return "location", key, "eq", self.label
        if (
            name.has_word_in("url.mode.words")
            or self.role == "tab"
            or (self._is_travel_mode and not name.has_word_in("url.filter.words"))
        ):
            return "mode", key or "mode", "eq", self.label
        narrows = not self.is_typed or "filter" in split_words(self.heading)
        return "filter" if narrows else "attribute", key or self.label.casefold(), "eq", self.label

    def to_via(self) -> Via:
        option = None if self.entered is None else self.label
        return Via(
            role=self.role or None,
            name=self.name or None,
            group=self.group or None,
            option=option,
            presses=self.presses,
        )


@lru_cache(maxsize=8192)
def _cached_vocabulary_match(text: str, list_name: str) -> bool:
    return contains_listed_phrase(text, list_name)


def _bound_words() -> frozenset[str]:
    return word_set("url.filter.gte") | word_set("url.filter.lte")


def _is_sort_label(text: str) -> bool:
    """Returns True for "Sort by" and "Order", but not for "Order status"."""
    mentions_sorting = _cached_vocabulary_match(text, "sort.controls")
    return mentions_sorting and not parse_param_name(text).has_word_in("url.filter.words")
