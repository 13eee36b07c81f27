"""Judges a run by its checks and by how its steps ended."""

from asusual.core.execution import Judgement, Situation, Stage
from asusual.nodes.checks.items import is_empty
from asusual.nodes.checks.offers import LIST_KINDS
from asusual.nodes.checks.witness import is_broken, witness


class RuleTerminator:
    async def judge(self, situation: Situation) -> Judgement:
        job, trail, page = situation.job, situation.trail, situation.page
        checks = witness(situation)

        def ruling(reason: str, stage: Stage, *, again: bool = False) -> Judgement:
            # A second plan would repeat whatever the first one changed on the site.
            safe = job.setback is None and not any(step.changes_state for step in trail.steps)
            outcome = "go_on" if again and safe else "give_up"
            return Judgement(outcome=outcome, checks=checks, reason=reason, stage=stage, answer=trail.answer)

        soft = {c.id for c in job.constraints if not c.hard and c.kind not in ("site", "episode", "terminal_action")}
        needed = {
            s.id: s
            for s in job.plan.steps
            if not (s.kind in ("refine", "fill") and s.constraint_ids and set(s.constraint_ids) <= soft)
        }
        for result in trail.results:
            if not result.done and (step := needed.get(result.plan_step)):
                stage: Stage = "environment" if is_broken(page) else "planning" if step.kind == "task" else "action"
                return ruling(result.reason or f"Could not do this step: {step.text}.", stage)
        if situation.step is not None:
            if trail.loop:
                return ruling(trail.loop.reason, "loop", again=trail.loop.recovery == "replan")
            return ruling(f"Stopped before this step: {situation.step.text}.", "termination")
        if is_broken(page):
            return ruling(f"The last page did not load: {page.error or f'HTTP {page.status}'}.", "environment")
        by_id = {check.constraint_id: check for check in checks}
        if missed := [c for c in job.constraints if c.hard and by_id[c.id].status != "met"]:
            named = "; ".join(f"{c.describe()} ({by_id[c.id].seen or 'no sign of it on the page'})" for c in missed)
            undone = all(by_id[c.id].status == "unmet" and c.id not in trail.findings.waived for c in missed)
            return ruling(f"Not seen to hold: {named}.", "action", again=undone)
        choices = [by_id[c.id].status for c in job.constraints if c.kind in LIST_KINDS]
        if job.intent.goal == "list" and choices and "met" not in choices and not (page.items or is_empty(page)):
            return ruling("The page shows no list, and none of your usual choices could be made on it.", "action")
        if job.intent.question and not trail.answer:
            return ruling("The question was not answered.", "termination")
        return Judgement(outcome="done", checks=checks, answer=trail.answer or _outcome(situation))


def _outcome(situation: Situation) -> str:
    """What the user is left looking at."""
    page, picked = situation.page, situation.trail.findings.picked
    if picked:
        return picked.title
    if situation.job.intent.goal == "list" and page.items:
        return f"First on the list: {page.items[0].title}"
    return page.heading or page.title
