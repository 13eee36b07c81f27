"""Decides, for each open slot, which value is assumed and which are only offered."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

from asusual.core.constraints import Constraint, Evidence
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
# In a long history any word recurs. A habit shows in at least this share of the events that bear on the request.
MIN_SUPPORT_SHARE = 0.2
# A phrase is offered only if, with no rival, it would have these odds of being a value of the slot.
MIN_PHRASE_ODDS = 0.5

# These are the person's own, whatever they are looking for. A brand, size or budget is for one kind of thing.
_TOPIC_INDEPENDENT_TYPES = ("rating", "reviews", "place", "avoid")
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
        cls, reading: ParsedRequest, evidence: Evidence, site: str | None, now: datetime, embedder: Embedder
    ) -> Self:
        subject, topic = reading.intent.subject, reading.topic
        products = weigh_products(subject, evidence, now, embedder)
        return cls(products, weigh_events(topic, evidence.events, site, now, embedder), subject, topic, embedder)

    def fill(self, slots: Sequence[PreferenceSlot]) -> dict[PreferenceSlot, SlotEstimate]:
        """No value fills two slots: the slot that is surest of it takes it."""
        found: dict[PreferenceSlot, SlotEstimate] = {}
        taken: list[ValueCandidate] = []
        options = {slot: self._candidates(slot) for slot in slots}
        while options:
            now = {slot: self._finding(slot, _first_unclaimed_group(groups, taken)) for slot, groups in options.items()}
            slot = max(now, key=lambda it: (_is_numeric(now[it]), *(each.confidence for each in now[it].values[:1])))
            found[slot] = now[slot]
            taken += now[slot].candidates[:1]
            del options[slot]
        return {slot: found[slot] for slot in slots}

    def habitual_exclusions(self) -> list[Constraint]:
        """What the user keeps asking to have left out, for a request that does not mention it."""
        slot = PreferenceSlot("exclude", "avoid")
        often = list(filter(_is_established, attribute_candidates(slot, self._related(slot))))
        found = self._finding(slot, often)
        return [
            it
            for it in found.values[: found.is_sure]
            if not any(contains_phrase(self.topic, text) for text in it.texts)
        ]

    def _related(self, slot: PreferenceSlot) -> list[WeightedEvent]:
        return [each for each in self.events if each.on_topic or slot.value_type in _TOPIC_INDEPENDENT_TYPES]

    def _candidates(self, slot: PreferenceSlot) -> list[list[ValueCandidate]]:
        """Groups of rival values, the likeliest group first. What was bought settles it, if it can."""
        if self.products and slot.name == self.subject:
            return [product_candidates(self.products)]
        # "Latex free" on a box is the seller's choice of words, not the user's.
        bought = [] if slot.value_type in ("avoid", "place", "time", "day") else self._groups(slot, self.products)
        told = self._groups(slot, self._related(slot))
        # Words that recur near a product are no brand or size of it.
        if self.products and (slot.value_type in ("price", "size") or names_attribute(slot.name, "brand")):
            return bought or [[each for each in group if not each.is_phrase] for group in told]
        return sorted([*bought, *told], key=lambda group: not any(map(_is_established, group)))

    def _groups(self, slot: PreferenceSlot, observations: list[WeightedEvent]) -> list[list[ValueCandidate]]:
        given = attribute_candidates(slot, observations)
        if slot.options or slot.value_type == "avoid":
            return [given] if given else []
        limits = numeric_candidates(slot, observations, self.subject)
        groups = [*limits, given] if contains_pattern(slot.name, "@amounts.ranges|@amounts.caps") else [given, *limits]
        if slot.value_type in _PHRASE_VALUE_TYPES and not any(
            _is_established(each) for group in groups for each in group
        ):
            phrases = phrase_candidates(slot, observations, self.topic, self.embedder)
            groups.append(phrases if slot.value_type in ("choice", "place", "count") or not given else [])
        return list(filter(None, groups))

    def _finding(self, slot: PreferenceSlot, candidates: list[ValueCandidate]) -> SlotEstimate:
        ranked = sorted(candidates, key=odds_of, reverse=True)
        leaders = [it for at, it in enumerate(ranked) if not any(map(it.overlaps, ranked[:at]))]
        distinct = [_best_wording(it, ranked) for it in leaders if not it.is_phrase or odds_of(it) >= MIN_PHRASE_ODDS]
        if not distinct:
            return SlotEstimate(ranked, [], is_sure=False)
        values = [self._constraint(slot, [each], ranked) for each in distinct]
        first, (best, *rivals) = distinct[0], (each.confidence for each in values)
        # Twice may be coincidence, so a value from only two days needs more.
        needed = MIN_ALLUDED_CONFIDENCE if _is_established(first) else MIN_UNSPOKEN_CONFIDENCE
        is_sure = _recurs(first) and best >= max(needed, MIN_VALUE_LEAD_RATIO * max(rivals, default=0))
        # Either will do for "my usual genres" or times, and all that is avoided is avoided at once.
        both = [each for each in distinct[:2] if _recurs(each) and each.op in ("eq", "not")]
        may_be_two = slot.value_type == "time" or contains_pattern(slot.name, _MULTI_VALUED_NAME)
        if len(both) == 2 and (slot.value_type == "avoid" or (may_be_two and not is_sure and not slot.options)):
            values.insert(0, self._constraint(slot, both, ranked))
            is_sure = values[0].confidence >= MIN_UNSPOKEN_CONFIDENCE
        support, related = set(values[0].evidence), self._counted_among(slot, first)
        is_sure = is_sure and (first.op != "eq" or len(support) >= MIN_SUPPORT_SHARE * len(related))
        return SlotEstimate([first, *(each for each in ranked if each is not first)], values, is_sure)

    def _counted_among(self, slot: PreferenceSlot, candidate: ValueCandidate) -> list[WeightedEvent]:
        observations = self.products if candidate.support[0] in self.products else self._related(slot)
        return [each for each in observations if each.weight]

    def _constraint(
        self, slot: PreferenceSlot, chosen: list[ValueCandidate], among: list[ValueCandidate]
    ) -> Constraint:
        first, support = chosen[0], list(dict.fromkeys(each for candidate in chosen for each in candidate.support))
        bought, related = support[0] in self.products, self._counted_among(slot, first)
        counted = f"{len(support)} of your {len(related)} {'orders of this kind' if bought else 'related choices'}"
        return Constraint(
            kind="filter"
            if slot.value_type == "party" or first.op in ("lte", "gte", "between")
            else constraint_kind_of(slot),
            key=first.key or slot.name,
            op="in" if first.op == "eq" and len(chosen) > 1 else first.op,
            value=[each.value for each in chosen if not isinstance(each.value, list)] if chosen[1:] else first.value,
            unit=first.unit,
            source="history",
            confidence=round(confidence_of(chosen, among), 2),
            evidence=[each.event.id for each in support],
            why=first.why or f"in {counted}",
        )


def _recurs(candidate: ValueCandidate) -> bool:
    """Pages that were opened bear a choice out, but cannot show one by themselves."""
    return count_days(candidate.support) > 1 and any(each.certain for each in candidate.support)


def _is_established(candidate: ValueCandidate) -> bool:
    return _recurs(candidate) and count_days(candidate.support) >= MIN_SUPPORT


def _best_wording(leader: ValueCandidate, ranked: list[ValueCandidate]) -> ValueCandidate:
    """Of "St. Elmo Steak House" and "St. Elmo", the one that more events hold."""
    parts = [it for it in ranked if it.overlaps(leader) and it.words <= leader.words and _is_established(it)]
    return leader if _is_established(leader) else next(iter(parts), leader)


def _is_numeric(finding: SlotEstimate) -> bool:
    """Slots that share out scales keep the request's order: "my star rating and review score"."""
    return any(each.op in ("lte", "gte", "between") for each in finding.candidates[:1])


def _first_unclaimed_group(groups: list[list[ValueCandidate]], taken: list[ValueCandidate]) -> list[ValueCandidate]:
    def is_taken(each: ValueCandidate) -> bool:
        return any(each.overlaps(other) or each.words == other.words for other in taken)

    return next(filter(None, ([each for each in group if not is_taken(each)] for group in groups)), [])
