import pytest

from support.accessibility import assert_accessible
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
