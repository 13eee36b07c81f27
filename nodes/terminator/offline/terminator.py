"""Judges a run by its checks, and by how the steps of its plan ended."""

from typing import NamedTuple

from asusual.core.execution import Check, Job, Judgement, PlanStep, Situation, Stage, Step
from asusual.core.failures import FailureCause
from asusual.core.runs.task_checks import REQUEST_CHECK_ID, TASK_CHECK_PREFIX, describe_task_check
from asusual.core.runs.trails import check_for
from asusual.core.text.formatting import (
    format_action,
    format_claim,
    format_load_failure,
    format_task_claim,
    format_unconfirmed,
    format_verdict,
)
from asusual.nodes.terminator.offline.answer import AnswerWriter

_ESSENTIAL_KINDS = ("site", "episode", "terminal_action")


class _Shortfall(NamedTuple):
    """Why a run is not done."""

    reason: str
    stage: Stage
    cause: FailureCause
    may_retry: bool = False
    feedback: str = ""


class RuleTerminator:
    """Judges a run done only if its plan was finished, and every hard constraint and task check is met.

    `policy_adapts` says that the policy can be told what is missing and continue from there, instead of starting over.
    """

    def __init__(self, *, policy_adapts: bool = False) -> None:
        self._policy_adapts = policy_adapts

    async def judge(self, situation: Situation) -> Judgement:
        shortfall = self._find_plan_shortfall(situation) or self._find_result_shortfall(situation)
        if shortfall is None:
            return _build_done_judgement(situation)
        job, steps = situation.job, situation.trail.steps
        # Running the same plan again would repeat whatever it changed on the site.
        is_retry_safe = self._policy_adapts or (job.setback is None and not any(step.changes_state for step in steps))
        return Judgement(
            outcome="go_on" if shortfall.may_retry and is_retry_safe else "give_up",
            reason=shortfall.reason,
            feedback=shortfall.feedback,
            stage=shortfall.stage,
            cause=shortfall.cause,
            skill_id=job.skill.skill.id if job.skill and shortfall.cause == "skill_outdated" else None,
        )

    def _find_plan_shortfall(self, situation: Situation) -> _Shortfall | None:
        """Looks for a required step of the plan that failed, or that the run did not finish."""
        job, trail = situation.job, situation.trail
        required = {step.id: step for step in job.plan.steps if self._policy_adapts or not _is_optional(step, job)}
        for result in trail.results:
            if not result.done and (step := required.get(result.plan_step)):
                stage: Stage = "environment" if situation.page.is_broken else "action"
                reason = result.reason or f"I could not do this step: {step.text}."
                return _Shortfall(reason, stage, _blocking_cause(situation) or result.cause or "other")
        if situation.step is None:
            return None
        if loop := trail.loop:
            cause = _blocking_cause(situation) or "stuck"
            may_retry = loop.recovery == "replan"
            return _Shortfall(_describe_loop(trail.steps), "loop", cause, may_retry=may_retry, feedback=loop.reason)
        return _Shortfall(f"I stopped before this step: {situation.step.text}.", "termination", "other")

    def _find_result_shortfall(self, situation: Situation) -> _Shortfall | None:
        """Looks for a broken last page, a check that is not met, or a question with no answer."""
        trail, page = situation.trail, situation.page
        if page.is_broken:
            reason = f"The last page did not load: {format_load_failure(page)}."
            return _Shortfall(reason, "environment", "site_down", may_retry=self._policy_adapts)
        if unconfirmed := _unconfirmed_checks(situation):
            checks = [entry.check for entry in unconfirmed]
            all_refuted = all(check.status == "unmet" and check.constraint_id not in trail.skipped for check in checks)
            return _Shortfall(
                format_unconfirmed([(entry.claim, entry.check) for entry in unconfirmed]),
                "action",
                _blocking_cause(situation) or "unconfirmed",
                may_retry=all_refuted or self._policy_adapts,
                feedback=_feedback_for_planner(unconfirmed),
            )
        if situation.job.intent.question and not (trail.answer or _request_check(situation)):
            reason = "I found no answer to the question."
            return _Shortfall(reason, "termination", "not_found", may_retry=self._policy_adapts)
        return None


