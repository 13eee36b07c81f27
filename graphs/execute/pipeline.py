"""The action pipeline. Every action passes through it, whether a policy or a swapped-in executor chose it.

`propose`, `authorise`, `perform` and `record_outcome` run in that order on `run.pending`. An action that changes a site
is checked, approved if need be, written to the journal before it is performed, and performed at most once.
"""

import asyncio
import time
from contextlib import suppress
from typing import Literal

from asusual.core.errors import BrowserError
from asusual.core.execution import Clearance, Note, Step, Verdict, current_plan_step
from asusual.core.failures import CANCELLED_REASON, FailureCause
from asusual.core.page import Action, Page
from asusual.core.results import Stepped
from asusual.core.runs.site_changes import changes_of
from asusual.core.runs.state import PendingAction, Run
from asusual.core.runs.task_checks import item_action_constraint_ids
from asusual.core.web.control_context import build_control_context
from asusual.core.web.exchanges import is_write_request, same_site_writes, without_beacons
from asusual.core.web.fingerprint import normalise_url, page_fingerprint, stable_fingerprint
from asusual.core.web.idempotency import idempotency_key, idempotency_key_variants, is_in_popup, item_title
from asusual.core.web.locating import find_again, has_valid_ids, point_at
from asusual.core.web.step_facts import collect_step_facts
from asusual.graphs.agent.statements import reason_item_is_ruled_out
from asusual.graphs.common import skills
from asusual.graphs.common.browser import current_page, save_cookies
from asusual.graphs.common.node import NodeContext
from asusual.graphs.common.situation import update_checks
from asusual.graphs.execute import approvals
from asusual.graphs.hosting import forks
from asusual.memory.runs.run_log import RunLog
from asusual.nodes.common.prices import find_price

MAX_TOOL_RESULT_CHARS = 2_000  # the result goes into every later prompt


def pending_of(run: Run) -> PendingAction:
    assert run.pending, "only reached with an action on its way"
    return run.pending


def propose(run: Run, action: Action, page: Page) -> None:
    """Makes the action the run's pending one."""
    # The control's name is taken from the page, not from the policy. Only the user may accept a dialog.
    element = page.element(action.element)
    named = point_at(element, action) if element else action
    run.pending = PendingAction(action=named.model_copy(update={"accept_dialog": None}))
    skills.record_replay(run, action)


def relocate_pending(run: Run, page: Page, *, bill_changed: bool = False) -> None:
    """Finds the pending action's control again after a wait, or refuses the action if the control is gone.

    The element ids may be those of a browser that has since closed. If the action is on an item, only that item's
    controls are considered.
    """
    pending = pending_of(run)
    candidates = [
        element
        for element in page.elements
        if pending.item in (None, item_title(element, page)) or element.id == pending.action.onto
    ]
    page, action = page.model_copy(update={"elements": candidates}), pending.action
    relocated = action if has_valid_ids(action, page) else find_again(action, page)
    if relocated:
        pending.action, pending.verdict = relocated, None
    elif bill_changed:
        refuse(run, "Not done: what the site would charge changed during the wait, so the page was loaded again.")
    else:
        refuse(run, "Not done: its control could not be found again after the wait.")


async def authorise(context: NodeContext) -> Literal["allowed", "refused", "needs_approval"]:
    """Assesses the pending action. One that is refused gets its verdict here, so that `perform` skips it."""
    run, pending, page = context.run, pending_of(context.run), await current_page(context)
    clearance = await _assess(context, pending.action, page)
    pending.clearance = clearance
    pending.key = idempotency_key(pending.action, page, run.trail.steps)
    pending.began = time.time()
    pending.item = item_title(page.element(pending.action.element), page)
    refusal = _reason_to_refuse(run, pending)
    if not refusal and (ruled_out := await reason_item_is_ruled_out(context, page)):
        refuse(run, ruled_out, "ruled_out")
        return "refused"
    if refusal := refusal or await _reason_item_is_wrong(context, pending, page):
        refuse(run, refusal)
        return "refused"
    clearance.changes_state |= clearance.ruling == "ask"
    pending.change = approvals.build_change(pending, page) if clearance.changes_state or clearance.risk else None
    pending.bill = approvals.bill_rows_for(pending, page)
    if refusal := await asyncio.to_thread(forks.reason_to_refuse_duplicate, context):
        refuse(run, refusal)
        return "refused"
    return "needs_approval" if clearance.ruling == "ask" and not approvals.is_approved(run, pending) else "allowed"


