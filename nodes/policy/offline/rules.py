"""The next action without a model: from memory where it knows the site, else from the page's roles and labels."""

import asyncio
from collections.abc import Iterator
from urllib.parse import urljoin

from asusual.core.execution import Decision, Situation
from asusual.core.page import Action
from asusual.nodes.checks.items import is_empty
from asusual.nodes.checks.witness import is_broken
from asusual.nodes.policy.offline.acting import act
from asusual.nodes.policy.offline.answering import answer
from asusual.nodes.policy.offline.forms import fill
from asusual.nodes.policy.offline.meaning import Meaning
from asusual.nodes.policy.offline.moves import Tries, done, failed, go
from asusual.nodes.policy.offline.obstacles import clear_way, pause, retreat, wall
from asusual.nodes.policy.offline.picking import pick
from asusual.nodes.policy.offline.refining import refine
from asusual.nodes.policy.offline.searching import hold_subject, search
from asusual.nodes.policy.offline.usual_list import to_usual_list
from asusual.tools.embedder import Embedder

_SERVER_ERROR = 500


class RulePolicy:
    def __init__(self, embedder: Embedder) -> None:
        self._meaning = Meaning(embedder)

    async def decide(self, situation: Situation) -> Decision:
        return await asyncio.to_thread(self._decide, situation)

    def _decide(self, situation: Situation) -> Decision:
        step = situation.step
        if step is None:
            return Decision(kind="finish")
        if walled := wall(situation):
            return walled
        if step.kind == "open":
            return _open(situation, step.value or "")
        if step.kind == "task":
            return failed(f'"{step.text}" needs a model: set ASUSUAL_MODEL.')
        if is_broken(situation.page):
            return retreat(situation)
        if step.kind in ("refine", "pick") and (moving := to_usual_list(situation)):
            return moving
        if step.kind == "search":
            decision = search(situation, self._meaning)
        elif step.kind == "refine":
            decision = hold_subject(situation) or refine(situation)
        else:
            decision = {"fill": fill, "pick": pick, "act": act, "answer": answer}[step.kind](situation)
        if decision.kind == "step_failed" and step.kind in ("search", "refine", "pick") and _may_be_loading(situation):
            return Decision(kind="act", action=pause().model_copy(update={"why": "let the list load"}))
        return clear_way(situation, decision)


def _may_be_loading(situation: Situation) -> bool:
    page, steps = situation.page, situation.trail.steps
    return bool(steps) and steps[-1].action.kind != "wait" and not (page.items or is_empty(page))


def _open(situation: Situation, url: str) -> Decision:
    page, step = situation.page, situation.step
    assert step is not None
    if not url:
        return failed("The step names no address to open.")
    tries = Tries(situation, f"open {url}" + (" again" if situation.job.setback else ""))
    episodes = {c.id for c in situation.job.constraints if c.kind == "episode" and c.id in step.constraint_ids}
    if not tries.steps:
        return tries.first([go(url)]) or failed(f"Could not open {url}.")
    if is_broken(page) or not page.url.startswith("http"):
        cause = page.error or tries.steps[0].verdict.seen or f"HTTP {page.status}"
        return _reopen(tries, url, exact=bool(episodes)) or failed(f"Could not open {url}: {cause}.")
    missed = [check for check in situation.trail.checks if check.constraint_id in episodes and check.status != "met"]
    if missed and any(
        step.action.why == "sign in" or step.verdict.outcome == "blocked" for step in situation.trail.steps
    ):
        return Tries(situation, f"return to {url}").first([go(url)]) or failed(f"Could not return to {url}.")
    return failed(f"That page is gone: {missed[0].seen}.") if missed else done()


def _reopen(tries: Tries, url: str, *, exact: bool) -> Decision | None:
    """A server's error may pass, and a site's front door may work where a remembered page does not."""
    status = tries.situation.page.status or 0
    if status >= _SERVER_ERROR and len(tries.steps) == 1:
        return tries.first([pause()])
    if tries.steps[-1].action.kind == "wait":
        return Decision(kind="act", action=go(url).model_copy(update={"why": tries.why}))
    return tries.first(_front_door(url)) if status and not exact else None


def _front_door(url: str) -> Iterator[Action]:
    if (door := urljoin(url, "/")).rstrip("/") != url.rstrip("/"):
        yield go(door)
