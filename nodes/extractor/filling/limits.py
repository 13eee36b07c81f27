"""Numeric values: a cap or a floor from what was bought, a bound that was asked for, a number that recurs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from asusual.core.habits import Op
from asusual.core.text import mentions, singular, stems
from asusual.memory.things.kinds import SAME_PRICE
from asusual.memory.things.titles import is_thing
from asusual.nodes.extractor.filling.candidates import Candidate
from asusual.nodes.extractor.filling.observations import Observation, days_of, weight_of
from asusual.nodes.reading.allusions import Slot
from asusual.nodes.reading.amounts import Amount, amounts_in
from asusual.nodes.reading.sentence import holds

# A price this many times the next highest is a one-off, not the budget.
OUTLIER = 1.6
# People set limits at round numbers, a little beyond what they took.
ROUNDING = 0.08
# With so many purchases, what was only viewed, or is of another kind, is not needed.
ENOUGH_DEALS = 3

_MEASURES = {"rating": ("rating", "reviews"), "duration": ("duration", "period"), "time": ("duration",)}
_FLOORS = ("rating", "reviews", "year")
_EXACT = ("party", "size")


class Scale(NamedTuple):
    measure: str
    name: str = ""
    """What keeps it apart from others of its measure: stars, marks out of ten and percentages are three."""


class Figure(NamedTuple):
    amount: Amount
    source: Observation

    @property
    def asked(self) -> bool:
        """The user set it as a bound, rather than took an item that has it."""
        return self.amount.op != "eq" and (self.source.event.action == "search" or self.amount.op != "between")


def limits_for(slot: Slot, observations: Sequence[Observation], subject: str) -> list[list[Candidate]]:
    """The candidates on each scale that the slot may mean, the likeliest scale first."""
    sort = slot.sort
    # A "nightly limit" is on a price, but a "layover limit" is not. A bare "standard" is on a rating.
    if sort == "limit" and not holds(slot.name, "@amounts.caps"):
        sort = "rating"
    elif sort == "limit" and holds(slot.name, r"(?:^|ly |\bper[ -]\w+ )@amounts.caps"):
        sort = "price"
    measures = _MEASURES.get(sort, (sort,))
    scales: defaultdict[Scale, list[Figure]] = defaultdict(list)
    for source in (each for each in observations if each.weight):
        for scale, amount in {_scale(amount, source): amount for amount in _amounts(source)}.items():
            if scale and scale.measure in measures:
                scales[scale].append(Figure(amount, source))

    def rank(scale: Scale) -> tuple[object, ...]:
        is_named = scale.name == "class" and holds(slot.name, r"\bstar")
        weight = weight_of(figure.source for figure in scales[scale])
        return len(scales[scale]) < 2, scale.measure == "reviews", not is_named, -weight, scale

    found = (_on_scale(slot, scale, scales[scale], subject) for scale in sorted(scales, key=rank))
    return list(filter(None, found))


def _amounts(source: Observation) -> list[Amount]:
    """The most telling last: the first in the text, or one that is for a single unit. A title's numbers are specs."""
    amounts = [] if is_thing(source.event) else list(reversed(amounts_in(source.text)))
    # What was paid is no floor, though "$24 plus postage" reads like one.
    amounts = [
        it._replace(op="eq") if source.dealt and (it.measure, it.op) == ("price", "gte") else it for it in amounts
    ]
    amounts.sort(key=lambda each: holds(source.text[each.end :], r"^(?:/| @evidence.per_unit)"))
    price = source.event.price
    return amounts + ([Amount("price", "eq", price, price, source.event.currency, 0, 0)] if price else [])


def _scale(amount: Amount, source: Observation) -> Scale | None:
    measure, unit, text = amount.measure, amount.unit or "", source.text
    fraction = "." in text[amount.start : amount.end]
    if measure in (None, "party") and holds(text[: amount.start], r"\d\.\d\D{0,12}(?:by|from|\() ?$"):
        return Scale("reviews")
    if measure == "percent":
        return None if holds(text[amount.end :], "^ off") else Scale("rating", "percent")
    if measure == "rating" or (measure is None and fraction and 3 <= amount.low <= 10):
        # The mark that the user gave is no standard that they shop by.
        name = "percent" if amount.low > 10 else "ten" if amount.low > 5 else "five" if fraction else "class"
        return None if source.event.action == "review" and not fraction else Scale("rating", name)
    if measure in ("distance", "duration", "period"):
        return Scale(measure, unit[:1])
    return (
        Scale(measure, singular(unit.removeprefix("fl ")) if measure in ("price", "size") else "") if measure else None
    )


