"""A download is bounded in size and time, leaves no part behind, and is forgotten with its site."""

import asyncio
import itertools
import time
from pathlib import Path

import pytest
import pytest_asyncio

from asusual.core.errors import SettingsError
from asusual.core.settings import load_settings
from asusual.core.web.browser_files import DOWNLOAD_SOURCES_FILE, read_download_sources, record_download_source
from asusual.tools.browser.session import BrowserOptions, open_browser

from support.browsing import Driver
from support.pages import serve

pytestmark = pytest.mark.own_chromium

ATTACHED = {"Content-Disposition": "attachment; filename=data.bin", "Content-Type": "application/octet-stream"}


def stream(size):
    return (time.sleep(0.01) or b"x" * size for _ in itertools.count())


ROUTES = {
    "/": "".join(f"<a href=/{name}>{name}</a> " for name in ("small", "large", "endless", "slow", "pdf")),
    "/small": (200, ATTACHED, b"1,2"),
    "/large": (200, ATTACHED, b"x" * 1_100_000),
    "/endless": lambda _: (200, ATTACHED, stream(500_000)),
    "/slow": lambda _: (200, ATTACHED, stream(100)),
    "/pdf": lambda _: (200, {"Content-Type": "application/pdf"}, stream(500_000)),
}


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def tab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    options = BrowserOptions(
        ["127.0.0.1"], downloads=folder / "downloads", download_sources=folder / DOWNLOAD_SOURCES_FILE
    )
    with serve(ROUTES) as site:
        async with await open_browser(load_settings(download_megabytes=1, download_timeout=3), options) as browser:
            driver = Driver(browser)
            driver.folder, driver.url = folder, site.url
            yield driver


def files(folder):
    return set(folder.glob("downloads/*"))


@pytest.mark.asyncio(loop_scope="session")
@pytest.mark.parametrize(("link", "setting"), [("large", "MEGABYTES"), ("endless", "MEGABYTES"), ("slow", "TIMEOUT")])
async def test_a_download_over_a_cap_is_stopped_and_leaves_nothing(tab, link, setting):
    await tab.go(tab.url)
    before, effect = files(tab.folder), (await tab.do("click", link)).effect
    assert (effect.refused, effect.download) == ("not_allowed", None)
    assert "data.bin" in effect.detail and f"ASUSUAL_DOWNLOAD_{setting}" in effect.detail
    assert files(tab.folder) == before
    async with asyncio.timeout(30):
        while files(tab.browser._connection.chromium.folder):  # Chromium removes its part-file a moment later
            await asyncio.sleep(0.05)


@pytest.mark.asyncio(loop_scope="session")
async def test_a_download_within_the_caps_is_kept_with_its_source(tab):
    await tab.go(tab.url)
    file = Path((await tab.do("click", "small")).effect.download)
    assert file.read_bytes() == b"1,2"
    assert read_download_sources(tab.folder / DOWNLOAD_SOURCES_FILE)[file.name].sites == [
        tab.url.removeprefix("http://")
    ]


@pytest.mark.asyncio(loop_scope="session")
async def test_an_endless_pdf_is_read_only_as_far_as_the_cap(tab, monkeypatch):
    monkeypatch.setattr("asusual.tools.browser.network.pdf_responses.MAX_PDF_BYTES", 10**6)
    await tab.go(tab.url)
    assert "large" in (await tab.do("click", "pdf")).text and tab.page.url.endswith("/pdf")


@pytest.mark.parametrize("setting", ["download_megabytes", "download_timeout"])
def test_a_cap_is_a_positive_setting(monkeypatch, setting):
    monkeypatch.setenv(name := f"ASUSUAL_{setting.upper()}", "2.5")
    assert getattr(load_settings(), setting) == 2.5
    monkeypatch.setenv(name, "0")
    with pytest.raises(SettingsError, match=name):
        load_settings()


@pytest.mark.parametrize(
    ("conditions", "left"),
    [
        ({"site": "clinic.example"}, ["menu.pdf", "unknown.pdf"]),
        ({"site": "clinic.example", "before": "2020-01-01"}, ["menu.pdf", "scan.pdf", "unknown.pdf"]),
        ({"matching": "menu"}, ["scan.pdf", "unknown.pdf"]),
    ],
)
def test_forgetting_reaches_part_files_and_downloads_that_no_saved_run_names(agent, home, conditions, left):
    memory = agent.memory("kim")
    memory.add([{"time": "2025-03-03T10:00Z", "action": "visit", "url": "https://cafe.example/"}])
    (folder,) = home.glob("users/*/")
    (folder / "downloads").mkdir()
    for name in ("scan.pdf", "menu.pdf", "unknown.pdf", "5b1c.crdownload"):
        (folder / "downloads" / name).write_text("bytes")
    record_download_source(
        log := folder / DOWNLOAD_SOURCES_FILE, "scan.pdf", ["https://my.clinic.example/a", "https://cdn.example/b"]
    )
    record_download_source(log, "menu.pdf", ["https://cafe.example/"])
    memory.forget(**conditions)
    assert sorted(file.name for file in (folder / "downloads").iterdir()) == left
    assert ("clinic" in log.read_text()) == ("scan.pdf" in left)
