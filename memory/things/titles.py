"""Offline heuristics that read a thing's kind, variant and brand from its title."""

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
# A text counts as a brand if its similarity to the example brands, minus that to the counterexamples, reaches this.
MIN_BRAND_NAME_MARGIN = -0.02

# Splits "Wool Socks, Navy (Large)" into "Wool Socks", "Navy" and "Large".
_DETAIL_SEPARATOR = re.compile(r",\s|\s[-–|]\s|\s?[(\[)\]]")
# Splits "Case for iPhone" after "Case", but leaves "2 in 1 Shampoo" whole.
_QUALIFYING_PREPOSITION = re.compile(r"\s(?:for|with|by|compatible|in(?!\s\d))\s", re.IGNORECASE)
# "SPF 30", "64 oz" and "XL" follow the noun without changing what the thing is.
_SPECIFICATION = re.compile(r"(?:\s[A-Z]{1,4})?(?:\s\S*\d\S*(?:\s[^\W\d]{1,6}){0,2})+$")


def is_thing(event: Event) -> bool:
    """Returns whether the event has a seller's or publisher's title. A purchase described in a sentence has none."""
    return bool(
        thing_title(event) and (event.attributes or (event.action == "purchase" and (event.url or event.title)))
    )


def thing_title(event: Event) -> str:
    return collapse_whitespace(event.attributes.get(NAME_ATTRIBUTE) or event.text or event.title or "")


def title_head(event: Event) -> str:
    """Returns the title up to its first detail or qualifier. In English, this part ends with what the thing is."""
    return _QUALIFYING_PREPOSITION.split(_DETAIL_SEPARATOR.split(thing_title(event))[0])[0]


def thing_kind(event: Event) -> str:
    """Returns the kind that a model or the source gave, or else the last two words of the title's head."""
    return (
        event.attributes.get(KIND_ATTRIBUTE) or " ".join(_SPECIFICATION.sub("", title_head(event)).split()[-2:]).lower()
    )


def title_details(event: Event) -> list[str]:
    """Returns the parts of the title after its head, where shops put the variant: "Navy", "X-Large"."""
    return [part.strip() for part in _DETAIL_SEPARATOR.split(thing_title(event))[1:] if part.strip()]


def infer_brands(products: Sequence[Event], embedder: Embedder) -> list[Event]:
    """Adds a brand to products of one kind, if the words that start their titles look like a name.

    Products that a model has extracted are left alone, even if it found no brand.
    """
    titles_by_first_word: defaultdict[str, set[str]] = defaultdict(set)
    for event in products:
        if KIND_ATTRIBUTE not in event.attributes and len(opening := title_head(event).split()) > 1:
            titles_by_first_word[opening[0].casefold()].add(thing_title(event))
    kinds = {thing_title(event): thing_kind(event) for event in products}
    brands = {
        title: brand
        for titles in titles_by_first_word.values()
        if (brand := _shared_brand(titles, kinds, embedder))
        for title in titles
    }
    return [
        event.model_copy(update={"attributes": {BRAND_ATTRIBUTE: brands[thing_title(event)]} | event.attributes})
        if thing_title(event) in brands
        else event
        for event in products
    ]


def _shared_brand(titles: set[str], kinds: dict[str, str], embedder: Embedder) -> str | None:
    """Returns the brand that starts all the titles, if any. `kinds` maps titles to kinds, which are never brands."""
    # Column n holds the nth word of each title. The last word before the details is the product's noun.
    columns = zip(*(_DETAIL_SEPARATOR.split(title)[0].split()[:-1] for title in sorted(titles)), strict=False)
    shared = [column[0] for column in takewhile(lambda column: len({*map(singular_words, column)}) == 1, columns)]
    shared = list(takewhile(lambda word: not any(contains_phrase(kinds[title], word) for title in titles), shared))
    if not shared or not shared[0][0].isupper():
        return None
    opening = " ".join(shared[:MAX_BRAND_WORDS])
    opening_is_name, *word_is_name = _look_like_brand_names([opening, *shared[:MAX_BRAND_WORDS]], embedder)
    # "Blue Meadow" is a name although "Blue" is not. Only titles that differ after it can show where it ends.
    if not word_is_name[0]:
        return opening if opening_is_name and len(titles) > 1 and len(shared) == 2 else None
    length = len(list(takewhile(bool, word_is_name)))
    if shared[length - 1].endswith("."):  # "Dr." needs the next word too
        length += 1
    return " ".join(shared[:length])


def _look_like_brand_names(texts: Sequence[str], embedder: Embedder) -> list[bool]:
    names, descriptions = (
        embedder.embed(word_list(name)).mean(axis=0) for name in ("brands.examples", "brands.counterexamples")
    )
    return [bool(score >= MIN_BRAND_NAME_MARGIN) for score in embedder.embed(texts) @ (names - descriptions)]
