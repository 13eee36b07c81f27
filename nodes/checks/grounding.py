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
    if constraint.kind == "sort" and not ordering_of(constraint).key:
        # A site may take the direction apart from the column, and then it is a constraint of its own.
        main = next((c for c in job.constraints if c.kind == "sort" and ordering_of(c).key), None)
        return constraint.model_copy(update={"value": f"{main.value} {constraint.value}"}) if main else constraint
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
