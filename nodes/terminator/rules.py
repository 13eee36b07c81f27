"""Judges a run by its checks, and by how its steps ended."""

from asusual.core.execution import Check, Judgement, Situation, Stage
from asusual.core.task import PREFIX, REQUEST, describe_task_check

_PLACES_AND_ACTIONS = ("site", "episode", "terminal_action")


class RuleTerminator:
    def __init__(self, *, policy_adapts: bool = False) -> None:
        """`policy_adapts`: told what fell short, the policy goes on from there rather than start again."""
        self._policy_adapts = policy_adapts

    async def judge(self, situation: Situation) -> Judgement:
        job, trail, page = situation.job, situation.trail, situation.page

        def short(reason: str, stage: Stage, *, again: bool = False) -> Judgement:
            # The same plan, run again, would repeat whatever it changed on the site.
            safe = self._policy_adapts or (job.setback is None and not any(s.changes_state for s in trail.steps))
            return Judgement(outcome="go_on" if again and safe else "give_up", reason=reason, stage=stage)

        soft = {c.id for c in job.constraints if not c.hard and c.kind not in _PLACES_AND_ACTIONS}
        needed = {
            s.id: s
            for s in job.plan.steps
            if self._policy_adapts or not (s.kind in ("refine", "fill") and soft.issuperset(s.constraint_ids or [""]))
        }
        for result in trail.results:
            if not result.done and (step := needed.get(result.plan_step)):
                stage: Stage = "environment" if page.is_broken else "action"
                return short(result.reason or f"Could not do this step: {step.text}.", stage)
        if situation.step is not None:
            if trail.loop:
                return short(trail.loop.reason, "loop", again=trail.loop.recovery == "replan")
            return short(f"Stopped before this step: {situation.step.text}.", "termination")
        if page.is_broken:
            cause = page.error or f"HTTP {page.status}"
            return short(f"The last page did not load: {cause}.", "environment", again=self._policy_adapts)
        if missed := _missed(situation):
            named = "; ".join(f"{name} ({check.seen.rstrip('.') or 'no page showed it'})" for name, check in missed)
            undone = all(check.status == "unmet" and check.constraint_id not in trail.skipped for _, check in missed)
            return short(f"I could not confirm: {named}.", "action", again=undone or self._policy_adapts)
        if job.intent.question and not (trail.answer or _account(situation)):
            return short("The question was not answered.", "termination", again=self._policy_adapts)
        return Judgement(outcome="done", answer=_answer(situation))


def _missed(situation: Situation) -> list[tuple[str, Check]]:
    job, checks = situation.job, {check.constraint_id: check for check in situation.trail.checks}
    due = [(c.describe(), checks.get(c.id) or Check(constraint_id=c.id)) for c in job.constraints if c.hard]
    due += [(describe_task_check(id, job.intent), check) for id, check in checks.items() if id.startswith(PREFIX)]
    return [(name, check) for name, check in due if check.status != "met"]


def _account(situation: Situation) -> str | None:
    """The checker's own words on what was done."""
    return next((check.seen for check in situation.trail.checks if check.constraint_id == REQUEST), None)


def _answer(situation: Situation) -> str:
    """A policy may say what it did before it has seen the effect, so for that the checker's account comes first."""
    intent, trail, page = situation.job.intent, situation.trail, situation.page
    if said := (trail.answer or _account(situation)) if intent.question else (_account(situation) or trail.answer):
        return said
    if (call := situation.job.skill) and not call.broke and call.skill.changes_site:
        return f"I did your usual: {call.describe()}"
    if intent.goal == "list" and page.items:
        return f"First on the list: {page.items[0].title}"
    chosen = (step.item.title for step in reversed(trail.steps) if step.item and intent.goal in ("open", "act"))
    return next(chosen, page.heading or page.title)
