"""Finds numeric candidates: a bound that the user typed, a bound derived from their choices, or a recurring number."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from asusual.core.habits import ConstraintOp
from asusual.core.text.matching import contains_phrase, singular_words, singularise
from asusual.memory.things.matching import MAX_PRICE_RATIO
from asusual.memory.things.titles import is_thing
from asusual.nodes.extractor.offline.slot_filling.candidates import ValueCandidate
from asusual.nodes.extractor.offline.slot_filling.observations import WeightedEvent, count_days, total_weight
from asusual.nodes.parsing.amounts import ParsedAmount, find_amounts
from asusual.nodes.parsing.parts.slots import PreferenceSlot
from asusual.nodes.parsing.scanner import contains_pattern

# A price this many times the next highest is a one-off, not the budget.
OUTLIER_RATIO = 1.6
# People set limits at round numbers a little beyond what they chose. A bound is rounded by at most this share.
MAX_ROUNDING_SHARE = 0.08
# With this many purchases, items that were only viewed, or are of another kind, are left out.
MIN_TRANSACTIONS = 3

_MEASURES_BY_VALUE_TYPE = {"rating": ("rating", "reviews"), "duration": ("duration", "period"), "time": ("duration",)}
_LOWER_BOUND_MEASURES = ("rating", "reviews", "year")
_EXACT_MEASURES = ("party", "size")


class Scale(NamedTuple):
    measure: str
    name: str = ""
    """Tells apart scales of one measure, such as stars, marks out of ten and percentages for a rating."""


class ObservedAmount(NamedTuple):
    amount: ParsedAmount
    source: WeightedEvent

    @property
    def is_typed_bound(self) -> bool:
        """Whether the user set this as a bound, rather than chose an item that has it."""
        return self.amount.op != "eq" and (self.source.event.action == "search" or self.amount.op != "between")


def numeric_candidates(
    slot: PreferenceSlot, observations: Sequence[WeightedEvent], subject: str
) -> list[list[ValueCandidate]]:
    """Returns a group of candidates for each scale that the slot may mean, likeliest scale first."""
    value_type = slot.value_type
    # A "nightly limit" is on a price, but a "layover limit" is not. A bare "standard" is on a rating.
    if value_type == "limit" and not contains_pattern(slot.name, "@amounts.caps"):
        value_type = "rating"
    elif value_type == "limit" and contains_pattern(slot.name, r"(?:^|ly |\bper[ -]\w+ )@amounts.caps"):
        value_type = "price"
    measures = _MEASURES_BY_VALUE_TYPE.get(value_type, (value_type,))
    scales: defaultdict[Scale, list[ObservedAmount]] = defaultdict(list)
    for source in (observation for observation in observations if observation.weight):
        best_by_scale = {_scale_of(amount, source): amount for amount in _amounts(source)}
        for scale, amount in best_by_scale.items():
            if scale and scale.measure in measures:
                scales[scale].append(ObservedAmount(amount, source))

    def rank(scale: Scale) -> tuple[object, ...]:
        is_named = scale.name == "class" and contains_pattern(slot.name, r"\bstar")
        weight = total_weight(observed.source for observed in scales[scale])
        return len(scales[scale]) < 2, scale.measure == "reviews", not is_named, -weight, scale

    groups = (_candidates_on_scale(slot, scale, scales[scale], subject) for scale in sorted(scales, key=rank))
    return list(filter(None, groups))


def _amounts(source: WeightedEvent) -> list[ParsedAmount]:
    """Returns an event's amounts, most informative last: the recorded price, a price per unit, or the first in the
    text.

    Numbers in a product's title are specifications, and are ignored.
    """
    amounts = [] if is_thing(source.event) else list(reversed(find_amounts(source.text)))
    # A price that was paid is not a lower bound, though "$24 plus postage" reads like one.
    amounts = [
        amount._replace(op="eq")
        if source.is_transaction and (amount.measure, amount.op) == ("price", "gte")
        else amount
        for amount in amounts
    ]
    amounts.sort(key=lambda amount: contains_pattern(source.text[amount.end :], r"^(?:/| @history_text.per_unit)"))
    price = source.event.price
    return amounts + ([ParsedAmount("price", "eq", price, price, source.event.currency, 0, 0)] if price else [])


def _scale_of(amount: ParsedAmount, source: WeightedEvent) -> Scale | None:
    measure, unit, text = amount.measure, amount.unit or "", source.text
    has_decimals = "." in text[amount.start : amount.end]
    # A count right after a rating, as in "4.6 stars from 212", is a number of reviews.
    if measure in (None, "party") and contains_pattern(text[: amount.start], r"\d\.\d\D{0,12}(?:by|from|\() ?$"):
        return Scale("reviews")
    if measure == "percent":
        return None if contains_pattern(text[amount.end :], "^ off") else Scale("rating", "percent")
    if measure == "rating" or (measure is None and has_decimals and 3 <= amount.low <= 10):
        if source.event.action == "review" and not has_decimals:
            return None  # the mark that the user gave, not a standard that they shop by
        return Scale("rating", _rating_scale_name(amount.low, has_decimals))
    if measure in ("distance", "duration", "period"):
        return Scale(measure, unit[:1])
    if measure in ("price", "size"):
        return Scale(measure, singularise(unit.removeprefix("fl ")))
    return Scale(measure) if measure else None


def _rating_scale_name(rating: float, has_decimals: bool) -> str:
    if rating > 10:
        return "percent"
    if rating > 5:
        return "ten"
    return "five" if has_decimals else "class"  # whole stars are a class, such as a hotel's


def _candidates_on_scale(
    slot: PreferenceSlot, scale: Scale, amounts: list[ObservedAmount], subject: str
) -> list[ValueCandidate]:
    op = _operator_for(slot, scale)
    chosen = _chosen_amounts(amounts, scale, op, subject)
    typed_bounds = _group_by_value(
        [
            observed
            for observed in amounts
            if observed.is_typed_bound and (op == "eq" or observed.amount.op in (op, "between"))
        ]
    )
    wants_range = contains_pattern(slot.name, "@amounts.ranges")
    if typed_bounds and (typed := _candidate_from_typed_bound(typed_bounds[0], chosen, op)):
        candidates = [typed]
    elif op == "eq" and not wants_range:
        candidates = [
            ValueCandidate(group[0].amount.low, [observed.source for observed in group])
            for group in _group_by_value(chosen)
        ]
    else:
        candidates = [_candidate_from_range(chosen, op, scale, wants_range)] if chosen else []

    has_standard_key = scale.measure in ("price", "rating", "reviews") and scale.name != "percent"
    is_unitless = scale.measure in ("rating", "reviews", "party") and scale.name != "percent"
    for candidate in candidates:
        candidate.key = scale.measure if has_standard_key else None
        candidate.unit = None if is_unitless else amounts[0].amount.unit
        if candidate.op == "eq":
            candidate.with_signals(given=1.0)
        else:
            candidate.with_signals(limit=1.0)
    return candidates


def _operator_for(slot: PreferenceSlot, scale: Scale) -> ConstraintOp:
    if scale.measure in _LOWER_BOUND_MEASURES or contains_pattern(slot.name, r"\bmin(?:imum)?\b"):
        return "gte"
    if scale.measure in _EXACT_MEASURES and not contains_pattern(slot.name, "@amounts.caps"):
        return "eq"
    return "lte"


def _chosen_amounts(
    amounts: list[ObservedAmount], scale: Scale, op: ConstraintOp, subject: str
) -> list[ObservedAmount]:
    """Returns the amounts of the items that the user chose, preferring purchases of the subject's kind."""
    seen = [observed for observed in amounts if not observed.is_typed_bound]
    transactions = [observed for observed in seen if observed.source.is_transaction]
    # Nothing is bought on a site for reading, so pages that were opened count too. They say nothing about a budget.
    is_budget = scale.measure == "price" and op == "lte"
    chosen = transactions if len(transactions) >= MIN_TRANSACTIONS or is_budget else seen

    noun = "".join(singular_words(subject)[-1:])
    same_kind = [observed for observed in chosen if contains_phrase(observed.source.text, noun)]
    if scale.measure != "price" or len(same_kind) < MIN_TRANSACTIONS or is_thing(same_kind[0].source.event):
        return chosen
    # A purchase described in a sentence often does not name its kind. It counts if it cost about the same.
    prices = [observed.amount.high for observed in same_kind]
    low, high = min(prices) / MAX_PRICE_RATIO, max(prices) * MAX_PRICE_RATIO
    return [
        observed
        for observed in chosen
        if observed in same_kind or (observed.source.on_topic and low <= observed.amount.high <= high)
    ]