def _is_optional(step: PlanStep, job: Job) -> bool:
    """Returns whether the step only applies soft constraints."""
    soft_ids = {c.id for c in job.constraints if not c.hard and c.kind not in _ESSENTIAL_KINDS}
    return step.kind in ("refine", "fill") and bool(step.constraint_ids) and soft_ids.issuperset(step.constraint_ids)


class _UnconfirmedCheck(NamedTuple):
    name: str
    """The constraint as prompts name it."""
    claim: str
    """The constraint as it is worded for the user."""
    check: Check


def _unconfirmed_checks(situation: Situation) -> list[_UnconfirmedCheck]:
    job, checks = situation.job, {check.constraint_id: check for check in situation.trail.checks}
    required = [
        _UnconfirmedCheck(
            constraint.describe(),
            format_claim(constraint),
            checks.get(constraint.id) or Check(constraint_id=constraint.id),
        )
        for constraint in job.constraints
        if constraint.hard
    ]
    required += [
        _UnconfirmedCheck(describe_task_check(check_id, job.intent), format_task_claim(check_id, job.intent), check)
        for check_id, check in checks.items()
        if check_id.startswith(TASK_CHECK_PREFIX)
    ]
    return [entry for entry in required if entry.check.status != "met"]


def _feedback_for_planner(unconfirmed: list[_UnconfirmedCheck]) -> str:
    descriptions = []
    for entry in unconfirmed:
        cause = (entry.check.remark or entry.check.seen).rstrip(".") or "no page showed it"
        descriptions.append(f"{entry.name} ({cause})")
    return f"I could not confirm: {'; '.join(descriptions)}."


def _blocking_cause(situation: Situation) -> FailureCause | None:
    """Returns why the latest action failed, if it did. Waits and navigation away from the failure are skipped."""
    for step in reversed(situation.trail.steps):
        if step.action.kind == "wait":
            continue
        if step.verdict.outcome != "worked":
            return step.verdict.cause
        if step.action.kind not in ("navigate", "back"):
            break
    return "site_down" if situation.page.is_broken else None


def _describe_loop(steps: list[Step]) -> str:
    if not steps or steps[-1].verdict.outcome == "worked":
        return "I kept coming back to the same pages, so I stopped."
    last = f"{format_action(steps[-1].action)}, {format_verdict(steps[-1].verdict)}"
    return f"I was getting nowhere, so I stopped. My last try, to {last}"


def _request_check(situation: Situation) -> Check | None:
    """Returns the check of the request as a whole, if it has a summary of what was done."""
    check = check_for(situation.trail, REQUEST_CHECK_ID)
    return check if check.seen else None


def _build_done_judgement(situation: Situation) -> Judgement:
    """Chooses the answer of a finished run.

    The policy's answer comes first only for a question. It may describe an action before seeing its effect, so for
    other tasks the checker's summary and the one that `AnswerWriter` builds take precedence.
    """
    job, page = situation.job, situation.page
    writer = AnswerWriter(situation)
    request_check = _request_check(situation)

    answer = situation.trail.answer if job.intent.question else None
    if not answer and request_check and (request_check.by == "model" or job.intent.question):
        answer = request_check.seen
    if not answer and (summary := writer.answer()):
        return Judgement(outcome="done", answer=summary, shaped=writer.shaped)
    if not answer:
        answer = request_check.seen if request_check else situation.trail.answer
    if not answer and job.skill and not job.skill.broke and job.skill.skill.changes_site:
        answer = f"I did your usual: {job.skill.describe()}"
    if not answer:
        answer = f'I finished at "{page.heading or page.title or page.url}".'
    explanation = writer.explanation()  # this also fills `writer.shaped`
    return Judgement(outcome="done", answer=answer, explanation=explanation, shaped=writer.shaped)
