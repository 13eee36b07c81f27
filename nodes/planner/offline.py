"""Plans without a model: open, search, refine, pick, act, answer."""

from collections.abc import Iterator
from typing import get_args
from urllib.parse import urlsplit

from asusual.core.constraints import Constraint
from asusual.core.execution import Job, Plan, PlanStep, StepKind
from asusual.core.habits import value_list
from asusual.core.skills import SkillCall
from asusual.core.web.sites import is_on_sites, site_of, with_scheme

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
        deeds = [c for c in job.constraints if c.kind == "terminal_action"]
        # Sorting comes last, because choosing a filter often resets it.
        choices = [c for c in job.constraints if c.kind in REFINEMENT_KINDS]
        choices.sort(key=lambda c: (REFINEMENT_KINDS.index(c.kind), c.kind == "sort" and c.key != "sort"))
        steps = [opening]
        if intent.references:
            return Plan(steps=list(_steps_with_references(job, opening)))
        if intent.goal == "other" or intent.items or intent.count > 1:
            left = [c.id for c in job.constraints if c.id not in opening.constraint_ids]
            task = PlanStep(id="task", text=intent.summary or job.request.text, constraint_ids=left)
            return Plan(steps=[opening, task])
        if intent.goal == "form":
            steps += [_step_for_constraint(c, "fill", "Set") for c in choices]
            steps.append(PlanStep(id="send", kind="fill", text="Send the form"))
        elif not any(c.kind == "episode" for c in job.constraints):
            if intent.goal == "revisit":
                return Plan(obstacle="I could not find that page in your history.", cause="not_in_history")
            if intent.subject:
                steps.append(PlanStep(id="search", kind="search", text=f"Find {intent.subject}", value=intent.subject))
            steps += [_step_for_constraint(c, "refine", "Apply") for c in choices]
            if intent.goal in ("open", "act"):
                steps.append(PlanStep(id="pick", kind="pick", text=f"Open result {intent.pick}"))
        if intent.goal == "act" and not deeds:
            steps.append(PlanStep(id="task", text=intent.summary or job.request.text))
        if intent.goal != "list":
            steps += [_step_for_constraint(c, "act", "Do") for c in deeds]
        if intent.question:
            steps.append(PlanStep(id="answer", kind="answer", text=f"Answer: {intent.question}"))
        return Plan(steps=steps)


def _steps_with_references(job: Job, opening: PlanStep) -> Iterator[PlanStep]:
    """Reads the pages that the request refers to, and then does the task on its own site."""
    first = job.intent.references[0]
    is_remembered = bool(first.evidence)
    yield PlanStep(
        id="open", kind="open", text=f"Open {first.title or first.url}", value=first.url, personal=is_remembered
    )
    for number, reference in enumerate(job.intent.references, 1):
        yield PlanStep(id=f"read-{number}", text=f"Find out {reference.what}")
    yield opening.model_copy(update={"id": "go-on", "kind": "task", "text": f"Go on at {opening.value}", "value": None})
    left = [each.id for each in job.constraints if each.id not in opening.constraint_ids]
    yield PlanStep(id="task", text=job.intent.summary or job.request.text, constraint_ids=left)


def _steps_with_skill(job: Job, call: SkillCall) -> Iterator[PlanStep]:
    intent, text = job.intent, "; ".join(step.describe() for step in call.steps)
    ids = [each.id for each in job.constraints]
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
    places = [c for c in job.constraints if c.kind in ("site", "episode")]
    episode = next((c for c in places if c.kind == "episode"), None)
    url = str(episode.value) if episode else _choose_start_url(job, next(iter(places), None))
    if url is None:
        return None
    return PlanStep(
        id="open",
        kind="open",
        text=f"Open {episode.title if episode and episode.title else url}",
        value=url,
        constraint_ids=[c.id for c in places],
        personal=any(c.source == "history" for c in places),
    )


def _choose_start_url(job: Job, site: Constraint | None) -> str | None:
    previous = job.request.previous
    given, usual = job.request.start_url, job.intent.start_url
    # A start URL that names no more than the site leaves the page to the user's trails.
    if (
        given
        and usual
        and urlsplit(given).path in ("", "/")
        and not urlsplit(given).fragment
        and is_on_sites(usual, [site_of(given) or ""])
    ):
        given = usual
    known = [given, usual, *(notes.home_url for notes in job.sites), previous.final_url if previous else None]
    if site is None:
        return next(filter(None, known), None)
    host = str(value_list(site.value)[0])
    return next(
        (url for url in known if url and is_on_sites(url, [host])), host if "://" in host else with_scheme(f"{host}/")
    )
