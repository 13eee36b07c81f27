import asyncio
import threading
from contextlib import suppress
from functools import partial

import pytest
from jinja2 import Environment, FileSystemBytecodeCache

from asusual import Action
from asusual.core.settings import Settings
from asusual.tools.browser.cdp.channel import CdpError
from asusual.tools.browser.session import BrowserOptions, open_browser
from asusual.ui import templating
from asusual.ui.server import UIServer

from support.accessibility import Keyboard, assert_accessible, evaluate
from support.browsing import Driver

POLL_INTERVAL_S = 0.15
POLLS_PER_OBSERVATION = 10
MAX_POLLS = 1000


class UIDriver(Driver):
    """Drives the web page in a real Chromium."""

    @property
    def keyboard(self):
        return Keyboard(self.browser)

    async def check_accessibility(self):
        """What is on show passes axe-core in light and dark, and Tab reaches each of its controls."""
        await assert_accessible(self.browser)
        await self.keyboard.assert_reaches_every_control()

    async def until(self, *words):
        await self._observe_until(lambda page: any(each in page.text for each in words), words)
        return self.page.text

    async def until_title(self, words):
        await self._observe_until(lambda page: words in page.title, words)

    async def _observe_until(self, holds, sought):
        """Observing is costly, so it is repeated when the text has changed, and otherwise only now and then."""
        observed_text = None
        for poll in range(MAX_POLLS):
            if (text := await self._peek_at_text()) != observed_text or poll % POLLS_PER_OBSERVATION == 0:
                observed_text, self.page = text, await self.browser.observe()
                assert "That broke down" not in self.page.text
                if holds(self.page):
                    return
            await asyncio.sleep(POLL_INTERVAL_S)
        raise AssertionError(f"{sought} not found in {self.page.title!r}: {self.page.text}")

    async def _peek_at_text(self):
        """None while the document is being replaced."""
        with suppress(CdpError):
            return await evaluate(self.browser, "document.title + document.body?.innerText")

    async def work(self, kind, words, value=None, **more):
        """Works the first control on show whose name holds the words."""
        found = [each for each in self.page.elements if words in each.name and not each.hidden]
        assert found, f"no {words!r} among {[each.name for each in self.page.elements]}"
        self.page = await self.browser.perform(Action(kind=kind, element=found[0].id, value=value, **more))
        assert not self.page.effect.refused, self.page.effect

    async def ask(self, request, button="Run"):
        await self.do("click", "Ask")
        await self.until("What shall I do")
        await self.do("type", "Your request", request)
        await self.do("click", button)


@pytest.fixture(scope="session")
def compiled_templates(tmp_path_factory):
    return FileSystemBytecodeCache(str(tmp_path_factory.mktemp("templates")))


@pytest.fixture(autouse=True)
def compile_each_template_once(compiled_templates, monkeypatch):
    monkeypatch.setattr(templating, "Environment", partial(Environment, bytecode_cache=compiled_templates))


@pytest.fixture
def serve_page():
    started = []

    def start(agent, user="alex"):
        server = UIServer(agent, user, port=0)
        thread = threading.Thread(target=server.run)
        thread.start()
        started.append((server, thread))
        return server.link

    yield start
    for server, thread in started:
        server.should_exit = True
        thread.join()


@pytest.fixture
async def ui(tmp_path):
    (tmp_path / "history.csv").touch()
    options = BrowserOptions(allowed_sites=["127.0.0.1"], files={"history": tmp_path / "history.csv"})
    async with await open_browser(Settings(), options) as browser:
        yield UIDriver(browser)
