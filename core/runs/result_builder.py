"""Builds the `RunResult` that users get from a run's state."""

import re
from collections.abc import Iterator, Mapping

from asusual.core.constraints import Constraint, Resolution
from asusual.core.execution import Check, Judgement
from asusual.core.failures import CAUSES_A_MODEL_MAY_FIX, FailureCause, build_failure
from asusual.core.results import Part, RunResult, RunStatus
from asusual.core.runs.site_changes import changes_of, with_changes
from asusual.core.runs.state import Run
from asusual.core.runs.task_checks import REQUEST_CHECK_ID, TASK_CHECK_PREFIX
from asusual.core.text.formatting import format_claim, format_qualifier, format_task_claim, format_unconfirmed
from asusual.core.text.matching import contains_phrase
from asusual.core.text.strings import as_sentence, join_with_and

# Shorter values, such as a size "M", occur in many texts by chance.
MIN_MARKED_VALUE_CHARS = 3
# If one of these fails, nothing that was asked for has been reached.
_ESSENTIAL_STEP_KINDS = ("open", "search", "pick", "task", "skill")

UnmetClaims = list[tuple[str, Check]]
"""Checks that are not met, each with the claim that it was to confirm, in words."""


def split_answer(answer: str | None, met: list[Constraint], judgement: Judgement) -> list[Part]:
    """Splits the answer and the judgement's explanation into parts, marking those that a met constraint shaped."""
    text = "\n".join(filter(None, [answer, judgement.explanation]))
    return [part for part in _split_by_constraint(text, met, judgement.shaped) if part.text]


def _split_by_constraint(answer: str, met: list[Constraint], shaped: Mapping[str, str]) -> Iterator[Part]:
    marks = _phrases_to_mark(met, shaped)
    if not marks:
        yield Part(text=answer)
        return
    any_phrase = "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))
    # A phrase is not marked inside a word or a URL. `re.split` puts the matches at the odd positions.
    for position, piece in enumerate(re.split(rf"(?i)(?<![\w/=])({any_phrase})(?![\w/])", answer)):
        yield Part(text=piece, constraint_id=marks.get(piece.casefold()) if position % 2 else None)


def _phrases_to_mark(met: list[Constraint], shaped: Mapping[str, str]) -> dict[str, str]:
    """Returns constraint ids by casefolded phrase: the terminator's passages, and the constraints' own values."""
    met_ids = {constraint.id for constraint in met}
    marks = {
        passage.casefold(): constraint_id
        for passage, constraint_id in shaped.items()
        if passage and constraint_id in met_ids
    }
    for constraint in met:
        if constraint.op not in ("eq", "in") or constraint.kind == "site":
            continue
        values = constraint.value if isinstance(constraint.value, list) else [constraint.title or constraint.value]
        for value in values:
            if isinstance(value, str) and len(value) >= MIN_MARKED_VALUE_CHARS:
                marks[value.casefold()] = constraint.id
    return marks


def resolution_of(run: Run) -> Resolution:
    return Resolution(
        intent=run.job.intent,
        constraints=run.job.constraints,
        questions=run.questions,
        skill=run.job.skill,
        answer=run.judgement.answer if run.judgement else None,
        statements=run.books.statements,
        notices=run.meter.notices,
        model_calls=run.meter.calls,
        tokens=run.meter.tokens,
    )


def result_of(run: Run) -> RunResult:
    """Returns the result of a run that has ended or paused.

    It is `done` only if the terminator says so, and the checker has confirmed every hard constraint and the task
    itself.
    """
    job, judgement = run.job, run.judgement
    checks_by_id = {check.constraint_id: check for check in run.trail.checks}
    checks = [checks_by_id.get(constraint.id) or Check(constraint_id=constraint.id) for constraint in job.constraints]
    met: list[Constraint] = []
    missed: UnmetClaims = []
    for constraint, check in zip(job.constraints, checks, strict=True):
        if check.status == "met":
            met.append(constraint)
        elif constraint.hard:
            missed.append((format_claim(constraint), check))
    task_checks = [check for check in checks_by_id.values() if check.constraint_id.startswith(TASK_CHECK_PREFIX)]
    unproven = [
        (format_task_claim(check.constraint_id, job.intent), check) for check in task_checks if check.status != "met"
    ]
    checks += [Check(constraint_id=waived.id, seen="you left it out of the plan") for waived in run.books.waived]
    # A policy's answer may claim what the checker did not confirm.
    is_doubted = REQUEST_CHECK_ID in checks_by_id and checks_by_id[REQUEST_CHECK_ID].status != "met"
    answer = (judgement and judgement.answer) or (None if is_doubted else run.trail.answer)

    status: RunStatus = "needs_input"
    reason = stage = cause = None
    falls_short = missed or unproven or job.intent.not_understood
    if judgement and judgement.outcome == "done" and not falls_short:
        status = "done"
    elif judgement:
        stage = judgement.stage or ("extraction" if job.intent.not_understood else "termination")
        has_partial_result = run.research.report if job.intent.report else falls_short and _made_progress(run)
        status = "partial" if has_partial_result and stage not in ("environment", "loop") else "failed"
        reason, cause = _explain_failure(run, judgement, missed, unproven, is_partial=status == "partial")
    elif any(question.kind == "hand_over" for question in run.questions):
        cause = run.books.waits_for

    changes, has_model = changes_of(run), bool(run.meter.calls or run.meter.failures)
    skill_id = judgement.skill_id if judgement else None
    failure = cause and build_failure(cause, has_changes=bool(changes), has_model=has_model, skill_id=skill_id)
    result = RunResult(
        run_id=run.run_id,
        status=status,
        request=job.request.text,
        start_url=job.request.start_url,
        reviewed=run.books.to_review or run.books.reviewed,
        thread_id=run.books.thread_id,
        started=run.books.started,
        answer=answer,
        parts=split_answer(answer, met, judgement) if judgement else [],
        output=judgement.output if judgement else None,
        report=run.research.report,
        final_url=run.books.url if run.books.url != "about:blank" else None,
        failure=failure,
        changes=changes,
        stage=stage,
        intent=job.intent,
        constraints=[*job.constraints, *run.books.waived],
        checks=checks,
        task_checks=task_checks,
        not_applied=[_with_unmet_reason(check, run) for check in checks if judgement and check.status != "met"],
        plan=run.plan if run.plan.steps else None,
        plan_edit=None if judgement else run.books.plan_edit,
        steps=run.trail.steps,
        skills=list(run.books.replayed),
        sources=run.trail.notes,
        downloads=run.books.downloads,
        questions=[] if judgement else run.questions,
        notices=run.meter.notices,
        model_calls=run.meter.calls,
        tokens=run.meter.tokens,
        usage=run.meter.usage,
        seconds=round(run.books.seconds, 2),
    )
    return with_changes(result, reason, result.changes) if reason else result


