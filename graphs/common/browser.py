"""Opens a run's browser, saves its state before a pause, and restores it after a pause or a crash."""

import asyncio
from contextlib import suppress
from itertools import takewhile

from asusual.core.errors import BrowserError
from asusual.core.execution import Step
from asusual.core.page import Action, Page
from asusual.core.web.browser_files import BROWSER_PROFILE_FOLDER, DOWNLOAD_SOURCES_FILE, DOWNLOADS_FOLDER
from asusual.core.web.locating import find_again
from asusual.core.web.sites import site_of
from asusual.graphs.common.node import NodeContext
from asusual.memory.runs.approval_screenshots import ApprovalScreenshots
from asusual.memory.runs.run_log import RunLog
from asusual.tools.browser.chromium.platforms import may_open_window
from asusual.tools.browser.options import BrowserOptions
from asusual.tools.browser.registry import LiveBrowser

MAX_BROWSER_RESTARTS = 2  # a browser that dies three times in one run will die a fourth
_FORM_ACTION_KINDS = ("type", "edit", "select", "check", "uncheck", "upload")


async def ensure_browser(context: NodeContext) -> LiveBrowser:
    """Returns the run's browser. If it has expired or crashed, opens a new one on the run's last page."""
    run, browsers = context.run, context.runtime.browsers
    live = browsers.get(run.run_id)
    if live and live.browser.alive:
        return live
    if live:
        run.books.reopened += 1
        if run.books.reopened > MAX_BROWSER_RESTARTS:
            raise BrowserError("The browser keeps crashing on this page.")
    live = await browsers.open(run.run_id, await asyncio.to_thread(_browser_options, context))
    if run.books.url and run.books.url.startswith("http"):
        await _open_and_refill(context, live, run.books.url)
    return live


async def read_in_new_tab(context: NodeContext, url: str) -> Page:
    """Returns the page at `url` as a second tab shows it. The run's own tab stays where it is."""
    live = await ensure_browser(context)
    live.page = None
    return await live.browser.read_in_new_tab(url)


async def reload_page(context: NodeContext, url: str) -> None:
    """Loads `url` afresh. If it is the run's current page, fills in its form again."""
    live = await ensure_browser(context)
    if "#" in url:  # going to the same fragment would load nothing
        await live.browser.perform(Action(kind="navigate", value="about:blank"))
    await _open_and_refill(context, live, url)


async def _open_and_refill(context: NodeContext, live: LiveBrowser, url: str) -> None:
    live.page = await live.browser.perform(Action(kind="navigate", value=url))
    if url != context.run.books.url:
        return
    for step in _unsubmitted_form_steps(context):
        if action := find_again(step.action, live.page):
            live.page = await live.browser.perform(action)


async def current_page(context: NodeContext) -> Page:
    """Returns the open page, observing it only if none is cached, and reopens the browser if it has crashed."""
    while True:
        try:
            live = await ensure_browser(context)
            live.page = live.page or await live.browser.observe()
        except BrowserError:
            failed = context.runtime.browsers.get(context.run.run_id)
            if failed is None or failed.browser.alive or context.run.books.reopened > MAX_BROWSER_RESTARTS:
                raise
        else:
            context.run.books.url = live.page.url
            return live.page


async def save_cookies(context: NodeContext) -> None:
    live = context.runtime.browsers.get(context.run.run_id)
    if live and live.browser.alive:
        cookies = await live.browser.storage_state()
        await asyncio.to_thread(RunLog(context.store).save_browser_state, context.run.run_id, cookies)


async def save_approval_screenshot(context: NodeContext, action: Action) -> None:
    """Saves a screenshot for an approval question. A run with secrets gets none, as an image cannot be masked."""
    live, run_id = context.runtime.browsers.get(context.run.run_id), context.run.run_id
    if live is None or action.kind == "tool" or context.options.secrets:
        return
    with suppress(BrowserError):  # the question can be answered without it
        screenshot = await live.browser.screenshot_of(action.element)

        def save() -> None:
            with RunLog(context.store).claimed_transaction(run_id):
                ApprovalScreenshots(context.store.records).save(run_id, screenshot)

        await asyncio.to_thread(save)


async def delete_approval_screenshot(context: NodeContext) -> None:
    await asyncio.to_thread(ApprovalScreenshots(context.store.records).delete, context.run.run_id)


async def prepare_for_pause(context: NodeContext) -> None:
    """Saves the cookies, since a pause may outlast the process, and drops the cached page, which may go stale."""
    await save_cookies(context)
    if live := context.runtime.browsers.get(context.run.run_id):
        live.page = None


def _unsubmitted_form_steps(context: NodeContext) -> list[Step]:
    """Returns the latest steps that filled in the current page's form. A reload loses what they entered."""

    def fills_form(step: Step) -> bool:
        stayed = step.url_before == step.url == context.run.books.url
        is_radio = step.action.target is not None and step.action.target.role == "radio"
        entered = is_radio or step.action.kind in _FORM_ACTION_KINDS
        return stayed and entered and not step.action.submit and not step.changes_state

    worked = [step for step in context.run.trail.steps if step.verdict.outcome == "worked"]
    return list(takewhile(fills_form, reversed(worked)))[::-1]


def _browser_options(context: NodeContext) -> BrowserOptions:
    store, options, settings = context.store, context.options, context.runtime.settings
    start_site = site_of(context.run.job.request.start_url or "")
    return BrowserOptions(
        allowed_sites=settings.allowed_sites,
        known_sites=[*store.sites(), *store.skill_store.sites(), *([start_site] if start_site else [])],
        storage_state=RunLog(store).load_browser_state(context.run.run_id) or options.storage_state,
        profile=store.folder / BROWSER_PROFILE_FOLDER if options.profile else None,
        downloads=store.folder / DOWNLOADS_FOLDER,
        download_sources=store.folder / DOWNLOAD_SOURCES_FILE,
        files={file.name: file for file in options.files},
        secrets={site: dict(secrets) for site, secrets in options.secrets.items()},
        proxy=options.proxy,
        locale=options.locale,
        screenshots=settings.vision or options.screenshots,
        window=context.run.books.has_window and may_open_window(settings),
    )
