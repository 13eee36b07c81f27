"""What a thing's title says for certain with no model: what kind of thing it is, its variant, and its brand."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

from asusual.core.events import Event
from asusual.core.text import mentions, stems
from asusual.core.vocabulary import terms
from asusual.tools.embedder import Embedder

KIND, BRAND, NAME = "kind", "brand", "name"
LONGEST_BRAND = 3
# Text is a name if it is this much nearer to the example names than to the example descriptions.
NAME_MARGIN = -0.02

_BREAK = re.compile(r",\s|\s[-–|]\s|\s?[(\[)\]]")
_USE = re.compile(r"\s(?:for|with|by|compatible|in(?!\s\d))\s", re.IGNORECASE)
# "SPF 30", "64 oz" and "XL" follow the noun without changing what the thing is.
_SPECIFICATION = re.compile(r"(?:\s[A-Z]{1,4})?(?:\s\S*\d\S*(?:\s[^\W\d]{1,6}){0,2})+$")


def is_thing(event: Event) -> bool:
    """It has a title that a seller or publisher wrote. A purchase told in a sentence has none."""
    return bool(name_of(event) and (event.attributes or (event.action == "purchase" and (event.url or event.title))))


def name_of(event: Event) -> str:
    return " ".join((event.attributes.get(NAME) or event.text or event.title or "").split())


def head_of(event: Event) -> str:
    """The title up to its first detail, which in English ends with what the thing is."""
    return _USE.split(_BREAK.split(name_of(event))[0])[0]


def kind_of(event: Event) -> str:
    """As a model or the source named it, or else the last words of the title's head."""
    return event.attributes.get(KIND) or " ".join(_SPECIFICATION.sub("", head_of(event)).split()[-2:]).lower()


def details_of(event: Event) -> list[str]:
    """The parts after the head, where a shop puts the variant: "Navy", "X-Large"."""
    return [part.strip() for part in _BREAK.split(name_of(event))[1:] if part.strip()]


def with_brands(products: Sequence[Event], embedder: Embedder) -> list[Event]:
    """For products of one kind: adds the brand, which is the words that open their titles, if those read as a name.

    What a model has read is left alone, also where it found no brand.
    """
    by_first: defaultdict[str, set[str]] = defaultdict(set)
    for event in products:
        if KIND not in event.attributes and len(opening := head_of(event).split()) > 1:
            by_first[opening[0].casefold()].add(name_of(event))
    kinds = {name_of(event): kind_of(event) for event in products}
    brands = {
        name: brand for names in by_first.values() if (brand := _shared_name(names, kinds, embedder)) for name in names
    }
    return [
        event.model_copy(update={"attributes": {BRAND: brands[name_of(event)]} | event.attributes})
        if name_of(event) in brands
        else event
        for event in products
    ]


def _shared_name(titles: set[str], kinds: dict[str, str], embedder: Embedder) -> str | None:
    columns = zip(*(_BREAK.split(title)[0].split()[:-1] for title in sorted(titles)), strict=False)
    shared = [column[0] for column in takewhile(lambda column: len({*map(stems, column)}) == 1, columns)]
    shared = list(takewhile(lambda word: not any(mentions(kinds[title], word) for title in titles), shared))
    if not shared or not shared[0][0].isupper():
        return None
    opening = " ".join(shared[:LONGEST_BRAND])
    whole, *each = _are_names([opening, *shared[:LONGEST_BRAND]], embedder)
    # "Blue Meadow" is a name though "Blue" is none. It needs titles that differ after it, to show where it ends.
    if not each[0]:
        return opening if whole and len(titles) > 1 and len(shared) == 2 else None
    length = len(list(takewhile(bool, each)))
    # "Dr." is not yet a name.
    return " ".join(shared[: length + shared[length - 1].endswith(".")])


def _are_names(texts: Sequence[str], embedder: Embedder) -> list[bool]:
    names, descriptions = (embedder.embed(terms(f"habit.{each}")).mean(axis=0) for each in ("names", "descriptions"))
    return [bool(score >= NAME_MARGIN) for score in embedder.embed(texts) @ (names - descriptions)]
