"""Checks that a skill's steps were replayed as recorded, and that each had its recorded outcome."""

from asusual.core.execution import Check, Situation, Step
from asusual.core.runs.task_checks import (
    ITEM_CHECK_ID,
    REQUEST_CHECK_ID,
    SKILL_CHECK_ID,
    SUBJECT_CHECK_ID,
    TASK_CHECK_PREFIX,
)
from asusual.core.runs.trails import replayed_steps
from asusual.core.skills import SkillCall, SkillStep
from asusual.core.text.formatting import format_action
from asusual.core.text.matching import contains_phrase, singular_words
from asusual.core.text.templates import matches_url_pattern
from asusual.core.web.fingerprint import page_fingerprint
from asusual.core.web.step_facts import page_before
from asusual.nodes.checker.offline.submission import target_name, was_accepted, was_refused


def with_skill_checks(checks: list[Check], situation: Situation) -> list[Check]:
    """Adds the check of the job's skill, and marks as met the `unverified` checks that a clean replay proves.

    A check that is `unmet` stays so, and a skill that was abandoned proves nothing.
    """
    call = situation.job.skill
    if call is None or call.broke:
        return checks
    skill_check = _check_replayed_steps(call, situation)
    by_id = {check.constraint_id: check for check in checks}
    proved_ids: list[str] = []
    if skill_check.status == "met":
        proved_ids += call.applies
        if call.is_repeat:  # the same request was verified as a whole when the skill was recorded
            proved_ids += by_id
    if skill_check.status != "unmet" and ITEM_CHECK_ID in by_id and _vouches_for_item(call, situation, by_id):
        proved_ids.append(ITEM_CHECK_ID)
    for check_id in proved_ids:
        if check_id in by_id and by_id[check_id].status == "unverified":
            by_id[check_id] = skill_check.model_copy(update={"constraint_id": check_id, "status": "met"})
    if skill_check.status == "met" and matches_verified_run(call, situation):
        by_id[REQUEST_CHECK_ID] = skill_check.model_copy(
            update={"constraint_id": REQUEST_CHECK_ID, "seen": _replay_summary(call, situation)}
        )
    return [*by_id.values(), skill_check]


def matches_verified_run(call: SkillCall, situation: Situation) -> bool:
    """Returns whether the same request saw the same pages as the verified run that the skill was recorded from."""
    origin = call.skill.origin
    pages = [step.lasting_before for step in replayed_steps(situation.trail, call)]
    if not (call.is_repeat and origin) or pages[1:] != [step.page for step in call.skill.steps[1:]]:
        return False
    return not situation.job.intent.question or page_fingerprint(situation.page) == origin.last_page


def _replay_summary(call: SkillCall, situation: Situation) -> str:
    """Returns the recorded answer if the last page has not changed since, and otherwise a description of the skill."""
    origin = call.skill.origin
    if origin and origin.answer and page_fingerprint(situation.page) == origin.last_page:
        return origin.answer
    return f"I did it as last time: {call.describe()}"


def _vouches_for_item(call: SkillCall, situation: Situation, checks: dict[str, Check]) -> bool:
    """Returns whether the replay is enough to show that the next action is on the right item.

    The skill finds the item by the request's own words. Any other hard constraint needs a proof of its own.
    """
    action, job = situation.action, situation.job
    other_ids = [c.id for c in job.constraints if c.hard and c.kind != "terminal_action" and c.id not in call.applies]
    needs_model = job.intent.condition or job.intent.references
    is_proved = all(checks[check_id].status == "met" for check_id in other_ids) and not needs_model
    is_refuted = any(
        check.status == "unmet"
        for check_id, check in checks.items()
        if check_id == SUBJECT_CHECK_ID or not check_id.startswith(TASK_CHECK_PREFIX)
    )
    return bool(action and action.replays is not None and (call.is_repeat or is_proved) and not is_refuted)


