import asyncio
import base64
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import httpx
import psutil
import pytest

from asusual.core.errors import BrowserError, InputError
from asusual.core.settings import load_settings
from asusual.core.utils.ports import free_port
from asusual.tools.browser.chromium.discovery import find_chromium
from asusual.tools.browser.chromium.launch import launch_chromium
from asusual.tools.browser.login import log_in
from asusual.tools.browser.session import BrowserOptions, open_browser
from asusual.tools.browser.storage import load_session_cookies

from support.browsing import Driver
from support.pages import serve
from support.processes import HEAR_CTRL_C

pytestmark = pytest.mark.own_chromium

ROUTES = {
    # The cookie comes last, so that whoever sees it knows that the rest is stored.
    "/in": "<script>localStorage.cart = sessionStorage.step = 2; document.cookie = 'who=ada'</script>",
    "/me": "<body><script>document.write([document.cookie, localStorage.cart, sessionStorage.step].join('|'))</script>",
}


@pytest.fixture
def temp(monkeypatch):
    """The system's temporary folder, empty. Not under `tmp_path`, which is too long for Chromium's socket."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setattr(tempfile, "tempdir", folder)
        yield Path(folder)


def using(folder):
    return [p for p in psutil.process_iter(["cmdline"]) if str(folder) in " ".join(p.info["cmdline"] or [])]


def opened(settings=None, **options):
    return open_browser(settings or load_settings(), BrowserOptions(allowed_sites=["127.0.0.1", "example"], **options))


def test_a_missing_chromium_is_named_with_the_way_out(tmp_path):
    with pytest.raises(BrowserError, match=r"ASUSUAL_CHROMIUM names .*nowhere"):
        find_chromium(load_settings(chromium=tmp_path / "nowhere"))


def test_a_program_that_is_no_browser_is_reported_in_its_own_words(tmp_path, temp):
    program = tmp_path / "broken"
    program.write_text("#!/bin/sh\necho libnss3.so is missing >&2\n")
    program.chmod(0o755)
    with pytest.raises(BrowserError, match=r"did not start: libnss3\.so is missing"):
        launch_chromium(load_settings(chromium=program))
    assert not list(temp.iterdir())


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_a_killed_owner(how, temp):
    program = (
        f"{HEAR_CTRL_C}\n"
        "import time; from asusual.core.settings import Settings\n"
        "from asusual.tools.browser.chromium.launch import launch_chromium\n"
        "chromium = launch_chromium(Settings()); print(flush=True); time.sleep(99)"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, start_new_session=True) as owner:
        owner.stdout.readline()
        assert using(temp) and list(temp.iterdir())
        os.killpg(owner.pid, how)
    deadline = time.monotonic() + 30
    while using(temp) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not using(temp) and not list(temp.iterdir())


async def test_closing_or_cancelling_leaves_no_process_folder_or_task(temp):
    opening = asyncio.create_task(opened())
    while not list(temp.iterdir()):
        await asyncio.sleep(0.01)
    opening.cancel()
    with pytest.raises(asyncio.CancelledError):
        await opening
    browser = await opened(screenshots=True)
    assert base64.b64decode((await browser.observe()).screenshot).startswith(b"\xff\xd8")
    await browser.close()
    await browser.close()
    assert not browser.alive and not using(temp) and not list(temp.iterdir())
    assert asyncio.all_tasks() == {asyncio.current_task()}
    with pytest.raises(BrowserError, match="closed"):
        await browser.observe()


async def test_a_browser_that_dies_during_an_action_is_an_error(temp):
    def die(_):
        for process in using(temp):
            if "supervisor.py" not in " ".join(process.info["cmdline"]):
                process.kill()
        return "too late"

    with serve({"/": die}) as site:
        async with await opened() as browser:
            with pytest.raises(BrowserError, match="crashed"):
                await Driver(browser).go(site.url)
            assert not browser.alive
    assert not list(temp.iterdir())


async def test_a_site_that_is_down_or_silent_is_a_page_error_and_a_hung_page_ends_the_session():
    over = threading.Event()
    routes = {"/silent": lambda _: over.wait(60) and "", "/": "<button onclick='for (;;);'>Hang</button>"}
    with serve(routes) as site:
        async with await opened(load_settings(page_timeout=2)) as browser:
            driver = Driver(browser)
            assert "refused the connection" in (await driver.go(f"http://127.0.0.1:{free_port()}/")).error
            assert "did not answer in 2 s" in (await driver.go(f"{site.url}/silent")).error
            over.set()
            assert (await driver.go(site.url)).error is None
            with pytest.raises(BrowserError, match="stopped responding"):
                await driver.do("click", "Hang")


async def test_storage_state_carries_a_visit_over_to_a_new_browser():
    with serve(ROUTES) as first, serve(ROUTES) as second:
        async with await opened() as browser:
            for site in (first, second):
                await Driver(browser).go(f"{site.url}/in")
            state = await browser.storage_state()
            assert (await browser.observe()).url == f"{second.url}/in"
        async with await opened(storage_state=state) as browser:
            assert (await browser.observe()).url == "about:blank"
            assert (await Driver(browser).go(f"{first.url}/me")).text == "who=ada|2|"
            assert (await Driver(browser).go(f"{second.url}/me")).text == "who=ada|2|2"
        assert {hit.path for hit in first.hits} <= {"/in", "/me", "/favicon.ico"}
    with pytest.raises(InputError, match="storage state"):
        await opened(storage_state={"cookies": [{"name": "no value"}]})


async def test_a_login_is_there_for_later_runs_one_at_a_time(settings, tmp_path):
    profile = tmp_path / "profile"
    with serve(ROUTES) as site:
        person = asyncio.create_task(log_in(settings, profile, f"{site.url}/in"))
        while not (load_session_cookies(profile) or person.done()):
            await asyncio.sleep(0.05)
        with pytest.raises(BrowserError, match="open in another browser"):
            await opened(profile=profile)
        person.cancel()
        with pytest.raises(asyncio.CancelledError):
            await person
        for _ in ("after the login", "after a run"):
            async with await opened(profile=profile) as browser:
                assert (await Driver(browser).go(f"{site.url}/me")).text.startswith("who=ada|2")


async def test_attached_runs_share_nothing_and_leave_the_browser_as_it_was(settings):
    with launch_chromium(settings) as theirs, serve(ROUTES) as site:
        address = "http://" + theirs.cdp_url.split("/")[2]
        attached = load_settings(cdp_url=address)

        def tabs():
            return [tab["id"] for tab in httpx.get(f"{address}/json", trust_env=False).json() if tab["type"] == "page"]

        before = tabs()
        async with await opened(attached) as ada, await opened(attached, locale="de-DE") as bob:
            await Driver(ada).go(f"{site.url}/in")
            assert (await Driver(bob).go(f"{site.url}/me")).text == "||"
            assert next(hit for hit in site.hits if hit.path == "/me").headers["Accept-Language"].startswith("de-DE")
            assert [cookie["name"] for cookie in (await ada.storage_state())["cookies"]] == ["who"]
            assert (await bob.storage_state())["cookies"] == []
        assert theirs.alive and tabs() == before
    with pytest.raises(BrowserError, match="ASUSUAL_CDP_URL"):
        await opened(attached)


async def test_a_proxy_gets_its_password_and_a_site_the_locale():
    def proxy(hit):
        if hit.headers.get("Proxy-Authorization") != "Basic " + base64.b64encode(b"ada:p@ss").decode():
            return 407, {"Proxy-Authenticate": "Basic realm=x"}, ""
        return f"<body>{hit.headers['Accept-Language'][:5]} <script>document.write(1.5.toLocaleString())</script>"

    with serve({"/page": proxy}) as server:
        async with await opened(proxy=server.url.replace("//", "//ada:p%40ss@"), locale="fr_FR") as browser:
            assert (await Driver(browser).go("http://shop.example/page")).text == "fr-FR 1,5"
