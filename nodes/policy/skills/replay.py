"""Chooses the next action of a skill.

The replay keeps no state: its position comes from the run's steps, and the checker says whether they worked.
"""

from asusual.core.execution import Decision, Situation, Step
from asusual.core.page import Action, Element, Expectation, Page
from asusual.core.runs.task_checks import SKILL_CHECK_ID
from asusual.core.runs.trails import check_for, replayed_steps
from asusual.core.skills import SkillCall, SkillStep
from asusual.core.text.matching import contains_phrase
from asusual.core.text.templates import matches_url_pattern
from asusual.core.web.aria import TEXT_FIELD_ROLES
from asusual.core.web.fingerprint import stable_fingerprint
from asusual.core.web.locating import is_one_control, prefer
from asusual.nodes.policy.actions import EXPECTATION_BY_KIND, bind_to_element, wait_action
from asusual.nodes.policy.skills.locator import SkillMismatchError, equals_ignoring_count, find_skill_control

_NO_EFFECT_NEEDED = ("navigate", "scroll", "hover", "read", "wait")


def replay_skill(call: SkillCall, situation: Situation) -> Decision:
    """Returns the skill's next action, `step_done` after its last step, or `step_failed` if a step no longer fits."""
    check = check_for(situation.trail, SKILL_CHECK_ID)
    if call.broke or check.status == "unmet":
        return Decision(kind="step_failed", reason=call.broke or check.seen, cause="skill_outdated")
    steps, taken = call.steps, situation.trail.steps[call.after_step :]
    replayed = replayed_steps(situation.trail, call)
    if len(replayed) >= len(steps):
        return Decision(kind="step_done")
    step = steps[len(replayed)]
    attempts = taken[taken.index(replayed[-1]) + 1 :] if replayed else taken
    try:
        if step.is_pinned and step.page != stable_fingerprint(situation.page, situation.trail.steps):
            raise SkillMismatchError("it was chosen from what the page showed then, and the page has changed")
        action = _action_for_step(step, situation.page, attempts, is_exact=call.skill.source == "run")
    except SkillMismatchError as mismatch:
        if replayed and not any(attempt.action.kind == "wait" for attempt in attempts):  # The page may be rendering.
            return Decision(kind="act", action=wait_action())
        number = len(replayed) + 1
        reason = f'Step {number} of your skill "{call.describe()}" no longer works ({step.describe()}): {mismatch}.'
        return Decision(kind="step_failed", reason=reason, cause="skill_outdated")
    if action.replays is not None:
        action.replays, action.risk = len(replayed), step.risk
    return Decision(kind="act", action=action)


def _action_for_step(step: SkillStep, page: Page, attempts: list[Step], *, is_exact: bool) -> Action:
    """Returns the action for a step, given the `attempts` made towards it so far.

    An action that only prepares the step, such as opening a menu, has no `replays`.
    """
    # The step may be tried a second time, but only after a wait or if its control was covered or stale.
    refused = [attempt for attempt in attempts if attempt.action.replays is not None]
    if len(refused) > 1 or (refused and attempts[-1] is refused[0] and page.effect.refused not in ("covered", "stale")):
        raise SkillMismatchError(refused[-1].verdict.seen.rstrip("."))
    kind = "nothing" if step.kind in _NO_EFFECT_NEEDED else EXPECTATION_BY_KIND.get(step.kind, "change")
    action = Action.model_validate(
        step.model_dump(include={"kind", "value", "old", "submit"}) | {"expect": {"kind": kind}, "replays": 0}
    )
    if step.name is None and not step.words:
        return action
    if step.kind == "select" and not is_exact:
        return _action_for_select(step, page, attempts, action)
    element = find_skill_control(step, page, is_exact=is_exact)
    is_plain_link = element.role == "link" and not (is_exact or step.changes) and step.name is None
    if is_plain_link and element.href and step.then.address and matches_url_pattern(element.href, step.then.address):
        # Navigate instead of clicking: a script may open the link in a pop-up, whose controls differ from the recorded
        # ones.
        navigation = {"kind": "navigate", "value": element.href, "target": element.target}
        return action.model_copy(update=navigation | {"expect": Expectation(kind="nothing")})
    if step.changes and step.kind == "click":
        _require_unchanged_form(step, element, page)
    return bind_to_element(element, action)