def _check_replayed_steps(call: SkillCall, situation: Situation) -> Check:
    recorded, replayed = call.steps, replayed_steps(situation.trail, call)
    check = Check(constraint_id=SKILL_CHECK_ID, url=situation.page.url)
    for number, (expected, step) in enumerate(zip(recorded, replayed, strict=False), 1):
        if fault := _find_action_mismatch(expected, step) or _find_outcome_mismatch(expected, step, situation):
            seen = f'Step {number} of your skill "{call.describe()}" no longer works ({expected.describe()}): {fault}.'
            return check.model_copy(update={"status": "unmet", "seen": seen})
    if len(replayed) != len(recorded):
        return check.model_copy(update={"seen": f"{len(replayed)} of its {len(recorded)} steps were taken"})
    return check.model_copy(update={"status": "met", "seen": "each step went as it did before"})


def _find_action_mismatch(expected: SkillStep, step: Step) -> str | None:
    """Returns how the action differs from the skill's step, or None if it is the same."""
    action = step.action
    context = f"{target_name(step)} | {action.row} | {action.target and action.target.group}"
    if not _is_same_action(expected, step) or not all(contains_phrase(context, phrase) for phrase in expected.words):
        return f"I {format_action(action, past=True)} instead"
    if expected.is_pinned and step.lasting_before != expected.page:
        return "it was on a different page than before"
    return None


def _is_same_action(expected: SkillStep, step: Step) -> bool:
    action, name = step.action, target_name(step)
    if expected.kind == "select":
        # A custom dropdown's option is clicked, and its name is then the value.
        return _contains_words_ignoring_numbers(action.value if action.kind == "select" else name, expected.value)
    has_same_input = (action.kind, action.value, action.submit) == (expected.kind, expected.value, expected.submit)
    follows_link_by_url = action.kind == "navigate" and expected.role == "link" and bool(name)
    if not (has_same_input or follows_link_by_url):
        return False
    heading = action.target.group if action.target and expected.kind == "type" else None
    return not singular_words(name) or _contains_words_ignoring_numbers(f"{name} | {heading or ''}", expected.name)


def _find_outcome_mismatch(expected: SkillStep, step: Step, situation: Situation) -> str | None:
    """Returns how the step's outcome differs from the recorded one, or None if it is the same."""
    recorded, verdict = expected.then, step.verdict
    if step.recovered:
        return None if verdict.outcome == "worked" else verdict.seen
    # A button that only prepares a form, such as "None", has no effect if the form is in that state already.
    is_harmless_no_op = verdict.outcome == "no_effect" and not (expected.changes or expected.page or recorded.address)
    if verdict.outcome not in ("worked", recorded.verdict) and not is_harmless_no_op:
        return verdict.seen or "it had no effect"
    if recorded.address and not matches_url_pattern(step.url, recorded.address):
        return f"the site went to {step.url}"
    was_already_set = expected.kind in ("check", "uncheck") and step.before == step.after
    if recorded.is_saved and not was_already_set and not _was_saved(step, recorded.message):
        return "the site refused it" if was_refused(step) else "the site gave no sign of saving it"
    if recorded.message and not any(
        _contains_words_ignoring_numbers(line, recorded.message) for line in _messages_around(step, situation)
    ):
        return f'the site did not say "{recorded.message}"'
    return None


def _was_saved(step: Step, message: str | None) -> bool:
    """Returns whether the site saved the step's change.

    The recorded `message` never counts as an error message: "Request denied" may be what was asked for.
    """
    shows_message = message and any(_contains_words_ignoring_numbers(line, message) for line in step.appeared)
    if shows_message and (step.writes or step.stored):
        return not was_refused(step)
    # A link or a GET form can change the site without sending a write.
    is_saved_by_url = (
        step.changes_state and not step.writes and step.verdict.outcome == "worked" and bool(step.appeared)
    )
    return was_accepted(step) or is_saved_by_url


def _messages_around(step: Step, situation: Situation) -> list[str]:
    """Returns the step's new lines and the alerts before and after it, as an alert left showing is not new."""
    before = page_before(step, situation)
    return [*step.appeared, *(before.alerts if before else []), *situation.page.alerts]


def _contains_words_ignoring_numbers(text: str | None, phrase: str | None) -> bool:
    """Returns whether the text has all the phrase's words, so that "3 items saved" matches "2 items saved"."""
    expected = {word for word in singular_words(phrase or "") if not word[0].isdigit()}
    return expected <= set(singular_words(text or ""))
