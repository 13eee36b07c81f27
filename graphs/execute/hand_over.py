"""Hands the browser over to the user, for a login or a bot wall. It opens a window if there is a screen."""

from asusual.core.constraints import Question
from asusual.core.errors import BrowserError
from asusual.core.failures import FailureCause
from asusual.core.page import Page
from asusual.core.text.strings import as_sentence
from asusual.core.utils.logs import get_logger
from asusual.graphs.common.browser import current_page, prepare_for_pause, reload_page
from asusual.graphs.common.interrupts import wait_for_reply
from asusual.graphs.common.node import NodeContext
from asusual.tools.browser.chromium.platforms import may_open_window

MAX_HAND_OVERS_PER_WALL = 3  # some walls reject an automated browser even while a person uses it

log = get_logger(__name__)


async def prepare_hand_over(context: NodeContext, page: Page, reason: str, cause: FailureCause | None) -> None:
    """Sets the question for `hand_over`, or ends the run if the user has tried this bot wall too often."""
    run, reason = context.run, as_sentence(reason)
    run.books.waits_for = "bot_wall" if page.wall else cause or "sign_in"
    if page.wall:
        reason = f"{as_sentence(page.wall)} I do not try to get round a bot wall."
        if run.books.walls.count(len(run.trail.steps)) >= MAX_HAND_OVERS_PER_WALL:
            run.give_up("environment", f"{reason} It is still there.", "bot_wall")
            return
        run.books.walls.append(len(run.trail.steps))
    await prepare_for_pause(context)
    await _open_window(context)
    if _is_browser_visible(context):
        text = f"{reason} Please deal with it in the browser's window, at {page.url}, and leave that open. Go on?"
    else:
        text = f"{reason} The browser is at {page.url}, but has no window here for you to use. Go on and load it again?"
    run.questions = [Question(id="hand-over", kind="hand_over", text=text, options=["yes", "no"])]


async def hand_over(context: NodeContext) -> None:
    """Waits for the user to deal with the page. Reads `questions`. Ends the run if they choose to stop."""
    run, live = context.run, context.runtime.browsers.get(context.run.run_id)
    if not (await wait_for_reply(context)).approve:
        run.give_up("environment", "The site needed you, and you chose to stop.", run.books.waits_for or "sign_in")
    elif live and not _is_browser_visible(context) and (page := await current_page(context)).wall:
        # The user had no window in which to pass the wall, but may have had the site allow this browser.
        await reload_page(context, page.url)


def _is_browser_visible(context: NodeContext) -> bool:
    settings = context.runtime.settings
    return (
        bool(settings.cdp_url) or not settings.headless or (context.run.books.has_window and may_open_window(settings))
    )


async def _open_window(context: NodeContext) -> None:
    """Replaces a headless browser, which cannot gain a window, by a visible one with the same cookies and page."""
    run, browsers = context.run, context.runtime.browsers
    if _is_browser_visible(context) or not may_open_window(context.runtime.settings):
        return
    await browsers.close(run.run_id)
    run.books.has_window = True
    try:
        await current_page(context)
    except BrowserError as error:
        log.warning("no window could be opened for the hand-over", cause=str(error))
        run.books.has_window = False
        await browsers.close(run.run_id)
    await prepare_for_pause(context)