def _explain_failure(
    run: Run, judgement: Judgement, missed: UnmetClaims, unproven: UnmetClaims, *, is_partial: bool
) -> tuple[str, FailureCause]:
    """Returns the reason in words, and its cause. `missed` holds hard constraints, and `unproven` task checks."""
    reason = as_sentence(judgement.reason) if judgement.outcome != "done" else ""
    cause = judgement.cause or "other"
    if not reason and not run.job.intent.not_understood and (missed or unproven):
        reason, cause = format_unconfirmed([*missed, *unproven]), "unconfirmed"
    elif is_partial and cause == "other":  # a terminator's own words, or a model's, may not say what is missing
        unnamed = [(text, check) for text, check in missed if text not in reason]
        reason = f"{reason} {format_unconfirmed(unnamed)}".strip()
    if run.job.intent.not_understood:
        reason, cause = f"{_explain_not_understood(run)} {reason}".strip(), judgement.cause or "not_understood"
    reason = reason or "I stopped before the request was done."
    for why in dict.fromkeys(run.meter.failures.values()):
        reason = f"{reason} The model gave no answer, because {why}."
    if run.meter.failures and cause in (*CAUSES_A_MODEL_MAY_FIX, "needs_model"):
        cause = "model_failed"
    return reason, cause


def _explain_not_understood(run: Run) -> str:
    intent = run.job.intent
    understood = []
    if intent.subject and not any(contains_phrase(intent.subject, words) for words in intent.not_understood):
        understood.append(f'look for "{intent.subject}"')
    understood += [format_qualifier(constraint) for constraint in run.job.constraints if constraint.source == "request"]
    quoted = join_with_and([f'"{words}"' for words in intent.not_understood])
    rest = f" The part that I did understand: {', '.join(understood)}." if understood else ""
    return f"I did not understand {quoted}, so I changed nothing.{rest}"


def _with_unmet_reason(check: Check, run: Run) -> Check:
    """Returns a copy of the check whose `seen` says why the constraint was not applied."""
    step_ids = {step.id for step in run.job.plan.steps if check.constraint_id in step.constraint_ids}
    reached = any(result.plan_step in step_ids for result in run.trail.results)
    fallback = "no page showed it" if reached else "the run ended before it got there"
    reason = run.trail.skipped.get(check.constraint_id) or check.seen or fallback
    return check.model_copy(update={"seen": reason})


def _made_progress(run: Run) -> bool:
    """Returns whether some action worked and no essential plan step failed."""
    kinds = {step.id: step.kind for step in run.job.plan.steps}
    failed = [kinds.get(result.plan_step) for result in run.trail.results if not result.done]
    acted = any(step.verdict.outcome == "worked" for step in run.trail.steps)
    return acted and bool(kinds) and not any(kind in _ESSENTIAL_STEP_KINDS for kind in failed)


def format_result(result: RunResult) -> str:
    """Returns the result as the text of a chat message."""
    lead = {"done": "Done.", "partial": "Partly done.", "failed": "Not done.", "needs_input": ""}[result.status]
    reasons = {check.constraint_id: check.seen for check in result.not_applied}
    checklist = [
        f"- ✗ {constraint.describe()} (not applied: {reasons[constraint.id]})"
        if constraint.id in reasons
        else f"- ✓ {constraint.describe()}{f' ({constraint.why})' if constraint.why else ''}"
        for constraint in result.constraints
    ]
    outcome = " ".join(filter(None, [lead, result.reason, result.failure.advice if result.failure else None]))
    answer = "".join(part.text for part in result.parts) or result.answer
    parts = [outcome, answer, "\n".join(checklist), result.final_url]
    return "\n\n".join(part for part in (*parts, *result.notices) if part)
