"""The events that bear on a request, and how much each says of what this user wants."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from asusual.core.constraints import Evidence
from asusual.core.events import Event
from asusual.core.text.matching import contains_phrase, singular_words
from asusual.memory.episodes.event_text import search_query_of, titles_without_site
from asusual.memory.habits.purchases import chosen_item_events
from asusual.memory.things.matching import find_similar_products
from asusual.memory.things.titles import infer_brands, is_thing, thing_title, title_head
from asusual.nodes.common.event_text import summarise_event
from asusual.nodes.parsing.scanner import contains_pattern
from asusual.tools.embedder import Embedder

# Paying for a thing says more than asking for it, and asking more than looking.
ACTION_WEIGHTS = {"purchase": 1.0, "book": 1.0, "review": 0.8, "search": 0.8, "visit": 0.6}
# Half the weight is gone after this long, so that a new taste overtakes an old one.
HALF_LIFE_DAYS = 365
OTHER_SITE_WEIGHT = 0.5
# Likeness to the request at which an event bears on it: less is needed on the request's own site,
# and least for what was bought there.
MIN_TRANSACTION_SIMILARITY, MIN_SAME_SITE_SIMILARITY, MIN_OTHER_SITE_SIMILARITY = 0.12, 0.2, 0.42
# With this share of its events like the request, a site is used for one purpose, and the rest bear on it too.
MIN_SINGLE_PURPOSE_SHARE = 0.5

_TRANSACTION_ACTIONS = ("purchase", "book", "review")
_FOR_OTHERS = r"@history_text.for_others|\b(?:for|to) (?:(?:my|our|an?|the) )?@other_people"


@dataclass(frozen=True, eq=False)
class WeightedEvent:
    event: Event
    text: str
    weight: float
    """From 0 to 1. What was sent back or cancelled has none."""
    certain: bool = True
    """False for a page that was only opened, and for a product that may be of another kind. Its values are offered."""
    on_topic: bool = True
    """False for something else that was bought or booked on the same site."""

    @property
    def is_transaction(self) -> bool:
        """Bought, booked or used, not merely viewed."""
        return self.event.action in _TRANSACTION_ACTIONS


def total_weight(observations: Iterable[WeightedEvent]) -> float:
    return sum(each.weight for each in observations)


def count_days(observations: Iterable[WeightedEvent]) -> int:
    return len({each.event.time.date() for each in observations})


def weigh_products(subject: str, evidence: Evidence, now: datetime, embedder: Embedder) -> list[WeightedEvent]:
    """The products of the subject's kind, from any shop; and the ones that may be, if those are most."""
    own = [each for each in evidence.things if not (each.gift or each.by_agent or each.action == "cancel")]
    same, perhaps = find_similar_products(subject, own, embedder)
    kept = {event.id for event in chosen_item_events(evidence.things)}
    # Two sunscreens settle nothing beside five of "Sunscreen Lotion", but dog food has no bearing on cat food.
    doubtful = [
        each
        for each in perhaps
        if not same or contains_phrase(title_head(each), " ".join(singular_words(subject)[-2:]))
    ]
    certain = len(same) >= len(doubtful)
    products = infer_brands(same if certain else [*same, *doubtful], embedder)
    return [
        WeightedEvent(event, thing_title(event), (event.id in kept) * _recency_weight(event, products, now), certain)
        for event in products
    ]


def weigh_events(
    topic: str, events: Sequence[Event], site: str | None, now: datetime, embedder: Embedder
) -> list[WeightedEvent]:
    """Searches, reviews, pages, and deeds that are told in a sentence."""
    undone = _cancelled_event_ids(events, embedder)
    events = [
        event
        for event in events
        if event.action in ACTION_WEIGHTS and event.shows_preference and not (event.target or is_thing(event))
        if summarise_event(event)
        and (event.action == "review" or not contains_pattern(summarise_event(event), _FOR_OTHERS))
    ]
    if not events:
        return []
    names = titles_without_site(events)
    own_words = [event.text or search_query_of(event) for event in events]
    texts = [
        said or names.get(event.title or "") or summarise_event(event)
        for said, event in zip(own_words, events, strict=True)
    ]
    likeness = embedder.embed(texts) @ embedder.embed([topic])[0]
    here = np.array([event.site == site for event in events])
    has_one_purpose = here.sum() > 2 and np.mean(likeness[here] >= MIN_SAME_SITE_SIMILARITY) >= MIN_SINGLE_PURPOSE_SHARE
    observations = []
    for event, text, said, alike, on_site in zip(events, texts, own_words, likeness, here, strict=True):
        enough = (
            MIN_OTHER_SITE_SIMILARITY
            if not on_site
            else MIN_TRANSACTION_SIMILARITY
            if event.action in _TRANSACTION_ACTIONS
            else MIN_SAME_SITE_SIMILARITY
        )
        on_topic = bool(alike >= enough or (on_site and has_one_purpose))
        if event.id not in undone and (on_topic or (on_site and event.action in _TRANSACTION_ACTIONS)):
            weight = (
                ACTION_WEIGHTS[event.action]
                * _recency_weight(event, events, now)
                * (1 if on_site else OTHER_SITE_WEIGHT)
            )
            observations.append(WeightedEvent(event, text, weight, certain=bool(said), on_topic=on_topic))
    return observations


def _recency_weight(event: Event, among: Sequence[Event], now: datetime) -> float:
    newest = min(now, max(each.time for each in among))
    return float(0.5 ** (max((newest - event.time).days, 0) / HALF_LIFE_DAYS))


def _cancelled_event_ids(events: Sequence[Event], embedder: Embedder) -> set[str]:
    """For each cancellation, the earlier purchase or booking on its site that it most resembles."""
    undone = set()
    for cancel in (event for event in events if event.action == "cancel" and not event.order):
        deals = [it for it in events if it.action in ("purchase", "book") and it.site == cancel.site]
        if deals := [deal for deal in deals if deal.time <= cancel.time]:
            likeness = (
                embedder.embed([summarise_event(each) for each in deals]) @ embedder.embed([summarise_event(cancel)])[0]
            )
            if likeness.max() >= MIN_OTHER_SITE_SIMILARITY:
                undone.add(deals[int(likeness.argmax())].id)
    return undone
