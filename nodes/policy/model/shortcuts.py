"""The steps that need no model's judgement: opening an address, and a choice made exactly as the user made it."""

from collections.abc import Iterator

from asusual.core.constraints import Constraint
from asusual.core.execution import Decision, PlanStep, Situation
from asusual.core.habits import Via
from asusual.core.page import Action, Element
from asusual.core.runs.task_checks import SUBJECT_CHECK_ID
from asusual.memory.urls.editing import url_has_constraint, url_with_choice
from asusual.memory.urls.parsing import parse_url
from asusual.nodes.policy.actions import click_action, navigate_action, select_action


def decide_without_call(step: PlanStep, situation: Situation) -> Decision | None:
    """None as soon as the step is not covered exactly, or anything goes other than it did before."""
    trail = situation.trail
    if situation.job.setback or any(each.verdict.outcome != "worked" for each in trail.steps):
        return None
    taken = [each for each in trail.steps if each.plan_step == step.id]
    if step.kind == "open" and step.value:
        serves = next(iter(step.constraint_ids), None)
        opening = navigate_action(step.value).model_copy(update={"serves": serves})
        return Decision(kind="step_done") if taken else Decision(kind="act", action=opening)
    if step.kind == "search":
        return Decision(kind="step_done") if trail.is_met(SUBJECT_CHECK_ID) else None
    served = [each for each in situation.job.constraints if each.id in step.constraint_ids]
    # A habit of narrowing lists could hide the one item that is named, so that is for the model to weigh.
    if step.kind != "refine" or len(served) != 1 or situation.job.intent.named:
        return None
    # Results that happen to fit are no reason to pass over the user's choice.
    if trail.is_met(served[0].id) and (taken or url_has_constraint(situation.page.url, served[0])):
        return Decision(kind="step_done")
    action = None if taken else next(_remembered_actions(served[0], situation), None)
    return Decision(kind="act", action=action.model_copy(update={"serves": served[0].id})) if action else None


def _remembered_actions(constraint: Constraint, situation: Situation) -> Iterator[Action]:
    via, page = constraint.via, situation.page
    if via is None:
        return
    # A parameter means what it meant only on a list where the user has set it.
    seen = (event.url for trail in situation.job.trails for event in trail.events if event.url)
    lists = {parse_url(url).page_path for url in seen if url_has_constraint(url, constraint)}
    if parse_url(page.url).page_path in lists and (url := url_with_choice(page.url, via)) and url != page.url:
        yield navigate_action(url)
    named = [e for e in page.elements if _is_remembered_control(e, via) and not (e.hidden or e.covered or e.disabled)]
    if len(named) != 1 or via.presses != 1:
        return
    element = named[0]
    if (
        via.option is None
        and element.role in ("link", "checkbox", "radio")
        and not (element.checked or element.current)
    ):
        yield click_action(element)
    else:
        unselected = (option for option in element.options if option.label == via.option and not option.selected)
        if option := next(unselected, None):
            yield select_action(element, option.label)


def _is_remembered_control(element: Element, via: Via) -> bool:
    return (element.role, element.name) == (via.role, via.name) and via.group in (None, element.group)
