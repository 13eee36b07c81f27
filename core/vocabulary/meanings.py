"""Reads sort orders, keep destinations and travel modes from labels, URL values and requests."""

import re
from functools import lru_cache
from typing import NamedTuple

from asusual.core.text.matching import split_words
from asusual.core.vocabulary import find_meaning


class SortOrder(NamedTuple):
    field: str | None
    direction: str | None
    """`asc`, `desc`, or None if the text gives no direction."""

    def is_compatible_with(self, other: "SortOrder") -> bool:
        """Returns whether both sort by the same known field, and not in opposite directions."""
        directions = {self.direction, other.direction} - {None}
        return self.field is not None and self.field == other.field and len(directions) < 2


@lru_cache(maxsize=4096)
def parse_sort_order(text: str) -> SortOrder:
    """Returns the order that the text names: "cheapest first", "Price: low to high" and `price_asc` all agree."""
    return SortOrder(find_meaning(text, "sort.fields"), _sort_direction(text))


def _sort_direction(text: str) -> str | None:
    """Where words of both directions occur, grammar decides between them, and otherwise the longest phrase."""
    words = " ".join(split_words(text))
    # "Oldest to newest" runs in the direction of its first half.
    if " to " in words:
        first, last = map(_sort_direction, words.split(" to ", 1))
        if first and last and first != last:
            return first
    # "Least recent" is the reverse of "recent".
    if (least := re.search(r"\bleast (\w+)", words)) and find_meaning(least[1], "sort.directions") == "desc":
        return "asc"
    return find_meaning(text, "sort.directions")


@lru_cache(maxsize=4096)
def parse_keep_destination(text: str) -> str | None:
    """Returns where the text says to put an item: `cart`, `wish list` or `follow`."""
    return find_meaning(text, "keep.destinations")


@lru_cache(maxsize=4096)
def parse_travel_mode(text: str) -> str | None:
    """Returns the mode of travel that the text names: `walk`, `bike`, `car` or `transit`."""
    return find_meaning(text, "travel.modes")
