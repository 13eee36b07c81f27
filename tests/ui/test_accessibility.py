import pytest

from support.accessibility import assert_accessible, evaluate
from support.pages import serve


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
