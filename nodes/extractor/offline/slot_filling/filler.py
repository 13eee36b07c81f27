"""Decides, for each open slot, which value is assumed and which are only offered."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

from asusual.core.constraints import Constraint, Evidence
from asusual.core.habits import BOUND_OPS
from asusual.core.text.matching import contains_phrase
from asusual.memory.habits.dominant_values import MIN_SUPPORT
from asusual.nodes.common.habits import MIN_ALLUDED_CONFIDENCE, MIN_UNSPOKEN_CONFIDENCE, constraint_kind_of
from asusual.nodes.extractor.offline.slot_filling.attributes import (
    attribute_candidates,
    names_attribute,
    product_candidates,
)
from asusual.nodes.extractor.offline.slot_filling.candidates import ValueCandidate, confidence_of, odds_of
from asusual.nodes.extractor.offline.slot_filling.numbers import numeric_candidates
from asusual.nodes.extractor.offline.slot_filling.observations import (
    WeightedEvent,
    count_days,
    weigh_events,
    weigh_products,
)
from asusual.nodes.extractor.offline.slot_filling.phrases import phrase_candidates
from asusual.nodes.parsing.parts.slots import PreferenceSlot
from asusual.nodes.parsing.request import ParsedRequest
from asusual.nodes.parsing.scanner import contains_pattern
from asusual.tools.embedder import Embedder

# A value is assumed only if it is this many times as likely as its rival.
MIN_VALUE_LEAD_RATIO = 1.5
# In a long history any word recurs, so a value must appear in at least this share of the relevant events.
MIN_SUPPORT_SHARE = 0.2
# A phrase is offered only if, with no rival, it would have these odds of being a value of the slot.
MIN_PHRASE_ODDS = 0.5

# These hold whatever the user is looking for. A brand, size or budget holds for one kind of thing.
_TOPIC_INDEPENDENT_TYPES = ("rating", "reviews", "place", "avoid")
# A plural ("genres", but not "class" or "status"), or a taste, of which one may have several.
_MULTI_VALUED_NAME = r"[^su]s$|@history_text.tastes$"
_PHRASE_VALUE_TYPES = ("choice", "place", "size", "time", "count")


class SlotEstimate(NamedTuple):
    candidates: list[ValueCandidate]
    values: list[Constraint]
    """The likeliest first."""
    is_sure: bool
    """The first value may be used without asking."""


@dataclass
class SlotFiller:
    products: list[WeightedEvent]
    events: list[WeightedEvent]
    subject: str
    topic: str
    embedder: Embedder

    @classmethod
    def from_evidence(
        cls, parsed: ParsedRequest, evidence: Evidence, site: str | None, now: datetime, embedder: Embedder
    ) -> Self:
        subject, topic = parsed.intent.subject, parsed.topic
        products = weigh_products(subject, evidence, now, embedder)
        return cls(products, weigh_events(topic, evidence.events, site, now, embedder), subject, topic, embedder)

    def fill(self, slots: Sequence[PreferenceSlot]) -> dict[PreferenceSlot, SlotEstimate]:
        """Returns an estimate for each slot. No value fills two slots: it goes to the one that is surest of it."""
        final: dict[PreferenceSlot, SlotEstimate] = {}
        claimed: list[ValueCandidate] = []
        pending = {slot: self._candidate_groups(slot) for slot in slots}
        while pending:
            estimates = {
                slot: self._estimate(slot, _first_unclaimed_group(groups, claimed)) for slot, groups in pending.items()
            }
            surest = max(estimates, key=lambda slot: _claim_priority(estimates[slot]))
            final[surest] = estimates[surest]
            claimed += estimates[surest].candidates[:1]
            del pending[surest]
        return {slot: final[slot] for slot in slots}

    def habitual_exclusions(self) -> list[Constraint]:
        """Returns what the user regularly asks to have left out, unless this request mentions it."""
        slot = PreferenceSlot("exclude", "avoid")
        established = list(filter(_is_established, attribute_candidates(slot, self._related(slot))))
        estimate = self._estimate(slot, established)
        if not estimate.is_sure:
            return []
        exclusion = estimate.values[0]
        return [] if any(contains_phrase(self.topic, text) for text in exclusion.texts) else [exclusion]

    def _related(self, slot: PreferenceSlot) -> list[WeightedEvent]:
        return [event for event in self.events if event.on_topic or slot.value_type in _TOPIC_INDEPENDENT_TYPES]

    def _candidate_groups(self, slot: PreferenceSlot) -> list[list[ValueCandidate]]:
        """Returns groups of rival values, likeliest group first. Purchases take priority over other events."""
        if self.products and slot.name == self.subject:
            return [product_candidates(self.products)]
        # "Latex free" on a box is the seller's choice of words, not the user's.
        from_products = (
            [] if slot.value_type in ("avoid", "place", "time", "day") else self._groups(slot, self.products)
        )
        from_events = self._groups(slot, self._related(slot))
        # Words that recur near a product are not its brand, size or price.
        if self.products and (slot.value_type in ("price", "size") or names_attribute(slot.name, "brand")):
            return from_products or [
                [candidate for candidate in group if not candidate.is_phrase] for group in from_events
            ]
        return sorted([*from_products, *from_events], key=lambda group: not any(map(_is_established, group)))

    def _groups(self, slot: PreferenceSlot, observations: list[WeightedEvent]) -> list[list[ValueCandidate]]:
        """Returns the attribute and numeric candidates and, if none of those is established, the phrases."""
        attributes = attribute_candidates(slot, observations)
        if slot.options or slot.value_type == "avoid":
            return [attributes] if attributes else []
        numeric = numeric_candidates(slot, observations, self.subject)
        asks_for_bound = contains_pattern(slot.name, "@amounts.ranges|@amounts.caps")
        groups = [*numeric, attributes] if asks_for_bound else [attributes, *numeric]
        has_established = any(_is_established(candidate) for group in groups for candidate in group)
        may_be_phrase = slot.value_type in _PHRASE_VALUE_TYPES and not (
            attributes and slot.value_type in ("size", "time")
        )
        if may_be_phrase and not has_established:
            groups.append(phrase_candidates(slot, observations, self.topic, self.embedder))
        return [group for group in groups if group]

    def _estimate(self, slot: PreferenceSlot, candidates: list[ValueCandidate]) -> SlotEstimate:
        ranked = sorted(candidates, key=odds_of, reverse=True)
        distinct = _distinct_values(ranked)
        if not distinct:
            return SlotEstimate(ranked, [], is_sure=False)
        values = [self._constraint(slot, [candidate], ranked) for candidate in distinct]
        best = distinct[0]
        confidence, *rival_confidences = (value.confidence for value in values)
        # Twice may be a coincidence, so a value seen on only two days needs a higher confidence.
        threshold = MIN_ALLUDED_CONFIDENCE if _is_established(best) else MIN_UNSPOKEN_CONFIDENCE
        threshold = max(threshold, MIN_VALUE_LEAD_RATIO * max(rival_confidences, default=0))
        is_sure = _recurs(best) and confidence >= threshold

        # The top two may be combined: either will do for "my usual genres" or times, and exclusions all hold at once.
        top_two = [candidate for candidate in distinct[:2] if _recurs(candidate) and candidate.op in ("eq", "not")]
        may_be_two = slot.value_type == "time" or contains_pattern(slot.name, _MULTI_VALUED_NAME)
        if len(top_two) == 2 and (slot.value_type == "avoid" or (may_be_two and not is_sure and not slot.options)):
            values.insert(0, self._constraint(slot, top_two, ranked))
            is_sure = values[0].confidence >= MIN_UNSPOKEN_CONFIDENCE

        if best.op == "eq" and len(set(values[0].evidence)) < MIN_SUPPORT_SHARE * len(self._counted_among(slot, best)):
            is_sure = False
        return SlotEstimate([best, *(candidate for candidate in ranked if candidate is not best)], values, is_sure)

    def _counted_among(self, slot: PreferenceSlot, candidate: ValueCandidate) -> list[WeightedEvent]:
        """Returns all the observations that could have supported the candidate."""
        observations = self.products if candidate.support[0] in self.products else self._related(slot)
        return [observation for observation in observations if observation.weight]

    def _constraint(
        self, slot: PreferenceSlot, chosen: list[ValueCandidate], among: list[ValueCandidate]
    ) -> Constraint:
        """Returns the constraint for one candidate, or for two that are combined."""
        first = chosen[0]
        op, value = first.op, first.value
        if len(chosen) > 1:
            op = "in" if op == "eq" else op
            value = [candidate.value for candidate in chosen if not isinstance(candidate.value, list)]
        support = list(dict.fromkeys(observation for candidate in chosen for observation in candidate.support))
        source = "orders of this kind" if support[0] in self.products else "related choices"
        return Constraint(
            kind="filter" if slot.value_type == "party" or first.op in BOUND_OPS else constraint_kind_of(slot),
            key=first.key or slot.name,
            op=op,
            value=value,
            unit=first.unit,
            source="history",
            confidence=round(confidence_of(chosen, among), 2),
            evidence=[observation.event.id for observation in support],
            why=first.why or f"in {len(support)} of your {len(self._counted_among(slot, first))} {source}",
        )


def _recurs(candidate: ValueCandidate) -> bool:
    """Returns whether the value was seen on several days. Pages that were merely opened are not enough on their own."""
    return count_days(candidate.support) > 1 and any(observation.certain for observation in candidate.support)


def _is_established(candidate: ValueCandidate) -> bool:
    return _recurs(candidate) and count_days(candidate.support) >= MIN_SUPPORT


def _distinct_values(ranked: list[ValueCandidate]) -> list[ValueCandidate]:
    """Returns one wording of each value, and drops phrases that are too unlikely to offer."""
    distinct = []
    for index, candidate in enumerate(ranked):
        is_new = not any(candidate.overlaps(better) for better in ranked[:index])
        if is_new and (not candidate.is_phrase or odds_of(candidate) >= MIN_PHRASE_ODDS):
            distinct.append(_best_wording(candidate, ranked))
    return distinct


def _best_wording(leader: ValueCandidate, ranked: list[ValueCandidate]) -> ValueCandidate:
    """Prefers a shorter wording ("St. Elmo" to "St. Elmo Steak House") if only the shorter one is established."""
    if _is_established(leader):
        return leader
    shorter = (other for other in ranked if other.overlaps(leader) and other.words <= leader.words)
    return next(filter(_is_established, shorter), leader)


def _claim_priority(estimate: SlotEstimate) -> tuple[float, ...]:
    """Returns the key by which slots take turns to claim a value: bounds first, and then the most confident.

    Slots that tie on one scale, as in "my star rating and review score", keep the request's order.
    """
    is_bound = any(candidate.op in BOUND_OPS for candidate in estimate.candidates[:1])
    return (is_bound, estimate.values[0].confidence) if estimate.values else (is_bound,)


def _first_unclaimed_group(groups: list[list[ValueCandidate]], claimed: list[ValueCandidate]) -> list[ValueCandidate]:
    def is_claimed(candidate: ValueCandidate) -> bool:
        return any(candidate.overlaps(other) or candidate.words == other.words for other in claimed)

    return next(filter(None, ([candidate for candidate in group if not is_claimed(candidate)] for group in groups)), [])
