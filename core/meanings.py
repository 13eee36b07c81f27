"""What a label, a URL value or a phrase of a request means, whatever the site calls it."""

from functools import lru_cache
from typing import NamedTuple

from asusual.core.vocabulary import sense


class Order(NamedTuple):
    field: str | None
    direction: str | None
    """`asc` or `desc`, where the words say."""

    def agrees(self, other: "Order") -> bool:
        directions = {self.direction, other.direction} - {None}
        return self.field is not None and self.field == other.field and len(directions) < 2


@lru_cache(maxsize=4096)
def sort_meaning(text: str) -> Order:
    """The same for "cheapest first", "Price: low to high" and `price_asc`."""
    return Order(sense(text, "sort.fields"), sense(text, "sort.directions"))


@lru_cache(maxsize=4096)
def keep_meaning(text: str) -> str | None:
    """Where an item is put: `cart`, `wish list` or `follow`."""
    return sense(text, "keep.places")


@lru_cache(maxsize=4096)
def travel_meaning(text: str) -> str | None:
    return sense(text, "travel.modes")
