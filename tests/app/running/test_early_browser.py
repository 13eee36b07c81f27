"""A run launches Chromium while its request is being resolved."""

import asyncio
import threading

import pytest

from asusual import Agent, Question, Resolution
from asusual.tools.browser.cdp import connection
from asusual.tools.browser.options import BrowserOptions
from asusual.tools.browser.registry import BrowserRegistry

from support.shoppers import LOOK, add_history

pytestmark = pytest.mark.own_chromium

LAUNCH_WAIT_S = 120


class Launches(list):
    def __init__(self):
        self.first = threading.Event()


@pytest.fixture
def launched(monkeypatch):
    """Every Chromium that is launched during the test."""
    launches, launch = Launches(), connection.launch_chromium

    def recording(*arguments, **keywords):
        try:
            launches.append(launch(*arguments, **keywords))
            return launches[-1]
        finally:
            launches.first.set()

    monkeypatch.setattr(connection, "launch_chromium", recording)
    return launches


class AskingExtractor:
    """Asks a question, once a launch has succeeded or failed."""

    def __init__(self, launches):
        self._launches = launches

    async def extract(self, request, evidence):
        assert await asyncio.to_thread(self._launches.first.wait, LAUNCH_WAIT_S)
        return Resolution(questions=[Question(id="size", key="size", text="Which size?")])


def test_a_run_uses_the_browser_that_was_launched_for_it(agent, shop, launched):
    add_history(agent, shop)
    agent.resolve(LOOK, user="alex")
    assert launched == []
    assert agent.run(LOOK, user="alex").status == "done"
    assert len(launched) == 1


def test_a_run_that_needs_no_browser_leaves_no_process_or_folder(launched):
    with Agent(extractor=AskingExtractor(launched)) as agent:
        assert agent.run("a shirt").status == "needs_input"
        [chromium] = launched
        assert not chromium.alive
        assert not chromium.folder.exists()


def test_a_run_that_needs_no_browser_does_not_fail_without_chromium(launched, tmp_path):
    with Agent(extractor=AskingExtractor(launched), chromium=tmp_path / "missing") as agent:
        assert agent.run("a shirt").status == "needs_input"
    assert launched == []


@pytest.mark.parametrize("case", ["window", "profile", "remote"])
async def test_no_browser_that_would_be_noticed_is_launched_early(settings, tmp_path, case):
    changes = {"window": {"headless": False}, "remote": {"cdp_url": "ws://browser.invalid"}}.get(case, {})
    browsers, tasks = BrowserRegistry(settings.model_copy(update=changes)), asyncio.all_tasks()
    browsers.launch_early("run", BrowserOptions(profile=tmp_path / "profile" if case == "profile" else None))
    started = asyncio.all_tasks() - tasks
    await browsers.close_all()
    assert not started


async def test_a_browser_launched_with_other_options_is_replaced(settings, launched):
    browsers = BrowserRegistry(settings)
    browsers.launch_early("run", BrowserOptions())
    await asyncio.to_thread(launched.first.wait, LAUNCH_WAIT_S)
    try:
        await browsers.open("run", BrowserOptions(locale="de-DE"))
        assert [chromium.alive for chromium in launched] == [False, True]
    finally:
        await browsers.close_all()
