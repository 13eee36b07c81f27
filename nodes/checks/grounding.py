"""Gives a constraint the way in which its site is known to take it."""

from asusual.core.constraints import Constraint
from asusual.core.execution import Job
from asusual.core.habits import Via
from asusual.core.sites import on_site
from asusual.core.text import stems
from asusual.nodes.checks.labels import roots, values_of
from asusual.nodes.checks.offers import LIST_KINDS
from asusual.nodes.checks.sorting import ordering_of


def grounded(constraint: Constraint, job: Job) -> Constraint:
    if constraint.kind == "sort" and (paired := _paired(constraint, job)):
        return paired
    if constraint.kind == "location" and job.intent.goal in ("list", "open", "act"):
        constraint = constraint.model_copy(update={"kind": "filter"})
    if constraint.via or constraint.kind not in LIST_KINDS or not job.sites:
        return constraint
    site = next((str(c.value) for c in job.constraints if c.kind == "site"), job.sites[0].site)
    known = [
        Constraint(kind=choice.kind, key=choice.key, op=choice.op, value=choice.value, via=choice.via)
        for notes in job.sites
        if on_site(notes.home_url, [site])
        for choice in reversed(notes.choices)
        if (choice.kind == "sort") == (constraint.kind == "sort") and choice.op == constraint.op
    ]
    via = next((each.via for each in known if _is_alike(each, constraint)), None)
    via = via or next(filter(None, (_by_analogy(each, constraint) for each in known)), None)
    return constraint.model_copy(update={"via": via})


def _paired(constraint: Constraint, job: Job) -> Constraint | None:
    """A site may take the direction apart from the column, and then each is a constraint of its own."""
    sorts = [(ordering_of(c).key, c) for c in job.constraints if c.kind == "sort"]
    column = next((key for key, _ in sorts if key), None)
    if column is None or all(key for key, _ in sorts):
        return None
    value = column if ordering_of(constraint).key else f"{column} {constraint.value}"
    return constraint.model_copy(update={"value": value})


def _is_alike(known: Constraint, wanted: Constraint) -> bool:
    if wanted.kind != "sort":
        return stems(known.describe()) == stems(wanted.model_copy(update={"unit": None}).describe())
    ours, theirs = ordering_of(wanted), ordering_of(known)
    column = roots(ours.column) == roots(theirs.column) if ours.column else ours.field == theirs.field
    return bool(ours.key) and column and ours.direction == theirs.direction


def _by_analogy(known: Constraint, wanted: Constraint) -> Via | None:
    """A filter that spelled one value out in the address will spell another the same way."""
    via, (old, *others), (new, *more) = known.via, values_of(known), values_of(wanted)
    if known.kind != "filter" or roots(known.key) != roots(wanted.key) or others or more:
        return None
    if not (via and via.raw and via.spelling and via.raw.count(old) == via.spelling.written.count(old) == 1):
        return None
    spelling = via.spelling.model_copy(update={"written": via.spelling.written.replace(old, new)})
    return Via(param=via.param, raw=via.raw.replace(old, new), spelling=spelling) if '"' not in new else None
