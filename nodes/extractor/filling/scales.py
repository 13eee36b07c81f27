"""The numbers in the evidence, grouped so that those on one scale can be compared."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from asusual.core.text import singular
from asusual.nodes.extractor.filling.testimony import Testimony, weight_of
from asusual.nodes.reading.allusions import Slot
from asusual.nodes.reading.amounts import Amount, amounts_in
from asusual.nodes.reading.sentence import holds

# No trip is this long, so a "distance" beyond it is what an odometer shows.
LONGEST_TRIP = 3000

_MEASURES = {
    "price": ("price",),
    "rating": ("rating", "reviews"),
    "reviews": ("reviews",),
    "party": ("party",),
    "duration": ("duration", "period"),
    "time": ("duration",),
    "distance": ("distance",),
    "size": ("size",),
    "year": ("year",),
}


class Scale(NamedTuple):
    measure: str
    name: str = ""
    """What keeps it apart from others of its measure: stars, marks out of ten and percentages are three."""


class Figure(NamedTuple):
    amount: Amount
    source: Testimony

    @property
    def asked(self) -> bool:
        """The user set it as a bound, rather than took an item that has it."""
        return self.amount.op != "eq" and (self.source.event.action == "search" or self.amount.op != "between")


def scales_for(slot: Slot, testimony: Sequence[Testimony]) -> dict[Scale, list[Figure]]:
    """The scales that the slot may mean, the likeliest first, each with one figure an event."""
    scales: dict[Scale, list[Figure]] = defaultdict(list)
    for source in testimony:
        found = {scale: amount for amount in _amounts(slot, source) if (scale := _scale(amount, source))}
        for scale, amount in found.items():
            scales[scale].append(Figure(amount, source))
    measures = _MEASURES.get(slot.sort) or _unlisted(slot)

    def rank(scale: Scale) -> tuple[object, ...]:
        stars = scale.name == "class" and holds(slot.name, r"\bstar")
        weight = weight_of(figure.source for figure in scales[scale])
        return (
            len(scales[scale]) < 2,
            scale.measure in measures[1:] and slot.sort != "duration",
            not stars,
            -weight,
            scale,
        )

    return {scale: scales[scale] for scale in sorted((each for each in scales if each.measure in measures), key=rank)}


def _unlisted(slot: Slot) -> tuple[str, ...]:
    """A bare "limit" is most often on a price, and a bare "standard" on a rating."""
    if slot.sort != "limit":
        return ()
    return ("price",) if holds(slot.name, "@amounts.caps") else ("rating",)


def _amounts(slot: Slot, source: Testimony) -> list[Amount]:
    """An event's amounts, the most telling last: the first in the text, or one that is for a single unit."""
    amounts = list(reversed(amounts_in(source.text)))
    if holds(slot.name, "@evidence.per_unit"):
        amounts = [each for each in amounts if not holds(source.text[each.end :], r"^ (?:total|in all)")]
    amounts.sort(key=lambda each: holds(source.text[each.end :], r"^(?:/| @evidence.per_unit)"))
    if (price := source.event.price) is not None:
        amounts.append(Amount("price", "eq", price, price, source.event.currency, 0, 0))
    return amounts


def _scale(amount: Amount, source: Testimony) -> Scale | None:
    measure, unit = amount.measure, amount.unit or ""
    before, after = source.text[: amount.start], source.text[amount.end :]
    fraction = "." in source.text[amount.start : amount.end]
    if measure in (None, "party") and holds(before, r"\d\.\d\D{0,12}(?:by|from|\() ?$"):
        return Scale("reviews")
    if measure == "percent":
        return None if holds(after, "^ off") else Scale("rating", "percent")
    if measure == "rating" or (measure is None and fraction and 3 <= amount.low <= 10):
        # The mark that the user gave is no standard that they shop by.
        if source.event.action == "review" and (not fraction or holds(before, r"\bmy \w* ?$")):
            return None
        return Scale(
            "rating", "percent" if amount.low > 10 else "ten" if amount.low > 5 else "five" if fraction else "class"
        )
    if measure is None:
        return None
    if measure == "distance":
        return Scale(measure, f"{unit[0]}{'+' * (amount.low > LONGEST_TRIP)}")
    if measure in ("duration", "period"):
        return Scale(measure, unit[0])
    if measure == "size":
        return Scale(measure, "count" if unit in ("ct", "count", "pack") else singular(unit.removeprefix("fl ")))
    return Scale(measure, unit if measure == "price" else "")
