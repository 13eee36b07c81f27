"""Which requests are waited for. A page says "waited" if it is still being waited on after some seconds."""

import threading
import time

import pytest

from support.pages import serve

pytestmark = pytest.mark.asyncio(loop_scope="session")

OPEN = {"Access-Control-Allow-Origin": "*"}
# Longer than any timer that is waited for, and shorter than any wait for a request.
LATE = """<p id=out></p><button onclick="late()">Go</button><script>
late = () => { clearTimeout(window.t); t = setTimeout(() => out.innerText = 'waited', 5500) }; late()</script>"""


@pytest.fixture
def elsewhere(driver):
    """Another origin. The same routes are on the site itself."""
    over = threading.Event()
    routes = {
        "/advert": lambda _: time.sleep(0.3) or (200, OPEN, ""),
        "/poll": lambda _: over.wait(60) and (200, OPEN, ""),
        "/rows": lambda hit: time.sleep(float(hit.query.get("s", 1.6))) or (200, OPEN, "<li>Blue mug"),
        "/frame": "<script>setInterval(() => fetch('/advert', {method: 'POST', body: Math.random()}), 250)</script>",
    }
    driver.routes.update(routes)
    with serve(routes) as served:
        yield served.url
        over.set()


POST = "fetch('THERE/advert', {method: 'POST', body: 'n=' + Math.random()})"
BACKGROUND = {
    "overlapping posts": f"<script>setInterval(() => {POST}, 250)</script>",
    "posts in a loop": f"""<script>(async () => {{
        for (;;) {{ {POST}; await new Promise((go) => setTimeout(go, 250)) }} }})()</script>""",
    "posts from a frame": "<iframe src=THERE/frame></iframe>",
    "the site's own analytics": f"<script>setInterval(() => {POST.replace('THERE', '')}, 250)</script>",
    "a long poll": "<script>fetch('THERE/poll', {method: 'POST'})</script>",
    "an opaque answer": "<ul></ul><script>onclick = () => fetch('THERE/poll', {mode: 'no-cors'}); onclick()</script>",
}


@pytest.mark.parametrize("traffic", BACKGROUND)
async def test_traffic_that_fills_no_page_is_not_waited_for(driver, elsewhere, traffic):
    assert "waited" not in (await driver.show(LATE + BACKGROUND[traffic].replace("THERE", elsewhere))).text
    assert "waited" not in (await driver.do("click", "Go")).text
    await driver.go("about:blank")


async def test_the_sites_own_long_poll_is_waited_for_only_once(driver, elsewhere, monkeypatch):
    html = f"{LATE}<script>fetch('/poll', {{method: 'POST'}})</script>"
    with monkeypatch.context() as patch:
        patch.setattr("asusual.tools.browser.network.pending_requests.WRITE_WAIT_S", 0.2)
        await driver.show(html)
    assert "waited" not in (await driver.show(html)).text


FILL = "fetch('THERE/rows' + location.search).then((r) => r.text()).then((rows) => list.innerHTML = rows)"
FILLED = {
    "an empty list": f"<ul id=list></ul><script>fetch('THERE/poll'); {FILL}</script>",
    "an empty shell": f"<div id=list></div><script>{FILL}</script>",
    "a spinner": f"<p id=list>Loading…</p><script>{FILL}</script>",
    "the page's query": f"<p id=list>Red cup</p><script>history.replaceState(0, '', '?q=mug'); {FILL}</script>",
    "a quick answer": f"<p id=list>Red cup</p><script>{FILL.replace('location.search', repr('?s=0.3'))}</script>",
}


@pytest.mark.parametrize("sign", FILLED)
async def test_a_list_that_another_origin_fills_on_load_is_waited_for(driver, elsewhere, sign):
    assert "Blue mug" in (await driver.show(LATE + FILLED[sign].replace("THERE", elsewhere))).text
    assert "waited" not in driver.page.text


async def test_what_an_action_asks_of_another_origin_is_waited_for_beside_an_advert_there(driver, elsewhere):
    html = f"""<p id=list>Red cup</p><button onclick="{FILL}">More</button>{BACKGROUND["overlapping posts"]}"""
    await driver.show(html.replace("THERE", elsewhere))
    page = await driver.do("click", "More")
    assert "Blue mug" in page.text and (f"{elsewhere}/rows", 200) in [(e.url, e.status) for e in page.effect.exchanges]
    await driver.go("about:blank")


# Each step is one call of a single-page app to its API, which has one address for everything.
APP = """<p id=list>Red cup</p><button onclick="load()">More</button><input aria-label=Find
oninput="clearTimeout(window.t); t = setTimeout(load, 200)"><script>
const ask = (body) => fetch('THERE/rows?s=0.15', {method: 'POST', body}).then((r) => r.text());
let loads = 0;
async function load() {
  for (let step = 0; step < STEPS; step++) var rows = await ask('step ' + step);
  list.innerHTML = rows + ' ' + ++loads;
}
</script>"""


@pytest.mark.parametrize(
    ("steps", "beside"),
    [(1, ""), (6, ""), (1, "<script>setInterval(() => ask('ping'), 300)</script>")],
    ids=["one call", "calls in a chain", "an API that is polled too"],
)
async def test_an_app_whose_api_is_on_another_origin_is_waited_for_at_every_step(driver, elsewhere, steps, beside):
    await driver.show(APP.replace("THERE", elsewhere).replace("STEPS", str(steps)) + beside)
    assert "Blue mug 1" in (await driver.do("click", "More")).text
    assert "Blue mug 2" in (await driver.do("type", "Find", "mug")).text
    assert "Blue mug 3" in (await driver.do("click", "More")).text
    await driver.go("about:blank")


async def test_a_chain_of_calls_to_another_origin_on_load_is_waited_for(driver, elsewhere):
    page = await driver.show(APP.replace("THERE", elsewhere).replace("STEPS", "6") + "<script>load()</script>")
    assert "Blue mug 1" in page.text
