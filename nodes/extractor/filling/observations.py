"""The events that bear on a request, and how much each says of what this user wants."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from asusual.core.constraints import Evidence
from asusual.core.events import Event
from asusual.core.text import mentions, stems
from asusual.memory.gist import page_names, searched_for
from asusual.memory.habits.orders import kept_things
from asusual.memory.things.kinds import products_like
from asusual.memory.things.titles import head_of, is_thing, name_of, with_brands
from asusual.nodes.common.passages import passage
from asusual.nodes.reading.sentence import holds
from asusual.tools.embedder import Embedder

# Paying for a thing says more than asking for it, and asking more than looking.
WEIGHTS = {"purchase": 1.0, "book": 1.0, "review": 0.8, "search": 0.8, "visit": 0.6}
# Half the weight is gone after this long, so that a new taste overtakes an old one.
HALF_LIFE_DAYS = 365
OTHER_SITE = 0.5
# Likeness to the request at which an event bears on it: less is needed on the request's own site,
# and least for what was bought there.
NEAR_DEAL, NEAR_ON_SITE, NEAR_ELSEWHERE = 0.12, 0.2, 0.42
# With this share of its events like the request, a site is used for one purpose, and the rest bear on it too.
ONE_PURPOSE = 0.5

_DEALS = ("purchase", "book", "review")
_FOR_OTHERS = r"@evidence.for_others|\b(?:for|to) (?:(?:my|our|an?|the) )?@relations"


@dataclass(frozen=True, eq=False)
class Observation:
    event: Event
    text: str
    weight: float
    """From 0 to 1. What was sent back or cancelled has none."""
    certain: bool = True
    """False for a page that was only opened, and for a product that may be of another kind. Its values are offered."""
    on_topic: bool = True
    """False for something else that was bought or booked on the same site."""

    @property
    def dealt(self) -> bool:
        """Bought, booked or used, not merely viewed."""
        return self.event.action in _DEALS


def weight_of(observations: Iterable[Observation]) -> float:
    return sum(each.weight for each in observations)


def days_of(observations: Iterable[Observation]) -> int:
    return len({each.event.time.date() for each in observations})


def observe_products(subject: str, evidence: Evidence, now: datetime, embedder: Embedder) -> list[Observation]:
    """The products of the subject's kind, from any shop; and the ones that may be, if those are most."""
    own = [each for each in evidence.things if not (each.gift or each.by_agent or each.action == "cancel")]
    same, perhaps = products_like(subject, own, embedder)
    kept = {event.id for event in kept_things(evidence.things)}
    # Two sunscreens settle nothing beside five of "Sunscreen Lotion", but dog food has no bearing on cat food.
    doubtful = [each for each in perhaps if not same or mentions(head_of(each), " ".join(stems(subject)[-2:]))]
    certain = len(same) >= len(doubtful)
    products = with_brands(same if certain else [*same, *doubtful], embedder)
    return [
        Observation(event, name_of(event), (event.id in kept) * _fading(event, products, now), certain)
        for event in products
    ]


def observe_events(
    topic: str, events: Sequence[Event], site: str | None, now: datetime, embedder: Embedder
) -> list[Observation]:
    """Searches, reviews, pages, and deeds that are told in a sentence."""
    undone = _cancelled(events, embedder)
    events = [
        event
        for event in events
        if event.action in WEIGHTS and event.shows_preference and not (event.target or is_thing(event))
        if passage(event) and (event.action == "review" or not holds(passage(event), _FOR_OTHERS))
    ]
    if not events:
        return []
    names = page_names(events)
    own_words = [event.text or searched_for(event) for event in events]
    texts = [
        said or names.get(event.title or "") or passage(event) for said, event in zip(own_words, events, strict=True)
    ]
    likeness = embedder.embed(texts) @ embedder.embed([topic])[0]
    here = np.array([event.site == site for event in events])
    has_one_purpose = here.sum() > 2 and np.mean(likeness[here] >= NEAR_ON_SITE) >= ONE_PURPOSE
    observations = []
    for event, text, said, alike, on_site in zip(events, texts, own_words, likeness, here, strict=True):
        enough = NEAR_ELSEWHERE if not on_site else NEAR_DEAL if event.action in _DEALS else NEAR_ON_SITE
        on_topic = bool(alike >= enough or (on_site and has_one_purpose))
        if event.id not in undone and (on_topic or (on_site and event.action in _DEALS)):
            weight = WEIGHTS[event.action] * _fading(event, events, now) * (1 if on_site else OTHER_SITE)
            observations.append(Observation(event, text, weight, certain=bool(said), on_topic=on_topic))
    return observations


def _fading(event: Event, among: Sequence[Event], now: datetime) -> float:
    newest = min(now, max(each.time for each in among))
    return float(0.5 ** (max((newest - event.time).days, 0) / HALF_LIFE_DAYS))


def _cancelled(events: Sequence[Event], embedder: Embedder) -> set[str]:
    """For each cancellation, the earlier purchase or booking on its site that it most resembles."""
    undone = set()
    for cancel in (event for event in events if event.action == "cancel" and not event.order):
        deals = [it for it in events if it.action in ("purchase", "book") and it.site == cancel.site]
        if deals := [deal for deal in deals if deal.time <= cancel.time]:
            likeness = embedder.embed([passage(each) for each in deals]) @ embedder.embed([passage(cancel)])[0]
            if likeness.max() >= NEAR_ELSEWHERE:
                undone.add(deals[int(likeness.argmax())].id)
    return undone
