"""Numeric preferences: a cap or a floor from what was bought, a bound that was asked for, a number that recurs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.habits import Op, Value
from asusual.core.text import mentions
from asusual.nodes.extractor.filling.testimony import Testimony, grounds, weight_of
from asusual.nodes.extractor.reading.allusions import Slot
from asusual.nodes.extractor.reading.amounts import Amount, amounts_in
from asusual.nodes.extractor.reading.sentence import holds

# One price this many times the next highest is a one-off, not the budget.
OUTLIER = 1.6
# People set limits at round numbers, a little beyond what they took.
ROUNDING = 0.08

BOUNDS: dict[str, Op] = {
    "price": "lte", "duration": "lte", "distance": "lte", "count": "lte",
    "rating": "gte", "reviews": "gte", "year": "gte", "party": "eq", "size": "eq",
}  # fmt: skip


class Figure(NamedTuple):
    amount: Amount
    source: Testimony

    @property
    def asked(self) -> bool:
        """The user set it as a bound, rather than took an item that has it."""
        return self.amount.op != "eq" and (self.source.event.action == "search" or self.amount.op != "between")


def limits_for(slot: Slot, testimony: Sequence[Testimony], used: set[str]) -> list[Constraint]:
    """The limit on each scale that fits the slot and is not in `used`, the best attested first."""
    scales: dict[str, list[Figure]] = defaultdict(list)
    for each in testimony:
        found = {}
        for amount in _amounts(slot, each):
            if scale := _scale(slot, amount, each):
                found.setdefault(scale, Figure(amount, each))
        for scale, figure in found.items():
            scales[scale].append(figure)
    ranked = sorted(
        scales.keys() - used,
        key=lambda scale: (not _names(slot, scale), -weight_of(each.source for each in scales[scale]), scale),
    )
    limits = [(scale, limit) for scale in ranked if (limit := _limit(slot, scales[scale]))]
    used.update(scale for scale, _ in limits[:1])
    return [limit for _, limit in limits]


def _names(slot: Slot, scale: str) -> bool:
    return scale == "class" and mentions(slot.name, "star")


def _amounts(slot: Slot, source: Testimony) -> list[Amount]:
    """An event's amounts, those for one unit first."""
    if slot.sort == "price" and source.event.price is not None:
        return [Amount("price", "eq", source.event.price, source.event.price, source.event.currency, 0, 0)]
    amounts = amounts_in(source.text)
    if holds(slot.name, r"\bper\b|@evidence.per_unit"):
        amounts = tuple(each for each in amounts if not holds(source.text[each.end :], r"^ (?:total|in all)"))
    return sorted(amounts, key=lambda each: not holds(source.text[each.end :], r"^(?:/| @evidence.per_unit)"))


def _scale(slot: Slot, amount: Amount, source: Testimony) -> str | None:
    """Numbers can be compared only on one scale: stars, marks out of ten and percentages are three."""
    measure, spelled = amount.measure, source.text[amount.start : amount.end]
    if slot.sort == "rating":
        fraction = "." in spelled
        own_mark = (
            source.event.action == "review"
            and measure != "percent"
            and (not fraction or holds(source.text[: amount.start], r"\bmy \w* ?$"))
        )
        if own_mark or (
            measure not in ("rating", "percent") and not (measure is None and fraction and 3 <= amount.low <= 10)
        ):
            return None
        if measure == "percent" and holds(source.text[amount.end :], "^ off"):
            return None
        return "percent" if amount.low > 10 else "ten" if amount.low > 5 else "five" if fraction else "class"
    if slot.sort == "reviews" and measure in (None, "party"):
        return "reviews" if holds(source.text[: amount.start], r"\d\.\d\D{0,12}(?:by|from|\() ?$") else None
    if slot.sort == "count":
        return (
            "count"
            if measure is None and holds(source.text[amount.end :], rf"^[ -](?:{'|'.join(slot.counted)})")
            else None
        )
    if slot.sort == "duration" and measure in ("duration", "period"):
        return f"{measure} {(amount.unit or '')[0]}"
    if slot.sort == measure:
        return f"{measure} {(amount.unit or '').rstrip('s')[-2:] if measure in ('price', 'size') else ''}"
    return None