def _group_by_value(amounts: list[ObservedAmount]) -> list[list[ObservedAmount]]:
    groups: defaultdict[tuple[float, float], list[ObservedAmount]] = defaultdict(list)
    for observed in amounts:
        groups[observed.amount.low, observed.amount.high].append(observed)
    return sorted(groups.values(), key=lambda group: -total_weight(observed.source for observed in group))


def _candidate_from_typed_bound(
    typed: list[ObservedAmount], chosen: list[ObservedAmount], op: ConstraintOp
) -> ValueCandidate | None:
    """Returns a bound that the user typed, if they typed it on several days or all their choices kept to it."""
    bound = typed[0].amount
    within = [observed for observed in chosen if op == "lte" or observed.amount.low >= bound.low]
    within = [observed for observed in within if op == "gte" or observed.amount.high <= bound.high]
    if count_days(observed.source for observed in typed) < 2 and len(within) < len(chosen):
        return None
    times = "once" if len(typed) == 1 else f"{len(typed)} times"
    why = f"you asked for it {times}" + (f", and kept to it {len(within)} more" if within else "")
    return ValueCandidate(bound.value, [observed.source for observed in typed + within], op=bound.op, why=why)


def _candidate_from_range(
    chosen: list[ObservedAmount], op: ConstraintOp, scale: Scale, wants_range: bool
) -> ValueCandidate:
    """Returns the bound or range that covers the user's choices, leaving out one outlier."""
    chosen = sorted(chosen, key=lambda observed: observed.amount.high, reverse=op == "gte")
    if len(chosen) > 2 and _last_is_outlier([observed.amount.high for observed in chosen], op):
        chosen.pop()
    low, high = min(observed.amount.low for observed in chosen), max(observed.amount.high for observed in chosen)
    verb = "chose" if all(observed.source.is_transaction for observed in chosen) else "looked at or chose"
    why = f"the {len(chosen)} that you {verb} ran from {low:.10g} to {high:.10g}" if low < high else f"what you {verb}"
    support = [observed.source for observed in chosen]
    if op == "gte":
        return ValueCandidate(
            low if scale.measure in ("rating", "year") else _round_outward(low, up=False), support, op=op, why=why
        )
    if op == "lte":
        low, high = _round_outward(low, up=False), _round_outward(high, up=True)
    if wants_range and low < high:
        return ValueCandidate([low, high], support, op="between", why=why)
    return ValueCandidate(high, support, op=op, why=why)


def _last_is_outlier(numbers: list[float], op: ConstraintOp) -> bool:
    """Returns whether the last number, which must be the most extreme, is a one-off."""
    if op != "gte":
        return numbers[-1] > OUTLIER_RATIO * numbers[-2] > 0
    return numbers[-2] - numbers[-1] > 2 * OUTLIER_RATIO * (numbers[0] - numbers[-2]) > 0


def _round_outward(number: float, *, up: bool) -> float:
    """Returns the roundest number not far beyond this one: 38 rounds up to 40, and 42 to 45."""
    if number <= 0:
        return number
    round_to_integer = math.ceil if up else math.floor
    magnitude = 10 ** math.floor(math.log10(number))
    for fraction in (1, 0.5, 0.1):
        step = fraction * magnitude
        rounded = float(round(round_to_integer(round(number / step, 6)) * step, 6))
        if abs(rounded - number) <= MAX_ROUNDING_SHARE * number:
            return rounded
    return number
