"""Selects the events that are relevant to a request, and weights each by how much it says about the user's wishes."""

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
# The similarity to the request at which an event is relevant. Less is needed on the request's own site, and least for
# what was bought there.
MIN_TRANSACTION_SIMILARITY = 0.12
MIN_SAME_SITE_SIMILARITY = 0.2
MIN_OTHER_SITE_SIMILARITY = 0.42
# If this share of a site's events is relevant, the site is used for one purpose, and all its events count.
MIN_SINGLE_PURPOSE_SHARE = 0.5

_TRANSACTION_ACTIONS = ("purchase", "book", "review")
# Marks something done for someone else, such as "for my sister".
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
        """Whether the item was bought, booked or reviewed, rather than only viewed."""
        return self.event.action in _TRANSACTION_ACTIONS


def total_weight(observations: Iterable[WeightedEvent]) -> float:
    return sum(observation.weight for observation in observations)


def count_days(observations: Iterable[WeightedEvent]) -> int:
    return len({observation.event.time.date() for observation in observations})


def weigh_products(subject: str, evidence: Evidence, now: datetime, embedder: Embedder) -> list[WeightedEvent]:
    """Returns the user's products of the subject's kind, from any shop.

    Products that only may be of that kind are included if they are the majority, and then none counts as certain.
    """
    for_user = [event for event in evidence.things if not (event.gift or event.by_agent or event.action == "cancel")]
    same_kind, similar = find_similar_products(subject, for_user, embedder)
    kept_ids = {event.id for event in chosen_item_events(evidence.things)}
    # Five of "Sunscreen Lotion" cast doubt on two plain sunscreens, but dog food has no bearing on cat food.
    subject_head = " ".join(singular_words(subject)[-2:])
    doubtful = [event for event in similar if not same_kind or contains_phrase(title_head(event), subject_head)]
    certain = len(same_kind) >= len(doubtful)
    products = infer_brands(same_kind if certain else [*same_kind, *doubtful], embedder)
    observations = []
    for event in products:
        weight = _recency_weight(event, products, now) if event.id in kept_ids else 0.0
        observations.append(WeightedEvent(event, thing_title(event), weight, certain))
    return observations


def weigh_events(
    topic: str, events: Sequence[Event], site: str | None, now: datetime, embedder: Embedder
) -> list[WeightedEvent]:
    """Returns the relevant searches, reviews, page visits, and transactions that are described in a sentence."""
    cancelled_ids = _cancelled_event_ids(events, embedder)
    events = [event for event in events if _may_show_preference(event)]
    if not events:
        return []
    titles = titles_without_site(events)
    user_texts = [event.text or search_query_of(event) for event in events]
    texts = [
        user_text or titles.get(event.title or "") or summarise_event(event)
        for user_text, event in zip(user_texts, events, strict=True)
    ]
    similarities = embedder.similarities(topic, texts)
    site_similarities = similarities[np.array([event.site == site for event in events])]
    has_one_purpose = (
        len(site_similarities) > 2
        and np.mean(site_similarities >= MIN_SAME_SITE_SIMILARITY) >= MIN_SINGLE_PURPOSE_SHARE
    )

    observations = []
    for event, text, user_text, similarity in zip(events, texts, user_texts, similarities, strict=True):
        on_site = event.site == site
        on_topic = bool(similarity >= _min_similarity(event, on_site) or (on_site and has_one_purpose))
        if event.id not in cancelled_ids and (on_topic or (on_site and event.action in _TRANSACTION_ACTIONS)):
            site_weight = 1 if on_site else OTHER_SITE_WEIGHT
            weight = ACTION_WEIGHTS[event.action] * _recency_weight(event, events, now) * site_weight
            observations.append(WeightedEvent(event, text, weight, certain=bool(user_text), on_topic=on_topic))
    return observations


def _may_show_preference(event: Event) -> bool:
    """Rejects uses of controls and product records, which are counted elsewhere, and things done for other people."""
    if event.action not in ACTION_WEIGHTS or not event.shows_preference or event.target or is_thing(event):
        return False
    summary = summarise_event(event)
    return bool(summary) and (event.action == "review" or not contains_pattern(summary, _FOR_OTHERS))


def _min_similarity(event: Event, on_site: bool) -> float:
    if not on_site:
        return MIN_OTHER_SITE_SIMILARITY
    return MIN_TRANSACTION_SIMILARITY if event.action in _TRANSACTION_ACTIONS else MIN_SAME_SITE_SIMILARITY


def _recency_weight(event: Event, among: Sequence[Event], now: datetime) -> float:
    """Decays with the time before the newest of `among`, so that an old history still has full weight."""
    newest = min(now, max(other.time for other in among))
    return float(0.5 ** (max((newest - event.time).days, 0) / HALF_LIFE_DAYS))


def _cancelled_event_ids(events: Sequence[Event], embedder: Embedder) -> set[str]:
    """Returns, for each cancellation with no order number, the earlier transaction on its site that is most like it."""
    cancelled_ids = set()
    for cancellation in events:
        if cancellation.action != "cancel" or cancellation.order:
            continue
        earlier = [
            event
            for event in events
            if event.action in ("purchase", "book")
            and event.site == cancellation.site
            and event.time <= cancellation.time
        ]
        if not earlier:
            continue
        vectors = embedder.embed([summarise_event(event) for event in earlier])
        similarities = vectors @ embedder.embed([summarise_event(cancellation)])[0]
        if similarities.max() >= MIN_OTHER_SITE_SIMILARITY:
            cancelled_ids.add(earlier[int(similarities.argmax())].id)
    return cancelled_ids