def refuse(run: Run, reason: str, cause: FailureCause | None = None) -> None:
    """Gives the pending action a `blocked` verdict, so that it is recorded but not performed."""
    pending = pending_of(run)
    pending.verdict = Verdict(outcome="blocked", seen=reason, cause=cause)
    pending.clearance.changes_state = False
    if not pending.is_begun:
        pending.change = None


async def perform(context: NodeContext) -> None:
    """Performs the pending action, unless it has a verdict already or the journal shows that it was begun."""
    run, pending = context.run, pending_of(context.run)
    live = context.runtime.browsers.get(run.run_id)
    if live:
        live.page_before = None
    # With no page, the run was resumed here, and the element ids are those of a browser that is gone.
    if pending.verdict or live is None or live.page is None or await _find_journal_key(context):
        return
    try:
        if pending.clearance.changes_state:
            await save_cookies(context)
        may_change_site = pending.change or pending.clearance.changes_state
        if may_change_site and not await asyncio.to_thread(_begin_in_journal, context):
            run.give_up("environment", CANCELLED_REASON, "cancelled")
            return
        if pending.action.kind == "tool":
            pending.verdict = await _call_tool(context, pending.action, live.page)
            return
        live.page_before, live.page = live.page, None
        live.page = await live.browser.perform(pending.action)
    except BrowserError:
        if live.browser.alive:  # after a crash, `record_outcome` works out what became of the action
            raise


async def record_outcome(context: NodeContext) -> bool:
    """Records the step, or leaves the action pending to be tried again.

    Returns False if the run was interrupted during the action, so that only the user can tell whether it went through.
    """
    run, pending = context.run, pending_of(context.run)
    live = context.runtime.browsers.get(run.run_id)
    if pending.verdict is None and live and live.page_before and live.page:
        await _verify(context, live.page_before, live.page)
        return True
    if pending.verdict is None:
        if (key := await _find_journal_key(context)) is None:
            return True
        pending.is_begun = True
        pending.verdict = await asyncio.to_thread(RunLog(context.store).verdict, run.run_id, key)
        if pending.verdict is None:
            return False
        pending.recovered = True
    page, was_sent = await current_page(context), pending.is_begun or pending.clearance.changes_state
    await _record_step(context, pending.verdict, page, page, reached_site=was_sent)
    return True


async def perform_unattended(context: NodeContext, action: Action) -> str | None:
    """Runs the whole pipeline for a caller that cannot pause. Returns the reason if the action was refused."""
    run = context.run
    propose(run, action, await current_page(context))
    pending = pending_of(run)
    if await authorise(context) == "needs_approval":
        refuse(run, f"It needs approval. {pending.clearance.reason}")
    await perform(context)
    is_known = await record_outcome(context)
    if run.pending:
        refuse(run, "It needs approval, or the browser was lost." if is_known else "It may have gone through already.")
        await record_outcome(context)
    return pending.verdict.seen if pending.verdict and pending.verdict.outcome == "blocked" else None


async def withdraw_from_journal(context: NodeContext) -> None:
    """Removes the pending action from the journal, once it is known not to have reached the site."""
    if key := await _find_journal_key(context):
        await asyncio.to_thread(RunLog(context.store).withdraw_action, context.run.run_id, key)
    pending = pending_of(context.run)
    if pending.is_begun:
        pending.is_begun = False
        await _save_changes(context)


def _begin_in_journal(context: NodeContext) -> bool:
    """Records that the change is about to be made. Returns False if the run has been cancelled."""
    run, pending, log = context.run, pending_of(context.run), RunLog(context.store)
    with log.claimed_transaction(run.run_id):
        if log.is_cancelled(run.run_id):
            return False
        if pending.clearance.changes_state:
            forks.record_change(context)
            log.begin_action(run.run_id, pending.key)
        pending.is_begun = True
        log.save_changes(run.run_id, changes_of(run))
    return True


