"""Decides the steps that need no model call: opening a URL, and repeating a choice exactly as the user made it."""

from asusual.core.constraints import Constraint
from asusual.core.execution import Decision, PlanStep, Situation
from asusual.core.habits import Via
from asusual.core.page import Action, Element
from asusual.core.runs.task_checks import SUBJECT_CHECK_ID
from asusual.core.runs.trails import is_met
from asusual.memory.urls.editing import url_has_constraint, url_with_choice
from asusual.memory.urls.parsing import parse_url
from asusual.nodes.policy.actions import click_action, navigate_action, select_action


def decide_without_call(step: PlanStep, situation: Situation) -> Decision | None:
    """Returns a decision if the step can be replayed exactly and nothing has failed so far, and otherwise None."""
    trail = situation.trail
    if situation.job.setback or any(taken.verdict.outcome != "worked" for taken in trail.steps):
        return None
    has_acted = any(taken.plan_step == step.id for taken in trail.steps)
    if step.kind == "open" and step.value:
        if has_acted:
            return Decision(kind="step_done")
        serves = next(iter(step.constraint_ids), None)
        return Decision(kind="act", action=navigate_action(step.value).model_copy(update={"serves": serves}))
    if step.kind == "search":
        return Decision(kind="step_done") if is_met(trail, SUBJECT_CHECK_ID) else None

    constraints = [constraint for constraint in situation.job.constraints if constraint.id in step.constraint_ids]
    # A habitual filter could hide the one item that the request names, so the model has to decide.
    if step.kind != "refine" or len(constraints) != 1 or situation.job.intent.named:
        return None
    constraint = constraints[0]
    # The results may fit by chance, so the user's choice is still applied unless the URL already has it.
    if is_met(trail, constraint.id) and (has_acted or url_has_constraint(situation.page.url, constraint)):
        return Decision(kind="step_done")
    action = None if has_acted else _remembered_action(constraint, situation)
    return Decision(kind="act", action=action.model_copy(update={"serves": constraint.id})) if action else None


def _remembered_action(constraint: Constraint, situation: Situation) -> Action | None:
    """Returns the action that applies the constraint as the user did, by URL parameter or else by the same control.

    This is stricter than the offline policy's `actions_to_apply`, because the model can take over where it gives up.
    """
    via, page = constraint.via, situation.page
    if via is None:
        return None
    # The same parameter may mean something else on another list, so it is reused only where the user has set it.
    visited = (event.url for trail in situation.job.trails for event in trail.events if event.url)
    list_paths = {parse_url(url).page_path for url in visited if url_has_constraint(url, constraint)}
    if parse_url(page.url).page_path in list_paths and (url := url_with_choice(page.url, via)) and url != page.url:
        return navigate_action(url)

    controls = [
        element
        for element in page.elements
        if _is_remembered_control(element, via) and not (element.hidden or element.covered or element.disabled)
    ]
    if len(controls) != 1 or via.presses != 1:
        return None
    control = controls[0]
    is_selected = control.checked or control.current
    if via.option is None and control.role in ("link", "checkbox", "radio") and not is_selected:
        return click_action(control)
    for option in control.options:
        if option.label == via.option and not option.selected:
            return select_action(control, option.label)
    return None


def _is_remembered_control(element: Element, via: Via) -> bool:
    return (element.role, element.name) == (via.role, via.name) and via.group in (None, element.group)
