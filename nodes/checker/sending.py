"""Whether what was entered has reached the site, and whether the site took it."""

from urllib.parse import unquote_plus

from asusual.core.constraints import Constraint
from asusual.core.execution import Situation, Step
from asusual.core.page import Element, Exchange, Page
from asusual.core.step_facts import is_beacon, is_complaint, page_before
from asusual.core.text import mentions
from asusual.core.vocabulary import says

_ENTERING = ("type", "edit", "select", "check", "uncheck")
FIRST_ERROR_STATUS = 400


def led_to_wall(step: Step) -> bool:
    """The site put a page of its own in the way, such as its sign-in."""
    return step.verdict.outcome == "blocked" and step.url != step.url_before


def last_action(situation: Situation) -> Step | None:
    """A wait only lets the site finish its answer to the action before it."""
    return next((step for step in reversed(situation.trail.steps) if step.action.kind != "wait"), None)


def real_writes(step: Step) -> list[Exchange]:
    return [write for write in step.writes if not is_beacon(write)]


def was_refused(step: Step) -> bool:
    writes = real_writes(step)
    return bool(writes) and all((write.status or 0) >= FIRST_ERROR_STATUS for write in writes)


def was_accepted(step: Step) -> bool:
    """The site answered the step's write, or stored it, and did not complain."""
    writes = real_writes(step)
    answered = all(write.status is not None and write.status < FIRST_ERROR_STATUS for write in writes)
    own = [line for line in step.appeared if not any(value in line for value in step.entered.values() if value[3:])]
    complained = any(is_complaint(line, step.action) or says(line, "obstacle.login") for line in own)
    return step.verdict.outcome == "worked" and answered and bool(writes or step.stored) and not complained


def values_sent(situation: Situation) -> list[tuple[str, str]]:
    """Each label and value of the forms that the site took, the latest first."""
    sent: list[tuple[str, str]] = []
    for step in reversed(situation.trail.steps):
        if step.entered and was_accepted(step):
            body = [pair for write in real_writes(step) for pair in write.fields.items()]
            typed = {each.action.value for each in situation.trail.steps if each.action.kind == "type"}
            # A choice is sent as a code, but typed text is sent as it stands.
            sent += [
                (label, value)
                for label, value in step.entered.items()
                if not body or value not in typed or any(mentions(text, value[:100]) for _, text in body)
            ]
        elif step.entered and step.verdict.outcome == "worked" and not step.changes_state:
            asked = unquote_plus(step.url) if step.url != step.url_before else ""
            sent += [(label, value) for label, value in step.entered.items() if mentions(asked, value)]
    return sent


def is_unsent(control: Element, constraint: Constraint, situation: Situation) -> bool:
    """Whether nothing shows that the site has heard of the control's state."""
    steps = situation.trail.steps
    touched = [at for at, step in enumerate(steps) if step.action.kind in _ENTERING and _is_on(step, control)]
    if not touched:
        # What a form starts out with is saved only with the rest of it.
        return control.posts and situation.job.intent.goal == "form"
    entry, since = steps[touched[-1]], steps[touched[-1] :]
    if any(was_accepted(step) and (step is entry or step.entered) for step in since):
        return False
    if control.posts:
        return True
    if _changed_results(since, situation) or _was_proved(entry, constraint, situation):
        return False
    moved = [step for step in since if step.url != step.url_before and step.verdict.outcome == "worked"]
    if entry.action.kind == "type":
        text = entry.action.value or ""
        chosen = any(
            s.action.kind == "click" and s.action.target and mentions(s.action.target.name or "", text) for s in since
        )
        return not (chosen or any(step.entered or mentions(unquote_plus(step.url), text) for step in moved))
    return not moved and any(_sends(button, control) for button in situation.page.elements)


def _is_on(step: Step, control: Element) -> bool:
    """By role and the start of the name, since a facet's count changes with the list."""
    target = step.action.target
    if target is None or (target.role, target.group) != (control.role, control.group):
        return False
    return (target.name or "").rstrip("0123456789() ") == control.name.rstrip("0123456789() ")


def _changed_results(since: list[Step], situation: Situation) -> bool:
    before = page_before(since[0], situation)
    return before is not None and bool(before.items) and _titles(before) != _titles(situation.page)


def _titles(page: Page) -> list[str]:
    return [item.title for item in page.items]


def _was_proved(entry: Step, constraint: Constraint, situation: Situation) -> bool:
    """The page before the entry may be lost by now, but not the check that was made with it."""
    met = any(check.constraint_id == constraint.id and check.status == "met" for check in situation.trail.checks)
    return met and entry is not situation.trail.steps[-1]


def _sends(button: Element, control: Element) -> bool:
    if button.role != "button" or button.hidden or button.form != control.form:
        return False
    if control.form is not None:
        return button.input_type == "submit" or says(button.name, "page.apply")
    return says(button.name, "page.apply") and (button.group, button.region) == (control.group, control.region)
