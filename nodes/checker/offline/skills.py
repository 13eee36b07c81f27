"""Whether a skill's steps were taken as they are written, and each had the outcome on record."""

from asusual.core.execution import Check, Situation, Step
from asusual.core.runs.task_checks import (
    ITEM_CHECK_ID,
    REQUEST_CHECK_ID,
    SKILL_CHECK_ID,
    SUBJECT_CHECK_ID,
    TASK_CHECK_PREFIX,
)
from asusual.core.skills import SkillCall, SkillStep
from asusual.core.text.formatting import format_action
from asusual.core.text.matching import contains_phrase, singular_words
from asusual.core.text.templates import matches_url_pattern
from asusual.core.web.fingerprint import page_fingerprint
from asusual.core.web.step_facts import page_before
from asusual.nodes.checker.offline.submission import was_accepted, was_refused


def with_skill_checks(checks: list[Check], situation: Situation) -> list[Check]:
    """What code has refuted stays refuted. A skill that was given up proves nothing."""
    call = situation.job.skill
    if call is None or call.broke:
        return checks
    own = _check_replayed_steps(call, situation)
    by_id = {check.constraint_id: check for check in checks}
    # A repeat was judged as a whole when it was first done.
    proved = [*call.applies, *(by_id if call.is_repeat else ())] if own.status == "met" else []
    if own.status != "unmet" and ITEM_CHECK_ID in by_id and _vouches_for_item(call, situation, by_id):
        proved.append(ITEM_CHECK_ID)
    for id in proved:
        if id in by_id and by_id[id].status == "unverified":
            by_id[id] = own.model_copy(update={"constraint_id": id, "status": "met"})
    if own.status == "met" and matches_verified_run(call, situation):
        by_id[REQUEST_CHECK_ID] = own.model_copy(
            update={"constraint_id": REQUEST_CHECK_ID, "seen": _replay_summary(call, situation)}
        )
    return [*by_id.values(), own]


def matches_verified_run(call: SkillCall, situation: Situation) -> bool:
    """Whether the same request met the same pages as when it was verified, and so would get the same verdict."""
    origin, pages = call.skill.origin, [step.lasting_before for step in situation.trail.replayed_steps(call)]
    if not (call.is_repeat and origin) or pages[1:] != [step.page for step in call.skill.steps[1:]]:
        return False
    return not situation.job.intent.question or page_fingerprint(situation.page) == origin.last_page


def _replay_summary(call: SkillCall, situation: Situation) -> str:
    origin = call.skill.origin
    is_still_true = origin and origin.answer and page_fingerprint(situation.page) == origin.last_page
    return origin.answer if origin and origin.answer and is_still_true else f"I did it as last time: {call.describe()}"


def _vouches_for_item(call: SkillCall, situation: Situation, checks: dict[str, Check]) -> bool:
    """The skill found the item by the request's own words. Any further demand on it needs proof of its own."""
    action, job = situation.action, situation.job
    demands = [c.id for c in job.constraints if c.hard and c.kind != "terminal_action" and c.id not in call.applies]
    needs_model = job.intent.condition or job.intent.references
    is_proved = all(checks[id].status == "met" for id in demands) and not needs_model
    is_refuted = any(
        c.status == "unmet"
        for id, c in checks.items()
        if id == SUBJECT_CHECK_ID or not id.startswith(TASK_CHECK_PREFIX)
    )
    return bool(action and action.replays is not None and (call.is_repeat or is_proved) and not is_refuted)


def _check_replayed_steps(call: SkillCall, situation: Situation) -> Check:
    written, taken = call.steps, situation.trail.replayed_steps(call)
    check = Check(constraint_id=SKILL_CHECK_ID, url=situation.page.url)
    for number, (wanted, step) in enumerate(zip(written, taken, strict=False), 1):
        if fault := _find_action_mismatch(wanted, step) or _find_outcome_mismatch(wanted, step, situation):
            seen = f'Step {number} of your skill "{call.describe()}" no longer works ({wanted.describe()}): {fault}.'
            return check.model_copy(update={"status": "unmet", "seen": seen})
    if len(taken) != len(written):
        return check.model_copy(update={"seen": f"{len(taken)} of its {len(written)} steps were taken"})
    return check.model_copy(update={"status": "met", "seen": "each step went as it did before"})


def _find_action_mismatch(wanted: SkillStep, step: Step) -> str | None:
    action = step.action
    name = (action.target and action.target.name) or ""
    if wanted.kind == "select":
        is_same = _contains_words_ignoring_numbers(action.value if action.kind == "select" else name, wanted.value)
    else:
        is_same = (action.kind, action.value, action.submit) == (wanted.kind, wanted.value, wanted.submit)
        is_same |= action.kind == "navigate" and wanted.role == "link" and bool(name)
        heading = action.target.group if action.target and wanted.kind == "type" else None
        is_same &= not singular_words(name) or _contains_words_ignoring_numbers(
            f"{name} | {heading or ''}", wanted.name
        )
    where = f"{name} | {action.row} | {action.target and action.target.group}"
    if not is_same or not all(contains_phrase(where, phrase) for phrase in wanted.words):
        return f"I {format_action(action, past=True)} instead"
    return "it was on a different page than before" if wanted.is_pinned and step.lasting_before != wanted.page else None


def _find_outcome_mismatch(wanted: SkillStep, step: Step, situation: Situation) -> str | None:
    then, verdict = wanted.then, step.verdict
    if step.recovered:
        return None if verdict.outcome == "worked" else verdict.seen
    # A button that only puts a form in order, such as "None", has nothing to do if it is in order already.
    may_idle = verdict.outcome == "no_effect" and not (wanted.changes or wanted.page or then.address)
    if verdict.outcome not in ("worked", then.verdict) and not may_idle:
        return verdict.seen or "it had no effect"
    if then.address and not matches_url_pattern(step.url, then.address):
        return f"the site went to {step.url}"
    was_so = wanted.kind in ("check", "uncheck") and step.before == step.after
    if then.is_saved and not was_so and not _was_saved(step, then.message):
        return "the site refused it" if was_refused(step) else "the site gave no sign of saving it"
    if then.message and not any(
        _contains_words_ignoring_numbers(line, then.message) for line in _messages_around(step, situation)
    ):
        return f'the site did not say "{then.message}"'
    return None


def _was_saved(step: Step, message: str | None) -> bool:
    """The message on record is no complaint, however it reads: "Request denied" may be what was asked for."""
    if (
        message
        and any(_contains_words_ignoring_numbers(line, message) for line in step.appeared)
        and (step.writes or step.stored)
    ):
        return not was_refused(step)
    # A link or a GET form that the guard took for a change sends no write.
    is_by_address = step.changes_state and not step.writes and step.verdict.outcome == "worked" and bool(step.appeared)
    return was_accepted(step) or is_by_address


def _messages_around(step: Step, situation: Situation) -> list[str]:
    """One that is still up from an earlier step does not appear again."""
    before = page_before(step, situation)
    return [*step.appeared, *(before.alerts if before else []), *situation.page.alerts]


def _contains_words_ignoring_numbers(text: str | None, phrase: str | None) -> bool:
    """Figures aside."""
    wanted = {word for word in singular_words(phrase or "") if not word[0].isdigit()}
    return wanted <= set(singular_words(text or ""))
