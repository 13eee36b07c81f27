"""What a label, a URL value or a phrase of a request means, whatever the site calls it."""

from functools import lru_cache
from typing import NamedTuple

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
    return SortOrder(find_meaning(text, "sort.fields"), find_meaning(text, "sort.directions"))


@lru_cache(maxsize=4096)
def parse_keep_destination(text: str) -> str | None:
    """Where an item is put: `cart`, `wish list` or `follow`."""
    return find_meaning(text, "keep.destinations")


@lru_cache(maxsize=4096)
def parse_travel_mode(text: str) -> str | None:
    return find_meaning(text, "travel.modes")
