"""Uses what the history knows about a site: how the user applied a choice there, and which list they use."""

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
    """Returns the constraint with the `via` (control or URL parameter) by which the user made that choice here.

    Outside a request for directions, a location is also turned into a filter.
    """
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
    via = next((choice.via for choice in known if _is_same_choice(choice, constraint)), None)
    via = via or next(filter(None, (_via_by_analogy(choice, constraint) for choice in known)), None)
    return constraint.model_copy(update={"via": via})


def _is_same_choice(known: Constraint, wanted: Constraint) -> bool:
    if wanted.kind != "sort":
        return singular_words(known.describe()) == singular_words(wanted.model_copy(update={"unit": None}).describe())
    wanted_sort, known_sort = sort_spec_of(wanted), sort_spec_of(known)
    is_same_column = (
        content_roots(wanted_sort.column) == content_roots(known_sort.column)
        if wanted_sort.column
        else wanted_sort.field == known_sort.field
    )
    return bool(wanted_sort.key) and is_same_column and wanted_sort.direction == known_sort.direction


def _via_by_analogy(known: Constraint, wanted: Constraint) -> Via | None:
    """Derives a URL parameter from another value of the same filter: `q=tag:red` gives `q=tag:blue`."""
    if known.kind != "filter" or content_roots(known.key) != content_roots(wanted.key):
        return None
    if len(known.texts) != 1 or len(wanted.texts) != 1:
        return None
    via, old, new = known.via, known.texts[0], wanted.texts[0]
    if not (via and via.raw and via.spelling) or '"' in new:
        return None
    if via.raw.count(old) != 1 or via.spelling.written.count(old) != 1:
        return None
    spelling = via.spelling.model_copy(update={"written": via.spelling.written.replace(old, new)})
    return Via(param=via.param, raw=via.raw.replace(old, new), spelling=spelling)


def open_usual_list(turn: OfflineTurn) -> Decision | None:
    """Navigates to the list on which the user usually makes their choices, if the run has only opened the site."""
    job, page = turn.job, turn.page
    url = next((notes.list_url for notes in job.sites if is_on_sites(page.url, [notes.site])), None)
    has_start_page = job.request.start_url and parse_url(job.request.start_url).page_path
    if url is None or has_start_page or job.skill or turn.state.facets:
        return None
    if parse_url(url).page_path == parse_url(page.url).page_path:
        return None
    open_step_ids = {step.id for step in job.plan.steps if step.kind == "open"}
    if any(step.plan_step not in open_step_ids for step in turn.trail.steps):
        return None
    return turn.attempts_for("open the usual list").try_next([navigate_action(url)])
