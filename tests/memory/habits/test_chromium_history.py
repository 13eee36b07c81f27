import asyncio
import sqlite3
from contextlib import closing
from urllib.parse import parse_qs, urlsplit

from asusual.core.page import Action
from asusual.tools.browser.session import BrowserOptions, open_browser


async def shop_by_hand(settings, profile, url):
    async with await open_browser(settings, BrowserOptions(allowed_sites=["127.0.0.1"], profile=profile)) as browser:

        async def use(page, kind, name, **details):
            element = next(element for element in page.elements if element.name.startswith(name))
            return await browser.perform(Action(kind=kind, element=element.id, **details))

        page = await browser.perform(Action(kind="navigate", value=f"{url}/catalogue/"))
        for thing in ("keyboard", "backpack", "headphones"):
            page = await use(page, "type", "Search", value=thing, submit=True)
            page = await use(page, "select", "Sort by", value="Price high to low")
            page = await use(page, "click", "3 stars and up")


def test_a_history_file_that_chromium_wrote_gives_the_next_run_its_sort_and_filter(agent, shop, settings, tmp_path):
    asyncio.run(shop_by_hand(settings, tmp_path / "profile", shop.url))
    history = tmp_path / "profile" / "Default" / "History"
    # At this test's pace, each choice would pass for a page rewriting its own address.
    with closing(sqlite3.connect(history)) as database, database:
        database.execute("UPDATE visits SET visit_time = visit_time - (100 - id) * 10000000")

    report = agent.memory("robin").import_file(history)
    result = agent.run("show me jackets", user="robin")

    assert report.added >= 9
    assert result.status == "done"
    assert "jacket" in result.final_url.lower()
    query = parse_qs(urlsplit(result.final_url).query)
    assert query["sort_by"] == ["price-desc"]
    assert query["selected_facets"] == ["stars:3 stars and up"]
