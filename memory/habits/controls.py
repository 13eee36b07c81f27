"""What a recorded action on a control chose, if anything."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from asusual.core.events import Event, Target
from asusual.core.habits import Kind, Op, Value, Via
from asusual.core.meanings import sort_meaning, travel_meaning
from asusual.core.text import words
from asusual.core.vocabulary import says
from asusual.memory.habits.endings import kept_in
from asusual.memory.urls.names import SORT, end_of_route, listed, name_of
from asusual.memory.urls.shapes import DATE, is_number
from asusual.memory.urls.values import place_name

# Longer text is a title or a sentence, not the label of a choice.
MAX_LABEL_WORDS = 8
_CHOOSING_ROLES = {"radio", "checkbox", "switch", "tab", "option", "menuitemradio", "menuitemcheckbox", "columnheader"}
_ARROWS = " ▲▼△▽▴▾↑↓⬆⬇⇅↕"
_BRACKETED_COUNT = re.compile(r"\s*[(\[]\d[\d,. ]*[kK+]?(?: \w+)?[)\]]$")
# "Price: activate to sort"
_SORT_ADVICE = re.compile(r"(?<=\S): .*\bto (?:\w+ )?sort.*", re.IGNORECASE)
_FILTER_WORDS = re.compile(r"^(?:filter )?(?:by )?| filter(?: input)?$")
UNNAMED = "choice"
"""The key of what is chosen in a select that has no label."""
_BARE_COUNT = re.compile(r"(?<=[^\W\d]|\))\s+\d[\d,.]*[kK]?$")


@dataclass(frozen=True, slots=True)
class Control:
    """One use of a control."""

    event: Event
    role: str
    name: str
    group: str
    entered: str | None
    """What was typed or selected."""
    presses: int = 1

    @classmethod
    def of(cls, event: Event) -> "Control":
        target = event.target or Target()
        name = " ".join((target.name or "").split())
        entered = (event.value or "").strip() if event.action in ("type", "select") else None
        role = target.role or ""
        if entered is None and _SORT_ADVICE.search(name):
            role, name = "columnheader", _SORT_ADVICE.sub("", name)
        if entered is None and role != "columnheader":
            name = _BRACKETED_COUNT.sub("", name) or name
        name = name.strip(_ARROWS) or name
        return cls(event, role, name, " ".join((target.group or "").split()), entered)

    @property
    def typed(self) -> bool:
        return self.event.action == "type"

    @property
    def label(self) -> str:
        return self.name if self.entered is None else _BRACKETED_COUNT.sub("", self.entered)

    @property
    def heading(self) -> str:
        """The name of what is being chosen."""
        if self.entered is None:
            return self.group
        bare_bound = self.group and not set(words(self.name)) - listed("filter.floors") - listed("filter.caps")
        return self.group if not self.name or (bare_bound and is_number(self.entered)) else self.name

    @property
    def generic(self) -> bool:
        """Whether its heading says nothing of what is chosen, as in a filter builder's row."""
        members = listed("filter.field_members") | listed("filter.test_members") | listed("wrappers")
        return (members - {"name", "type", "condition", "state"}).issuperset(words(self.heading))

    @property
    def searches(self) -> bool:
        return self.typed and (self.role == "searchbox" or _says(self.name, "habit.search_controls"))

    @property
    def sorts(self) -> bool:
        if self.typed:
            return False
        if self.role == "columnheader" or _names_sorting(self.heading) or self._reverses:
            return True
        if self.entered is None and words(self.name)[:1] == ("sort",) and len(words(self.name)) > 2:
            return True
        return self.entered is not None and all(sort_meaning(self.label))

    @property
    def plumbing(self) -> bool:
        """Whether it only sends a form, turns a page or opens a menu."""
        if self.event.action == "submit" or not self.label:
            return True
        if self.entered is not None:
            return (
                _says(self.name, "habit.private_fields") or bool(DATE.match(self.entered)) or "page" in words(self.name)
            )
        opens = _names_sorting(self.name) and len(words(self.name)) <= 2
        return opens or (len(words(self.name)) <= 3 and _says(self.name, "habit.plumbing_controls"))

    @property
    def chooses(self) -> bool:
        """Whether it is a choice even if the URL shows nothing of it."""
        if self.plumbing or self.searches or len(words(self.label)) > MAX_LABEL_WORDS:
            return False
        if self.event.action == "select" and self.keeps:
            return False
        if self.event.action != "click" or self.role in _CHOOSING_ROLES or self.sorts:
            return True
        if self.role == "link" or self.keeps:
            return False
        narrows = self.role == "menuitem" or name_of(self.group).holds("filter.words")
        return bool(self.group and narrows) or self._travels

    @property
    def keeps(self) -> str | None:
        """Where a click or a list's menu of actions put an item, or what else it finished with."""
        if self.event.action == "select":
            return kept_in(self.label, self.role) if _says(self.heading, "habit.action_controls") else None
        return kept_in(self.name, self.role) if self.event.action == "click" else None

    @property
    def undoes(self) -> bool:
        return self.event.action == "click" and _says(self.name, "habit.undoing_verbs")

    @property
    def _reverses(self) -> bool:
        return self.role == "checkbox" and " ".join(words(self.name or self.group)) in listed("sort.directions")

    @property
    def _travels(self) -> bool:
        return not self.typed and len(words(self.label)) <= 2 and travel_meaning(self.label) is not None

    def without_count(self, raw: str = "") -> "Control":
        """`Oak 12` is `Oak` with its number of results, unless the site's own value has the number too."""
        count = _BARE_COUNT.search(self.name) if self.entered is None else None
        if not count or count[0].strip() in words(raw) or _says(self.name[: count.start()], "url.filter.words"):
            return self
        if words(self.name)[-2] in listed("filter.floors") | listed("filter.caps"):
            return self
        return replace(self, name=self.name[: count.start()])

    def meaning(self) -> tuple[Kind, str, Op, Value]:
        """The kind, key, op and value of a choice known only from its control."""
        key = self.heading.casefold().rstrip(":* ")
        key = _FILTER_WORDS.sub("", key) or key or (UNNAMED if self.event.action == "select" else "")
        name = name_of(self.heading)
        if self.sorts:
            turned = self.presses == 2 and not sort_meaning(self.label).direction
            return "sort", SORT, "eq", f"{self.label} desc" if turned else self.label
        bound = name_of(self.name).op
        if self.entered and is_number(self.entered) and bound in ("gte", "lte"):
            return "filter", name.key or key, bound, float(self.entered)
        if self.entered and (end := end_of_route(name)) and (self.typed or key == end):
            return "location", end, "eq", place_name(self.label)
        if name.holds("location.words") or name.among("location.names"):
            return "location", key, "eq", self.label
        if name.holds("mode.words") or self.role == "tab" or (self._travels and not name.holds("filter.words")):
            return "mode", key or "mode", "eq", self.label
        narrows = not self.typed or "filter" in words(self.heading)
        return "filter" if narrows else "attribute", key or self.label.casefold(), "eq", self.label

    def via(self) -> Via:
        option = None if self.entered is None else self.label
        named = {"role": self.role, "name": self.name, "group": self.group}
        return Via.model_validate({k: v for k, v in named.items() if v} | {"option": option, "presses": self.presses})


@lru_cache(maxsize=8192)
def _says(text: str, table: str) -> bool:
    return says(text, table)


def _names_sorting(text: str) -> bool:
    """`Sort by` and `Order` do; `Order status` does not."""
    return _says(text, "sort.controls") and not name_of(text).holds("filter.words")
