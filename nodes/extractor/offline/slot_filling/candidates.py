"""A value that may fill a slot, and the chance that it is the one meant."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from asusual.core.habits import ConstraintOp, ConstraintValue
from asusual.core.text.matching import singular_words
from asusual.nodes.extractor.offline.slot_filling.observations import WeightedEvent, count_days, total_weight

# A conditional logit: each candidate's signals against the others' and against "the history does not say".
# `asusual eval calibration` fits these, for the default embedder, and measures them on other histories.
SIGNAL_WEIGHTS = {
    "given": 0.9,  # a source or a model named it as this attribute, or it has the shape of one
    "limit": 0.06,  # it is a cap or a floor
    "phrase": -3.33,  # it is only a run of words
    "weight": 1.55,  # the logarithm of its events' weight
    "recurs": 1.19,  # it was seen on several days
    "echo": -1.01,  # a phrase repeats a word of the request
    "named": 1.96,  # a phrase is capitalised as a name is, or is not, where a name is wanted
    "like_answer": 0.98,  # a phrase could end "my favourite colour is"
    "very_like_answer": 2.87,  # the part of that likeness which is beyond chance
    "like_topic": -0.09,  # a phrase names the thing sought, not a choice about it
}
MAX_CONFIDENCE = 0.99


@dataclass(eq=False)
class ValueCandidate:
    value: ConstraintValue
    support: list[WeightedEvent]
    signals: dict[str, float] = field(default_factory=dict)
    op: ConstraintOp = "eq"
    key: str | None = None
    """If it is not the slot's name."""
    unit: str | None = None
    why: str = ""

    @property
    def words(self) -> set[str]:
        return set(value_stems(str(self.value)))

    def overlaps(self, other: "ValueCandidate") -> bool:
        """Whether they are two wordings of one value, such as "near mint" and "mint"."""
        return self is other or (self.is_phrase and other.is_phrase and not self.words.isdisjoint(other.words))

    @property
    def is_phrase(self) -> bool:
        return "phrase" in self.signals

    def with_signals(self, **signals: float) -> "ValueCandidate":
        """Gives it the signals that every candidate has, beside those of its own sort."""
        recurs = min(count_days(self.support) - 1, 2) / 2
        self.signals = {"weight": math.log(total_weight(self.support)), "recurs": recurs, **signals}
        return self


def value_stems(text: str) -> tuple[str, ...]:
    return singular_words(text.replace("°", "deg "))


def group_into_candidates(mentions: Iterable[tuple[str, WeightedEvent]]) -> list[ValueCandidate]:
    """A candidate for each value, in its commonest spelling; the weightiest first. An event counts once for each."""
    found: dict[tuple[str, ...], dict[WeightedEvent, str]] = {}
    for spelling, observation in mentions:
        if observation.weight and (words := value_stems(spelling)):
            found.setdefault(words, {}).setdefault(observation, spelling)
    candidates = [ValueCandidate(Counter(each.values()).most_common(1)[0][0], list(each)) for each in found.values()]
    return sorted(candidates, key=lambda candidate: -total_weight(candidate.support))


def odds_of(candidate: ValueCandidate, weights: Mapping[str, float] = SIGNAL_WEIGHTS) -> float:
    return math.exp(sum(weights[name] * value for name, value in candidate.signals.items()))


def confidence_of(chosen: Sequence[ValueCandidate], among: Sequence[ValueCandidate]) -> float:
    """The chance that the value meant is one of those chosen, in any of its wordings."""
    agreeing = sum(odds_of(each) for each in among if any(map(each.overlaps, chosen)))
    return min(agreeing / (1 + sum(map(odds_of, among))), MAX_CONFIDENCE)
