import itertools

import pytest
import pytest_asyncio

from asusual.core.settings import Settings
from asusual.tools.browser.session import BrowserOptions, open_browser

from support.browsing import Driver
from support.pages import serve

SECRET = "tr0ub4dor &3"


class SiteDriver(Driver):
    """One browser for many tests, with two sites: `url`, which is allowed, and `other`, which is not."""

    def __init__(self, browser, served, routes, folder):
        super().__init__(browser)
        self.served, self.routes, self.folder = served, routes, folder
        self.url = served.url
        self.other = served.url.replace("127.0.0.1", "localhost")
        self._numbers = itertools.count()

    async def show(self, html):
        path = f"/page{next(self._numbers)}"
        self.routes[path] = f"<!doctype html><meta charset=utf-8><link rel=icon href=data:,><body>{html}"
        return await self.go(self.url + path)

    def asked(self, path):
        return [hit for hit in self.served.hits if hit.path == path]


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def shared_driver(tmp_path_factory):
    folder, routes = tmp_path_factory.mktemp("browser"), {}
    (folder / "cv.txt").write_text("ten years of welding")
    options = BrowserOptions(
        allowed_sites=["127.0.0.1"],
        downloads=folder / "downloads",
        files={"cv": folder / "cv.txt"},
        secrets={"127.0.0.1": {"password": SECRET}},
    )
    with serve(routes) as served:
        async with await open_browser(Settings(), options) as browser:
            yield SiteDriver(browser, served, routes, folder)


@pytest.fixture
def driver(shared_driver):
    shared_driver.served.hits.clear()
    return shared_driver
