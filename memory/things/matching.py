"""Which of the user's things are of the kind that a request is about."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from asusual.core.events import Event
from asusual.core.text.matching import contains_phrase, singular_words
from asusual.memory.things.titles import KIND_ATTRIBUTE, thing_kind, thing_title, title_head
from asusual.tools.embedder import Embedder

CREATOR_ATTRIBUTES = ("channel", "artist", "author", "series")
# "Sunscreen Lotion" is sunscreen and "Phone Case" is no phone. Grammar cannot tell, but the price does.
MAX_PRICE_RATIO = 1.25
# A model's words for a kind are this like a request's when they are synonyms.
MIN_SYNONYM_COSINE = 0.75
# A title is on a topic from this likeness.
MIN_TOPIC_COSINE = 0.3
# So many of a creator's titles on a topic make all their work count for it, since most titles do not name it.
MIN_CREATOR_TITLES_ON_TOPIC = 2


class ProductMatches(NamedTuple):
    same: list[Event]
    possible: list[Event]
    """They share a word with the subject, and may be an accessory or a neighbouring kind."""


def is_product(event: Event) -> bool:
    return event.action == "purchase"


def kind_matches_subject(kind: str, subject: str, title: str = "") -> bool:
    """Both end in the same noun, and the word before it in the subject is there too: cat food is no dog food."""
    wanted, known = singular_words(subject), singular_words(kind)
    if not wanted or wanted[-1:] != known[-1:]:
        return False
    return len(wanted) == 1 or wanted[-2] in (*known, *singular_words(title))


def find_similar_products(subject: str, things: Sequence[Event], embedder: Embedder) -> ProductMatches:
    products = list(filter(is_product, things))
    if not singular_words(subject) or not products:
        return ProductMatches([], [])
    read = sorted({event.attributes[KIND_ATTRIBUTE] for event in products if KIND_ATTRIBUTE in event.attributes})
    likeness = embedder.embed(read) @ embedder.embed([subject])[0] if read else []
    synonyms = {kind for kind, alike in zip(read, likeness, strict=True) if alike >= MIN_SYNONYM_COSINE}
    noun = singular_words(subject)[-1]

    def is_same(event: Event) -> bool:
        kind, category = thing_kind(event), event.attributes.get("category", "")
        # "Printer" is very like "printer ink".
        is_synonym = kind in synonyms and set(singular_words(kind)).isdisjoint(singular_words(subject))
        return is_synonym or any(kind_matches_subject(each, subject, thing_title(event)) for each in (kind, category))

    prices = [event.price for event in products if event.price and is_same(event)]

    def costs_the_same(event: Event) -> bool:
        if (
            not prices
            or KIND_ATTRIBUTE in event.attributes
            or not contains_phrase(title_head(event), " ".join(singular_words(subject)[-2:]))
        ):
            return False
        return min(prices) / MAX_PRICE_RATIO <= (event.price or 0) <= max(prices) * MAX_PRICE_RATIO

    alike = ProductMatches([], [])
    for event in products:
        if is_same(event) or costs_the_same(event):
            alike.same.append(event)
        elif noun in singular_words(f"{title_head(event)} {thing_kind(event)}") or thing_kind(event) in synonyms:
            alike.possible.append(event)
    return alike


def find_media_on_subject(
    subject: str, things: Sequence[Event], found: Sequence[Event], embedder: Embedder
) -> list[Event]:
    """The videos, songs or books on the subject. Only those that a search `found` are compared by meaning."""
    works = [event for event in things if not is_product(event)]
    kinds = {noun for event in works for noun in singular_words(thing_kind(event))[-1:]}
    named = kinds.intersection(singular_words(subject))
    works = [event for event in works if not named or named.intersection(singular_words(thing_kind(event)))]
    if not works or not (
        topic := " ".join(word for word in singular_words(subject) if word not in (*kinds, *CREATOR_ATTRIBUTES))
    ):
        return works
    titles = sorted({thing_title(event) for event in found if event.attributes})
    likeness = embedder.embed(titles) @ embedder.embed([topic])[0] if titles else []
    near = {title for title, alike in zip(titles, likeness, strict=True) if alike >= MIN_TOPIC_COSINE}
    near |= {
        thing_title(it) for it in works if contains_phrase(" ".join([thing_title(it), *it.attributes.values()]), topic)
    }
    own = Counter(creator for creator, _ in {(_creator(it), thing_title(it)) for it in works})
    on_topic = Counter(creator for creator, name in {(_creator(it), thing_title(it)) for it in works} if name in near)
    # A channel of everything has a few titles on any topic.
    given_to_it = {
        it for it, times in on_topic.items() if it and times >= MIN_CREATOR_TITLES_ON_TOPIC and 4 * times >= own[it]
    }
    return [event for event in works if thing_title(event) in near or _creator(event) in given_to_it]


def _creator(event: Event) -> str | None:
    return next(filter(None, map(event.attributes.get, CREATOR_ATTRIBUTES)), None)
