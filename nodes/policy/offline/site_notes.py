"""What the history knows of a site: how it takes a choice, and where the user's list is."""

from asusual.core.constraints import Constraint
from asusual.core.execution import Decision, Job
from asusual.core.habits import Via
from asusual.core.text.matching import singular_words
from asusual.core.web.sites import is_on_sites
from asusual.memory.urls.parsing import parse_url
from asusual.nodes.policy.actions import navigate_action
from asusual.nodes.policy.offline.controls.choices import REFINEMENT_KINDS
from asusual.nodes.policy.offline.controls.sorting import sort_spec_of
from asusual.nodes.policy.offline.labels import content_roots
from asusual.nodes.policy.offline.turn import OfflineTurn


def with_remembered_via(constraint: Constraint, job: Job) -> Constraint:
    if constraint.kind == "location" and job.intent.goal in ("list", "open", "act"):
        constraint = constraint.model_copy(update={"kind": "filter"})
    if constraint.via or constraint.kind not in REFINEMENT_KINDS or not job.sites:
        return constraint
    site = next((str(c.value) for c in job.constraints if c.kind == "site"), job.sites[0].site)
    known = [
        Constraint(kind=choice.kind, key=choice.key, op=choice.op, value=choice.value, via=choice.via)
        for notes in job.sites
        if is_on_sites(notes.home_url, [site])
        for choice in reversed(notes.choices)
        if (choice.kind == "sort") == (constraint.kind == "sort") and choice.op == constraint.op
    ]
    via = next((each.via for each in known if _is_same_choice(each, constraint)), None)
    via = via or next(filter(None, (_via_by_analogy(each, constraint) for each in known)), None)
    return constraint.model_copy(update={"via": via})


def _is_same_choice(known: Constraint, wanted: Constraint) -> bool:
    if wanted.kind != "sort":
        return singular_words(known.describe()) == singular_words(wanted.model_copy(update={"unit": None}).describe())
    ours, theirs = sort_spec_of(wanted), sort_spec_of(known)
    column = content_roots(ours.column) == content_roots(theirs.column) if ours.column else ours.field == theirs.field
    return bool(ours.key) and column and ours.direction == theirs.direction


def _via_by_analogy(known: Constraint, wanted: Constraint) -> Via | None:
    """A filter that spelled one value out in the address will spell another the same way."""
    via, (old, *others), (new, *more) = known.via, known.texts, wanted.texts
    if known.kind != "filter" or content_roots(known.key) != content_roots(wanted.key) or others or more:
        return None
    if not (via and via.raw and via.spelling and via.raw.count(old) == via.spelling.written.count(old) == 1):
        return None
    spelling = via.spelling.model_copy(update={"written": via.spelling.written.replace(old, new)})
    return Via(param=via.param, raw=via.raw.replace(old, new), spelling=spelling) if '"' not in new else None


def open_usual_list(turn: OfflineTurn) -> Decision | None:
    """Leaves a site's front page for the list on which the user makes their choices. Only as the first move."""
    job, page = turn.job, turn.page
    url = next((notes.list_url for notes in job.sites if is_on_sites(page.url, [notes.site])), None)
    opening = {step.id for step in job.plan.steps if step.kind == "open"}
    named = job.request.start_url and parse_url(job.request.start_url).page_path
    if (
        url is None
        or named
        or job.skill
        or parse_url(url).page_path == parse_url(page.url).page_path
        or turn.state.facets
    ):
        return None
    if any(step.plan_step not in opening for step in turn.trail.steps):
        return None
    return turn.attempts_for("open the usual list").try_next([navigate_action(url)])
