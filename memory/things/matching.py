"""Finds the products and media in the user's history that are of the kind that a request is about."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from asusual.core.events import Event
from asusual.core.text.matching import contains_phrase, singular_words
from asusual.memory.things.titles import KIND_ATTRIBUTE, thing_kind, thing_title, title_head
from asusual.tools.embedder import Embedder

CREATOR_ATTRIBUTES = ("channel", "artist", "author", "series")
# "Sunscreen Lotion" is sunscreen, but "Phone Case" is not a phone. Grammar cannot tell them apart, but price can.
MAX_PRICE_RATIO = 1.25
# The similarity at which a model's name for a kind counts as a synonym of the request's subject.
MIN_SYNONYM_COSINE = 0.75
# The similarity at which a title counts as being on a topic.
MIN_TOPIC_COSINE = 0.3
# Most titles do not name their topic. So all of a creator's titles count for a topic if enough of them are on it: at
# least this many, and this share, since a channel that covers everything has a few titles on any topic.
MIN_CREATOR_TITLES_ON_TOPIC = 2
MIN_CREATOR_SHARE_ON_TOPIC = 0.25


class ProductMatches(NamedTuple):
    same: list[Event]
    possible: list[Event]
    """Products that share a word with the subject, but may be an accessory or a related kind."""


def is_product(event: Event) -> bool:
    return event.action == "purchase"


def kind_matches_subject(kind: str, subject: str, title: str = "") -> bool:
    """Returns whether a kind of product is what the subject asks for.

    Both must end in the same noun, and the word before it in the subject must be in the kind or the title. So "dry dog
    food" matches the subject "dog food", and "cat food" does not.
    """
    subject_words, kind_words = singular_words(subject), singular_words(kind)
    if not subject_words or subject_words[-1:] != kind_words[-1:]:
        return False
    return len(subject_words) == 1 or subject_words[-2] in (*kind_words, *singular_words(title))


def find_similar_products(subject: str, things: Sequence[Event], embedder: Embedder) -> ProductMatches:
    products = list(filter(is_product, things))
    if not singular_words(subject) or not products:
        return ProductMatches([], [])
    kinds = sorted({event.attributes[KIND_ATTRIBUTE] for event in products if KIND_ATTRIBUTE in event.attributes})
    synonyms = _similar_texts(subject, kinds, MIN_SYNONYM_COSINE, embedder)
    noun = singular_words(subject)[-1]

    def is_same(event: Event) -> bool:
        kind, category = thing_kind(event), event.attributes.get("category", "")
        # A kind that shares a word with the subject is no synonym: "printer" is very similar to "printer ink".
        is_synonym = kind in synonyms and set(singular_words(kind)).isdisjoint(singular_words(subject))
        return is_synonym or any(kind_matches_subject(name, subject, thing_title(event)) for name in (kind, category))

    prices = [event.price for event in products if event.price and is_same(event)]

    def costs_the_same(event: Event) -> bool:
        if (
            not prices
            or KIND_ATTRIBUTE in event.attributes
            or not contains_phrase(title_head(event), " ".join(singular_words(subject)[-2:]))
        ):
            return False
        return min(prices) / MAX_PRICE_RATIO <= (event.price or 0) <= max(prices) * MAX_PRICE_RATIO

    matches = ProductMatches([], [])
    for event in products:
        if is_same(event) or costs_the_same(event):
            matches.same.append(event)
        elif noun in singular_words(f"{title_head(event)} {thing_kind(event)}") or thing_kind(event) in synonyms:
            matches.possible.append(event)
    return matches


def find_media_on_subject(
    subject: str, things: Sequence[Event], found: Sequence[Event], embedder: Embedder
) -> list[Event]:
    """Returns the videos, songs or books that are on the subject.

    `found` are the results of a search for the subject. Only their titles are compared with it semantically.
    """
    media = [event for event in things if not is_product(event)]
    kinds = {noun for event in media for noun in singular_words(thing_kind(event))[-1:]}
    if named_kinds := kinds.intersection(singular_words(subject)):
        media = [event for event in media if named_kinds.intersection(singular_words(thing_kind(event)))]
    topic = " ".join(word for word in singular_words(subject) if word not in (*kinds, *CREATOR_ATTRIBUTES))
    if not media or not topic:
        return media
    found_titles = sorted({thing_title(event) for event in found if event.attributes})
    on_topic = _similar_texts(topic, found_titles, MIN_TOPIC_COSINE, embedder)
    for event in media:
        if contains_phrase(" ".join([thing_title(event), *event.attributes.values()]), topic):
            on_topic.add(thing_title(event))
    creators = _creators_on_topic(media, on_topic)
    return [event for event in media if thing_title(event) in on_topic or _creator(event) in creators]


def _similar_texts(query: str, texts: list[str], min_cosine: float, embedder: Embedder) -> set[str]:
    if not texts:
        return set()
    cosines = embedder.similarities(query, texts)
    return {text for text, cosine in zip(texts, cosines, strict=True) if cosine >= min_cosine}


def _creators_on_topic(media: Sequence[Event], titles_on_topic: set[str]) -> set[str]:
    creator_titles = {(_creator(event), thing_title(event)) for event in media}
    totals = Counter(creator for creator, _ in creator_titles)
    on_topic = Counter(creator for creator, title in creator_titles if title in titles_on_topic)
    return {
        creator
        for creator, count in on_topic.items()
        if creator and count >= max(MIN_CREATOR_TITLES_ON_TOPIC, MIN_CREATOR_SHARE_ON_TOPIC * totals[creator])
    }


def _creator(event: Event) -> str | None:
    return next(filter(None, map(event.attributes.get, CREATOR_ATTRIBUTES)), None)
