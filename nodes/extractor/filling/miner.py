"""Gives each open slot the value in the evidence that suits it best."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.habits import Op
from asusual.core.text import mentions
from asusual.nodes.common.habits import LIKELY, kind_for
from asusual.nodes.extractor.filling.limits import limit_on
from asusual.nodes.extractor.filling.phrases import Mention, Phrase, candidates, gather, refused
from asusual.nodes.extractor.filling.scales import Scale, scales_for
from asusual.nodes.extractor.filling.shapes import shaped
from asusual.nodes.extractor.filling.suitability import suitability
from asusual.nodes.extractor.filling.testimony import Testimony, grounds, weight_of
from asusual.nodes.reading.allusions import Slot
from asusual.nodes.reading.sentence import holds, is_a
from asusual.tools.embedder import Embedder

# Each is embedded; beyond these the phrases are single mentions in the least relevant events.
MOST_PHRASES = 150
# Slots compete for phrases, and every way to share out each one's best few is tried.
SHORTLIST = 4
MOST_COMPETING = 5
MOST_VALUES = 3
# A single event is an anecdote unless it stands among this many on the same subject.
ENOUGH_FOR_ONE = 4
THIN = 0.35
SUREST = 0.95
# Two values this alike, which never come together, are rivals for one slot.
RIVALS = 0.4
SYNONYMS = 0.65
# A rival with this share of the leader's evidence makes the choice a split one.
SPLIT = 0.67
# A further value for a plural slot may score this much less than the first.
ALSO = 3.0
# The logit is too modest, since it spreads its odds over phrases that no one would take for the answer.
BOLDNESS = 0.6
# An unspoken preference must show in this share of at least this many related purchases.
STANDING_SHARE = 0.75
STANDING_DEALS = 4

_WORDED = ("choice", "place", "size", "time", "count")


class Finding(NamedTuple):
    values: list[Constraint]
    """What fills the slot, if its confidence is enough; several for a slot such as "my usual specs"."""
    rivals: list[Constraint]


class Miner:
    def __init__(self, testimony: Sequence[Testimony], topic: str, embedder: Embedder) -> None:
        self._all = testimony
        self._near = [each for each in testimony if each.near and each.weight]
        self._topic = topic
        self._embedder = embedder
        self._used_scales: set[Scale] = set()
        self._used: list[Phrase] = []

    @cached_property
    def _phrases(self) -> list[Phrase]:
        return candidates(self._near, self._topic)[:MOST_PHRASES]

    def mine(self, slots: Sequence[Slot]) -> dict[Slot, Finding]:
        """Numbers and shapes first, since they are the surer; the other slots share out the phrases that are left."""
        found = {slot: self._by_form(slot) for slot in slots}
        loose = [slot for slot in slots if slot.sort in _WORDED and not slot.options and not _recurs(found[slot])]
        worded = self._by_words(loose[:MOST_COMPETING])
        return found | {
            slot: finding for slot, finding in worded.items() if _is_sure(finding) or not found[slot].values
        }

    def standing(self) -> list[Constraint]:
        """What the request does not mention, but the user always avoids or nearly always chooses."""
        deals = [each for each in self._near if each.event.action in ("purchase", "book")]
        avoided = [
            each for each in refused(self._near) if len(each.mentions) >= STANDING_DEALS - 1 and self._is_free(each)
        ]
        constraints = [
            self._constraint(Slot("exclude", "avoid"), [each], _odds(each.weight, 0), "not") for each in avoided[:1]
        ]
        self._used += avoided[:1]
        for phrase in candidates(deals, self._topic) if len(deals) >= STANDING_DEALS else ():
            share = len(phrase.mentions) / len(deals)
            if share >= STANDING_SHARE and self._is_free(phrase) and all(each.apart for each in phrase.mentions):
                constraints.append(
                    self._constraint(Slot("feature", "choice"), [phrase], len(phrase.mentions) / (len(deals) + 2))
                )
                self._used.append(phrase)
        return [each for each in constraints[:MOST_VALUES] if not mentions(self._topic, str(each.value))]

    def _is_free(self, phrase: Phrase) -> bool:
        return not any(phrase.overlaps(used) for used in self._used)

    def _by_form(self, slot: Slot) -> Finding:
        if slot.options:
            return self._leader(
                slot,
                gather(
                    Mention(option, each)
                    for each in self._near
                    for option in slot.options
                    if mentions(each.text, option)
                ),
            )
        if slot.sort == "avoid":
            return self._leader(slot, refused([each for each in self._all if each.near]) or refused(self._all), "not")
        if slot.sort == "choice" and not holds(slot.name, "criteria"):
            return Finding([], [])
        phrases = (
            []
            if holds(slot.name, "@amounts.ranges") and slot.sort == "size"
            else shaped(slot.sort, self._near, self._topic)
        )
        limit = self._limit(
            slot if slot.sort != "choice" else Slot(slot.name, "price"), weight_of(phrases[0].support) if phrases else 0
        )
        return limit or self._leader(slot, phrases)

    def _limit(self, slot: Slot, to_beat: float) -> Finding | None:
        if slot.sort == "size" and to_beat:
            return None
        for scale, figures in scales_for(slot, self._near).items():
            if scale in self._used_scales or weight_of(each.source for each in figures) <= to_beat:
                continue
            if limit := limit_on(slot, scale, figures):
                self._used_scales.add(scale)
                return Finding([limit], [])
        return None

    def _leader(self, slot: Slot, phrases: list[Phrase], op: Op = "eq") -> Finding:
        """Of values that are all of the right sort, the commonest. Things avoided are not rivals."""
        if not phrases:
            return Finding([], [])
        first, *others = phrases
        against = max(
            (each.weight for each in others if op != "not" and not each.overlaps(first) and len(each.mentions) > 1),
            default=0,
        )
        # Either of two windows or sizes will do, when the slot is in the plural or both are chosen often.
        both = [
            each
            for each in others[:1]
            if len(each.mentions) > 1 and (op == "not" or _is_plural(slot) or slot.sort == "time")
        ]
        confidence = _odds(max(first.weight, len(first.mentions) * (op == "not")), 0 if both else against)
        if len(first.mentions) == 1:
            confidence = LIKELY if not others and len(self._near) >= ENOUGH_FOR_ONE and op == "eq" else THIN
        self._used += [first, *both]
        value = self._constraint(slot, [first, *both], confidence, op)
        return Finding([value], [self._constraint(slot, [each], THIN, op) for each in others[:MOST_VALUES]])

    def _by_words(self, slots: list[Slot]) -> dict[Slot, Finding]:
        scores = {slot: self._scores(slot) for slot in slots}
        scores = {slot: ranked for slot, ranked in scores.items() if ranked}
        shares = [
            share
            for share in product(*([*list(ranked)[:SHORTLIST], None] for ranked in scores.values()))
            if not any(one and other and one.overlaps(other) for one, other in combinations(share, 2))
        ]
        best = max(
            shares,
            key=lambda share: sum(ranked[each] for ranked, each in zip(scores.values(), share, strict=True) if each),
        )
        picks = dict(zip(scores, best, strict=True))
        self._used += filter(None, best)
        return {slot: self._finding(slot, picks[slot], ranked) for slot, ranked in scores.items()}

    def _scores(self, slot: Slot) -> dict[Phrase, float]:
        phrases = [phrase for phrase in self._phrases if self._is_free(phrase)]
        return suitability(slot, phrases, self._topic, self._embedder)

    def _finding(self, slot: Slot, pick: Phrase | None, ranked: dict[Phrase, float]) -> Finding:
        free = {phrase: score for phrase, score in ranked.items() if self._is_free(phrase)}
        rivals = _distinct([phrase for phrase, score in free.items() if score > -1])[:MOST_VALUES]
        if pick is None:
            return Finding([], [self._constraint(slot, [each], THIN) for each in rivals])
        firm = [each for each in rivals if len(each.mentions) > 1 and free[each] > 0]
        either = [each for each in firm if not each.meets(pick) and self._likeness(each, pick) >= RIVALS]
        either = [each for each in either if free[each] > ranked[pick] - 2 * ALSO][:1]
        several = holds(slot.name, "@amounts.several") or (_is_plural(slot) and not either)
        also = [each for each in firm if several and each.meets(pick) and free[each] > ranked[pick] - ALSO][
            : MOST_VALUES - 1
        ]
        both_do = (
            _is_plural(slot)
            or holds(slot.name, "@evidence.tastes")
            or any(self._likeness(each, pick) >= SYNONYMS for each in either)
        )
        chosen = [pick, *either] if both_do else [pick]
        odds = {True: 0.0, False: 1.0}
        for phrase, score in ranked.items():
            agrees = any(phrase.overlaps(each) for each in (*chosen, *also))
            odds[agrees] += math.exp(score) if agrees or phrase in free else 0
        confidence = SUREST * (odds[True] / (odds[True] + odds[False])) ** BOLDNESS
        split = not both_do and any(each.weight >= SPLIT * pick.weight for each in either)
        if split or (len(pick.mentions) == 1 and len(self._near) < ENOUGH_FOR_ONE):
            confidence = min(confidence, THIN)
        self._used += [*chosen, *also]
        values = [
            self._constraint(slot, chosen, confidence),
            *(self._constraint(slot, [each], confidence * 0.8) for each in also),
        ]
        return Finding(values, [self._constraint(slot, [each], THIN) for each in rivals])

    def _likeness(self, one: Phrase, other: Phrase) -> float:
        first, second = self._embedder.embed([one.text, other.text])
        return float(first @ second)

    def _constraint(self, slot: Slot, phrases: Sequence[Phrase], confidence: float, op: Op = "eq") -> Constraint:
        evidence = grounds([each for phrase in phrases for each in phrase.support])
        texts: list[str | float] = [_as_value(slot, phrase.text) for phrase in phrases]
        return Constraint(
            kind=kind_for(slot),
            key=slot.name,
            op="in" if op == "eq" and len(texts) > 1 else op,
            value=texts if len(texts) > 1 else texts[0],
            source="history",
            confidence=round(confidence, 2),
            evidence=evidence,
            why=f"in {len(evidence)} of {max(len(self._near), len(evidence))} related events",
        )


def _as_value(slot: Slot, text: str) -> str | float:
    return float(text) if slot.sort == "size" and not slot.options and is_a(text, r"[1-9]\d?(?:\.5)?") else text


def _odds(weight: float, against: float) -> float:
    """The confidence in a value with that much evidence, beside a rival with that much."""
    return SUREST * weight**2 / (weight**2 + 1.5 * against**2 + 0.6)


def _is_sure(finding: Finding) -> bool:
    return bool(finding.values) and finding.values[0].confidence >= LIKELY


def _recurs(finding: Finding) -> bool:
    return _is_sure(finding) or any(len(each.evidence) > 1 for each in finding.values)


def _is_plural(slot: Slot) -> bool:
    return holds(slot.name, r"[^su]s$")


def _distinct(phrases: list[Phrase]) -> list[Phrase]:
    kept: list[Phrase] = []
    for phrase in phrases:
        if not any(phrase.overlaps(each) for each in kept):
            kept.append(phrase)
    return kept
