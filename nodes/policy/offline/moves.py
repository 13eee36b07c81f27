"""Building actions, and choosing among them one that has not already failed."""

from collections.abc import Iterable, Iterator

from asusual.core.execution import Decision, Findings, Situation, Step
from asusual.core.fingerprint import fingerprint
from asusual.core.page import Action, Element, Expectation, Page
from asusual.nodes.checks.offers import TICK_ROLES, Offer, leads_away

MAX_TRIES = 10
"""Actions for one purpose. A filter builder takes five, and may have to be worked twice."""
MAX_REPEATS = 3
"""Of an action that worked. A column header goes through three states."""
CLEARING = "clear what covers the page"


def click(element: Element) -> Action:
    return Action(kind="click", element=element.id, target=element.target)


def go(url: str) -> Action:
    return Action(kind="navigate", value=url, expect=Expectation(kind="nothing"))


def write(field: Element, text: str, *, submit: bool = False) -> Action:
    expect = Expectation(kind="value", value=text)
    return Action(kind="type", element=field.id, target=field.target, value=text, submit=submit, expect=expect)


def select(element: Element, label: str) -> Action:
    expect = Expectation(kind="value", value=label)
    return Action(kind="select", element=element.id, target=element.target, value=label, expect=expect)


def tick(element: Element, on: bool = True) -> Action:
    expect = Expectation(kind="checked" if on else "unchecked")
    return Action(kind="check" if on else "uncheck", element=element.id, target=element.target, expect=expect)


def reveal(element: Element, page: Page) -> Iterator[Action]:
    """Ways to bring a control out of its closed menu, outermost menu first."""
    opener, passed = page.element(element.opener), {element.id}
    while opener and opener.hidden and opener.id not in passed:
        passed.add(opener.id)
        opener = page.element(opener.opener)
    if opener and not opener.hidden:
        if not leads_away(opener, page):
            yield click(opener)
        yield Action(kind="hover", element=opener.id, target=opener.target)


def press(element: Element, page: Page) -> Iterator[Action]:
    """Ways to set off a link or button, each for when the one before had no effect."""
    if not (element.hidden and leads_away(element, page)):
        yield click(element)
    if leads_away(element, page):
        yield go(element.href or "").model_copy(update={"target": element.target})
    elif element.hidden:
        yield from reveal(element, page)
    else:
        yield Action(kind="press", element=element.id, target=element.target, value="Enter")


def take(offer: Offer, page: Page) -> Iterator[Action]:
    """Ways to choose what a control offers."""
    element = offer.element
    if not offer.usable:
        return
    if offer.option or element.role in TICK_ROLES:
        yield select(element, offer.option.label) if offer.option else tick(element)
        yield from reveal(element, page)
    else:
        yield from press(element, page)


def _signature(action: Action) -> tuple[object, ...]:
    return action.kind, action.target, action.value, action.submit


class Tries:
    """What has been tried for one purpose, which each action carries as its `why`."""

    def __init__(self, situation: Situation, why: str) -> None:
        self.situation, self.why = situation, why
        self.steps = [step for step in situation.trail.steps if step.action.why == why]

    @property
    def just_now(self) -> Step | None:
        """The latest action, waits aside, if it was for this purpose."""
        last = next((step for step in reversed(self.situation.trail.steps) if step.action.kind != "wait"), None)
        return last if last and last.action.why == self.why else None

    def first(self, actions: Iterable[Action]) -> Decision | None:
        if len(self.steps) >= MAX_TRIES:
            return None
        action = next((action for action in actions if self._is_fresh(action)), None)
        return Decision(kind="act", action=action.model_copy(update={"why": self.why})) if action else None

    def _is_fresh(self, action: Action) -> bool:
        trail = self.situation.trail
        alike = [step for step in self.steps if _signature(step.action) == _signature(action)]
        if not alike:
            return True
        last = alike[-1]
        if len(alike) >= MAX_REPEATS or (last.changes_state and last.verdict.outcome != "blocked"):
            return False
        if trail.loop and trail.loop.recovery in ("other_control", "other_route"):
            return False
        here = fingerprint(self.situation.page)
        if last.verdict.outcome == "blocked":
            # One more try is fair once what was in the way has gone, or the control has been drawn anew.
            since = trail.steps[trail.steps.index(last) + 1 :]
            cleared = any(step.action.why == CLEARING and step.verdict.outcome == "worked" for step in since)
            redrawn = not since and (self.situation.page.effect.refused == "stale" or here != last.after)
            return len(alike) == 1 and (cleared or redrawn or last.url != last.url_before)
        return last.verdict.outcome == "worked" and all(step.before != here for step in alike)


def done(reason: str = "") -> Decision:
    return Decision(kind="step_done", reason=reason)


def failed(reason: str) -> Decision:
    return Decision(kind="step_failed", reason=reason)


def found(situation: Situation, **changes: object) -> Situation:
    """The situation with more findings."""
    findings: Findings = situation.trail.findings.model_copy(update=changes)
    return situation.model_copy(update={"trail": situation.trail.model_copy(update={"findings": findings})})


def keeping(situation: Situation, decision: Decision) -> Decision:
    """The decision, carrying the situation's findings unless it has later ones."""
    return decision if decision.findings else decision.model_copy(update={"findings": situation.trail.findings})
