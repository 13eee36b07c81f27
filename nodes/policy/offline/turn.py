"""One decision's view of the run, with what the policy has worked out and tried so far."""

from collections.abc import Iterable
from functools import cached_property

from pydantic import BaseModel, Field

from asusual.core.constraints import Constraint
from asusual.core.execution import Check, Decision, Findings, Situation, Step
from asusual.core.failures import FailureCause
from asusual.core.page import Action, Item
from asusual.core.web.fingerprint import page_fingerprint
from asusual.core.web.locating import find_by_target
from asusual.core.web.signature import ActionSignature

MAX_ATTEMPTS = 8
"""Actions for one purpose. The loop detector cannot tell that they lead nowhere while each reaches a new page."""
DISMISS_OVERLAY_PURPOSE = "clear what covers the page"


class OfflineFindings(BaseModel):
    """Kept in `Trail.findings` between decisions. Paused runs hold these names, so they must stay."""

    facets: list[Constraint] = Field(default_factory=list)
    """The site's own categories and filters that spell the subject, or a part of it."""
    rest: str | None = None
    """What is left of the subject, which a result has to mention."""
    searched: list[str] = Field(default_factory=list)
    """The queries tried so far."""
    query: str | None = None
    """The one that found it."""
    waived: dict[str, str] = Field(default_factory=dict)
    """By constraint id, why the site's controls could not apply it."""
    matches: list[Item] = Field(default_factory=list)
    """The results read so far that are what was asked for."""
    pages: list[str] = Field(default_factory=list)
    """Fingerprints of the result pages read so far."""
    picked: Item | None = None
    purposes: dict[int, str] = Field(default_factory=dict)
    """By step number, what the action was for."""


class OfflineTurn:
    def __init__(self, situation: Situation) -> None:
        self.job, self.trail, self.page, self.step = situation.job, situation.trail, situation.page, situation.step
        self.state = OfflineFindings.model_validate(situation.trail.findings.model_dump())
        self.revised: list[Constraint] = []

    @property
    def last_step(self) -> Step | None:
        return self.trail.last_non_wait_step

    @cached_property
    def fingerprint(self) -> str:
        return page_fingerprint(self.page)

    def check(self, id: str) -> Check:
        return self.trail.check_for(id)

    def is_met(self, id: str) -> bool:
        return self.trail.is_met(id)

    def has_plan_step(self, *kinds: str) -> bool:
        return any(step.kind in kinds and step.enabled for step in self.job.plan.steps)

    def attempts_for(self, purpose: str, serves: str | None = None) -> "Attempts":
        return Attempts(self, purpose, serves)

    def with_findings(self, decision: Decision) -> Decision:
        findings = Findings.model_validate(self.state.model_dump(mode="json"))
        return decision.model_copy(update={"findings": findings, "skipped": self.state.waived, "revised": self.revised})


class Attempts:
    """Chooses the next candidate action for one purpose, skipping those that were already tried for it.

    It does not detect loops: `nodes.loop_detector` does, and this follows its recovery.
    """

    def __init__(self, turn: OfflineTurn, purpose: str, serves: str | None) -> None:
        self._turn, self._purpose, self._serves = turn, purpose, serves
        self.steps = [step for step in turn.trail.steps if turn.state.purposes.get(step.number) == purpose]

    @property
    def latest_step(self) -> Step | None:
        """The latest action, waits aside, if it was for this purpose."""
        return self._turn.last_step if self._turn.last_step in self.steps else None

    def try_next(self, actions: Iterable[Action]) -> Decision | None:
        action = next(filter(self._is_untried, actions), None) if len(self.steps) < MAX_ATTEMPTS else None
        return self.try_action(action) if action else None

    def try_action(self, action: Action) -> Decision:
        self._turn.state.purposes[len(self._turn.trail.steps) + 1] = self._purpose
        return Decision(kind="act", action=action.model_copy(update={"why": self._purpose, "serves": self._serves}))

    def _steps_that_took(self, action: Action) -> list[Step]:
        signature = ActionSignature.of(action)
        if len(find_by_target(action, self._turn.page.elements)) > 1:
            return [step for step in self.steps if ActionSignature.of(step.action) == signature]
        # An action may reword its own row. That must not make the only control of its name look untried.
        return [step for step in self.steps if ActionSignature.of(step.action).without_row() == signature.without_row()]

    def _is_untried(self, action: Action) -> bool:
        trail, page = self._turn.trail, self._turn.page
        alike = self._steps_that_took(action)
        if not alike:
            return True
        last, here = alike[-1], self._turn.fingerprint
        if trail.loop and trail.loop.recovery in ("other_control", "other_route"):
            return False
        if last.verdict.outcome == "blocked":
            # One more try is fair once what was in the way has gone, or the control has been drawn anew.
            clearing = self._turn.attempts_for(DISMISS_OVERLAY_PURPOSE).steps
            cleared = any(step.number > last.number and step.verdict.outcome == "worked" for step in clearing)
            redrawn = last is trail.steps[-1] and (page.effect.refused == "stale" or here != last.after)
            return len(alike) == 1 and (cleared or redrawn or last.url != last.url_before)
        return last.verdict.outcome == "worked" and not last.changes_state and all(s.before != here for s in alike)


def step_done(reason: str = "") -> Decision:
    return Decision(kind="step_done", reason=reason)


def step_failed(reason: str, cause: FailureCause | None = None) -> Decision:
    return Decision(kind="step_failed", reason=reason, cause=cause)


def step_needs_model(what: str) -> Decision:
    return step_failed(f"{what} needs a model.", "needs_model")
