"""Which of the user's things are of the kind that a request is about."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from asusual.core.events import Event
from asusual.core.text import mentions, stems
from asusual.memory.things.titles import KIND, head_of, kind_of, name_of
from asusual.tools.embedder import Embedder

CREATORS = ("channel", "artist", "author", "series")
# "Sunscreen Lotion" is sunscreen and "Phone Case" is no phone. Grammar cannot tell, but the price does.
SAME_PRICE = 1.25
# A model's words for a kind are this like a request's when they are synonyms.
SYNONYM = 0.75
# A title is on a topic from this likeness.
ON_TOPIC = 0.3
# So many of a creator's titles on a topic make all their work count for it, since most titles do not name it.
TITLES_OF_A_TOPIC = 2


class Alike(NamedTuple):
    same: list[Event]
    perhaps: list[Event]
    """They share a word with the subject, and may be an accessory or a neighbouring kind."""


def is_product(event: Event) -> bool:
    return event.action == "purchase"


def is_kind(kind: str, subject: str, title: str = "") -> bool:
    """Both end in the same noun, and the word before it in the subject is there too: cat food is no dog food."""
    wanted, known = stems(subject), stems(kind)
    if not wanted or wanted[-1:] != known[-1:]:
        return False
    return len(wanted) == 1 or wanted[-2] in (*known, *stems(title))


def products_like(subject: str, things: Sequence[Event], embedder: Embedder) -> Alike:
    products = list(filter(is_product, things))
    if not stems(subject) or not products:
        return Alike([], [])
    read = sorted({event.attributes[KIND] for event in products if KIND in event.attributes})
    likeness = embedder.embed(read) @ embedder.embed([subject])[0] if read else []
    synonyms = {kind for kind, alike in zip(read, likeness, strict=True) if alike >= SYNONYM}
    noun = stems(subject)[-1]

    def is_same(event: Event) -> bool:
        kind, category = kind_of(event), event.attributes.get("category", "")
        # "Printer" is very like "printer ink".
        is_synonym = kind in synonyms and set(stems(kind)).isdisjoint(stems(subject))
        return is_synonym or any(is_kind(each, subject, name_of(event)) for each in (kind, category))

    prices = [event.price for event in products if event.price and is_same(event)]

    def costs_the_same(event: Event) -> bool:
        if not prices or KIND in event.attributes or not mentions(head_of(event), " ".join(stems(subject)[-2:])):
            return False
        return min(prices) / SAME_PRICE <= (event.price or 0) <= max(prices) * SAME_PRICE

    alike = Alike([], [])
    for event in products:
        if is_same(event) or costs_the_same(event):
            alike.same.append(event)
        elif noun in stems(f"{head_of(event)} {kind_of(event)}") or kind_of(event) in synonyms:
            alike.perhaps.append(event)
    return alike


def works_like(subject: str, things: Sequence[Event], found: Sequence[Event], embedder: Embedder) -> list[Event]:
    """The videos, songs or books on the subject. Only those that a search `found` are compared by meaning."""
    works = [event for event in things if not is_product(event)]
    kinds = {noun for event in works for noun in stems(kind_of(event))[-1:]}
    named = kinds.intersection(stems(subject))
    works = [event for event in works if not named or named.intersection(stems(kind_of(event)))]
    if not works or not (topic := " ".join(word for word in stems(subject) if word not in (*kinds, *CREATORS))):
        return works
    titles = sorted({name_of(event) for event in found if event.attributes})
    likeness = embedder.embed(titles) @ embedder.embed([topic])[0] if titles else []
    near = {title for title, alike in zip(titles, likeness, strict=True) if alike >= ON_TOPIC}
    near |= {name_of(it) for it in works if mentions(" ".join([name_of(it), *it.attributes.values()]), topic)}
    own = Counter(creator for creator, _ in {(_creator(it), name_of(it)) for it in works})
    on_topic = Counter(creator for creator, name in {(_creator(it), name_of(it)) for it in works} if name in near)
    # A channel of everything has a few titles on any topic.
    given_to_it = {it for it, times in on_topic.items() if it and times >= TITLES_OF_A_TOPIC and 4 * times >= own[it]}
    return [event for event in works if name_of(event) in near or _creator(event) in given_to_it]


def _creator(event: Event) -> str | None:
    return next(filter(None, map(event.attributes.get, CREATORS)), None)
