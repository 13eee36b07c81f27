"""Roles that each do their one job badly, or not at all."""

import asyncio
import os
import signal
from pathlib import Path

from asusual.core.execution import Check, Clearance, Decision, Judgement, Loop, Trail, Verdict
from asusual.core.page import Action
from asusual.core.settings import load_settings
from asusual.nodes.checker.rules import RuleChecker
from asusual.nodes.extractor.offline.extractor import RuleExtractor
from asusual.nodes.planner.offline import RulePlanner
from asusual.nodes.policy.offline.policy import RulePolicy
from asusual.nodes.retriever.offline.retriever import MemoryRetriever
from asusual.tools.embedder import Embedder


def embedder():
    return Embedder(load_settings().embedder)


class Retriever:
    """Finds the site, and nothing that was done there."""

    async def retrieve(self, request, history):
        evidence = await MemoryRetriever(embedder()).retrieve(request, history)
        return evidence.model_copy(update={"episodes": [], "habits": [], "events": [], "pages": []})


class Extractor:
    async def extract(self, request, evidence):
        resolution = await RuleExtractor(embedder()).extract(request, evidence)
        resolution.constraints = [each for each in resolution.constraints if each.kind != "sort"]
        return resolution


class Planner:
    async def plan(self, job):
        kept = [each for each in job.constraints if each.kind != "sort"]
        return await RulePlanner().plan(job.model_copy(update={"constraints": kept}))


class Executor:
    async def execute(self, job, browser):
        await browser.perform(Action(kind="navigate", value=job.plan.steps[0].value))
        return Trail()


class Policy:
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


class Guard:
    async def assess(self, action, page):
        return Clearance(ruling="ask", reason="One never knows.")


class Verifier:
    async def verify(self, action, before, after):
        return Verdict(outcome="blocked", seen="Something is in the way.")


class LoopDetector:
    async def detect(self, steps):
        return Loop(kind="repeat", recovery="stop", reason="It feels familiar.")


class Checker:
    """Confirms nothing of the task itself, however well it was done."""

    async def check(self, situation):
        checks = await RuleChecker().check(situation)
        return [*checks, Check(constraint_id="task:request")] if situation.moment == "final" else checks


class Terminator:
    async def judge(self, situation):
        return Judgement(outcome="give_up", reason="It is never good enough.")


class Credulous:
    async def judge(self, situation):
        return Judgement(outcome="done")


class Gullible:
    async def check(self, situation):
        return [Check(constraint_id=each.id, status="met") for each in situation.job.constraints]


class Lax:
    async def assess(self, action, page):
        return Clearance()


class Crashing:
    async def extract(self, request, evidence):
        raise ZeroDivisionError("a bug")


class Mortal:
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
