"""The next action without a model: from memory where it knows the site, else from the page's roles and labels."""

import asyncio
from urllib.parse import urljoin

from asusual.core.execution import Decision, Situation
from asusual.core.phrasing import load_failure
from asusual.core.task import REQUEST
from asusual.nodes.policy.offline.acting import act
from asusual.nodes.policy.offline.actions import go, pause
from asusual.nodes.policy.offline.answering import answer
from asusual.nodes.policy.offline.forms import fill
from asusual.nodes.policy.offline.obstacles import SIGNING_IN, clear_way, retreat, wall
from asusual.nodes.policy.offline.picking import pick
from asusual.nodes.policy.offline.refining import refine
from asusual.nodes.policy.offline.remembered import to_usual_list
from asusual.nodes.policy.offline.results import is_empty
from asusual.nodes.policy.offline.searching import hold_subject, search
from asusual.nodes.policy.offline.turn import Turn, done, failed, needs_model
from asusual.nodes.policy.skills.replay import replay_skill
from asusual.tools.embedder import Embedder

_SERVER_ERROR = 500


class RulePolicy:
    step_kinds = ("open", "search", "refine", "fill", "pick", "act", "answer", "skill")
    """The kinds of plan step that it can carry out."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    async def decide(self, situation: Situation) -> Decision:
        turn = Turn(situation)
        return turn.concluded(await asyncio.to_thread(self._decide, turn, situation))

    def _decide(self, turn: Turn, situation: Situation) -> Decision:
        step = turn.step
        if step is None:
            return Decision(kind="finish")
        if walled := wall(turn):
            return walled
        if step.kind == "open":
            return _open(turn, step.value or "", step.constraint_ids)
        if step.kind == "skill" and turn.job.skill:
            decision = replay_skill(turn.job.skill, situation)
            return clear_way(turn, decision) if decision.kind == "act" else decision
        if step.kind == "answer" and turn.is_met(REQUEST):  # the page is as it was when the answer was verified
            return done()
        if step.kind not in self.step_kinds:
            return needs_model(f'"{step.text}"')
        if turn.page.is_broken:
            return retreat(turn)
        if step.kind in ("refine", "pick") and (moving := to_usual_list(turn)):
            return moving
        if step.kind == "search":
            decision = search(turn, step.value or turn.job.intent.subject, self._embedder)
        elif step.kind == "refine":
            decision = hold_subject(turn) or refine(turn)
        else:
            decision = {"fill": fill, "pick": pick, "act": act, "answer": answer}[step.kind](turn)
        if decision.kind == "step_failed" and step.kind in ("search", "refine", "pick") and _may_be_loading(turn):
            return turn.tries("let the list load").take(pause())
        return clear_way(turn, decision)


def _may_be_loading(turn: Turn) -> bool:
    page, steps = turn.page, turn.trail.steps
    return bool(steps) and steps[-1].action.kind != "wait" and not (page.items or is_empty(page) or turn.state.picked)


def _open(turn: Turn, url: str, constraint_ids: list[str]) -> Decision:
    if not url:
        return failed("The step names no address to open.")
    episode = next((c.id for c in turn.job.constraints if c.kind == "episode" and c.id in constraint_ids), None)
    page, tries = turn.page, turn.tries(f"open {url}", episode or next(iter(constraint_ids), None))
    if not tries.steps:
        return tries.take(go(url))
    if page.is_broken or not page.url.startswith("http"):
        # A server's error may pass, and a site's front door may work where a remembered page does not.
        if (page.status or 0) >= _SERVER_ERROR and len(tries.steps) == 1:
            return tries.take(pause())
        if tries.steps[-1].action.kind == "wait":
            return tries.take(go(url))
        door = urljoin(url, "/")
        other = page.status and not episode and door.rstrip("/") != url.rstrip("/")
        cause = page.error or tries.steps[0].verdict.seen or load_failure(page)
        return tries.first([go(door)] if other else []) or failed(f"I could not open {url}: {cause}.")
    if episode is None or turn.is_met(episode):
        return done()
    if turn.tries(SIGNING_IN).steps or any(step.verdict.outcome == "blocked" for step in turn.trail.steps):
        return turn.tries(f"return to {url}", episode).first([go(url)]) or failed(f"I could not return to {url}.")
    return failed(f"That page is gone: {turn.check(episode).seen}.", "not_found")
