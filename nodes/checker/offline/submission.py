"""Tells from the steps whether entered values were submitted, and whether the site accepted them."""

from urllib.parse import unquote_plus

from asusual.core.constraints import Constraint
from asusual.core.execution import Situation, Step
from asusual.core.page import Element, Page
from asusual.core.runs.trails import is_met
from asusual.core.text.matching import contains_phrase
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.web.exchanges import has_failed, has_succeeded, without_beacons
from asusual.core.web.step_facts import is_failure_message, page_before
from asusual.nodes.checker.offline.labels import strip_result_count

_INPUT_ACTIONS = ("type", "edit", "select", "check", "uncheck")
MIN_ECHOED_VALUE_CHARS = 4  # a shorter value may be in any line by chance
MAX_COMPARED_VALUE_CHARS = 100  # the start of a long text is enough to recognise it in a request


def target_name(step: Step) -> str:
    """Returns the name of the control that the step used, or "" if there was none."""
    return (step.action.target.name if step.action.target else None) or ""


def was_intercepted(step: Step) -> bool:
    """Returns whether the site answered with a page of its own, such as a sign-in form."""
    return step.verdict.outcome == "blocked" and step.url != step.url_before


def was_refused(step: Step) -> bool:
    """Returns whether the step sent writes and all of them failed. Analytics beacons are ignored."""
    writes = without_beacons(step.writes)
    return bool(writes) and all(map(has_failed, writes))


def was_accepted(step: Step) -> bool:
    """Returns whether the step's writes succeeded, or it saved to browser storage, and no error message appeared."""
    writes = without_beacons(step.writes)
    if step.verdict.outcome != "worked" or not (writes or step.stored) or not all(map(has_succeeded, writes)):
        return False
    # A line that repeats what was entered is the user's text, even if it has a word such as "error" in it.
    entered = [value for value in step.entered.values() if len(value) >= MIN_ECHOED_VALUE_CHARS]
    site_lines = [line for line in step.appeared if not any(value in line for value in entered)]
    return not any(
        is_failure_message(line, step.action) or contains_listed_phrase(line, "obstacles.sign_in")
        for line in site_lines
    )


def submitted_values(situation: Situation) -> list[tuple[str, str]]:
    """Returns the label and value of each field in the forms that the site accepted, latest first."""
    sent: list[tuple[str, str]] = []
    for step in reversed(situation.trail.steps):
        if step.entered and was_accepted(step):
            request_fields = [pair for write in without_beacons(step.writes) for pair in write.fields.items()]
            typed = {other.action.value for other in situation.trail.steps if other.action.kind == "type"}
            # A choice is sent as a code, but typed text is sent as it is, so it has to be in the request.
            sent += [
                (label, value)
                for label, value in step.entered.items()
                if not request_fields
                or value not in typed
                or any(contains_phrase(text, value[:MAX_COMPARED_VALUE_CHARS]) for _, text in request_fields)
            ]
        elif step.entered and step.verdict.outcome == "worked" and not step.changes_state:
            new_url = unquote_plus(step.url) if step.url != step.url_before else ""
            sent += [(label, value) for label, value in step.entered.items() if contains_phrase(new_url, value)]
    return sent


def is_unsubmitted(control: Element, constraint: Constraint, situation: Situation) -> bool:
    """Returns True if the control's state needs submitting, and nothing shows that it has reached the site."""
    steps = situation.trail.steps
    input_indexes = [
        index
        for index, step in enumerate(steps)
        if step.action.kind in _INPUT_ACTIONS and _targets_control(step, control)
    ]
    if not input_indexes:
        # A form's default value is saved only when the form is submitted.
        return control.posts and situation.job.intent.goal == "form"

    steps_since = steps[input_indexes[-1] :]
    input_step = steps_since[0]
    if any(was_accepted(step) and (step is input_step or step.entered) for step in steps_since):
        return False
    if control.posts:
        return True
    if _items_changed(steps_since, situation) or _was_proved(input_step, constraint, situation):
        return False

    navigations = [step for step in steps_since if step.url != step.url_before and step.verdict.outcome == "worked"]
    if input_step.action.kind == "type":
        text = input_step.action.value or ""
        chose_suggestion = any(
            step.action.kind == "click" and contains_phrase(target_name(step), text) for step in steps_since
        )
        was_sent = any(step.entered or contains_phrase(unquote_plus(step.url), text) for step in navigations)
        return not (chose_suggestion or was_sent)
    return not navigations and any(_submits_control(button, control) for button in situation.page.elements)


def _targets_control(step: Step, control: Element) -> bool:
    """Returns whether the step used this control. A facet's result count is ignored, as it changes with the list."""
    target = step.action.target
    if target is None or (target.role, target.group) != (control.role, control.group):
        return False
    return strip_result_count(target.name or "") == strip_result_count(control.name)


def _items_changed(steps_since: list[Step], situation: Situation) -> bool:
    before = page_before(steps_since[0], situation)
    return before is not None and bool(before.items) and _item_titles(before) != _item_titles(situation.page)


def _item_titles(page: Page) -> list[str]:
    return [item.title for item in page.items]


def _was_proved(input_step: Step, constraint: Constraint, situation: Situation) -> bool:
    """Returns whether an earlier pass proved the constraint. The page that it compared with may be gone by now."""
    return is_met(situation.trail, constraint.id) and input_step is not situation.trail.steps[-1]


def _submits_control(button: Element, control: Element) -> bool:
    if button.role != "button" or button.hidden or button.form != control.form:
        return False
    if control.form is not None:
        return button.input_type == "submit" or contains_listed_phrase(button.name, "controls.apply")
    is_nearby = (button.group, button.region) == (control.group, control.region)
    return is_nearby and contains_listed_phrase(button.name, "controls.apply")
