"""A run's browser: opening it, putting it away for a pause, and picking up where it was."""

import asyncio
from contextlib import suppress
from itertools import takewhile

from asusual.core.browser_files import DOWNLOAD_SOURCES
from asusual.core.errors import BrowserError
from asusual.core.execution import Step
from asusual.core.locating import find_again
from asusual.core.page import Action, Page
from asusual.core.sites import site_of
from asusual.graphs.node import Context
from asusual.memory.approval_screenshots import ApprovalScreenshots
from asusual.memory.runlog import RunLog
from asusual.tools.browser.registry import Live
from asusual.tools.browser.session import BrowserOptions
from asusual.tools.browser.systems import may_open_window

MOST_REOPENINGS = 2  # a browser that dies three times in one run will die a fourth
_FORM_ACTIONS = ("type", "edit", "select", "check", "uncheck", "upload")


async def live_browser(context: Context) -> Live:
    """The run's browser. After a restart, an expiry or a crash it is a new one, on the page where the last was."""
    run, browsers = context.run, context.runtime.browsers
    live = browsers.get(run.run_id)
    if live and live.browser.alive:
        return live
    if live:
        run.books.reopened += 1
        if run.books.reopened > MOST_REOPENINGS:
            raise BrowserError("The browser keeps crashing on this page.")
    live = await browsers.open(run.run_id, await asyncio.to_thread(_options, context))
    if run.books.url and run.books.url.startswith("http"):
        await _open(context, live, run.books.url)
    return live


async def read_copy(context: Context, url: str) -> Page:
    live = await live_browser(context)
    live.page = None
    return await live.browser.read_copy(url)


async def load_again(context: Context, url: str) -> None:
    live = await live_browser(context)
    if "#" in url:  # going to the same fragment would load nothing
        await live.browser.perform(Action(kind="navigate", value="about:blank"))
    await _open(context, live, url)


async def _open(context: Context, live: Live, url: str) -> None:
    live.page = await live.browser.perform(Action(kind="navigate", value=url))
    for step in _typed_here(context) if url == context.run.books.url else ():
        if action := find_again(step.action, live.page):
            live.page = await live.browser.perform(action)


async def current_page(context: Context) -> Page:
    while True:
        try:
            live = await live_browser(context)
            live.page = live.page or await live.browser.observe()
        except BrowserError:
            lost = context.runtime.browsers.get(context.run.run_id)
            if lost is None or lost.browser.alive or context.run.books.reopened > MOST_REOPENINGS:
                raise
        else:
            context.run.books.url = live.page.url
            return live.page


async def save_cookies(context: Context) -> None:
    live = context.runtime.browsers.get(context.run.run_id)
    if live and live.browser.alive:
        cookies = await live.browser.storage_state()
        await asyncio.to_thread(RunLog(context.store).keep_browser, context.run.run_id, cookies)


async def save_approval_screenshot(context: Context, action: Action) -> None:
    """Keeps the page on which an action waits. With secrets there is none, since an image cannot be masked."""
    live, run_id = context.runtime.browsers.get(context.run.run_id), context.run.run_id
    if live is None or action.kind == "tool" or context.options.secrets:
        return
    with suppress(BrowserError):  # the question can be answered without it
        screenshot = await live.browser.screenshot_of(action.element)

        def save() -> None:
            with RunLog(context.store).guarded(run_id):
                ApprovalScreenshots(context.store.records).save(run_id, screenshot)

        await asyncio.to_thread(save)


async def delete_approval_screenshot(context: Context) -> None:
    await asyncio.to_thread(ApprovalScreenshots(context.store.records).delete, context.run.run_id)


async def put_away(context: Context) -> None:
    """Before a pause, which may outlast the process. Whatever comes after it looks at the page anew."""
    await save_cookies(context)
    if live := context.runtime.browsers.get(context.run.run_id):
        live.page = None


def _typed_here(context: Context) -> list[Step]:
    """What was entered into the page's form since it loaded, which a new browser has lost."""

    def fills_form(step: Step) -> bool:
        stayed = step.url_before == step.url == context.run.books.url
        chose = step.action.target is not None and step.action.target.role == "radio"
        entered = chose or step.action.kind in _FORM_ACTIONS
        return stayed and entered and not step.action.submit and not step.changes_state

    worked = [step for step in context.run.trail.steps if step.verdict.outcome == "worked"]
    return list(takewhile(fills_form, reversed(worked)))[::-1]


def _options(context: Context) -> BrowserOptions:
    store, options, settings = context.store, context.options, context.runtime.settings
    start = site_of(context.run.job.request.start_url or "")
    return BrowserOptions(
        allowed_sites=settings.allowed_sites,
        known_sites=[*store.sites(), *store.skill_store.sites(), *([start] if start else [])],
        storage_state=RunLog(store).kept_browser(context.run.run_id) or options.storage_state,
        profile=store.folder / "profile" if options.profile else None,
        downloads=store.folder / "downloads",
        download_sources=store.folder / DOWNLOAD_SOURCES,
        files={file.name: file for file in options.files},
        secrets={site: dict(secrets) for site, secrets in options.secrets.items()},
        proxy=options.proxy,
        locale=options.locale,
        screenshots=settings.vision or options.screenshots,
        window=context.run.books.has_window and may_open_window(settings),
    )
