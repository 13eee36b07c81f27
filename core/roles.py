"""The ten roles. Each is one method on plain types, and can be swapped by keyword or by name."""

from typing import Protocol

from asusual.core.constraints import Evidence, Request, Resolution
from asusual.core.execution import (
    Check,
    Clearance,
    Decision,
    Job,
    Judgement,
    Loop,
    Plan,
    Situation,
    Step,
    Trail,
    Verdict,
)
from asusual.core.history import History
from asusual.core.page import Action, Browser, Page

ROLE_METHODS = {
    "retriever": "retrieve",
    "extractor": "extract",
    "planner": "plan",
    "executor": "execute",
    "policy": "decide",
    "guard": "assess",
    "verifier": "verify",
    "loop_detector": "detect",
    "checker": "check",
    "terminator": "judge",
}
"""The method that each role must have."""
BROWSER_USE = "browser-use"
"""The `executor` setting that has browser-use's agent choose the actions."""


class Retriever(Protocol):
    async def retrieve(self, request: Request, history: History) -> Evidence: ...


class Extractor(Protocol):
    async def extract(self, request: Request, evidence: Evidence) -> Resolution: ...


class Planner(Protocol):
    async def plan(self, job: Job) -> Plan: ...


class Executor(Protocol):
    async def execute(self, job: Job, browser: Browser) -> Trail: ...


class Policy(Protocol):
    async def decide(self, situation: Situation) -> Decision: ...


class Guard(Protocol):
    async def assess(self, action: Action, page: Page) -> Clearance: ...


class Verifier(Protocol):
    async def verify(self, action: Action, before: Page, after: Page) -> Verdict: ...


class LoopDetector(Protocol):
    async def detect(self, steps: list[Step]) -> Loop | None: ...


class Checker(Protocol):
    async def check(self, situation: Situation) -> list[Check]: ...


class Terminator(Protocol):
    async def judge(self, situation: Situation) -> Judgement: ...
