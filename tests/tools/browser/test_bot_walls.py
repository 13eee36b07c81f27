"""Bot walls: what counts as one, and that it is left to the person."""

import os
import threading

import pytest

from asusual import Agent
from asusual.graphs.execute.hand_over import MAX_HAND_OVERS_PER_WALL

from support.model_server import model_server
from support.pages import serve

pytestmark = pytest.mark.own_chromium

in_browser = pytest.mark.asyncio(loop_scope="session")

HEAD = "<!doctype html><meta charset=utf-8><link rel=icon href=data:,><body>"
BOX = "style=height:70px"
MENU = "".join(f"<a href=/{name}>{name}</a> " for name in ("home", "mugs", "help"))
WALLS = {
    "a firewall's header": (403, {"cf-mitigated": "challenge"}, "<title>Un instant…</title>"),
    "a header on a success": (202, {"x-amzn-waf-action": "captcha"}, ""),
    "a refusal with a script": (403, {}, "<p>Houd de knop ingedrukt</p><button>Knop</button><script></script>"),
    "a refusal that is one frame": (429, {}, "<iframe src=/blank></iframe>"),
    "a widget": (200, {}, f"<h1>Potvrďte</h1><div data-sitekey=k {BOX}></div><button>Dál</button>"),
    "a picture to read": (200, {}, f"<img src=/captcha/1 width=90 height=40><input name=captcha_text>{MENU}"),
    "words": (200, {}, "<p>Press and hold to confirm you are human</p><button>Hold</button>"),
}
PAGES = {
    "the site's own 403": (403, {}, f"{MENU}<p>Only members see this.</p><script></script>"),
    "a plain rate limit": (429, {}, "Too many requests"),
    "maintenance": (503, {}, "Back soon<script></script>"),
    "a note about CAPTCHAs": (200, {}, f"{MENU}<h1>CAPTCHA</h1><p>It asks: are you a robot?</p>"),
    "a form with one": (200, {}, f"<input aria-label=Email><div data-sitekey=k {BOX}></div><button>Join</button>"),
    "a badge": (200, {}, f"<button>Start</button><div style=position:fixed><div class=grecaptcha-logo {BOX}></div>"),
    "an answered one": (200, {}, "<p data-sitekey=k>Not a robot</p><input type=hidden name=h-response value=1>"),
}


@pytest.fixture(autouse=True)
def brief_wait(monkeypatch):
    monkeypatch.setattr("asusual.tools.browser.observation.settling.WALL_WAIT_S", 0)


@in_browser
@pytest.mark.parametrize("kind", WALLS | PAGES)
async def test_a_wall_is_told_from_a_sites_own_page(driver, kind):
    status, headers, html = (WALLS | PAGES)[kind]
    driver.routes.update({"/here": (status, headers, HEAD + html), "/blank": HEAD})
    assert bool((await driver.go(f"{driver.url}/here")).wall) == (kind in WALLS)


@in_browser
async def test_a_plain_403_is_a_wall_only_until_the_site_has_let_us_in(driver):
    with serve({"/": HEAD + MENU, "/mugs": (403, {}, "Access denied")}) as site:
        assert "error 403" in (await driver.go(f"{site.url}/mugs")).wall
        await driver.go(site.url)
        assert (await driver.go(f"{site.url}/mugs")).wall is None


@in_browser
async def test_no_control_of_a_wall_is_worked(driver):
    await driver.show("<label><input type=checkbox>I am not a robot</label>")
    page = await driver.do("check", "I am not a robot")
    assert page.effect.refused == "not_allowed" and not page.elements[0].checked


@in_browser
async def test_a_wall_that_gives_way_by_itself_is_no_wall(driver, monkeypatch):
    monkeypatch.setattr("asusual.tools.browser.observation.settling.WALL_WAIT_S", 60)
    driver.routes["/mugs"] = "Eight mugs"
    page = await driver.show("Checking your browser<script>setTimeout(() => location = '/mugs', 1100)</script>")
    assert (page.text, page.wall) == ("Eight mugs", None)


class Shop:
    """Its search is behind a wall. `person` stands for someone who gets past that in a window."""

    def __init__(self):
        self.person = threading.Event()
        self.passed = threading.Event()
        home = '<title>Shop</title><form action=/find><input type=search name=q aria-label="Search"></form>'
        self.routes = {"/": (200, {"Set-Cookie": "visit=1"}, HEAD + home), "/find": self.find, "/pass": self.let_pass}

    def find(self, hit):
        if "pass=1" not in hit.headers["Cookie"]:
            poll = "setInterval(async () => (await fetch('/pass')).ok && location.reload(), 200)"
            return 403, {"cf-mitigated": "challenge"}, f"{HEAD}<button>Verder</button><script>{poll}</script>"
        self.passed.set()
        rows = "".join(f"<li><a href=/p/{n}>{n} mug</a> <b>$9.50</b>" for n in ("Red", "Blue", "Tall", "Tin"))
        return f"{HEAD}<title>mug</title><h1>Results for mug</h1><ul>{rows}</ul>"

    def let_pass(self, hit):
        is_person = self.person.is_set() and "Headless" not in hit.headers["User-Agent"]
        return (
            (200, {"Set-Cookie": "pass=1"}, "") if is_person and "visit=1" in hit.headers["Cookie"] else (403, {}, "")
        )


@pytest.fixture
def desktop(monkeypatch):
    """Chromium makes a real window, on a screen that it only pretends to have."""
    monkeypatch.delenv("ASUSUAL_HEADLESS")
    monkeypatch.setattr("asusual.tools.browser.chromium.platforms.has_display", lambda: True)
    monkeypatch.setenv("ASUSUAL_CHROMIUM_ARGS", f"{os.environ['ASUSUAL_CHROMIUM_ARGS']} --ozone-platform=headless")


def test_a_wall_is_handed_over_in_a_window_and_the_run_goes_on(desktop):
    shop = Shop()
    with serve(shop.routes) as site, Agent(allowed_sites=["127.0.0.1"]) as agent:
        result = agent.run("search for mug", start_url=site.url)
        (question,) = result.questions
        assert question.kind == "hand_over" and "bot wall" in question.text and "browser's window" in question.text
        shop.person.set()
        assert shop.passed.wait(60)
        result = agent.resume(result.run_id, True)
    assert (result.status, result.final_url) == ("done", f"{site.url}/find?q=mug"), result.reason


def test_with_no_window_the_run_says_so_asks_no_model_and_gives_up_in_the_end(desktop):
    with serve({"/": (403, {}, "Access denied")}) as site, model_server(policy={"then": "fail"}) as model:
        with Agent(allowed_sites=["127.0.0.1"], headless=True, **model.settings) as agent:
            result = agent.run("search for mug", start_url=site.url)
            for _ in range(MAX_HAND_OVERS_PER_WALL):
                assert "no window" in result.questions[0].text and result.failure.cause == "bot_wall"
                result = agent.resume(result.run_id, True)
        assert not [asked for asked in model.asked("policy") if "Access denied" in asked.user]
    assert (result.status, result.stage) == ("failed", "environment") and "bot wall" in result.reason
    assert len([hit for hit in site.hits if hit.path == "/"]) == 1 + MAX_HAND_OVERS_PER_WALL