def _on_scale(slot: Slot, scale: Scale, figures: list[Figure], subject: str) -> list[Candidate]:
    is_floor = scale.measure in _FLOORS or holds(slot.name, r"\bmin(?:imum)?\b")
    op: Op = "gte" if is_floor else "eq" if scale.measure in _EXACT and not holds(slot.name, "@amounts.caps") else "lte"
    seen = [each for each in figures if not each.asked]
    dealt = [each for each in seen if each.source.dealt]
    # Nothing is bought on a site for reading, so there what was opened has to do. It says nothing of a budget.
    taken = dealt if len(dealt) >= ENOUGH_DEALS or (scale.measure, op) == ("price", "lte") else seen
    own_kind = [each for each in taken if mentions(each.source.text, "".join(stems(subject)[-1:]))]
    if scale.measure == "price" and len(own_kind) >= ENOUGH_DEALS and not is_thing(own_kind[0].source.event):
        # A purchase told in a sentence often leaves its kind unnamed. If it costs the same, it is taken for one.
        paid = [each.amount.high for each in own_kind]
        low, high = min(paid) / SAME_PRICE, max(paid) * SAME_PRICE
        taken = [it for it in taken if it in own_kind or (it.source.on_topic and low <= it.amount.high <= high)]
    asked = _commonest([each for each in figures if each.asked and (op == "eq" or each.amount.op in (op, "between"))])
    ranged = holds(slot.name, "@amounts.ranges")
    if asked and (found := _asked_for(asked[0], taken, op)):
        candidates = [found]
    elif op == "eq" and not ranged:
        candidates = [Candidate(same[0].amount.low, [each.source for each in same]) for same in _commonest(taken)]
    else:
        candidates = [_spanned(taken, op, scale, ranged)] if taken else []
    is_named = scale.measure in ("price", "rating", "reviews") and scale.name != "percent"
    is_bare = scale.measure in ("rating", "reviews", "party") and scale.name != "percent"
    for each in candidates:
        each.key, each.unit = scale.measure if is_named else None, None if is_bare else figures[0].amount.unit
        each.counted(**{"given" if each.op == "eq" else "limit": 1.0})
    return candidates


def _commonest(figures: list[Figure]) -> list[list[Figure]]:
    same: defaultdict[tuple[float, float], list[Figure]] = defaultdict(list)
    for figure in figures:
        same[figure.amount.low, figure.amount.high].append(figure)
    return sorted(same.values(), key=lambda alike: -weight_of(figure.source for figure in alike))


def _asked_for(asked: list[Figure], taken: list[Figure], op: Op) -> Candidate | None:
    """The bound that the user typed most, if they typed it again or kept to it."""
    bound = asked[0].amount
    within = [it for it in taken if op == "lte" or it.amount.low >= bound.low]
    within = [it for it in within if op == "gte" or it.amount.high <= bound.high]
    if days_of(each.source for each in asked) < 2 and len(within) < len(taken):
        return None
    times = "once" if len(asked) == 1 else f"{len(asked)} times"
    why = f"you asked for it {times}" + (f", and kept to it {len(within)} more" if within else "")
    return Candidate(bound.value, [each.source for each in asked + within], op=bound.op, why=why)


def _spanned(taken: list[Figure], op: Op, scale: Scale, ranged: bool) -> Candidate:
    taken = sorted(taken, key=lambda figure: figure.amount.high, reverse=op == "gte")
    if len(taken) > 2 and _stands_apart([figure.amount.high for figure in taken], op):
        taken.pop()
    low, high = min(figure.amount.low for figure in taken), max(figure.amount.high for figure in taken)
    verb = "chose" if all(figure.source.dealt for figure in taken) else "looked at or chose"
    why = f"the {len(taken)} that you {verb} ran from {low:.10g} to {high:.10g}" if low < high else f"what you {verb}"
    support = [figure.source for figure in taken]
    if op == "gte":
        return Candidate(
            low if scale.measure in ("rating", "year") else _rounded(low, up=False), support, op=op, why=why
        )
    if op == "lte":
        low, high = _rounded(low, up=False), _rounded(high, up=True)
    if ranged and low < high:
        return Candidate([low, high], support, op="between", why=why)
    return Candidate(high, support, op=op, why=why)


def _stands_apart(numbers: list[float], op: Op) -> bool:
    """Whether the last, which is the most extreme, is a one-off."""
    if op != "gte":
        return numbers[-1] > OUTLIER * numbers[-2] > 0
    return numbers[-2] - numbers[-1] > 2 * OUTLIER * (numbers[0] - numbers[-2]) > 0


def _rounded(number: float, *, up: bool) -> float:
    """The roundest number that is not far beyond it."""
    for share in (1, 0.5, 0.1) if number > 0 else ():
        step = share * 10 ** math.floor(math.log10(number))
        near = float(round((math.ceil if up else math.floor)(round(number / step, 6)) * step, 6))
        if abs(near - number) <= ROUNDING * number:
            return near
    return number
