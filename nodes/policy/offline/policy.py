"""Chooses the next action without a model, from what the history knows of the site and from roles and labels."""

import asyncio
from urllib.parse import urljoin

from asusual.core.execution import Decision, Situation
from asusual.core.page import Page
from asusual.core.runs.task_checks import REQUEST_CHECK_ID
from asusual.core.text.formatting import format_load_failure
from asusual.nodes.policy.actions import navigate_action, wait_action
from asusual.nodes.policy.offline.lists import is_empty_list
from asusual.nodes.policy.offline.obstacles import (
    SIGN_IN_PURPOSE,
    dismiss_overlay_first,
    handle_access_wall,
    leave_error_page,
)
from asusual.nodes.policy.offline.site_notes import open_usual_list
from asusual.nodes.policy.offline.steps.act import run_act_step
from asusual.nodes.policy.offline.steps.answer import run_answer_step
from asusual.nodes.policy.offline.steps.fill import run_fill_step
from asusual.nodes.policy.offline.steps.pick import run_pick_step
from asusual.nodes.policy.offline.steps.refine import run_refine_step
from asusual.nodes.policy.offline.steps.search import reapply_subject, run_search_step
from asusual.nodes.policy.offline.turn import Attempts, OfflineTurn, step_done, step_failed, step_needs_model
from asusual.nodes.policy.skills.replay import replay_skill
from asusual.tools.embedder import Embedder

_FIRST_SERVER_ERROR_STATUS = 500
_STEP_HANDLERS = {"fill": run_fill_step, "pick": run_pick_step, "act": run_act_step, "answer": run_answer_step}


class RulePolicy:
    step_kinds = ("open", "search", "refine", "fill", "pick", "act", "answer", "skill")
    """The kinds of plan step that it can carry out."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    async def decide(self, situation: Situation) -> Decision:
        turn = OfflineTurn(situation)
        return turn.with_findings(await asyncio.to_thread(self._decide, turn, situation))

    def _decide(self, turn: OfflineTurn, situation: Situation) -> Decision:
        step = turn.step
        if step is None:
            return Decision(kind="finish")
        if wall_decision := handle_access_wall(turn):
            return wall_decision
        if step.kind == "open":
            return _run_open_step(turn, step.value or "", step.constraint_ids)
        if step.kind == "skill" and turn.job.skill:
            decision = replay_skill(turn.job.skill, situation)
            return dismiss_overlay_first(turn, decision) if decision.kind == "act" else decision
        if step.kind == "answer" and turn.is_met(REQUEST_CHECK_ID):
            return step_done()  # The page has not changed since the answer was verified.
        if step.kind not in self.step_kinds:
            return step_needs_model(f'"{step.text}"')
        if turn.page.is_broken:
            return leave_error_page(turn)
        if step.kind in ("refine", "pick") and (navigation := open_usual_list(turn)):
            return navigation
        if step.kind == "search":
            decision = run_search_step(turn, step.value or turn.job.intent.subject, self._embedder)
        elif step.kind == "refine":
            decision = reapply_subject(turn) or run_refine_step(turn)
        else:
            decision = _STEP_HANDLERS[step.kind](turn)
        if decision.kind == "step_failed" and step.kind in ("search", "refine", "pick") and _may_be_loading(turn):
            return turn.attempts_for("let the list load").try_action(wait_action())
        return dismiss_overlay_first(turn, decision)


def _may_be_loading(turn: OfflineTurn) -> bool:
    """Returns whether the last action left a page with neither results nor a "no results" message."""
    page, steps = turn.page, turn.trail.steps
    return (
        bool(steps) and steps[-1].action.kind != "wait" and not (page.items or is_empty_list(page) or turn.state.picked)
    )


def _run_open_step(turn: OfflineTurn, url: str, constraint_ids: list[str]) -> Decision:
    if not url:
        return step_failed("The step names no address to open.")
    episode_id = next((c.id for c in turn.job.constraints if c.kind == "episode" and c.id in constraint_ids), None)
    attempts = turn.attempts_for(f"open {url}", episode_id or next(iter(constraint_ids), None))
    if not attempts.steps:
        return attempts.try_action(navigate_action(url))
    if turn.page.is_broken or not turn.page.url.startswith("http"):
        return _retry_open(url, turn.page, attempts, is_revisit=bool(episode_id))
    if episode_id is None or turn.is_met(episode_id):
        return step_done()
    # After a sign-in or another wall, the site may have sent the browser elsewhere.
    if turn.attempts_for(SIGN_IN_PURPOSE).steps or any(step.verdict.outcome == "blocked" for step in turn.trail.steps):
        retry = turn.attempts_for(f"return to {url}", episode_id).try_next([navigate_action(url)])
        return retry or step_failed(f"I could not return to {url}.")
    return step_failed(f"That page is gone: {turn.check(episode_id).seen}.", "not_found")


def _retry_open(url: str, page: Page, attempts: Attempts, *, is_revisit: bool) -> Decision:
    """Retries once after a server error, and then tries the site's home page unless this very page is wanted."""
    if (page.status or 0) >= _FIRST_SERVER_ERROR_STATUS and len(attempts.steps) == 1:
        return attempts.try_action(wait_action())
    if attempts.steps[-1].action.kind == "wait":
        return attempts.try_action(navigate_action(url))
    home_url = urljoin(url, "/")
    can_try_home = page.status and not is_revisit and home_url.rstrip("/") != url.rstrip("/")
    if can_try_home and (decision := attempts.try_next([navigate_action(home_url)])):
        return decision
    cause = page.error or attempts.steps[0].verdict.seen or format_load_failure(page)
    return step_failed(f"I could not open {url}: {cause}.")
