"""Whether what was entered has reached the site, and whether the site took it."""

from urllib.parse import unquote_plus

from asusual.core.constraints import Constraint
from asusual.core.execution import Situation, Step
from asusual.core.page import Element, Page
from asusual.core.text.matching import contains_phrase
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.web.exchanges import has_failed, has_succeeded, without_beacons
from asusual.core.web.step_facts import is_failure_message, page_before
from asusual.nodes.checker.offline.labels import strip_result_count

_INPUT_ACTIONS = ("type", "edit", "select", "check", "uncheck")


def was_intercepted(step: Step) -> bool:
    """The site put a page of its own in the way, such as its sign-in."""
    return step.verdict.outcome == "blocked" and step.url != step.url_before


def was_refused(step: Step) -> bool:
    writes = without_beacons(step.writes)
    return bool(writes) and all(map(has_failed, writes))


def was_accepted(step: Step) -> bool:
    """The site answered the step's write, or stored it, and did not complain."""
    writes = without_beacons(step.writes)
    answered = all(map(has_succeeded, writes))
    own = [line for line in step.appeared if not any(value in line for value in step.entered.values() if value[3:])]
    complained = any(
        is_failure_message(line, step.action) or contains_listed_phrase(line, "obstacles.sign_in") for line in own
    )
    return step.verdict.outcome == "worked" and answered and bool(writes or step.stored) and not complained


def submitted_values(situation: Situation) -> list[tuple[str, str]]:
    """Each label and value of the forms that the site took, the latest first."""
    sent: list[tuple[str, str]] = []
    for step in reversed(situation.trail.steps):
        if step.entered and was_accepted(step):
            body = [pair for write in without_beacons(step.writes) for pair in write.fields.items()]
            typed = {each.action.value for each in situation.trail.steps if each.action.kind == "type"}
            # A choice is sent as a code, but typed text is sent as it stands.
            sent += [
                (label, value)
                for label, value in step.entered.items()
                if not body or value not in typed or any(contains_phrase(text, value[:100]) for _, text in body)
            ]
        elif step.entered and step.verdict.outcome == "worked" and not step.changes_state:
            asked = unquote_plus(step.url) if step.url != step.url_before else ""
            sent += [(label, value) for label, value in step.entered.items() if contains_phrase(asked, value)]
    return sent


def is_unsubmitted(control: Element, constraint: Constraint, situation: Situation) -> bool:
    """Whether nothing shows that the site has heard of the control's state."""
    steps = situation.trail.steps
    touched = [
        at for at, step in enumerate(steps) if step.action.kind in _INPUT_ACTIONS and _targets_control(step, control)
    ]
    if not touched:
        # What a form starts out with is saved only with the rest of it.
        return control.posts and situation.job.intent.goal == "form"
    entry, since = steps[touched[-1]], steps[touched[-1] :]
    if any(was_accepted(step) and (step is entry or step.entered) for step in since):
        return False
    if control.posts:
        return True
    if _items_changed(since, situation) or _was_proved(entry, constraint, situation):
        return False
    moved = [step for step in since if step.url != step.url_before and step.verdict.outcome == "worked"]
    if entry.action.kind == "type":
        text = entry.action.value or ""
        chosen = any(
            s.action.kind == "click" and s.action.target and contains_phrase(s.action.target.name or "", text)
            for s in since
        )
        return not (chosen or any(step.entered or contains_phrase(unquote_plus(step.url), text) for step in moved))
    return not moved and any(_submits_control(button, control) for button in situation.page.elements)


def _targets_control(step: Step, control: Element) -> bool:
    """By role and the start of the name, since a facet's count changes with the list."""
    target = step.action.target
    if target is None or (target.role, target.group) != (control.role, control.group):
        return False
    return strip_result_count(target.name or "") == strip_result_count(control.name)


def _items_changed(since: list[Step], situation: Situation) -> bool:
    before = page_before(since[0], situation)
    return before is not None and bool(before.items) and _item_titles(before) != _item_titles(situation.page)


def _item_titles(page: Page) -> list[str]:
    return [item.title for item in page.items]


def _was_proved(entry: Step, constraint: Constraint, situation: Situation) -> bool:
    """The page before the entry may be lost by now, but not the check that was made with it."""
    return situation.trail.is_met(constraint.id) and entry is not situation.trail.steps[-1]


def _submits_control(button: Element, control: Element) -> bool:
    if button.role != "button" or button.hidden or button.form != control.form:
        return False
    if control.form is not None:
        return button.input_type == "submit" or contains_listed_phrase(button.name, "controls.apply")
    return contains_listed_phrase(button.name, "controls.apply") and (button.group, button.region) == (
        control.group,
        control.region,
    )
