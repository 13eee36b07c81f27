import re

import pytest

from support.accessibility import assert_accessible, evaluate, send
from support.pages import serve
from support.shoppers import KEEP_ONE, teach

SMALL_PHONE = {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": False}
OUR_OWN_WORDS = r"`|stage:|Not seen to hold|DOMAIN|OVERCLAIM|\bevents?\b|Memory of|fell back|ERR_"
# Resolves once the view is drawn, and its folds are open with their content.
SHOW = """(async (route) => {
    await (await import("/static/views.js")).go(route);
    const until = async (holds) => { while (!holds()) await new Promise((resolve) => setTimeout(resolve, 50)); };
    await until(() => !document.querySelector("main[aria-busy], [data-poll]"));
    for (const fold of document.querySelectorAll("details")) fold.open = true;
    await until(() => !document.body.innerText.includes("Looking it up"));
    return [...document.querySelectorAll("a[href^='#/']")].map((link) => link.hash.slice(1));
})(%r)"""


async def test_the_checks_catch_faint_text_and_a_control_that_tab_skips(person):
    page = '<p style="color: #ccc">Faint</p><button>Near</button><button tabindex="-1">Far</button>'
    with serve({"/": page}) as site:
        await person.go(site.url)
        with pytest.raises(AssertionError, match="color-contrast"):
            await assert_accessible(person.browser)
        with pytest.raises(AssertionError, match="Far"):
            await person.keyboard.assert_reaches_every_control()


async def test_every_section_is_accessible_to_a_new_user(agent, serve_page, person):
    await person.go(serve_page(agent))
    await person.until("What shall I do")
    await person.check_accessibility()
    for section in ("Runs", "Profile", "Skills", "History", "Import"):
        await person.keyboard.use(section)
        await person.until_title(section)
        await person.check_accessibility()


async def test_skip_link_and_escape_work_and_a_link_from_an_earlier_start_says_so(agent, serve_page, person):
    link, keyboard = serve_page(agent), person.keyboard
    await person.go(link)
    await person.until("What shall I do")
    await keyboard.use("Skip to the content")
    assert await evaluate(person.browser, "document.activeElement.id") == "title"
    await keyboard.use("Options")
    await person.until("Start at")
    await person.check_accessibility()
    await keyboard.use("Start at", "Escape")
    assert "Start at" not in await person.until("Options")
    assert await evaluate(person.browser, "document.activeElement.innerText") == "Options"

    await person.go(f"{link}-old")
    await person.until("Each start makes a new one")


def screen_of(route):
    """Routes that differ only in an id or in their parameters' values show the same screen."""
    return re.sub(r"=[^&]*|(?<=/)[0-9a-f-]{8,}", "", route)


async def test_every_linked_screen_is_accessible_plainly_worded_and_fits_a_phone(agent, shop, serve_page, person):
    teach(agent, shop)
    memory = agent.memory("alex")
    memory.remember("my shoe size is 43")
    memory.delete_habit(memory.add_habit("colour", "red").id)
    assert agent.run(KEEP_ONE, "alex").status == "done"
    await person.go(serve_page(agent))
    await person.until("What shall I do")

    routes, seen = ["/", "/history?q=backpack"], set()
    while routes:
        if screen_of(route := routes.pop(0)) in seen:
            continue
        seen.add(screen_of(route))
        routes += await evaluate(person.browser, SHOW % route)
        text = await evaluate(person.browser, "document.body.innerText")
        assert not re.search(f"{OUR_OWN_WORDS}|That cannot be shown", text), f"{route}: {text}"
        await person.check_accessibility()
        await send(person.browser, "Emulation.setDeviceMetricsOverride", **SMALL_PHONE)
        assert await evaluate(person.browser, "document.documentElement.scrollWidth <= innerWidth"), route
        await send(person.browser, "Emulation.clearDeviceMetricsOverride")
    assert {"/runs/", "/profile", "/profile/changes", "/skills", "/history/forget", "/settings", "/users"} <= seen
