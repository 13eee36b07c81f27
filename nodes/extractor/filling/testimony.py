"""How much each event says about what this user wants for this request."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from asusual.core.events import Event
from asusual.memory.gist import page_names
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
NEAR_DEAL = 0.12
NEAR_ON_SITE = 0.2
NEAR_ELSEWHERE = 0.42
# The events most like the request lend it their words, which reach its other items.
SEEDS = 3
# With this share of its events like the request, a site is used for one purpose, and the rest bear on it too.
ONE_PURPOSE = 0.65

_FOR_OTHERS = r"@evidence.for_others|"
_FOR_OTHERS += r"\b(?:for|to) (?:(?:my|our|an?|the|visiting) )*(?:@relations|grand\w+)(?! dinner| lunch| meeting)"
_DEALS = ("purchase", "book", "review")
_REGRET = r"(?<!free )@evidence.regret"
_LOW_MARK = r"(?<![\d.])\b(?:[12]|one|two)(?:[ -]stars?\b|/5\b| out of (?:5|five))|(?<![\d.])\b[1-5]/10\b"


@dataclass(frozen=True)
class Testimony:
    event: Event
    text: str
    weight: float
    """From 0 to 1. None is given to what was for someone else, cancelled or disliked."""
    near: bool
    """It is about the same sort of thing as the request."""
    regretted: bool

    @property
    def dealt(self) -> bool:
        """Bought, booked or used, not merely viewed."""
        return self.event.action in _DEALS


def weigh(events: Sequence[Event], topic: str, site: str | None, now: datetime, embedder: Embedder) -> list[Testimony]:
    cancelled = [event for event in events if event.action == "cancel"]
    events = [
        event
        for event in events
        if event.action in WEIGHTS and not event.by_agent and not event.target and passage(event)
    ]
    if not events:
        return []
    names = page_names(events)
    texts = [passage(event.model_copy(update={"title": names.get(event.title or "")})) for event in events]
    vectors = embedder.embed(texts)
    likeness = vectors @ embedder.embed([topic])[0]
    here = np.array([event.site == site for event in events])
    seeds = [index for index in np.argsort(-likeness) if here[index] and likeness[index] >= NEAR_ON_SITE][:SEEDS]
    if len(seeds) > 1:
        kinship = np.array(
            [
                np.mean([vectors[index] @ vectors[seed] for seed in seeds if seed != index])
                for index in range(len(events))
            ]
        )
        likeness = np.maximum(likeness, (likeness + kinship) / 2)
    if len(seeds) == SEEDS and np.mean(likeness[here] >= NEAR_ON_SITE) >= ONE_PURPOSE:
        likeness[here] = np.maximum(likeness[here], NEAR_ON_SITE)
    undone = _undone(events, cancelled, embedder)
    newest = min(now, max(event.time for event in events))
    testimony = []
    for event, text, alike, on_site in zip(events, texts, likeness, here, strict=True):
        regretted = event.id in undone or (event.action == "review" and holds(text, f"{_REGRET}|{_LOW_MARK}"))
        if event.gift or (event.action != "review" and holds(text, _FOR_OTHERS)):
            continue
        fading = 0.5 ** (max((newest - event.time).days, 0) / HALF_LIFE_DAYS)
        weight = 0.0 if regretted else WEIGHTS[event.action] * fading * (1 if on_site else OTHER_SITE)
        enough = NEAR_ELSEWHERE if not on_site else NEAR_DEAL if event.action in _DEALS else NEAR_ON_SITE
        testimony.append(Testimony(event, text, weight, bool(alike >= enough), regretted))
    return testimony


def _undone(events: Sequence[Event], cancelled: Sequence[Event], embedder: Embedder) -> set[str]:
    """For each cancellation, the earlier purchase or booking on its site that it most resembles."""
    undone = set()
    for cancel in cancelled:
        deals = [
            each
            for each in events
            if each.action in ("purchase", "book") and each.site == cancel.site and each.time <= cancel.time
        ]
        if deals:
            likeness = embedder.embed([passage(each) for each in deals]) @ embedder.embed([passage(cancel)])[0]
            if likeness.max() >= NEAR_ELSEWHERE:
                undone.add(deals[int(likeness.argmax())].id)
    return undone


def weight_of(testimony: Iterable[Testimony]) -> float:
    return sum(each.weight for each in testimony)


def grounds(support: Sequence[Testimony]) -> list[str]:
    return list(dict.fromkeys(each.event.id for each in support))
