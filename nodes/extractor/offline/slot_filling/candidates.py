"""Candidate values for a slot, and the probability that each is the one meant."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from asusual.core.habits import ConstraintOp, ConstraintValue
from asusual.core.text.matching import singular_words
from asusual.nodes.extractor.offline.slot_filling.observations import WeightedEvent, count_days, total_weight

# A conditional logit: each candidate's signals against the others' and against "the history does not say".
# `asusual eval calibration` fits these, for the default embedder, and measures them on other histories.
SIGNAL_WEIGHTS = {
    "given": 0.9,  # a source or a model named it as this attribute, or it has the shape of one
    "limit": 0.06,  # it is an upper or lower bound
    "phrase": -3.33,  # it is only a run of words
    "weight": 1.55,  # the logarithm of its events' weight
    "recurs": 1.19,  # it was seen on several days
    "echo": -1.01,  # a phrase repeats a word of the request
    "named": 1.96,  # a phrase is capitalised as a name is, or is not, where a name is wanted
    "like_answer": 0.98,  # a phrase could end "my favourite colour is"
    "very_like_answer": 2.87,  # the part of that similarity which is beyond chance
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
    """The constraint's key, if that is not the slot's name."""
    unit: str | None = None
    why: str = ""

    @property
    def words(self) -> set[str]:
        return set(value_stems(str(self.value)))

    def overlaps(self, other: "ValueCandidate") -> bool:
        """Returns whether the two are wordings of one value, such as "near mint" and "mint"."""
        return self is other or (self.is_phrase and other.is_phrase and not self.words.isdisjoint(other.words))

    @property
    def is_phrase(self) -> bool:
        return "phrase" in self.signals

    def with_signals(self, **signals: float) -> "ValueCandidate":
        """Sets the given signals, plus the two that every candidate has, and returns this candidate."""
        recurs = min(count_days(self.support) - 1, 2) / 2
        self.signals = {"weight": math.log(total_weight(self.support)), "recurs": recurs, **signals}
        return self


def value_stems(text: str) -> tuple[str, ...]:
    return singular_words(text.replace("°", "deg "))


def group_into_candidates(mentions: Iterable[tuple[str, WeightedEvent]]) -> list[ValueCandidate]:
    """Returns a candidate for each value, in its most common spelling, heaviest first.

    An event counts once for a value, however often it mentions it.
    """
    spellings_by_value: dict[tuple[str, ...], dict[WeightedEvent, str]] = {}
    for spelling, observation in mentions:
        if observation.weight and (stems := value_stems(spelling)):
            spellings_by_value.setdefault(stems, {}).setdefault(observation, spelling)
    candidates = []
    for spellings in spellings_by_value.values():
        [(most_common, _)] = Counter(spellings.values()).most_common(1)
        candidates.append(ValueCandidate(most_common, support=list(spellings)))
    return sorted(candidates, key=lambda candidate: -total_weight(candidate.support))


def odds_of(candidate: ValueCandidate) -> float:
    """Returns the candidate's odds against "the history does not say"."""
    return math.exp(sum(SIGNAL_WEIGHTS[name] * value for name, value in candidate.signals.items()))


def confidence_of(chosen: Sequence[ValueCandidate], among: Sequence[ValueCandidate]) -> float:
    """Returns the probability that the value meant is one of `chosen`, in any of its wordings."""
    agreeing = sum(odds_of(candidate) for candidate in among if any(map(candidate.overlaps, chosen)))
    return min(agreeing / (1 + sum(map(odds_of, among))), MAX_CONFIDENCE)
