"""Numeric preferences: a cap or a floor from what was bought, a bound that was asked for, a number that recurs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.habits import Op, Value
from asusual.nodes.extractor.filling.scales import Figure, Scale
from asusual.nodes.extractor.filling.testimony import grounds, weight_of
from asusual.nodes.reading.allusions import Slot
from asusual.nodes.reading.sentence import holds

# A price this many times the next highest is a one-off, not the budget.
OUTLIER = 1.6
# People set limits at round numbers, a little beyond what they took.
ROUNDING = 0.08
# The weight of evidence at which a limit is as likely wrong as right: a little more than one purchase.
EVEN_ODDS = 1.05

_FLOORS = ("rating", "reviews", "year")
_EXACT = ("party", "size", "count")


class Bound(NamedTuple):
    op: Op
    value: Value
    figures: list[Figure]
    why: str


def direction(slot: Slot, scale: Scale) -> Op:
    """The slot's own words decide; then what is measured: nobody sets a floor on a price unless they say so."""
    if scale.measure in _FLOORS or holds(slot.name, r"\bmin(?:imum)?\b"):
        return "gte"
    return "eq" if scale.measure in _EXACT and not holds(slot.name, "@amounts.caps") else "lte"


def limit_on(slot: Slot, scale: Scale, figures: Sequence[Figure]) -> Constraint | None:
    op = direction(slot, scale)
    asked = [each for each in figures if each.asked and (op == "eq" or each.amount.op in (op, "between"))]
    seen = [each for each in figures if not each.asked]
    dealt = [each for each in seen if each.source.dealt]
    # Nothing is bought on a site for reading, so there what was opened has to do. It says nothing of a budget.
    taken = dealt if len(dealt) > 2 or (scale.measure == "price" and op == "lte") else seen
    ranged = holds(slot.name, "@amounts.ranges")
    bound = _asked_for(asked, taken, op) if asked else None
    if bound is None and taken:
        bound = _commonest(taken) if op == "eq" and not ranged else _spanned(taken, op, scale, ranged)
    if bound is None:
        return None
    support = [figure.source for figure in bound.figures]
    # A bound that was typed is a statement of the preference, and worth two examples of it.
    weight = weight_of(support) + weight_of(figure.source for figure in bound.figures if figure.asked)
    named = scale.measure in ("price", "rating", "reviews") and scale.name != "percent"
    return Constraint(
        kind="filter",
        key=scale.measure if named else slot.name,
        op=bound.op,
        value=bound.value,
        unit=None
        if scale.measure in ("rating", "reviews", "party") and scale.name != "percent"
        else bound.figures[0].amount.unit,
        source="history",
        confidence=round(0.97 * weight**2 / (weight**2 + EVEN_ODDS**2), 2)
        if len(support) > 1
        else round(0.4 * min(weight, 1), 2),
        evidence=grounds(support),
        why=bound.why,
    )


def _asked_for(asked: list[Figure], taken: list[Figure], op: Op) -> Bound | None:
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
    times = "once" if len(figures) == 1 else f"{len(figures)} times"
    kept = f", and kept to it {len(within)} more" if within else ""
    return Bound(figures[0].amount.op, figures[0].amount.value, figures + within, f"you asked for it {times}{kept}")


def _commonest(taken: list[Figure]) -> Bound:
    same: dict[float, list[Figure]] = defaultdict(list)
    for figure in taken:
        same[figure.amount.low].append(figure)
    value, figures = max(same.items(), key=lambda item: weight_of(figure.source for figure in item[1]))
    return Bound("eq", value, figures, f"{len(figures)} of the {len(taken)} times that it came up")


def _spanned(taken: list[Figure], op: Op, scale: Scale, ranged: bool) -> Bound:
    taken = sorted(taken, key=lambda figure: figure.amount.high, reverse=op == "gte")
    if len(taken) > 2 and _stands_apart([figure.amount.high for figure in taken], op):
        taken.pop()
    low, high = min(figure.amount.low for figure in taken), max(figure.amount.high for figure in taken)
    verb = "chose" if all(figure.source.dealt for figure in taken) else "looked at or chose"
    why = f"the {len(taken)} that you {verb} ran from {low:.10g} to {high:.10g}" if low < high else f"what you {verb}"
    if op == "gte":
        return Bound(op, low if scale.measure in ("rating", "year") else _rounded(low, up=False), taken, why)
    if op == "lte":
        low, high = _rounded(low, up=False), _rounded(high, up=True)
    return Bound("between", [low, high], taken, why) if ranged and low < high else Bound(op, high, taken, why)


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
