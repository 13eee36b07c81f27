"""Decides, for each open slot, which value is assumed and which are only offered."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

from asusual.core.constraints import Constraint, Evidence
from asusual.core.text import mentions
from asusual.memory.habits.tally import MIN_SUPPORT
from asusual.nodes.common.habits import LIKELY, STRONG, kind_for
from asusual.nodes.extractor.filling.candidates import Candidate, confidence, odds_of
from asusual.nodes.extractor.filling.limits import limits_for
from asusual.nodes.extractor.filling.observations import Observation, days_of, observe_events, observe_products
from asusual.nodes.extractor.filling.phrases import phrases_for
from asusual.nodes.extractor.filling.values import names_attribute, products_for, values_for
from asusual.nodes.reading.allusions import Slot
from asusual.nodes.reading.read import Reading
from asusual.nodes.reading.sentence import holds
from asusual.tools.embedder import Embedder

# A value is assumed only if it is this many times as likely as its rival.
CLEAR_LEAD = 1.5
# In a long history any word recurs. A habit shows in at least this share of the events that bear on the request.
LEAST_SHARE = 0.2
# A phrase is offered only if, with no rival, it would have these odds of being a value of the slot.
PLAUSIBLE = 0.5

# These are the person's own, whatever they are looking for. A brand, size or budget is for one kind of thing.
_PERSONAL = ("rating", "reviews", "place", "avoid")
_SEVERAL = r"[^su]s$|@evidence.tastes$"
_WORDED = ("choice", "place", "size", "time", "count")


class Finding(NamedTuple):
    candidates: list[Candidate]
    values: list[Constraint]
    """The likeliest first."""
    is_sure: bool
    """The first value may be used without asking."""


@dataclass
class Filler:
    products: list[Observation]
    events: list[Observation]
    subject: str
    topic: str
    embedder: Embedder

    @classmethod
    def of(cls, reading: Reading, evidence: Evidence, site: str | None, now: datetime, embedder: Embedder) -> Self:
        subject, topic = reading.intent.subject, reading.topic
        products = observe_products(subject, evidence, now, embedder)
        return cls(products, observe_events(topic, evidence.events, site, now, embedder), subject, topic, embedder)

    def fill(self, slots: Sequence[Slot]) -> dict[Slot, Finding]:
        """No value fills two slots: the slot that is surest of it takes it."""
        found: dict[Slot, Finding] = {}
        taken: list[Candidate] = []
        options = {slot: self._candidates(slot) for slot in slots}
        while options:
            now = {slot: self._finding(slot, _free(groups, taken)) for slot, groups in options.items()}
            slot = max(now, key=lambda it: (_is_numeric(now[it]), *(each.confidence for each in now[it].values[:1])))
            found[slot] = now[slot]
            taken += now[slot].candidates[:1]
            del options[slot]
        return {slot: found[slot] for slot in slots}

    def avoided(self) -> list[Constraint]:
        """What the user keeps asking to have left out, for a request that does not mention it."""
        slot = Slot("exclude", "avoid")
        often = list(filter(_is_established, values_for(slot, self._related(slot))))
        found = self._finding(slot, often)
        return [it for it in found.values[: found.is_sure] if not any(mentions(self.topic, text) for text in it.texts)]

    def _related(self, slot: Slot) -> list[Observation]:
        return [each for each in self.events if each.on_topic or slot.sort in _PERSONAL]

    def _candidates(self, slot: Slot) -> list[list[Candidate]]:
        """Groups of rival values, the likeliest group first. What was bought settles it, if it can."""
        if self.products and slot.name == self.subject:
            return [products_for(self.products)]
        # "Latex free" on a box is the seller's choice of words, not the user's.
        bought = [] if slot.sort in ("avoid", "place", "time", "day") else self._groups(slot, self.products)
        told = self._groups(slot, self._related(slot))
        # Words that recur near a product are no brand or size of it.
        if self.products and (slot.sort in ("price", "size") or names_attribute(slot.name, "brand")):
            return bought or [[each for each in group if not each.is_phrase] for group in told]
        return sorted([*bought, *told], key=lambda group: not any(map(_is_established, group)))

    def _groups(self, slot: Slot, observations: list[Observation]) -> list[list[Candidate]]:
        given = values_for(slot, observations)
        if slot.options or slot.sort == "avoid":
            return [given] if given else []
        limits = limits_for(slot, observations, self.subject)
        groups = [*limits, given] if holds(slot.name, "@amounts.ranges|@amounts.caps") else [given, *limits]
        if slot.sort in _WORDED and not any(_is_established(each) for group in groups for each in group):
            phrases = phrases_for(slot, observations, self.topic, self.embedder)
            groups.append(phrases if slot.sort in ("choice", "place", "count") or not given else [])
        return list(filter(None, groups))

    def _finding(self, slot: Slot, candidates: list[Candidate]) -> Finding:
        ranked = sorted(candidates, key=odds_of, reverse=True)
        leaders = [it for at, it in enumerate(ranked) if not any(map(it.overlaps, ranked[:at]))]
        distinct = [_wording(it, ranked) for it in leaders if not it.is_phrase or odds_of(it) >= PLAUSIBLE]
        if not distinct:
            return Finding(ranked, [], is_sure=False)
        values = [self._constraint(slot, [each], ranked) for each in distinct]
        first, (best, *rivals) = distinct[0], (each.confidence for each in values)
        # Twice may be coincidence, so a value from only two days needs more.
        needed = LIKELY if _is_established(first) else STRONG
        is_sure = _recurs(first) and best >= max(needed, CLEAR_LEAD * max(rivals, default=0))
        # Either will do for "my usual genres" or times, and all that is avoided is avoided at once.
        both = [each for each in distinct[:2] if _recurs(each) and each.op in ("eq", "not")]
        may_be_two = slot.sort == "time" or holds(slot.name, _SEVERAL)
        if len(both) == 2 and (slot.sort == "avoid" or (may_be_two and not is_sure and not slot.options)):
            values.insert(0, self._constraint(slot, both, ranked))
            is_sure = values[0].confidence >= STRONG
        support, related = set(values[0].evidence), self._counted_among(slot, first)
        is_sure = is_sure and (first.op != "eq" or len(support) >= LEAST_SHARE * len(related))
        return Finding([first, *(each for each in ranked if each is not first)], values, is_sure)

    def _counted_among(self, slot: Slot, candidate: Candidate) -> list[Observation]:
        observations = self.products if candidate.support[0] in self.products else self._related(slot)
        return [each for each in observations if each.weight]

    def _constraint(self, slot: Slot, chosen: list[Candidate], among: list[Candidate]) -> Constraint:
        first, support = chosen[0], list(dict.fromkeys(each for candidate in chosen for each in candidate.support))
        bought, related = support[0] in self.products, self._counted_among(slot, first)
        counted = f"{len(support)} of your {len(related)} {'orders of this kind' if bought else 'related choices'}"
        return Constraint(
            kind="filter" if slot.sort == "party" or first.op in ("lte", "gte", "between") else kind_for(slot),
            key=first.key or slot.name,
            op="in" if first.op == "eq" and len(chosen) > 1 else first.op,
            value=[each.value for each in chosen if not isinstance(each.value, list)] if chosen[1:] else first.value,
            unit=first.unit,
            source="history",
            confidence=round(confidence(chosen, among), 2),
            evidence=[each.event.id for each in support],
            why=first.why or f"in {counted}",
        )


def _recurs(candidate: Candidate) -> bool:
    """Pages that were opened bear a choice out, but cannot show one by themselves."""
    return days_of(candidate.support) > 1 and any(each.certain for each in candidate.support)


def _is_established(candidate: Candidate) -> bool:
    return _recurs(candidate) and days_of(candidate.support) >= MIN_SUPPORT


def _wording(leader: Candidate, ranked: list[Candidate]) -> Candidate:
    """Of "St. Elmo Steak House" and "St. Elmo", the one that more events hold."""
    parts = [it for it in ranked if it.overlaps(leader) and it.words <= leader.words and _is_established(it)]
    return leader if _is_established(leader) else next(iter(parts), leader)


def _is_numeric(finding: Finding) -> bool:
    """Slots that share out scales keep the request's order: "my star rating and review score"."""
    return any(each.op in ("lte", "gte", "between") for each in finding.candidates[:1])


def _free(groups: list[list[Candidate]], taken: list[Candidate]) -> list[Candidate]:
    def is_taken(each: Candidate) -> bool:
        return any(each.overlaps(other) or each.words == other.words for other in taken)

    return next(filter(None, ([each for each in group if not is_taken(each)] for group in groups)), [])
