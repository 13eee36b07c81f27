"""Roles that take the request as a script, so that a test chooses the actions and the product does the rest.

A script is moves joined by "; ": `open URL`, `click Name`, `type Name=text`, `select Name=label`, `upload Name=file`,
`tool name={"json": "arguments"}`. Each is tried until it works, three times at most.
"""

import json

from asusual.core.constraints import Intent, Resolution
from asusual.core.execution import Decision, Judgement, Plan, PlanStep
from asusual.core.page import Action, Expectation

TRIES = 3


class ScriptedExtractor:
    async def extract(self, request, evidence):
        return Resolution(intent=Intent(summary=request.text))


class ScriptedPlanner:
    async def plan(self, job):
        start = [f"open {job.request.start_url}"] if job.request.start_url else []
        moves = [*start, *job.request.text.split("; ")]
        return Plan(steps=[PlanStep(id=str(number), text=move) for number, move in enumerate(moves)])


class ScriptedPolicy:
    async def decide(self, situation):
        tried = [step.verdict for step in situation.trail.steps if step.plan_step == situation.step.id]
        if tried and tried[-1].outcome == "worked":
            return Decision(kind="step_done")
        if len(tried) == TRIES:
            return Decision(kind="step_failed", reason=tried[-1].seen)
        kind, _, rest = situation.step.text.partition(" ")
        name, _, value = rest.partition("=")
        if kind == "open":
            return Decision(kind="act", action=Action(kind="navigate", value=rest))
        if kind == "tool":
            return Decision(kind="act", action=Action(kind="tool", value=name, arguments=json.loads(value)))
        shown = [element for element in situation.page.elements if not element.hidden]
        element = next((element for element in shown if name.casefold() in element.name.casefold()), None)
        if element is None:
            return Decision(kind="step_failed", reason=f"no {name} among {[element.name for element in shown]}")
        expect = Expectation(kind="value" if kind in ("type", "select") else "change")
        return Decision(kind="act", action=Action(kind=kind, element=element.id, value=value or None, expect=expect))


class ScriptedTerminator:
    async def judge(self, situation):
        failed = [result.reason for result in situation.trail.results if not result.done]
        if failed or situation.step:
            return Judgement(outcome="give_up", stage="action", reason="; ".join(failed) or "it got nowhere")
        return Judgement(outcome="done")


ROLES = {
    role.lower(): f"support.scripted_roles:Scripted{role}" for role in ("Extractor", "Planner", "Policy", "Terminator")
}
