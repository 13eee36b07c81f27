"""The planner that needs no model. A full plan is: open the site, search, refine, pick an item, act on it, answer."""

from collections.abc import Iterator
from typing import get_args
from urllib.parse import urlsplit

from asusual.core.constraints import Constraint
from asusual.core.execution import Job, Plan, PlanStep, StepKind
from asusual.core.habits import value_list
from asusual.core.skills import SkillCall
from asusual.core.web.sites import is_on_sites, site_of, with_scheme

# The order in which constraints are applied to a list. Sorting is last, because choosing a filter often resets it.
REFINEMENT_KINDS = ("attribute", "filter", "mode", "location", "sort")


class RulePlanner:
    step_kinds = get_args(StepKind)

    async def plan(self, job: Job) -> Plan:
        if job.skill:
            return Plan(steps=list(_steps_with_skill(job, job.skill)))
        opening = _open_step(job)
        if opening is None:
            return Plan(obstacle="I do not know which site to use for this.", cause="no_site")

        intent = job.intent
        if intent.references:
            return Plan(steps=list(_steps_with_references(job, opening)))
        if intent.goal == "other" or intent.items or intent.count > 1:
            return Plan(steps=[opening, _free_task_step(job, opening)])

        steps = [opening]
        if intent.goal == "form":
            steps += [_step_for_constraint(constraint, "fill", "Set") for constraint in _refinements(job)]
            steps.append(PlanStep(id="send", kind="fill", text="Send the form"))
        elif not any(constraint.kind == "episode" for constraint in job.constraints):
            if intent.goal == "revisit":
                return Plan(obstacle="I could not find that page in your history.", cause="not_in_history")
            steps += _list_steps(job)
        steps += _closing_steps(job)
        return Plan(steps=steps)


def _refinements(job: Job) -> list[Constraint]:
    """Returns the constraints that narrow or order a list, with the sort's direction after the sort itself."""

    def position(constraint: Constraint) -> tuple[int, bool]:
        is_direction = constraint.kind == "sort" and constraint.key != "sort"
        return REFINEMENT_KINDS.index(constraint.kind), is_direction

    return sorted((constraint for constraint in job.constraints if constraint.kind in REFINEMENT_KINDS), key=position)


def _list_steps(job: Job) -> Iterator[PlanStep]:
    """Yields the steps that search, refine the results and open one of them."""
    intent = job.intent
    if intent.subject:
        yield PlanStep(id="search", kind="search", text=f"Find {intent.subject}", value=intent.subject)
    for constraint in _refinements(job):
        yield _step_for_constraint(constraint, "refine", "Apply")
    if intent.goal in ("open", "act"):
        yield PlanStep(id="pick", kind="pick", text=f"Open result {intent.pick}")


def _closing_steps(job: Job) -> Iterator[PlanStep]:
    """Yields the steps that act on the page reached and answer the request's question."""
    intent = job.intent
    terminal_actions = [constraint for constraint in job.constraints if constraint.kind == "terminal_action"]
    if intent.goal == "act" and not terminal_actions:
        yield PlanStep(id="task", text=intent.summary or job.request.text)
    if intent.goal != "list":
        for constraint in terminal_actions:
            yield _step_for_constraint(constraint, "act", "Do")
    if intent.question:
        yield PlanStep(id="answer", kind="answer", text=f"Answer: {intent.question}")


def _free_task_step(job: Job, opening: PlanStep) -> PlanStep:
    """Returns one step that leaves the whole task to the policy, with the constraints that `opening` does not serve."""
    remaining = [constraint.id for constraint in job.constraints if constraint.id not in opening.constraint_ids]
    return PlanStep(id="task", text=job.intent.summary or job.request.text, constraint_ids=remaining)


def _steps_with_references(job: Job, opening: PlanStep) -> Iterator[PlanStep]:
    """Yields steps that read the pages that the request refers to, and then do the task on its own site."""
    first = job.intent.references[0]
    is_remembered = bool(first.evidence)
    yield PlanStep(
        id="open", kind="open", text=f"Open {first.title or first.url}", value=first.url, personal=is_remembered
    )
    for number, reference in enumerate(job.intent.references, 1):
        yield PlanStep(id=f"read-{number}", text=f"Find out {reference.what}")
    yield opening.model_copy(update={"id": "go-on", "kind": "task", "text": f"Go on at {opening.value}", "value": None})
    yield _free_task_step(job, opening)


def _steps_with_skill(job: Job, call: SkillCall) -> Iterator[PlanStep]:
    """Yields the step that replays a skill, followed by steps for whatever the skill leaves undone."""
    intent, text = job.intent, "; ".join(step.describe() for step in call.steps)
    ids = [constraint.id for constraint in job.constraints]
    yield PlanStep(id="skill", kind="skill", text=text[:1].upper() + text[1:], constraint_ids=ids, personal=True)
    if not call.is_whole:
        yield PlanStep(id="task", text=intent.summary or job.request.text)
    elif intent.goal == "open" and not intent.named and call.skill.source != "run":
        yield PlanStep(id="pick", kind="pick", text=f"Open result {intent.pick}")
    if intent.question:
        yield PlanStep(id="answer", kind="answer", text=f"Answer: {intent.question}")


def _step_for_constraint(constraint: Constraint, kind: str, verb: str) -> PlanStep:
    return PlanStep.model_validate(
        {
            "id": f"{kind}-{constraint.id}",
            "kind": kind,
            "text": str(constraint.value) if kind == "act" else f"{verb} {constraint.describe()}",
            "constraint_ids": [constraint.id],
            "personal": constraint.source != "request",
        }
    )


def _open_step(job: Job) -> PlanStep | None:
    """Returns the step that opens the page to revisit or the start URL, or None if neither is known."""
    places = [place for place in job.constraints if place.kind in ("site", "episode")]
    episode = next((place for place in places if place.kind == "episode"), None)
    url = str(episode.value) if episode else _choose_start_url(job, next(iter(places), None))
    if url is None:
        return None
    return PlanStep(
        id="open",
        kind="open",
        text=f"Open {episode.title if episode and episode.title else url}",
        value=url,
        constraint_ids=[place.id for place in places],
        personal=any(place.source == "history" for place in places),
    )


def _choose_start_url(job: Job, site: Constraint | None) -> str | None:
    """Returns the first known URL that is on the required site, or else that site's root."""
    requested_url, usual_url = job.request.start_url, job.intent.start_url
    if requested_url and usual_url and _is_root_of_same_site(requested_url, usual_url):
        # The user gave only a site, so start on the page where they usually do this.
        requested_url = usual_url
    previous = job.request.previous
    known_urls = [
        requested_url,
        usual_url,
        *(notes.home_url for notes in job.sites),
        previous.final_url if previous else None,
    ]
    if site is None:
        return next(filter(None, known_urls), None)
    host = str(value_list(site.value)[0])
    root_url = host if "://" in host else with_scheme(f"{host}/")
    return next((url for url in known_urls if url and is_on_sites(url, [host])), root_url)


def _is_root_of_same_site(url: str, other_url: str) -> bool:
    parts = urlsplit(url)
    return parts.path in ("", "/") and not parts.fragment and is_on_sites(other_url, [site_of(url) or ""])
