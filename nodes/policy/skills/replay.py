"""The next action of a skill. It reads how far it has got from the run's steps, and what held from the checker."""

from asusual.core.execution import Decision, Situation, Step
from asusual.core.page import Action, Element, Expectation, Page
from asusual.core.runs.task_checks import SKILL_CHECK_ID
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
    """`step_failed` says which step no longer fits, and `step_done` that all were taken."""
    check = situation.trail.check_for(SKILL_CHECK_ID)
    if call.broke or check.status == "unmet":
        return Decision(kind="step_failed", reason=call.broke or check.seen, cause="skill_outdated")
    steps, taken = call.steps, situation.trail.steps[call.after_step :]
    done = situation.trail.replayed_steps(call)
    if len(done) >= len(steps):
        return Decision(kind="step_done")
    step, since = steps[len(done)], taken[taken.index(done[-1]) + 1 :] if done else taken
    try:
        if step.is_pinned and step.page != stable_fingerprint(situation.page, situation.trail.steps):
            raise SkillMismatchError("it was chosen from what the page showed then, and the page has changed")
        action = _action_for_step(step, situation.page, since, is_exact=call.skill.source == "run")
    except SkillMismatchError as misfit:
        if done and not any(each.action.kind == "wait" for each in since):  # the page may still be drawing
            return Decision(kind="act", action=wait_action())
        reason = (
            f'Step {len(done) + 1} of your skill "{call.describe()}" no longer works ({step.describe()}): {misfit}.'
        )
        return Decision(kind="step_failed", reason=reason, cause="skill_outdated")
    if action.replays is not None:
        action.replays, action.risk = len(done), step.risk
    return Decision(kind="act", action=action)


def _action_for_step(step: SkillStep, page: Page, since: list[Step], *, is_exact: bool) -> Action:
    """`since` are the actions taken towards this step so far. One that only prepares it has no `replays`."""
    refused = [each for each in since if each.action.replays is not None]
    if len(refused) > 1 or (refused and since[-1] is refused[0] and page.effect.refused not in ("covered", "stale")):
        raise SkillMismatchError(refused[-1].verdict.seen.rstrip("."))
    kind = "nothing" if step.kind in _NO_EFFECT_NEEDED else EXPECTATION_BY_KIND.get(step.kind, "change")
    action = Action.model_validate(
        step.model_dump(include={"kind", "value", "old", "submit"}) | {"expect": {"kind": kind}, "replays": 0}
    )
    if step.name is None and not step.words:
        return action
    if step.kind == "select" and not is_exact:
        return _action_for_select(step, page, since, action)
    element = find_skill_control(step, page, is_exact=is_exact)
    is_plain_link = element.role == "link" and not (is_exact or step.changes) and step.name is None
    if is_plain_link and element.href and step.then.address and matches_url_pattern(element.href, step.then.address):
        # A script may show the page in a pop-up instead, in which the next controls are not the ones on record.
        opening = {"kind": "navigate", "value": element.href, "target": element.target}
        return action.model_copy(update=opening | {"expect": Expectation(kind="nothing")})
    if step.changes and step.kind == "click":
        _require_unchanged_form(step, element, page)
    return bind_to_element(element, action)


def _action_for_select(step: SkillStep, page: Page, since: list[Step], action: Action) -> Action:
    """From a list, from a menu that may have to be opened first, or from a field's suggestions."""
    label, value = step.name or "", step.value or ""
    covered = next((each for each in page.elements if each.covered and equals_ignoring_count(each.name, label)), None)
    if covered and not since and any(each.expanded for each in page.elements):
        # A menu of several choices stays open after one. A click into a text field closes it and changes nothing.
        free = (e for e in page.elements if e.role == "textbox" and e.form == covered.form)
        if field := next((each for each in free if not (each.covered or each.hidden)), None):
            return bind_to_element(field, Action(kind="click", expect=Expectation(kind="nothing")))
    offering = [
        e for e in page.elements if contains_phrase(f"{e.name} | {e.group} | {e.hint}", label) and not e.covered
    ]
    for menu in offering:
        if option := next((each for each in menu.options if equals_ignoring_count(each.label, value)), None):
            return bind_to_element(menu, action.model_copy(update={"value": option.label}))
    tried = [each for each in since if each.action.kind != "wait"]
    openers = {each.id for each in offering}
    entries = [
        e
        for e in page.elements
        if equals_ignoring_count(e.name, value) and e.role not in TEXT_FIELD_ROLES and e.item is None
    ]
    entries = [
        e
        for e in entries
        if e.id in openers or e.opener in openers or (tried and not e.hidden and not e.covered and e.role != "link")
    ] or [e for e in entries if tried and not (e.hidden or e.covered)]
    entries = prefer(entries, lambda entry: not entry.hidden)
    if is_one_control(entries):
        ticks = entries[0].role in ("checkbox", "radio")
        click = {
            "kind": "check" if ticks else "click",
            "value": None,
            "expect": Expectation(kind="checked" if ticks else "change"),
        }
        return bind_to_element(entries[0], action.model_copy(update=click))
    if entries or tried:
        raise SkillMismatchError("several entries could be meant" if entries else f'"{label}" does not offer it')
    opener = find_skill_control(step, page, is_exact=False)
    if opener.role in TEXT_FIELD_ROLES and opener.input_type not in (None, "custom", "button") and not opener.readonly:
        return bind_to_element(opener, Action(kind="type", value=value, expect=Expectation(kind="value")))
    return bind_to_element(opener, Action(kind="click"))


def _require_unchanged_form(step: SkillStep, button: Element, page: Page) -> None:
    """A form that has gained a field may now send something else, or nothing."""
    fields = [
        each for each in page.elements if button.form is not None and each.form == button.form and not each.hidden
    ]
    for field in fields:
        if field.required and not (field.value or field.checked or field.role == "radio"):
            raise SkillMismatchError(f'the form now asks for "{field.name}"')
        is_new = step.fields is not None and (field.name or field.group or field.hint) not in step.fields
        if is_new and field.role in ("checkbox", "switch") and field.checked:
            raise SkillMismatchError(f'the form would now also send "{field.name}"')
