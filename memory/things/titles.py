"""What a thing's title says for certain with no model: what kind of thing it is, its variant, and its brand."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

from asusual.core.events import Event
from asusual.core.text.matching import contains_phrase, singular_words
from asusual.core.text.strings import collapse_whitespace
from asusual.core.vocabulary import word_list
from asusual.tools.embedder import Embedder

KIND_ATTRIBUTE, BRAND_ATTRIBUTE, NAME_ATTRIBUTE = "kind", "brand", "name"
MAX_BRAND_WORDS = 3
# Text is a name if it is this much nearer to the example names than to the example descriptions.
MIN_BRAND_NAME_MARGIN = -0.02

_DETAIL_SEPARATOR = re.compile(r",\s|\s[-–|]\s|\s?[(\[)\]]")
_QUALIFYING_PREPOSITION = re.compile(r"\s(?:for|with|by|compatible|in(?!\s\d))\s", re.IGNORECASE)
# "SPF 30", "64 oz" and "XL" follow the noun without changing what the thing is.
_SPECIFICATION = re.compile(r"(?:\s[A-Z]{1,4})?(?:\s\S*\d\S*(?:\s[^\W\d]{1,6}){0,2})+$")


def is_thing(event: Event) -> bool:
    """It has a title that a seller or publisher wrote. A purchase told in a sentence has none."""
    return bool(
        thing_title(event) and (event.attributes or (event.action == "purchase" and (event.url or event.title)))
    )


def thing_title(event: Event) -> str:
    return collapse_whitespace(event.attributes.get(NAME_ATTRIBUTE) or event.text or event.title or "")


def title_head(event: Event) -> str:
    """The title up to its first detail, which in English ends with what the thing is."""
    return _QUALIFYING_PREPOSITION.split(_DETAIL_SEPARATOR.split(thing_title(event))[0])[0]


def thing_kind(event: Event) -> str:
    """As a model or the source named it, or else the last words of the title's head."""
    return (
        event.attributes.get(KIND_ATTRIBUTE) or " ".join(_SPECIFICATION.sub("", title_head(event)).split()[-2:]).lower()
    )


def title_details(event: Event) -> list[str]:
    """The parts after the head, where a shop puts the variant: "Navy", "X-Large"."""
    return [part.strip() for part in _DETAIL_SEPARATOR.split(thing_title(event))[1:] if part.strip()]


def infer_brands(products: Sequence[Event], embedder: Embedder) -> list[Event]:
    """For products of one kind: adds the brand, which is the words that open their titles, if those read as a name.

    What a model has read is left alone, also where it found no brand.
    """
    by_first: defaultdict[str, set[str]] = defaultdict(set)
    for event in products:
        if KIND_ATTRIBUTE not in event.attributes and len(opening := title_head(event).split()) > 1:
            by_first[opening[0].casefold()].add(thing_title(event))
    kinds = {thing_title(event): thing_kind(event) for event in products}
    brands = {
        name: brand for names in by_first.values() if (brand := _shared_brand(names, kinds, embedder)) for name in names
    }
    return [
        event.model_copy(update={"attributes": {BRAND_ATTRIBUTE: brands[thing_title(event)]} | event.attributes})
        if thing_title(event) in brands
        else event
        for event in products
    ]


def _shared_brand(titles: set[str], kinds: dict[str, str], embedder: Embedder) -> str | None:
    columns = zip(*(_DETAIL_SEPARATOR.split(title)[0].split()[:-1] for title in sorted(titles)), strict=False)
    shared = [column[0] for column in takewhile(lambda column: len({*map(singular_words, column)}) == 1, columns)]
    shared = list(takewhile(lambda word: not any(contains_phrase(kinds[title], word) for title in titles), shared))
    if not shared or not shared[0][0].isupper():
        return None
    opening = " ".join(shared[:MAX_BRAND_WORDS])
    whole, *each = _look_like_brand_names([opening, *shared[:MAX_BRAND_WORDS]], embedder)
    # "Blue Meadow" is a name though "Blue" is none. It needs titles that differ after it, to show where it ends.
    if not each[0]:
        return opening if whole and len(titles) > 1 and len(shared) == 2 else None
    length = len(list(takewhile(bool, each)))
    # "Dr." is not yet a name.
    return " ".join(shared[: length + shared[length - 1].endswith(".")])


def _look_like_brand_names(texts: Sequence[str], embedder: Embedder) -> list[bool]:
    names, descriptions = (
        embedder.embed(word_list(name)).mean(axis=0) for name in ("brands.examples", "brands.counterexamples")
    )
    return [bool(score >= MIN_BRAND_NAME_MARGIN) for score in embedder.embed(texts) @ (names - descriptions)]
