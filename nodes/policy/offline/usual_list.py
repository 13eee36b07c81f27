"""Leaves a site's front page for the list on which the user makes their choices."""

from asusual.core.execution import Decision, Situation
from asusual.core.sites import on_site
from asusual.memory.urls.read import parse
from asusual.nodes.policy.offline.moves import Tries, go

_GOING = "open the usual list"


def to_usual_list(situation: Situation) -> Decision | None:
    """Only as the first move, and never away from a page that the user named."""
    job, page = situation.job, situation.page
    url = next((notes.list_url for notes in job.sites if on_site(page.url, [notes.site])), None)
    opening = {step.id for step in job.plan.steps if step.kind == "open"}
    named = job.request.start_url and parse(job.request.start_url).page
    if url is None or named or parse(url).page == parse(page.url).page or situation.trail.findings.facets:
        return None
    if any(step.plan_step not in opening for step in situation.trail.steps):
        return None
    return Tries(situation, _GOING).first([go(url)])
