"""Judges a run by its checks, and by how its steps ended."""

from typing import NamedTuple

from asusual.core.execution import Check, Judgement, Situation, Stage, Step
from asusual.core.failures import FailureCause
from asusual.core.runs.task_checks import REQUEST_CHECK_ID, TASK_CHECK_PREFIX, describe_task_check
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


class RuleTerminator:
    def __init__(self, *, policy_adapts: bool = False) -> None:
        """`policy_adapts`: told what fell short, the policy goes on from there rather than start again."""
        self._policy_adapts = policy_adapts

    async def judge(self, situation: Situation) -> Judgement:
        job, trail, page = situation.job, situation.trail, situation.page

        def short(
            reason: str, stage: Stage, cause: FailureCause, *, again: bool = False, feedback: str = ""
        ) -> Judgement:
            # The same plan, run again, would repeat whatever it changed on the site.
            safe = self._policy_adapts or (job.setback is None and not any(s.changes_state for s in trail.steps))
            return Judgement(
                outcome="go_on" if again and safe else "give_up",
                reason=reason,
                feedback=feedback,
                stage=stage,
                cause=cause,
                skill_id=job.skill.skill.id if job.skill and cause == "skill_outdated" else None,
            )

        soft = {c.id for c in job.constraints if not c.hard and c.kind not in _ESSENTIAL_KINDS}
        needed = {
            s.id: s
            for s in job.plan.steps
            if self._policy_adapts or not (s.kind in ("refine", "fill") and soft.issuperset(s.constraint_ids or [""]))
        }
        for result in trail.results:
            if not result.done and (step := needed.get(result.plan_step)):
                stage: Stage = "environment" if page.is_broken else "action"
                reason = result.reason or f"I could not do this step: {step.text}."
                return short(reason, stage, _blocking_cause(situation) or result.cause or "other")
        if situation.step is not None:
            if loop := trail.loop:
                cause, again = _blocking_cause(situation) or "stuck", loop.recovery == "replan"
                return short(_describe_loop(trail.steps), "loop", cause, again=again, feedback=loop.reason)
            return short(f"I stopped before this step: {situation.step.text}.", "termination", "other")
        if page.is_broken:
            reason = f"The last page did not load: {format_load_failure(page)}."
            return short(reason, "environment", "site_down", again=self._policy_adapts)
        if missed := _unconfirmed_checks(situation):
            undone = all(
                each.check.status == "unmet" and each.check.constraint_id not in trail.skipped for each in missed
            )
            return short(
                format_unconfirmed([(each.claim, each.check) for each in missed]),
                "action",
                _blocking_cause(situation) or "unconfirmed",
                again=undone or self._policy_adapts,
                feedback=_feedback_for_planner(missed),
            )
        if job.intent.question and not (trail.answer or _request_check(situation)):
            return short("I found no answer to the question.", "termination", "not_found", again=self._policy_adapts)
        return _build_done_judgement(situation)


class _UnconfirmedCheck(NamedTuple):
    name: str
    """As prompts call it."""
    claim: str
    check: Check


def _unconfirmed_checks(situation: Situation) -> list[_UnconfirmedCheck]:
    job, checks = situation.job, {check.constraint_id: check for check in situation.trail.checks}
    due = [
        _UnconfirmedCheck(each.describe(), format_claim(each), checks.get(each.id) or Check(constraint_id=each.id))
        for each in job.constraints
        if each.hard
    ]
    due += [
        _UnconfirmedCheck(describe_task_check(id, job.intent), format_task_claim(id, job.intent), check)
        for id, check in checks.items()
        if id.startswith(TASK_CHECK_PREFIX)
    ]
    return [each for each in due if each.check.status != "met"]


def _feedback_for_planner(missed: list[_UnconfirmedCheck]) -> str:
    causes = [(each.check.remark or each.check.seen).rstrip(".") or "no page showed it" for each in missed]
    named = (f"{each.name} ({cause})" for each, cause in zip(missed, causes, strict=True))
    return f"I could not confirm: {'; '.join(named)}."


def _blocking_cause(situation: Situation) -> FailureCause | None:
    """What stopped the latest action. Stepping back from an error page does not remove it."""
    for step in reversed([each for each in situation.trail.steps if each.action.kind != "wait"]):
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
    """The checker's own words on what was done."""
    check = situation.trail.check_for(REQUEST_CHECK_ID)
    return check if check.seen else None


def _build_done_judgement(situation: Situation) -> Judgement:
    """A policy may say what it did before it has seen the effect, so for that the checker's account comes first."""
    job, page, summary, account = situation.job, situation.page, AnswerWriter(situation), _request_check(situation)
    written = situation.trail.answer if job.intent.question else None
    if not written and account and (account.by == "model" or job.intent.question):
        written = account.seen
    if not written and (answer := summary.answer()):
        return Judgement(outcome="done", answer=answer, shaped=summary.shaped)
    written = written or (account.seen if account else situation.trail.answer)
    if not written and (call := job.skill) and not call.broke and call.skill.changes_site:
        written = f"I did your usual: {call.describe()}"
    explanation = summary.explanation()
    answer = written or f'I finished at "{page.heading or page.title or page.url}".'
    return Judgement(outcome="done", answer=answer, explanation=explanation, shaped=summary.shaped)
