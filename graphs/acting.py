"""The nodes of `execute` that touch the site. What changes a site is approved, journalled and done once."""

import asyncio
import hashlib
import json
import time
from contextlib import suppress
from urllib.parse import urlsplit

from asusual.core.constraints import Question
from asusual.core.errors import BrowserError
from asusual.core.execution import Clearance, Note, Situation, Step, Verdict
from asusual.core.fingerprint import fingerprint
from asusual.core.page import Action, Page
from asusual.core.results import Stepped
from asusual.core.sites import site_of
from asusual.graphs.browsing import current_page, item_title, look_at, put_away, save_cookies
from asusual.graphs.node import Context
from asusual.graphs.replies import wait_for_reply
from asusual.graphs.runlog import RunLog
from asusual.graphs.state import Pending, Run
from asusual.nodes.deeds import money_in

LONGEST_TOOL_RESULT = 2_000  # characters; it goes into every later prompt
_READS = ("GET", "HEAD", "OPTIONS")


def _pending(run: Run) -> Pending:
    assert run.pending, "only reached with an action on its way"
    return run.pending


def deed_of(action: Action, page: Page) -> str:
    """The page, the control, its item and all that its form would send."""
    element = page.element(action.element)
    form = element.form if element else None
    fields = [(e.name, e.value, e.checked) for e in page.elements if form is not None and e.form == form]
    where = None if action.kind in ("tool", "navigate") else (site_of(page.url), urlsplit(page.url).path, page.heading)
    what = action.model_dump(include={"kind", "target", "value", "arguments"})
    return hashlib.sha256(json.dumps([where, what, item_title(element, page), fields]).encode()).hexdigest()[:16]


def _approval(pending: Pending) -> str:
    return f"{pending.deed} {pending.clearance.amount or ''}"


async def assess(context: Context) -> str:
    run, pending = context.run, _pending(context.run)
    page, action = await current_page(context), pending.action
    tool = next((tool for tool in run.job.tools if action.kind == "tool" and tool.name == action.value), None)
    if action.kind == "tool" and (tool is None or tool.read_only):
        clearance = Clearance() if tool else Clearance(ruling="deny", reason=f"There is no tool {action.value!r}.")
    else:
        clearance = await context.runtime.roles.guard.assess(action, page)
    if action.accept_dialog and clearance.ruling != "deny":
        amount = money_in(action.accept_dialog) or clearance.amount
        clearance = Clearance(ruling="ask", amount=amount, reason=f'The site asks: "{action.accept_dialog}"')
    clearance.changes_state |= clearance.ruling == "ask"
    pending.clearance, pending.deed = clearance, deed_of(action, page)
    pending.item, pending.began = item_title(page.element(action.element), page), time.time()

    if clearance.ruling == "deny":
        return record(context, Verdict(outcome="blocked", seen=clearance.reason), page, page)
    if clearance.changes_state and pending.deed in run.books.spent:
        seen = "Not done again: the first try may have gone through."
        return record(context, Verdict(outcome="blocked", seen=seen), page, page)
    if clearance.ruling == "ask" and _approval(pending) not in run.books.approved:
        amount = f" for {clearance.amount}" if clearance.amount else ""
        arguments = f" {json.dumps(action.arguments, ensure_ascii=False)}" if action.arguments else ""
        where = f" on {site}" if action.kind != "tool" and (site := site_of(page.url)) else ""
        text = f"May I {action.describe()}{arguments}{where}{amount}? {clearance.reason}".strip()
        run.questions = [Question(id="approval", kind="approval", text=text, options=["yes", "no"])]
        await put_away(context)
        return "approve"
    return "act"


async def approve(context: Context) -> str:
    run, pending = context.run, _pending(context.run)
    if not (await wait_for_reply(context)).approve:
        return run.give_up("action", f"You did not approve: {pending.action.describe()}.")
    run.books.approved.append(_approval(pending))
    return "observe"


async def act(context: Context) -> str:
    run, pending = context.run, _pending(context.run)
    live = context.runtime.browsers.get(run.run_id)
    journal, changes_state = RunLog(context.store), pending.clearance.changes_state
    if changes_state and await asyncio.to_thread(journal.begun, run.run_id, pending.deed):
        return await _cut_off(context)
    if live is None or live.page is None:  # resumed here: the element ids are of a browser that is gone
        return "observe"
    try:
        if changes_state:
            await save_cookies(context)
            await asyncio.to_thread(journal.begin, run.run_id, pending.deed)
        live.before, live.page = live.page, None
        if pending.action.kind == "tool":
            verdict = await _call_tool(context, pending.action, live.before)
            live.page = live.before
            return await _settle(context, verdict, live.before, live.page, reached_site=True)
        live.page = await live.browser.perform(pending.action)
    except BrowserError:
        if live.browser.alive:
            raise
        return await _cut_off(context)
    return "verify"