def _limit(slot: Slot, figures: list[Figure]) -> Constraint | None:
    op = "gte" if slot.sort in ("duration", "count") and holds(slot.name, r"\bmin") else BOUNDS[slot.sort]
    asked = [figure for figure in figures if figure.asked and figure.amount.op in (op, "between")]
    dealt = [figure for figure in figures if figure.source.dealt and not figure.asked]
    # Nothing is bought on a site for reading, so there what was opened has to do. Prices are the exception.
    seen = [figure for figure in figures if not figure.asked and figure.amount.op == "eq"]
    taken = dealt if len(dealt) >= 2 or slot.sort == "price" else seen
    if not asked and not taken:
        return None
    if asked and (bound := _asked_bound(asked, taken, op)):
        return _constraint(slot, *bound)
    if not taken:
        return None
    if op == "eq" and not holds(slot.name, "@amounts.ranges"):
        return _constraint(slot, *_commonest(taken))
    taken.sort(key=lambda figure: figure.amount.low)
    if op != "gte" and len(taken) > 2 and taken[-1].amount.high > OUTLIER * taken[-2].amount.high > 0:
        taken.pop()
    low, high = taken[0].amount.low, max(figure.amount.high for figure in taken)
    why = f"{len(taken)} that you {'took' if dealt else 'looked at'} ran from {low:.10g} to {high:.10g}"
    if op == "gte":
        return _constraint(slot, op, _rounded(low, up=False) if slot.sort == "reviews" else low, taken, why)
    cap = _rounded(high, up=True) if op == "lte" else high
    if holds(slot.name, "@amounts.ranges") and low < high:
        return _constraint(slot, "between", [_rounded(low, up=False) if op == "lte" else low, cap], taken, why)
    return _constraint(slot, op, cap, taken, why)


def _asked_bound(asked: list[Figure], taken: list[Figure], op: Op) -> tuple[Op, Value, list[Figure], str] | None:
    """The bound that the user typed most, if what they then took keeps to it."""
    same: dict[tuple[float, float], list[Figure]] = defaultdict(list)
    for figure in asked:
        same[figure.amount.low, figure.amount.high].append(figure)
    (low, high), figures = max(same.items(), key=lambda item: weight_of(figure.source for figure in item[1]))
    within = [
        each for each in taken if (op == "lte" or each.amount.low >= low) and (op == "gte" or each.amount.high <= high)
    ]
    if len(figures) < 2 and len(within) < len(taken):
        return None
    amount = figures[0].amount
    return (
        amount.op,
        amount.value,
        figures + within,
        f"you asked for it {'once' if len(figures) == 1 else f'{len(figures)} times'}",
    )


def _commonest(taken: list[Figure]) -> tuple[Op, Value, list[Figure], str]:
    same: dict[float, list[Figure]] = defaultdict(list)
    for figure in taken:
        same[figure.amount.low].append(figure)
    value, figures = max(same.items(), key=lambda item: weight_of(figure.source for figure in item[1]))
    return "eq", value, figures, f"{len(figures)} of the {len(taken)} times that it came up"


def _rounded(number: float, *, up: bool) -> float:
    """The roundest number that is not far beyond it."""
    if number <= 0:
        return number
    for share in (1, 0.5, 0.1):
        step = share * 10 ** math.floor(math.log10(number))
        near = round((math.ceil if up else math.floor)(round(number / step, 6)) * step, 6)
        if abs(near - number) <= ROUNDING * number:
            return near
    return number


def _constraint(slot: Slot, op: Op, value: Value, figures: list[Figure], why: str) -> Constraint:
    support = [figure.source for figure in figures]
    weight = weight_of(support)
    return Constraint(
        kind="filter",
        key=slot.sort if slot.sort in ("price", "rating", "reviews") else slot.name,
        op=op,
        value=value,
        unit=None
        if slot.sort in ("rating", "reviews", "party") and figures[0].amount.measure != "percent"
        else figures[0].amount.unit,
        source="history",
        confidence=round(weight / (weight + 0.6), 2),
        evidence=grounds(support),
        why=why,
    )
