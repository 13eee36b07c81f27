"""The offline policy's state: what it has found out so far, and which actions it has tried for each purpose."""

from collections.abc import Iterable
from functools import cached_property

from pydantic import BaseModel, Field

from asusual.core.constraints import Constraint
from asusual.core.execution import Check, Decision, Findings, Situation, Step
from asusual.core.failures import FailureCause
from asusual.core.page import Action, Item
from asusual.core.runs.trails import check_for, is_met, last_non_wait_step
from asusual.core.web.fingerprint import page_fingerprint
from asusual.core.web.locating import find_by_target
from asusual.core.web.signature import ActionSignature

MAX_ATTEMPTS = 8
"""The limit for one purpose. The loop detector cannot stop futile actions if each reaches a new page."""
DISMISS_OVERLAY_PURPOSE = "clear what covers the page"


class OfflineFindings(BaseModel):
    """Kept in `Trail.findings` between decisions. Paused runs hold these names, so they must stay."""

    facets: list[Constraint] = Field(default_factory=list)
    """The site's own categories and filters whose labels are words of the subject."""
    rest: str | None = None
    """The part of the subject that no facet covers, which a result has to mention. None before the search step."""
    searched: list[str] = Field(default_factory=list)
    """The queries tried so far."""
    query: str | None = None
    """The query that found the subject."""
    waived: dict[str, str] = Field(default_factory=dict)
    """By constraint id, why the site's controls could not apply it."""
    matches: list[Item] = Field(default_factory=list)
    """The results read so far that match the request."""
    pages: list[str] = Field(default_factory=list)
    """Fingerprints of the result pages read so far."""
    picked: Item | None = None
    purposes: dict[int, str] = Field(default_factory=dict)
    """By step number, what the action was for."""


class OfflineTurn:
    """The context of one decision. Handlers update `state` and `revised`, and `with_findings` saves them."""

    def __init__(self, situation: Situation) -> None:
        self.job = situation.job
        self.trail = situation.trail
        self.page = situation.page
        self.step = situation.step
        self.state = OfflineFindings.model_validate(situation.trail.findings.model_dump())
        self.revised: list[Constraint] = []

    @property
    def last_step(self) -> Step | None:
        return last_non_wait_step(self.trail)

    @property
    def remaining_subject(self) -> str:
        """The words that a result has to mention. Before the search step, that is the whole subject."""
        return self.job.intent.subject if self.state.rest is None else self.state.rest

    @cached_property
    def fingerprint(self) -> str:
        return page_fingerprint(self.page)

    def check(self, constraint_id: str) -> Check:
        return check_for(self.trail, constraint_id)

    def is_met(self, constraint_id: str) -> bool:
        return is_met(self.trail, constraint_id)

    def has_plan_step(self, *kinds: str) -> bool:
        return any(step.kind in kinds and step.enabled for step in self.job.plan.steps)

    def attempts_for(self, purpose: str, serves: str | None = None) -> "Attempts":
        """Returns the attempts made for a purpose. `serves` is the id of the constraint that its actions apply."""
        return Attempts(self, purpose, serves)

    def with_findings(self, decision: Decision) -> Decision:
        findings = Findings.model_validate(self.state.model_dump(mode="json"))
        return decision.model_copy(update={"findings": findings, "skipped": self.state.waived, "revised": self.revised})


class Attempts:
    """Chooses the next candidate action for one purpose, skipping those that were already tried for it.

    It does not detect loops: `nodes.loop_detector` does, and this follows its recovery.
    """

    def __init__(self, turn: OfflineTurn, purpose: str, serves: str | None) -> None:
        self._turn = turn
        self._purpose = purpose
        self._serves = serves
        self.steps = [step for step in turn.trail.steps if turn.state.purposes.get(step.number) == purpose]

    @property
    def latest_step(self) -> Step | None:
        """The run's latest step other than a wait, if it was for this purpose."""
        return self._turn.last_step if self._turn.last_step in self.steps else None

    def try_next(self, actions: Iterable[Action]) -> Decision | None:
        """Returns a decision for the first untried action, or None if there is none or the limit is reached."""
        action = next(filter(self._is_untried, actions), None) if len(self.steps) < MAX_ATTEMPTS else None
        return self.try_action(action) if action else None

    def try_action(self, action: Action) -> Decision:
        """Returns a decision for the action, even if it was tried before, and records its purpose."""
        self._turn.state.purposes[len(self._turn.trail.steps) + 1] = self._purpose
        return Decision(kind="act", action=action.model_copy(update={"why": self._purpose, "serves": self._serves}))

    def _steps_that_took(self, action: Action) -> list[Step]:
        signature = ActionSignature.of(action)
        if len(find_by_target(action, self._turn.page.elements)) > 1:
            return [step for step in self.steps if ActionSignature.of(step.action) == signature]
        # An action may reword its own row. That must not make the only control of its name look untried.
        return [step for step in self.steps if ActionSignature.of(step.action).without_row() == signature.without_row()]

    def _is_untried(self, action: Action) -> bool:
        """Returns whether the action is new or worth repeating.

        An action that worked may be repeated from a different page, as "Next" is, unless it changed the site's
        state.
        """
        trail, page = self._turn.trail, self._turn.page
        earlier = self._steps_that_took(action)
        if not earlier:
            return True
        last, fingerprint = earlier[-1], self._turn.fingerprint
        if trail.loop and trail.loop.recovery in ("other_control", "other_route"):
            return False
        if last.verdict.outcome == "blocked":
            # A blocked action gets one more try if the overlay was dismissed, the page re-rendered or the URL changed.
            dismissals = self._turn.attempts_for(DISMISS_OVERLAY_PURPOSE).steps
            cleared = any(step.number > last.number and step.verdict.outcome == "worked" for step in dismissals)
            rerendered = last is trail.steps[-1] and (page.effect.refused == "stale" or fingerprint != last.after)
            return len(earlier) == 1 and (cleared or rerendered or last.url != last.url_before)
        return (
            last.verdict.outcome == "worked"
            and not last.changes_state
            and all(step.before != fingerprint for step in earlier)
        )


def step_done(reason: str = "") -> Decision:
    return Decision(kind="step_done", reason=reason)


def step_failed(reason: str, cause: FailureCause | None = None) -> Decision:
    return Decision(kind="step_failed", reason=reason, cause=cause)


def step_needs_model(task: str) -> Decision:
    return step_failed(f"{task} needs a model.", "needs_model")
