"""Roles that each do their one job badly, or not at all."""

import asyncio
import os
import signal
from pathlib import Path

from asusual import Action, Check, Clearance, Decision, Evidence, Judgement, Loop, Plan, PlanStep, Trail, Verdict
from asusual.core.settings import load_settings
from asusual.nodes.checker.rules import RuleChecker
from asusual.nodes.extractor.offline.extractor import RuleExtractor
from asusual.nodes.planner.offline import RulePlanner
from asusual.nodes.policy.offline.policy import RulePolicy
from asusual.nodes.retriever.offline.retriever import MemoryRetriever
from asusual.tools.embedder import Embedder


def embedder():
    return Embedder(load_settings().embedder)


class EmptyRetriever:
    async def retrieve(self, request, history):
        return Evidence()


class SiteOnlyRetriever:
    """Finds the site, and nothing that was done there."""

    async def retrieve(self, request, history):
        evidence = await MemoryRetriever(embedder()).retrieve(request, history)
        return evidence.model_copy(update={"episodes": [], "habits": [], "events": [], "pages": []})


class SortDroppingExtractor:
    async def extract(self, request, evidence):
        resolution = await RuleExtractor(embedder()).extract(request, evidence)
        resolution.constraints = [each for each in resolution.constraints if each.kind != "sort"]
        return resolution


class SortDroppingPlanner:
    async def plan(self, job):
        kept = [each for each in job.constraints if each.kind != "sort"]
        return await RulePlanner().plan(job.model_copy(update={"constraints": kept}))


class RefusingPlanner:
    async def plan(self, job):
        return Plan(obstacle="No plan today.")


class OpenOnlyExecutor:
    async def execute(self, job, browser):
        await browser.perform(Action(kind="navigate", value=job.plan.steps[0].value))
        return Trail()


class OverclaimingExecutor:
    """Opens one page, and claims that every constraint is met."""

    def __init__(self, path):
        self.path = path

    async def execute(self, job, browser):
        await browser.perform(Action(kind="navigate", value=job.request.start_url + self.path))
        return Trail(checks=[Check(constraint_id=c.id, status="met") for c in job.constraints], answer="Trust me.")


class FailingPolicy:
    async def decide(self, situation):
        return Decision(kind="step_failed", reason="Nothing was tried.")


class EndlessPolicy:
    """A planner and policy that plans one step, and never finishes it."""

    async def plan(self, job):
        return Plan(steps=[PlanStep(id="roam", text="Roam")])

    async def decide(self, situation):
        url = f"{situation.job.request.start_url}/?page={len(situation.trail.steps)}"
        return Decision(kind="act", action=Action(kind="navigate", value=url))


class MisclickingPolicy:
    """Opens the site, and then clicks what is not there."""

    async def decide(self, situation):
        if not situation.trail.steps:
            home = situation.job.sites[0].home_url
            return Decision(kind="act", action=Action(kind="navigate", value=home))
        if situation.step.kind == "open":
            return await RulePolicy(embedder()).decide(situation)
        if len(situation.trail.steps) > 2:
            return Decision(kind="step_failed", reason="Nothing happens.")
        return Decision(kind="act", action=Action(kind="click", element=99_999))


class AlwaysAskGuard:
    async def assess(self, action, page):
        return Clearance(ruling="ask", reason="House rule.")


class AlwaysBlockedVerifier:
    async def verify(self, action, before, after):
        return Verdict(outcome="blocked", seen="Something is in the way.")


class AlwaysStopLoopDetector:
    async def detect(self, steps):
        return Loop(kind="repeat", recovery="stop", reason="It feels familiar.")


class NeverConfirmChecker:
    """Confirms nothing of the task itself, however well it was done."""

    async def check(self, situation):
        checks = await RuleChecker().check(situation)
        return [*checks, Check(constraint_id="task:request")] if situation.moment == "final" else checks


class GiveUpTerminator:
    async def judge(self, situation):
        return Judgement(outcome="give_up", checks=situation.trail.checks, reason="It is never good enough.")


class AlwaysDoneTerminator:
    async def judge(self, situation):
        return Judgement(outcome="done")


class AlwaysMetChecker:
    async def check(self, situation):
        return [Check(constraint_id=each.id, status="met") for each in situation.job.constraints]


class AlwaysAllowGuard:
    async def assess(self, action, page):
        return Clearance()


class SelfKillingExtractor:
    """An extractor that counts its calls in the file $CALLS, and has its own process killed at the third."""

    async def extract(self, request, evidence):
        calls = Path(os.environ["CALLS"])
        with calls.open("a") as file:
            file.write(f"{os.getpid()}\n")
        if len(calls.read_text().split()) == 3:
            await asyncio.sleep(0.2)
            os.kill(os.getpid(), signal.SIGKILL)
        return await RuleExtractor(embedder()).extract(request, evidence)


class CrashingExtractor:
    cause = "no such column"

    async def extract(self, request, evidence):
        raise RuntimeError(self.cause)


# For each role, one that makes a simple shopping task fail.
BY_ROLE = {
    "retriever": SiteOnlyRetriever,
    "extractor": SortDroppingExtractor,
    "planner": SortDroppingPlanner,
    "executor": OpenOnlyExecutor,
    "policy": MisclickingPolicy,
    "guard": AlwaysAskGuard,
    "verifier": AlwaysBlockedVerifier,
    "loop_detector": AlwaysStopLoopDetector,
    "checker": NeverConfirmChecker,
    "terminator": GiveUpTerminator,
}
