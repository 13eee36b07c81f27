"""The protocols of the ten roles. Each is one method on plain types, and can be swapped by keyword or by name."""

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
    """Finds what the user's memory holds for a request."""

    async def retrieve(self, request: Request, history: History) -> Evidence: ...


class Extractor(Protocol):
    """Turns a request and its evidence into an intent and constraints."""

    async def extract(self, request: Request, evidence: Evidence) -> Resolution: ...


class Planner(Protocol):
    """Breaks a job into steps."""

    async def plan(self, job: Job) -> Plan: ...


class Executor(Protocol):
    """Carries out a whole plan in the browser, in place of the built-in loop around the policy."""

    async def execute(self, job: Job, browser: Browser) -> Trail: ...


class Policy(Protocol):
    """Chooses what to do next on the current page."""

    async def decide(self, situation: Situation) -> Decision: ...


class Guard(Protocol):
    """Decides whether an action is allowed, needs the user's approval or is denied."""

    async def assess(self, action: Action, page: Page) -> Clearance: ...


class Verifier(Protocol):
    """Decides whether one action had its effect."""

    async def verify(self, action: Action, before: Page, after: Page) -> Verdict: ...


class LoopDetector(Protocol):
    """Detects that a run is repeating itself or making no progress."""

    async def detect(self, steps: list[Step]) -> Loop | None: ...


class Checker(Protocol):
    """Tests each constraint against what the pages show."""

    async def check(self, situation: Situation) -> list[Check]: ...


class Terminator(Protocol):
    """Decides whether the run is done, and words the answer."""

    async def judge(self, situation: Situation) -> Judgement: ...
