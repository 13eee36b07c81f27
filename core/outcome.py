"""A run's state as the result that users get."""

from asusual.core.answer_parts import parts_of
from asusual.core.changes import changes_of, with_changes
from asusual.core.constraints import Resolution
from asusual.core.execution import Check, Judgement
from asusual.core.failures import MODEL_MAY_HELP, Cause, failure_of
from asusual.core.phrasing import as_sentence, claim, listed, qualifier, task_claim, unconfirmed
from asusual.core.results import RunResult, Status
from asusual.core.run import Run
from asusual.core.task import PREFIX, REQUEST
from asusual.core.text import mentions

# If one of these fails, nothing that was asked for has been reached.
_ESSENTIAL_STEPS = ("open", "search", "pick", "task", "skill")

Claims = list[tuple[str, Check]]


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
    """`done` needs the terminator's word and the checker's, for every hard constraint and for the task itself."""
    job, judgement = run.job, run.judgement
    known = {check.constraint_id: check for check in run.trail.checks}
    task_checks = [check for id, check in known.items() if id.startswith(PREFIX)]
    checks = [known.get(constraint.id) or Check(constraint_id=constraint.id) for constraint in job.constraints]
    missed = [(claim(c), k) for c, k in zip(job.constraints, checks, strict=True) if c.hard and k.status != "met"]
    unproven = [(task_claim(k.constraint_id, job.intent), k) for k in task_checks if k.status != "met"]
    met = [c for c, check in zip(job.constraints, checks, strict=True) if check.status == "met"]
    checks += [Check(constraint_id=c.id, seen="you left it out of the plan") for c in run.books.waived]
    # A policy's answer may claim what the checker did not confirm.
    is_doubted = REQUEST in known and known[REQUEST].status != "met"
    answer = (judgement and judgement.answer) or (None if is_doubted else run.trail.answer)

    status: Status = "needs_input"
    reason = stage = cause = None
    if judgement and judgement.outcome == "done" and not (missed or unproven or job.intent.not_understood):
        status = "done"
    elif judgement:
        stage = judgement.stage or ("extraction" if job.intent.not_understood else "termination")
        short = missed or unproven or job.intent.not_understood
        has_something = run.research.report if job.intent.report else short and _got_somewhere(run)
        status = "partial" if has_something and stage not in ("environment", "loop") else "failed"
        reason, cause = _reason(run, judgement, missed, unproven, is_partial=status == "partial")
    elif any(question.kind == "hand_over" for question in run.questions):
        cause = run.books.waits_for

    changes, has_model = changes_of(run), bool(run.meter.calls or run.meter.failures)
    skill_id = judgement.skill_id if judgement else None
    failure = cause and failure_of(cause, has_changes=bool(changes), has_model=has_model, skill_id=skill_id)
    result = RunResult(
        run_id=run.run_id,
        status=status,
        request=job.request.text,
        start_url=job.request.start_url,
        reviewed=run.books.to_review or run.books.reviewed,
        thread_id=run.books.thread_id,
        started=run.books.started,
        answer=answer,
        parts=parts_of(answer, met, judgement) if judgement else [],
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
        not_applied=[_with_reason(check, run) for check in checks if judgement and check.status != "met"],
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


def _reason(run: Run, judgement: Judgement, missed: Claims, unproven: Claims, *, is_partial: bool) -> tuple[str, Cause]:
    """What happened, and its cause. `missed` is about hard constraints, and `unproven` about the task itself."""
    reason = as_sentence(judgement.reason) if judgement.outcome != "done" else ""
    cause = judgement.cause or "other"
    if not reason and not run.job.intent.not_understood and (missed or unproven):
        reason, cause = unconfirmed([*missed, *unproven]), "unconfirmed"
    elif is_partial and cause == "other":  # a terminator's own words, or a model's, may not say what is missing
        unnamed = [(text, check) for text, check in missed if text not in reason]
        reason = f"{reason} {unconfirmed(unnamed)}".strip()
    if run.job.intent.not_understood:
        reason, cause = f"{_not_understood(run)} {reason}".strip(), judgement.cause or "not_understood"
    reason = reason or "I stopped before the request was done."
    for why in dict.fromkeys(run.meter.failures.values()):
        reason = f"{reason} The model gave no answer, because {why}."
    if run.meter.failures and cause in (*MODEL_MAY_HELP, "needs_model"):
        cause = "model_failed"
    return reason, cause


def _not_understood(run: Run) -> str:
    intent = run.job.intent
    stated = [each for each in run.job.constraints if each.source == "request"]
    is_subject_clear = intent.subject and not any(mentions(intent.subject, each) for each in intent.not_understood)
    looking = [f'look for "{intent.subject}"'] if is_subject_clear else []
    understood = [*looking, *(qualifier(each) for each in stated)]
    quoted = listed([f'"{words}"' for words in intent.not_understood])
    rest = f" The part that I did understand: {', '.join(understood)}." if understood else ""
    return f"I did not understand {quoted}, so I changed nothing.{rest}"


def _with_reason(check: Check, run: Run) -> Check:
    serving = {step.id for step in run.job.plan.steps if check.constraint_id in step.constraint_ids}
    reached = any(result.plan_step in serving for result in run.trail.results)
    silent = "no page showed it" if reached else "the run ended before it got there"
    reason = run.trail.skipped.get(check.constraint_id) or check.seen or silent
    return check.model_copy(update={"seen": reason})


def _got_somewhere(run: Run) -> bool:
    kinds = {step.id: step.kind for step in run.job.plan.steps}
    failed = [kinds.get(result.plan_step) for result in run.trail.results if not result.done]
    acted = any(step.verdict.outcome == "worked" for step in run.trail.steps)
    return acted and bool(kinds) and not any(kind in _ESSENTIAL_STEPS for kind in failed)


def in_words(result: RunResult) -> str:
    """The result as a chat message."""
    lead = {"done": "Done.", "partial": "Partly done.", "failed": "Not done.", "needs_input": ""}[result.status]
    reasons = {check.constraint_id: check.seen for check in result.not_applied}
    ticks = [
        f"- ✗ {c.describe()} (not applied: {reasons[c.id]})"
        if c.id in reasons
        else f"- ✓ {c.describe()}{f' ({c.why})' if c.why else ''}"
        for c in result.constraints
    ]
    outcome = " ".join(filter(None, [lead, result.reason, result.failure.advice if result.failure else None]))
    answer = "".join(part.text for part in result.parts) or result.answer
    parts = [outcome, answer, "\n".join(ticks), result.final_url]
    return "\n\n".join(part for part in (*parts, *result.notices) if part)
