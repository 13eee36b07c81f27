"""Builds the steps of a research plan, and applies the user's edits to them."""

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
MAX_REPORT_ACTIONS = 24  # each needs its own colour, and the fact check covers all of them in one reply
_STEP_PREFIXES = {"search": "Search for ", "open": "Read "}
# Unlike `URL_IN_PROSE`, this keeps balanced brackets, as in /wiki/Mercury_(planet), because these URLs are opened.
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
    """Returns a step for each page that the request names, and one to search its sites that have no such page.

    If the request names neither pages nor sites, `search_web` adds a step that leaves the site to the planner.
    """
    locations = [constraint for constraint in job.constraints if constraint.kind in ("site", "episode")]
    urls = _urls_to_read(job)
    steps = [
        PlanStep(id=f"open-{number}", kind="open", text=f"{_STEP_PREFIXES['open']}{url}", value=url)
        for number, url in enumerate(urls, 1)
    ]
    for location in locations:
        for step in steps:
            is_on_site = location.kind == "site" and is_on_sites(step.value or "", location.texts)
            if step.value in location.texts or is_on_site:
                step.constraint_ids.append(location.id)

    sites = [location for location in locations if location.kind == "site"]
    hosts = [host for site in sites for host in site.texts if not any(is_on_sites(url, [host]) for url in urls)]
    if hosts:
        steps.append(_build_browse_step(" and ".join(hosts), sites))
    elif search_web and not steps:
        steps.append(_build_browse_step("", []))
    return steps


def _urls_to_read(job: Job) -> list[str]:
    """Returns the URLs in the request's text, then the pages from history and the references that it points to."""
    in_text = [url.rstrip(".,;:!?'”’") for url in _URL.findall(job.request.text)]
    visited = [url for constraint in job.constraints if constraint.kind == "episode" for url in constraint.texts]
    references = [reference.url for reference in job.intent.references]
    return list(dict.fromkeys([*filter(_names_a_page, in_text), *visited, *references]))


def _build_browse_step(hosts: str, sites: list[Constraint]) -> PlanStep:
    habit = next((site for site in sites if site.source == "history"), None)
    return PlanStep(
        id=BROWSE_STEP_ID,
        text=f"Search {hosts or 'the web'} in the browser",
        constraint_ids=[site.id for site in sites],
        personal=habit is not None,
        basis=f"{habit.describe()} ({habit.why})" if habit else None,
    )


def _names_a_page(url: str) -> bool:
    """Returns False for a site's home page, which names a site to search and not a page to read."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return bool(parts.path.strip("/") or parts.query or parts.fragment)


def apply_research_plan_edits(
    offered: Plan, edited: Plan, constraints: Sequence[Constraint], settings: Settings
) -> tuple[Plan, list[PlanStep]]:
    """Returns the plan with the user's edits, and those of its actions that still need search terms.

    A step that is missing from `edited` is disabled. A step's link to a profile entry is never taken from `edited`.
    """
    ids = [step.id for step in edited.steps]
    if len(set(ids)) < len(ids):
        raise InputError("Two steps of the plan have the same id.")
    originals = {step.id: step for step in offered.steps}
    steps = {step.id: _apply_step_edit(step, originals.get(step.id), settings) for step in edited.steps}
    steps |= {
        step_id: step.model_copy(update={"enabled": False})
        for step_id, step in originals.items()
        if step_id not in steps
    }
    steps |= {action.id: action for action in map(action_for_constraint, constraints)}
    actions = [step for step in steps.values() if step.enabled and step.group]
    if len(actions) > MAX_REPORT_ACTIONS:
        raise InputError(f"{len(actions)} actions are ticked, and a report can take {MAX_REPORT_ACTIONS}. Untick some.")
    reworded = [step for step in actions if step.id not in originals or step.text != originals[step.id].text]
    return Plan(steps=list(steps.values())), [step for step in reworded if not step.value]


def _apply_step_edit(step: PlanStep, original: PlanStep | None, settings: Settings) -> PlanStep:
    """Returns the step after an edit. `original` is None for a step that the user added.

    A reworded action loses its link to the profile, and its search terms unless the user changed those too.
    """
    text = collapse_whitespace(step.text)
    value = collapse_whitespace(step.value or "") or None
    if original and (not step.enabled or (step.text, step.value) == (original.text, original.value)):
        return original.model_copy(update={"enabled": step.enabled})
    if not text:
        raise InputError("A step is empty. Say what it is to do, or untick it.")
    new_value = value if original is None or value != original.value else None
    kind = original.kind if original else step.kind
    if prefix := _STEP_PREFIXES.get(kind):
        value = new_value or text.removeprefix(prefix)
        value = validate_start_url(settings, value) if kind == "open" else value
        return PlanStep(id=step.id, kind=kind, text=f"{prefix}{value}", value=value, enabled=step.enabled)
    if original and original.id == BROWSE_STEP_ID:
        return original.model_copy(update={"text": text, "enabled": True})
    if original and step.text == original.text:
        return original.model_copy(update={"value": value, "enabled": True})
    group = step.group or (original.group if original else None) or "content"
    return PlanStep(id=step.id, text=text, value=new_value, group=group, enabled=step.enabled)
