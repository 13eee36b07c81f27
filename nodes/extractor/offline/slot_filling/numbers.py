"""Numeric values: a cap or a floor from what was bought, a bound that was asked for, a number that recurs."""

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
# People set limits at round numbers, a little beyond what they took.
MAX_ROUNDING_SHARE = 0.08
# With so many purchases, what was only viewed, or is of another kind, is not needed.
MIN_TRANSACTIONS = 3

_MEASURES_BY_VALUE_TYPE = {"rating": ("rating", "reviews"), "duration": ("duration", "period"), "time": ("duration",)}
_LOWER_BOUND_MEASURES = ("rating", "reviews", "year")
_EXACT_MEASURES = ("party", "size")


class Scale(NamedTuple):
    measure: str
    name: str = ""
    """What keeps it apart from others of its measure: stars, marks out of ten and percentages are three."""


class ObservedAmount(NamedTuple):
    amount: ParsedAmount
    source: WeightedEvent

    @property
    def asked(self) -> bool:
        """The user set it as a bound, rather than took an item that has it."""
        return self.amount.op != "eq" and (self.source.event.action == "search" or self.amount.op != "between")


def numeric_candidates(
    slot: PreferenceSlot, observations: Sequence[WeightedEvent], subject: str
) -> list[list[ValueCandidate]]:
    """The candidates on each scale that the slot may mean, the likeliest scale first."""
    sort = slot.value_type
    # A "nightly limit" is on a price, but a "layover limit" is not. A bare "standard" is on a rating.
    if sort == "limit" and not contains_pattern(slot.name, "@amounts.caps"):
        sort = "rating"
    elif sort == "limit" and contains_pattern(slot.name, r"(?:^|ly |\bper[ -]\w+ )@amounts.caps"):
        sort = "price"
    measures = _MEASURES_BY_VALUE_TYPE.get(sort, (sort,))
    scales: defaultdict[Scale, list[ObservedAmount]] = defaultdict(list)
    for source in (each for each in observations if each.weight):
        for scale, amount in {_scale_of(amount, source): amount for amount in _amounts(source)}.items():
            if scale and scale.measure in measures:
                scales[scale].append(ObservedAmount(amount, source))

    def rank(scale: Scale) -> tuple[object, ...]:
        is_named = scale.name == "class" and contains_pattern(slot.name, r"\bstar")
        weight = total_weight(figure.source for figure in scales[scale])
        return len(scales[scale]) < 2, scale.measure == "reviews", not is_named, -weight, scale

    found = (_candidates_on_scale(slot, scale, scales[scale], subject) for scale in sorted(scales, key=rank))
    return list(filter(None, found))


def _amounts(source: WeightedEvent) -> list[ParsedAmount]:
    """The most telling last: the first in the text, or one that is for a single unit. A title's numbers are specs."""
    amounts = [] if is_thing(source.event) else list(reversed(find_amounts(source.text)))
    # What was paid is no floor, though "$24 plus postage" reads like one.
    amounts = [
        it._replace(op="eq") if source.is_transaction and (it.measure, it.op) == ("price", "gte") else it
        for it in amounts
    ]
    amounts.sort(key=lambda each: contains_pattern(source.text[each.end :], r"^(?:/| @history_text.per_unit)"))
    price = source.event.price
    return amounts + ([ParsedAmount("price", "eq", price, price, source.event.currency, 0, 0)] if price else [])


def _scale_of(amount: ParsedAmount, source: WeightedEvent) -> Scale | None:
    measure, unit, text = amount.measure, amount.unit or "", source.text
    fraction = "." in text[amount.start : amount.end]
    if measure in (None, "party") and contains_pattern(text[: amount.start], r"\d\.\d\D{0,12}(?:by|from|\() ?$"):
        return Scale("reviews")
    if measure == "percent":
        return None if contains_pattern(text[amount.end :], "^ off") else Scale("rating", "percent")
    if measure == "rating" or (measure is None and fraction and 3 <= amount.low <= 10):
        # The mark that the user gave is no standard that they shop by.
        name = "percent" if amount.low > 10 else "ten" if amount.low > 5 else "five" if fraction else "class"
        return None if source.event.action == "review" and not fraction else Scale("rating", name)
    if measure in ("distance", "duration", "period"):
        return Scale(measure, unit[:1])
    return (
        Scale(measure, singularise(unit.removeprefix("fl ")) if measure in ("price", "size") else "")
        if measure
        else None
    )