async def _call_tool(context: Context, action: Action, page: Page) -> Verdict:
    try:
        said = str(await context.runtime.tools[action.value or ""].ainvoke(action.arguments))[:LONGEST_TOOL_RESULT]
    except Exception as error:  # the host's code: whatever it raises is this step's outcome
        return Verdict(outcome="wrong_effect", seen=f"{type(error).__name__}: {error}"[:LONGEST_TOOL_RESULT])
    context.run.trail.notes.append(Note(text=said, url=page.url, title=f"tool {action.value}"))
    return Verdict(outcome="worked", seen=said)


async def verify(context: Context) -> str:
    run, pending = context.run, _pending(context.run)
    live = context.runtime.browsers.get(run.run_id)
    if live is None or live.before is None or live.page is None:
        return await _cut_off(context)
    before, after, effect = live.before, live.page, live.page.effect
    wrote = any(exchange.method not in _READS for exchange in effect.exchanges)
    if effect.dialog and effect.dialog != pending.action.accept_dialog and not wrote:
        # It was declined, so nothing happened. An approval covers the action's first dialog, unless the sum differs.
        await asyncio.to_thread(RunLog(context.store).withdraw, run.run_id, pending.deed)
        if pending.action.accept_dialog:
            run.books.approved = [given for given in run.books.approved if given != _approval(pending)]
        pending.action.accept_dialog = effect.dialog
        return "observe"
    verdict = await context.runtime.roles.verifier.verify(pending.action, before, after)
    reached_site = wrote or (not effect.refused and verdict.outcome not in ("no_effect", "blocked"))
    return await _settle(context, verdict, before, after, reached_site=reached_site)


async def _settle(context: Context, verdict: Verdict, before: Page, after: Page, *, reached_site: bool) -> str:
    run, pending, journal = context.run, _pending(context.run), RunLog(context.store)
    if pending.clearance.changes_state and reached_site:
        run.books.spent.append(pending.deed)
        await asyncio.to_thread(journal.settle, run.run_id, pending.deed, verdict)
        with suppress(BrowserError):  # the action is done, whatever has become of the browser
            await save_cookies(context)
    elif pending.clearance.changes_state:
        await asyncio.to_thread(journal.withdraw, run.run_id, pending.deed)
    return record(context, verdict, before, after)


async def _cut_off(context: Context) -> str:
    """The browser or the process died around an action."""
    run, pending, journal = context.run, _pending(context.run), RunLog(context.store)
    if not await asyncio.to_thread(journal.begun, run.run_id, pending.deed):
        return "observe"
    if verdict := await asyncio.to_thread(journal.verdict, run.run_id, pending.deed):
        return await _went_through(context, verdict)
    text = (
        f"The run was cut off as it went to {pending.action.describe()} at {run.books.url}. "
        "Please look at the site: did that go through?"
    )
    run.questions = [Question(id="went-through", kind="approval", text=text, options=["yes", "no"])]
    return "confirm"


async def confirm(context: Context) -> str:
    run = context.run
    if (await wait_for_reply(context)).approve:
        return await _went_through(context, Verdict(outcome="worked", seen="You confirmed that it went through."))
    await asyncio.to_thread(RunLog(context.store).withdraw, run.run_id, _pending(run).deed)
    return "observe"


async def _went_through(context: Context, verdict: Verdict) -> str:
    page = await current_page(context)
    return await _settle(context, verdict, page, page, reached_site=True)


def record(context: Context, verdict: Verdict, before: Page, after: Page) -> str:
    """Turns the pending action into a step of the trail."""
    run, pending = context.run, _pending(context.run)
    current = Situation(job=run.job, trail=run.trail, page=before).step
    step = Step(
        number=len(run.trail.steps) + 1,
        plan_step=current.id if current else None,
        action=pending.action,
        verdict=verdict,
        url_before=before.url,
        url=after.url,
        title=after.title,
        before=fingerprint(before),
        after=fingerprint(after),
        changes_state=pending.clearance.changes_state,
        seconds=round(time.time() - pending.began, 3),
    )
    run.trail.steps.append(step)
    run.pending, run.books.url = None, after.url
    if after.effect.download and after.effect.download not in run.books.downloads:
        run.books.downloads.append(after.effect.download)
    look_at(context, after)
    context.tell(Stepped(step=step, screenshot=after.screenshot if context.options.screenshots else None))
    return "detect_loop"
