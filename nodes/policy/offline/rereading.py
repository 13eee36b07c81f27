"""What the page tells of a constraint that the request alone could not: its real key, or a value that beats it."""

from collections import Counter

from asusual.core.constraints import Constraint
from asusual.core.execution import Situation
from asusual.core.page import Page
from asusual.core.text import mentions
from asusual.nodes.checks.filters import choices
from asusual.nodes.checks.items import cell
from asusual.nodes.checks.labels import about, bare, roots, same, values_of
from asusual.nodes.checks.offers import carried, offers
from asusual.nodes.checks.sorting import ordering_of

_NARROWING = ("filter", "attribute", "location")


def reread(constraint: Constraint, situation: Situation) -> Constraint | None:
    """A better constraint for this page, if there is one."""
    if constraint.kind == "sort":
        return _named_column(constraint, situation.page)
    if constraint.kind not in _NARROWING:
        return None
    if constraint.source != "history":
        return _rekeyed(constraint, situation.page)
    stated = (c for c in situation.job.constraints if c.source == "request" and c.kind in _NARROWING)
    rival = next((c for c in stated if roots(c.key) == roots(constraint.key) and c.op == constraint.op), None)
    return rival.model_copy(update={"id": constraint.id}) if rival else _overruled(constraint, situation)


def column_holding(value: str, page: Page) -> str | None:
    """The column that has this very value in a cell, other than the one that names the rows."""
    holding = Counter(
        column for item in page.items for column, text in item.cells.items() if text != item.title and same(text, value)
    )
    return holding.most_common(1)[0][0] if holding else None


def _named_column(order: Constraint, page: Page) -> Constraint | None:
    """An address knows a column by its number, and the header that links to it has the name."""
    number, via = ordering_of(order).column, order.via
    if not (number.isdigit() and via and via.raw):
        return None
    rising = order.model_copy(update={"via": via.model_copy(update={"raw": number})})
    column = next((o.column for o in offers(page) if o.column and carried(o.element.href or "", rising)), None)
    if column is None or column.isdigit():
        return None
    return order.model_copy(update={"value": str(order.value).replace(number, column)})


def _rekeyed(constraint: Constraint, page: Page) -> Constraint | None:
    """A request says "from Peru" or "under 3 kg" where the site has a "country" or a "kg"."""
    if constraint.via or any(cell(item, constraint.key) is not None for item in page.items[:1]):
        return None
    value = values_of(constraint)[0]
    columns = page.items[0].cells if page.items else {}
    count, _, noun = value.partition(" ")
    if count.isdigit() and (counted := next((column for column in columns if same(column, noun)), None)):
        return constraint.model_copy(update={"key": counted, "kind": "filter", "value": count})
    if constraint.op in ("eq", "in", "not"):
        offered = [o for o in choices(constraint, value, page) if o.element.item is None]
        if any(about(offer.context, constraint.key) for offer in offered):
            return None
        groups = (offer.element.name if offer.option else offer.element.group for offer in offered)
        key = column_holding(value, page) or next(filter(None, groups), None)
    else:
        key = next((column for column in columns if constraint.unit and about(column, constraint.unit)), None)
    return constraint.model_copy(update={"key": key, "kind": "filter"}) if key and key != constraint.key else None


def _overruled(habit: Constraint, situation: Situation) -> Constraint | None:
    """The habit with the request's own value, if a word of the subject is another value of the same filter."""
    page, subject, values = situation.page, situation.job.intent.subject, values_of(habit)
    findings = situation.trail.findings
    if findings.rest is not None:
        # Without the word for the kind of entry, which chooses nothing.
        subject = " | ".join([findings.rest, *(str(facet.value) for facet in findings.facets)])
    if habit.op not in ("eq", "in") or any(mentions(subject, value) for value in values):
        return None
    groups = {o.element.group for value in values for o in choices(habit, value, page) if not o.option} - {None}
    siblings = [
        bare(offer.label)
        for offer in offers(page)
        if offer.element.item is None
        and roots(offer.label)
        and mentions(subject, bare(offer.label))
        and (
            offer.element.group in groups
            or about(offer.context, habit.key)
            or any(same(option.label, value) for option in offer.element.options for value in values)
        )
    ]
    cells = (text for item in page.items if (text := cell(item, habit.key)) and mentions(subject, text))
    if (label := next(iter(siblings), next(cells, None))) is None:
        return None
    stated = {"value": label, "op": "eq", "source": "request", "hard": True, "confidence": 1.0}
    return habit.model_copy(update=stated | {"via": None, "evidence": [], "why": "", "habit_id": None})