def _candidates_on_scale(
    slot: PreferenceSlot, scale: Scale, figures: list[ObservedAmount], subject: str
) -> list[ValueCandidate]:
    is_floor = scale.measure in _LOWER_BOUND_MEASURES or contains_pattern(slot.name, r"\bmin(?:imum)?\b")
    op: ConstraintOp = (
        "gte"
        if is_floor
        else "eq"
        if scale.measure in _EXACT_MEASURES and not contains_pattern(slot.name, "@amounts.caps")
        else "lte"
    )
    seen = [each for each in figures if not each.asked]
    dealt = [each for each in seen if each.source.is_transaction]
    # Nothing is bought on a site for reading, so there what was opened has to do. It says nothing of a budget.
    taken = dealt if len(dealt) >= MIN_TRANSACTIONS or (scale.measure, op) == ("price", "lte") else seen
    own_kind = [each for each in taken if contains_phrase(each.source.text, "".join(singular_words(subject)[-1:]))]
    if scale.measure == "price" and len(own_kind) >= MIN_TRANSACTIONS and not is_thing(own_kind[0].source.event):
        # A purchase told in a sentence often leaves its kind unnamed. If it costs the same, it is taken for one.
        paid = [each.amount.high for each in own_kind]
        low, high = min(paid) / MAX_PRICE_RATIO, max(paid) * MAX_PRICE_RATIO
        taken = [it for it in taken if it in own_kind or (it.source.on_topic and low <= it.amount.high <= high)]
    asked = _group_by_value(
        [each for each in figures if each.asked and (op == "eq" or each.amount.op in (op, "between"))]
    )
    ranged = contains_pattern(slot.name, "@amounts.ranges")
    if asked and (found := _candidate_from_typed_bound(asked[0], taken, op)):
        candidates = [found]
    elif op == "eq" and not ranged:
        candidates = [
            ValueCandidate(same[0].amount.low, [each.source for each in same]) for same in _group_by_value(taken)
        ]
    else:
        candidates = [_candidate_from_range(taken, op, scale, ranged)] if taken else []
    is_named = scale.measure in ("price", "rating", "reviews") and scale.name != "percent"
    is_bare = scale.measure in ("rating", "reviews", "party") and scale.name != "percent"
    for each in candidates:
        each.key, each.unit = scale.measure if is_named else None, None if is_bare else figures[0].amount.unit
        each.with_signals(**{"given" if each.op == "eq" else "limit": 1.0})
    return candidates


def _group_by_value(figures: list[ObservedAmount]) -> list[list[ObservedAmount]]:
    same: defaultdict[tuple[float, float], list[ObservedAmount]] = defaultdict(list)
    for figure in figures:
        same[figure.amount.low, figure.amount.high].append(figure)
    return sorted(same.values(), key=lambda alike: -total_weight(figure.source for figure in alike))


def _candidate_from_typed_bound(
    asked: list[ObservedAmount], taken: list[ObservedAmount], op: ConstraintOp
) -> ValueCandidate | None:
    """The bound that the user typed most, if they typed it again or kept to it."""
    bound = asked[0].amount
    within = [it for it in taken if op == "lte" or it.amount.low >= bound.low]
    within = [it for it in within if op == "gte" or it.amount.high <= bound.high]
    if count_days(each.source for each in asked) < 2 and len(within) < len(taken):
        return None
    times = "once" if len(asked) == 1 else f"{len(asked)} times"
    why = f"you asked for it {times}" + (f", and kept to it {len(within)} more" if within else "")
    return ValueCandidate(bound.value, [each.source for each in asked + within], op=bound.op, why=why)


def _candidate_from_range(taken: list[ObservedAmount], op: ConstraintOp, scale: Scale, ranged: bool) -> ValueCandidate:
    taken = sorted(taken, key=lambda figure: figure.amount.high, reverse=op == "gte")
    if len(taken) > 2 and _last_is_outlier([figure.amount.high for figure in taken], op):
        taken.pop()
    low, high = min(figure.amount.low for figure in taken), max(figure.amount.high for figure in taken)
    verb = "chose" if all(figure.source.is_transaction for figure in taken) else "looked at or chose"
    why = f"the {len(taken)} that you {verb} ran from {low:.10g} to {high:.10g}" if low < high else f"what you {verb}"
    support = [figure.source for figure in taken]
    if op == "gte":
        return ValueCandidate(
            low if scale.measure in ("rating", "year") else _round_outward(low, up=False), support, op=op, why=why
        )
    if op == "lte":
        low, high = _round_outward(low, up=False), _round_outward(high, up=True)
    if ranged and low < high:
        return ValueCandidate([low, high], support, op="between", why=why)
    return ValueCandidate(high, support, op=op, why=why)


def _last_is_outlier(numbers: list[float], op: ConstraintOp) -> bool:
    """Whether the last, which is the most extreme, is a one-off."""
    if op != "gte":
        return numbers[-1] > OUTLIER_RATIO * numbers[-2] > 0
    return numbers[-2] - numbers[-1] > 2 * OUTLIER_RATIO * (numbers[0] - numbers[-2]) > 0


def _round_outward(number: float, *, up: bool) -> float:
    """The roundest number that is not far beyond it."""
    for share in (1, 0.5, 0.1) if number > 0 else ():
        step = share * 10 ** math.floor(math.log10(number))
        near = float(round((math.ceil if up else math.floor)(round(number / step, 6)) * step, 6))
        if abs(near - number) <= MAX_ROUNDING_SHARE * number:
            return near
    return number