def _action_for_select(step: SkillStep, page: Page, attempts: list[Step], action: Action) -> Action:
    """Returns the next action towards choosing a value from a select, a custom menu or a field's suggestions."""
    label, value = step.name or "", step.value or ""
    if not attempts and (closing := _close_covering_menu(label, page)):
        return closing
    menus = [
        element
        for element in page.elements
        if contains_phrase(f"{element.name} | {element.group} | {element.hint}", label) and not element.covered
    ]
    for menu in menus:
        for option in menu.options:
            if equals_ignoring_count(option.label, value):
                return bind_to_element(menu, action.model_copy(update={"value": option.label}))

    has_acted = any(attempt.action.kind != "wait" for attempt in attempts)
    entries = _find_menu_entries(value, menus, page, has_acted=has_acted)
    if is_one_control(entries):
        is_checkable = entries[0].role in ("checkbox", "radio")
        update = {
            "kind": "check" if is_checkable else "click",
            "value": None,
            "expect": Expectation(kind="checked" if is_checkable else "change"),
        }
        return bind_to_element(entries[0], action.model_copy(update=update))
    if entries or has_acted:
        raise SkillMismatchError("several entries could be meant" if entries else f'"{label}" does not offer it')

    opener = find_skill_control(step, page, is_exact=False)
    if opener.role in TEXT_FIELD_ROLES and opener.input_type not in (None, "custom", "button") and not opener.readonly:
        return bind_to_element(opener, Action(kind="type", value=value, expect=Expectation(kind="value")))
    return bind_to_element(opener, Action(kind="click"))


def _close_covering_menu(label: str, page: Page) -> Action | None:
    """Returns a click that closes an open menu, if one covers the control with this label.

    A multiple-choice menu stays open after a choice. A click into a text field closes it and changes nothing.
    """
    covered = next((e for e in page.elements if e.covered and equals_ignoring_count(e.name, label)), None)
    if covered is None or not any(element.expanded for element in page.elements):
        return None
    for field in page.elements:
        if field.role == "textbox" and field.form == covered.form and not (field.covered or field.hidden):
            return bind_to_element(field, Action(kind="click", expect=Expectation(kind="nothing")))
    return None


def _find_menu_entries(value: str, menus: list[Element], page: Page, *, has_acted: bool) -> list[Element]:
    """Returns the controls named `value` that belong to the menus.

    Once an action may have opened a menu, any visible control with that name counts, with links as the last resort.
    """
    menu_ids = {menu.id for menu in menus}
    named = [
        element
        for element in page.elements
        if equals_ignoring_count(element.name, value) and element.role not in TEXT_FIELD_ROLES and element.item is None
    ]
    revealed = [element for element in named if has_acted and not (element.hidden or element.covered)]
    entries = [
        element
        for element in named
        if element.id in menu_ids or element.opener in menu_ids or (element in revealed and element.role != "link")
    ]
    return prefer(entries or revealed, lambda entry: not entry.hidden)


def _require_unchanged_form(step: SkillStep, button: Element, page: Page) -> None:
    """Raises `SkillMismatchError` if the button's form has an empty required field or a new, checked box."""
    fields = [
        element
        for element in page.elements
        if button.form is not None and element.form == button.form and not element.hidden
    ]
    for field in fields:
        if field.required and not (field.value or field.checked or field.role == "radio"):
            raise SkillMismatchError(f'the form now asks for "{field.name}"')
        is_new = step.fields is not None and (field.name or field.group or field.hint) not in step.fields
        if is_new and field.role in ("checkbox", "switch") and field.checked:
            raise SkillMismatchError(f'the form would now also send "{field.name}"')
