"""Which tab a run goes on in, after an action has opened another."""

import threading

import pytest

from asusual.core.web.outline import render_outline

from support.browsing import named

pytestmark = pytest.mark.asyncio(loop_scope="session")

FIELD = "<input name=q aria-label=Find>"
DRAW = "out.innerText = 'Eight mugs'"
OUT = "<p id=out></p>"


@pytest.fixture(autouse=True)
def pages(driver):
    nagging = "<h1>Win a prize</h1><script>alert('Wait!'); confirm('Sure?')</script>"
    driver.routes.update({"/results": "Eight mugs", "/offer": nagging})


@pytest.mark.parametrize(
    "form",
    [
        f"""<form action=/results onsubmit="window.open('/offer')">{FIELD}</form>""",
        f"""<form onsubmit="window.open('/offer'); {DRAW}; return false">{FIELD}</form>{OUT}""",
        f"""<form action=/results onclick="window.open('/offer')">{FIELD}</form>""",
        f"""<form action=/results onsubmit="window.open('OTHER/offer')">{FIELD}</form>""",
        f"""<form action=/results onsubmit="window.open('/silent')">{FIELD}</form>""",
    ],
    ids=["loads results", "draws results", "on a click in the field", "to a forbidden site", "that never loads"],
)
async def test_a_pop_up_beside_a_search_does_not_take_the_run(driver, form):
    over = threading.Event()
    driver.routes["/silent"] = lambda _: over.wait(60) and ""
    await driver.show(form.replace("OTHER", driver.other))
    page = await driver.do("type", "Find", "mug", submit=True)
    over.set()
    assert (page.text, page.error) == ("Eight mugs", None)
    assert page.effect.model_dump(exclude={"exchanges"}, exclude_defaults=True) == {}
    assert [hit.query for hit in driver.asked("/results")] == ([] if DRAW in form else [{"q": "mug"}])


@pytest.mark.parametrize(
    "control",
    [
        """<a href=/results target=_blank onclick="out.innerText = 'Seen before'">Go</a>""",
        """<a href=/results onclick="window.open(href); location = '/offer'; return false">Go</a>""",
        """<form action=/results target=_blank onsubmit="out.innerText = 'Sent off'"><button>Go</button></form>""",
        """<menu><button onclick="window.open('/results'); this.parentNode.remove()">Go</button></menu>""",
        """<button onclick="window.open('/results')">Go</button>
        <script>setInterval(() => out.innerText = 'It is ' + Date.now(), 20)</script>""",
    ],
    ids=["link", "link that leaves an advert behind", "form", "menu entry", "button beside a clock"],
)
async def test_a_target_that_opens_in_a_new_tab_is_followed(driver, control):
    await driver.show(f"<p id=out>It is 0</p>{control}")
    page = await driver.do("click", "Go")
    assert page.effect.new_tab and page.text == "Eight mugs"
    await driver.do("back")


async def test_a_pop_up_that_was_left_is_named_and_can_be_gone_to(driver):
    driver.routes["/pay"] = "<button onclick=\"opener.out.innerText = 'Paid'; window.close()\">Agree</button>"
    await driver.show(f"""{OUT}<button onclick="window.open('/pay'); out.innerText = 'See the window'">Pay</button>""")
    assert f"{driver.url}/pay" in render_outline(await driver.do("click", "Pay"), 2000)
    assert named(await driver.go(f"{driver.url}/pay"), "Agree")
    assert "Paid" in (await driver.do("click", "Agree")).text


async def test_a_late_pop_up_does_not_take_the_run_and_is_closed(driver):
    await driver.show(f"""{OUT}<button onclick="out.innerText = tab.closed">Look</button><button
        onclick="setTimeout(() => {{ tab = window.open('/offer'); out.innerText = 'Up' }}, 1100)">Go</button>""")
    await driver.do("click", "Go")
    assert "Up" in (await driver.do("wait", value="5")).text
    await driver.do("wait", value="0.2")
    assert "true" in (await driver.do("click", "Look")).text