async def _save_changes(context: NodeContext) -> None:
    await asyncio.to_thread(RunLog(context.store).save_changes, context.run.run_id, changes_of(context.run))


async def _assess(context: NodeContext, action: Action, page: Page) -> Clearance:
    """Returns the guard's clearance, raised to `ask` for a skill's unconfirmed assumption or a site's dialog."""
    tool = next((tool for tool in context.run.job.tools if action.kind == "tool" and tool.name == action.value), None)
    if action.kind == "tool" and (tool is None or tool.read_only):
        return Clearance() if tool else Clearance(ruling="deny", reason=f"There is no tool {action.value!r}.")
    clearance = (await context.runtime.roles.guard.assess(action.model_copy(), page)).model_copy()
    if (doubt := skills.assumption_to_confirm(context.run.job.skill, action)) and clearance.ruling != "deny":
        clearance.ruling, clearance.reason = "ask", f"{clearance.reason} {doubt}".strip()
    if action.accept_dialog and clearance.ruling != "deny":
        clearance.ruling, clearance.reason = "ask", f'The site asks: "{action.accept_dialog}"'
        clearance.amount = find_price(action.accept_dialog) or clearance.amount
    return clearance


def _reason_to_refuse(run: Run, pending: PendingAction) -> str | None:
    """Returns a reason if the guard denies the action, the request allows no change, or it would be a repeat."""
    clearance, intent = pending.clearance, run.job.intent
    if clearance.ruling == "deny":
        return clearance.reason or "It is not allowed."
    # A form that the guard cannot read may be a search. That is left to the user's approval.
    known_change = clearance.risk not in (None, "unknown") or (clearance.changes_state and clearance.ruling == "allow")
    if (known_change and intent.read_only) or (clearance.changes_state and intent.not_understood):
        return "It would change the site, and the request does not ask for a change."
    is_once_only = clearance.changes_state or clearance.ruling == "ask"
    if is_once_only and any(key in run.books.spent for key in idempotency_key_variants(pending.key)):
        return "Not done again: the first try may have gone through."
    return None


async def _reason_item_is_wrong(context: NodeContext, pending: PendingAction, page: Page) -> str | None:
    """Has the checker confirm an item before it is bought, kept or sent. Returns a reason if it cannot."""
    run, action, element = context.run, pending.action, page.element(pending.action.element)
    item_action_ids = item_action_constraint_ids(run.job.intent, run.job.constraints)
    presses_control = action.kind in ("click", "press", "check", "select") and not (element and element.href)
    if not item_action_ids or not (
        pending.clearance.changes_state or (presses_control and action.serves in item_action_ids)
    ):
        return None
    page_key = f"{normalise_url(page.url)} {page.heading} {pending.item}\n"
    # A menu's entry has no row of its own: it belongs to the row that was cleared when the menu was opened.
    row = action.row if element and pending.item is None and not is_in_popup(element) else None
    item_key, checked_key = f"{page_key}{row or ''}", run.books.checked_item or ""
    if checked_key == item_key or (not row and checked_key.startswith(page_key)):
        return None
    check = await update_checks(context, page, moment="before_action", action=action.model_copy())
    if check and check.status != "met":
        return f"The item was left alone: {check.seen or 'I could not confirm that it is the right one'}"
    run.books.checked_item = item_key
    return None


async def _find_journal_key(context: NodeContext) -> str | None:
    """Returns the key under which the journal holds the pending action, if it was begun."""
    run, pending = context.run, pending_of(context.run)
    if not pending.clearance.changes_state:
        return None
    for key in idempotency_key_variants(pending.key):
        if await asyncio.to_thread(RunLog(context.store).has_action_begun, run.run_id, key):
            return key
    return None


