"""What a label, a URL value or a phrase of a request means, whatever the site calls it."""

import re
from functools import lru_cache
from typing import NamedTuple

from asusual.core.text.matching import split_words
from asusual.core.vocabulary import find_meaning


class SortOrder(NamedTuple):
    field: str | None
    direction: str | None
    """`asc` or `desc`, where the words say."""

    def is_compatible_with(self, other: "SortOrder") -> bool:
        directions = {self.direction, other.direction} - {None}
        return self.field is not None and self.field == other.field and len(directions) < 2


@lru_cache(maxsize=4096)
def parse_sort_order(text: str) -> SortOrder:
    """The same for "cheapest first", "Price: low to high" and `price_asc`."""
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
    """Where an item is put: `cart`, `wish list` or `follow`."""
    return find_meaning(text, "keep.destinations")


@lru_cache(maxsize=4096)
def parse_travel_mode(text: str) -> str | None:
    return find_meaning(text, "travel.modes")
