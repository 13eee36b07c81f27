import re

import pytest

from support.accessibility import assert_accessible, evaluate, send
from support.pages import serve
from support.shoppers import KEEP_ONE, add_history

SMALL_PHONE = {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": False}
OUR_OWN_WORDS = r"`|stage:|Not seen to hold|DOMAIN|OVERCLAIM|\bevents?\b|Memory of|fell back|ERR_"
# Resolves once the view is drawn, and its folds are open with their content.
SHOW = """(async (route) => {
    await (await import("/static/views.js")).navigate(route);
    const until = async (holds) => { while (!holds()) await new Promise((resolve) => setTimeout(resolve, 50)); };
    await until(() => !document.querySelector("main[aria-busy], [data-poll]"));
    for (const fold of document.querySelectorAll("details")) fold.open = true;
    await until(() => !document.body.innerText.includes("Looking it up"));
    return [...document.querySelectorAll("a[href^='#/']")].map((link) => link.hash.slice(1));
})(%r)"""


async def test_the_checks_catch_faint_text_and_a_control_that_tab_skips(ui):
    page = '<p style="color: #ccc">Faint</p><button>Near</button><button tabindex="-1">Far</button>'
    with serve({"/": page}) as site:
        await ui.go(site.url)
        with pytest.raises(AssertionError, match="color-contrast"):
            await assert_accessible(ui.browser)
        with pytest.raises(AssertionError, match="Far"):
            await ui.keyboard.assert_reaches_every_control()


async def test_every_section_is_accessible_to_a_new_user(agent, serve_page, ui):
    await ui.go(serve_page(agent))
    await ui.until("What shall I do")
    await ui.check_accessibility()
    for section in ("Runs", "Profile", "Skills", "History", "Import"):
        await ui.keyboard.use(section)
        await ui.until_title(section)
        await ui.check_accessibility()


async def test_skip_link_and_escape_work_and_a_link_from_an_earlier_start_says_so(agent, serve_page, ui):
    link, keyboard = serve_page(agent), ui.keyboard
    await ui.go(link)
    await ui.until("What shall I do")
    await keyboard.use("Skip to the content")
    assert await evaluate(ui.browser, "document.activeElement.id") == "title"
    await keyboard.use("Options")
    await ui.until("Start at")
    await ui.check_accessibility()
    await keyboard.use("Start at", "Escape")
    assert "Start at" not in await ui.until("Options")
    assert await evaluate(ui.browser, "document.activeElement.innerText") == "Options"

    await ui.go(f"{link}-old")
    await ui.until("Each start makes a new one")


def screen_of(route):
    """Routes that differ only in an id or in their parameters' values show the same screen."""
    return re.sub(r"=[^&]*|(?<=/)[0-9a-f-]{8,}", "", route)


async def test_every_linked_screen_is_accessible_plainly_worded_and_fits_a_phone(agent, shop, serve_page, ui):
    add_history(agent, shop)
    memory = agent.memory("alex")
    memory.remember("my shoe size is 43")
    memory.delete_habit(memory.add_habit("colour", "red").id)
    assert agent.run(KEEP_ONE, "alex").status == "done"
    await ui.go(serve_page(agent))
    await ui.until("What shall I do")

    routes, seen = ["/", "/history?q=backpack"], set()
    while routes:
        if screen_of(route := routes.pop(0)) in seen:
            continue
        seen.add(screen_of(route))
        routes += await evaluate(ui.browser, SHOW % route)
        text = await evaluate(ui.browser, "document.body.innerText")
        assert not re.search(f"{OUR_OWN_WORDS}|That cannot be shown", text), f"{route}: {text}"
        await ui.check_accessibility()
        await send(ui.browser, "Emulation.setDeviceMetricsOverride", **SMALL_PHONE)
        assert await evaluate(ui.browser, "document.documentElement.scrollWidth <= innerWidth"), route
        await send(ui.browser, "Emulation.clearDeviceMetricsOverride")
    assert {"/runs/", "/profile", "/profile/changes", "/skills", "/history/forget", "/settings", "/users"} <= seen