async def _call_tool(context: NodeContext, action: Action, page: Page) -> Verdict:
    try:
        output = str(await context.runtime.tools[action.value or ""].ainvoke(action.arguments))[:MAX_TOOL_RESULT_CHARS]
    except Exception as error:  # the host's code: whatever it raises is this step's outcome
        return Verdict(outcome="wrong_effect", seen=f"{type(error).__name__}: {error}"[:MAX_TOOL_RESULT_CHARS])
    context.run.trail.notes.append(Note(text=output, url=page.url, title=f"tool {action.value}", tool=action.value))
    return Verdict(outcome="worked", seen=output)


async def _verify(context: NodeContext, before: Page, after: Page) -> None:
    """Records the step with the verifier's verdict. If a dialog stopped the action, it stays pending instead."""
    run, pending, effect = context.run, pending_of(context.run), after.effect
    wrote = any(map(is_write_request, effect.exchanges))
    if effect.dialog and effect.dialog != pending.action.accept_dialog and not wrote:
        # The browser declined the dialog, so nothing happened, and the action goes back to the guard. An approval
        # covers the action's first dialog, unless the amount differs. A further dialog needs a new one.
        await withdraw_from_journal(context)
        if pending.action.accept_dialog:
            approvals.revoke(run, pending)
        pending.action.accept_dialog = effect.dialog
        return
    verdict = await context.runtime.roles.verifier.verify(pending.action.model_copy(), before, after)
    await _record_step(context, verdict, before, after, reached_site=_reached_site(pending, verdict, before, after))


def _reached_site(pending: PendingAction, verdict: Verdict, before: Page, after: Page) -> bool:
    """Returns whether the action may have changed something on the site."""
    effect = after.effect
    if not pending.clearance.changes_state:
        return effect.stored or bool(without_beacons(same_site_writes(before, after)))
    if pending.clearance.risk == "unknown" and not (effect.exchanges or effect.stored or effect.new_tab):
        return False  # the guard was only being cautious, and the page just re-rendered
    has_effect = not effect.refused and verdict.outcome not in ("no_effect", "blocked")
    return has_effect or any(map(is_write_request, effect.exchanges))


async def _record_step(
    context: NodeContext, verdict: Verdict, before: Page, after: Page, *, reached_site: bool
) -> None:
    """Appends the pending action to the trail as a step, settles its journal entry and clears `pending`."""
    run, pending = context.run, pending_of(context.run)
    if pending.clearance.changes_state and reached_site:
        run.books.spent.append(pending.key)
        await asyncio.to_thread(RunLog(context.store).record_verdict, run.run_id, pending.key, verdict)
        with suppress(BrowserError):  # the action is done, whatever has become of the browser
            await save_cookies(context)
    elif not reached_site:
        await withdraw_from_journal(context)
    change = pending.change if reached_site else None
    if change:
        change.certain = pending.clearance.changes_state and verdict.outcome == "worked"
    plan_step = current_plan_step(run.trail, run.job.plan)
    fingerprint_before = page_fingerprint(before)
    step = Step(
        number=len(run.trail.steps) + 1,
        plan_step=plan_step.id if plan_step else None,
        action=pending.action,
        verdict=verdict,
        url_before=before.url,
        url=after.url,
        title=after.title,
        before=fingerprint_before,
        after=fingerprint_before if after is before else page_fingerprint(after),
        lasting_before=stable_fingerprint(before, run.trail.steps, fingerprint_before),
        changes_state=pending.clearance.changes_state and (reached_site or pending.clearance.risk != "unknown"),
        risk=pending.clearance.risk,
        change=change,
        seconds=round(time.time() - pending.began, 3),
        recovered=pending.recovered,
        **collect_step_facts(pending.action, before, after, run.trail.steps),
    )
    run.trail.steps.append(step)
    run.books.controls[step.number] = build_control_context(pending.action, before, after, run.job.request.text)
    run.pending, run.books.url = None, after.url
    if change:
        await _save_changes(context)
    if after.effect.download and after.effect.download not in run.books.downloads:
        run.books.downloads.append(after.effect.download)
    if live := context.runtime.browsers.get(run.run_id):
        live.earlier_pages.append(before.model_copy(update={"screenshot": None}))
        live.page_before = None
    context.emit(Stepped(step=step, screenshot=after.screenshot if context.options.screenshots else None))
