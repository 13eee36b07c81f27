"""A run's state as the result that users get."""

from asusual.core.constraints import Resolution
from asusual.core.execution import Check
from asusual.core.results import RunResult, Status
from asusual.graphs.account import parts_of
from asusual.graphs.state import Run

# If one of these fails, nothing that was asked for has been reached.
_ESSENTIAL_STEPS = ("open", "search", "pick", "task")


def resolution_of(run: Run) -> Resolution:
    return Resolution(
        intent=run.job.intent,
        constraints=run.job.constraints,
        questions=run.questions,
        notices=run.meter.notices,
        model_calls=run.meter.calls,
        tokens=run.meter.tokens,
    )


def result_of(run: Run) -> RunResult:
    """`done` needs the terminator's word and every hard constraint's check; neither is enough alone."""
    job, judgement = run.job, run.judgement
    known = {check.constraint_id: check for check in (*run.trail.checks, *(judgement.checks if judgement else ()))}
    checks = [known.get(constraint.id) or Check(constraint_id=constraint.id) for constraint in job.constraints]
    missed = [c for c, check in zip(job.constraints, checks, strict=True) if c.hard and check.status != "met"]
    met = [c for c, check in zip(job.constraints, checks, strict=True) if check.status == "met"]
    checks += [Check(constraint_id=c.id, seen="you left it out of the plan") for c in run.books.waived]
    answer = (judgement and judgement.answer) or run.trail.answer

    status: Status = "needs_input"
    reason = stage = None
    if judgement and judgement.outcome == "done" and not missed:
        status = "done"
    elif judgement:
        stage = judgement.stage or "termination"
        reason = judgement.reason if judgement.outcome != "done" else ""
        status = "partial" if missed and _got_somewhere(run) and stage not in ("environment", "loop") else "failed"
        unnamed = [constraint.describe() for constraint in missed if constraint.describe() not in reason]
        if status == "partial" and unnamed:
            reason = f"{reason} Not seen to hold: {'; '.join(unnamed)}.".strip()
        reason = reason or "The run stopped before the request was fulfilled."

    return RunResult(
        run_id=run.run_id,
        status=status,
        request=job.request.text,
        thread_id=run.books.thread_id,
        started=run.books.started,
        answer=answer,
        parts=parts_of(answer, met, judgement.shaped) if judgement else [],
        output=judgement.output if judgement else None,
        final_url=run.books.url if run.books.url != "about:blank" else None,
        reason=reason,
        stage=stage,
        intent=job.intent,
        constraints=[*job.constraints, *run.books.waived],
        checks=checks,
        not_applied=[_with_reason(check, run) for check in checks if judgement and check.status != "met"],
        plan=job.plan if job.plan.steps else None,
        steps=run.trail.steps,
        sources=run.trail.notes,
        downloads=run.books.downloads,
        questions=[] if judgement else run.questions,
        notices=run.meter.notices,
        model_calls=run.meter.calls,
        tokens=run.meter.tokens,
        usage=run.meter.usage,
        seconds=round(run.books.seconds, 2),
    )


def _with_reason(check: Check, run: Run) -> Check:
    serving = {step.id for step in run.job.plan.steps if check.constraint_id in step.constraint_ids}
    reached = any(result.plan_step in serving for result in run.trail.results)
    silent = "no page showed it" if reached else "the run ended before it got there"
    reason = run.trail.findings.waived.get(check.constraint_id) or check.seen or silent
    return check.model_copy(update={"seen": reason})


def _got_somewhere(run: Run) -> bool:
    kinds = {step.id: step.kind for step in run.job.plan.steps}
    failed = [kinds.get(result.plan_step) for result in run.trail.results if not result.done]
    acted = any(step.verdict.outcome == "worked" for step in run.trail.steps)
    return acted and not any(kind in _ESSENTIAL_STEPS for kind in failed)


def in_words(result: RunResult) -> str:
    """The result as a chat message."""
    lead = {"done": "Done.", "partial": "Partly done.", "failed": "Not done.", "needs_input": ""}[result.status]
    reasons = {check.constraint_id: check.seen for check in result.not_applied}
    listed = [
        f"- ✗ {c.describe()} (not applied: {reasons[c.id]})"
        if c.id in reasons
        else f"- ✓ {c.describe()}{f' ({c.why})' if c.why else ''}"
        for c in result.constraints
    ]
    parts = [f"{lead} {result.reason or ''}".strip(), result.answer, "\n".join(listed), result.final_url]
    return "\n\n".join(part for part in (*parts, *result.notices) if part)
