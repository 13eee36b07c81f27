"""The steps of a research plan, and the user's edits of them."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from asusual.core.constraints import Constraint
from asusual.core.errors import InputError
from asusual.core.execution import Job, Plan, PlanStep
from asusual.core.runs.inputs import validate_start_url
from asusual.core.settings import Settings
from asusual.core.text.strings import collapse_whitespace
from asusual.core.web.sites import is_on_sites

FOLLOW_UP_STEP_ID, BROWSE_STEP_ID = "follow-up", "browse"
MAX_REPORT_ACTIONS = 24  # each has a colour of its own, and a verdict in one reply
_STEP_PREFIXES = {"search": "Search for ", "open": "Read "}
# A bracket belongs to an address only if the address opened it.
# Unlike URL_IN_PROSE, keeps balanced brackets, as in /wiki/Mercury_(planet): these URLs are opened.
_URL = re.compile(r"https?://(?:[^\s<>\"()\[\]]|\([^\s()]*\))+", re.IGNORECASE)


def build_search_step(id: str, terms: str) -> PlanStep:
    return PlanStep(id=id, kind="search", text=f"{_STEP_PREFIXES['search']}{terms}", value=terms)


def action_for_constraint(constraint: Constraint) -> PlanStep:
    is_habit = constraint.source == "history" or constraint.habit_id is not None
    return PlanStep(
        id=f"constraint-{constraint.id}",
        text=f"Keep to {constraint.describe()}",
        group="specificity",
        constraint_ids=[constraint.id],
        personal=is_habit,
        basis=f"{constraint.describe()} ({constraint.why or 'from your history'})" if is_habit else None,
    )


def build_browser_steps(job: Job, *, search_web: bool) -> list[PlanStep]:
    """The pages that the request names, and a search on any other site that it leads to.

    With neither, `search_web` leaves the choice of a site to the planner.
    """
    places = [each for each in job.constraints if each.kind in ("site", "episode")]
    written = [url.rstrip(".,;:!?'”’") for url in _URL.findall(job.request.text)]
    visited = [url for each in places if each.kind == "episode" for url in each.texts]
    referred = [reference.url for reference in job.intent.references]
    urls = list(dict.fromkeys([*filter(_names_a_page, written), *visited, *referred]))
    steps = [
        PlanStep(id=f"open-{number}", kind="open", text=f"{_STEP_PREFIXES['open']}{url}", value=url)
        for number, url in enumerate(urls, 1)
    ]
    for place in places:
        for step in steps:
            if step.value in place.texts or (place.kind == "site" and is_on_sites(step.value or "", place.texts)):
                step.constraint_ids.append(place.id)
    sites = [each for each in places if each.kind == "site"]
    hosts = [host for each in sites for host in each.texts if not any(is_on_sites(url, [host]) for url in urls)]
    if hosts or (search_web and not steps):
        habit = next((each for each in sites if hosts and each.source == "history"), None)
        browsing = PlanStep(
            id=BROWSE_STEP_ID,
            text=f"Search {' and '.join(hosts) or 'the web'} in the browser",
            constraint_ids=[each.id for each in sites if hosts],
            personal=habit is not None,
            basis=habit and f"{habit.describe()} ({habit.why})",
        )
        steps.append(browsing)
    return steps


def _names_a_page(url: str) -> bool:
    """A site's front door names the site to search, and no page to read."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return bool(parts.path.strip("/") or parts.query or parts.fragment)


def apply_research_plan_edits(
    offered: Plan, edited: Plan, constraints: Sequence[Constraint], settings: Settings
) -> tuple[Plan, list[PlanStep]]:
    """The plan as the user left it, and those of its actions that still need search terms.

    A step that is missing counts as unticked. Which profile entry a step names is never taken from the reply.
    """
    ids = [step.id for step in edited.steps]
    if len(set(ids)) < len(ids):
        raise InputError("Two steps of the plan have the same id.")
    before = {step.id: step for step in offered.steps}
    steps = {step.id: _apply_step_edit(step, before.get(step.id), settings) for step in edited.steps}
    steps |= {id: step.model_copy(update={"enabled": False}) for id, step in before.items() if id not in steps}
    steps |= {action.id: action for action in map(action_for_constraint, constraints)}
    actions = [step for step in steps.values() if step.enabled and step.group]
    if len(actions) > MAX_REPORT_ACTIONS:
        raise InputError(f"{len(actions)} actions are ticked, and a report can take {MAX_REPORT_ACTIONS}. Untick some.")
    reworded = [step for step in actions if step.id not in before or step.text != before[step.id].text]
    return Plan(steps=list(steps.values())), [step for step in reworded if not step.value]


def _apply_step_edit(step: PlanStep, old: PlanStep | None, settings: Settings) -> PlanStep:
    text, value = collapse_whitespace(step.text), collapse_whitespace(step.value or "") or None
    if old and (not step.enabled or (step.text, step.value) == (old.text, old.value)):
        return old.model_copy(update={"enabled": step.enabled})
    if not text:
        raise InputError("A step is empty. Say what it is to do, or untick it.")
    new_value = value if old is None or value != old.value else None
    kind = old.kind if old else step.kind
    if label := _STEP_PREFIXES.get(kind):
        value = new_value or text.removeprefix(label)
        value = validate_start_url(settings, value) if kind == "open" else value
        return PlanStep(id=step.id, kind=kind, text=f"{label}{value}", value=value, enabled=step.enabled)
    if old and old.id == BROWSE_STEP_ID:
        return old.model_copy(update={"text": text, "enabled": True})
    if old and step.text == old.text:
        return old.model_copy(update={"value": value, "enabled": True})
    group = step.group or (old.group if old else None) or "content"
    return PlanStep(id=step.id, text=text, value=new_value, group=group, enabled=step.enabled)
